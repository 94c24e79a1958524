// Package activity tells what a tool call does, whichever host names the tool,
// and also when it is a command for a shell or a script that calls other tools.
package activity

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Kind is what a call is for.
type Kind int

// The kinds. A call that does several things has the last of them in this order.
const (
	Run      Kind = iota // a command, or a tool that we do not know
	Fetch                // reads the web
	Search               // finds files or lines
	Edit                 // changes part of a file
	Write                // replaces a whole file
	Read                 // shows a file
	Recall               // gets back what a compaction cut
	Guidance             // a skill, an instruction file, a plan or a sub-agent's report
)

// An Activity is what one call does.
type Activity struct {
	Kind Kind
	// Files are the base names of the files that it reads or changes. Calls
	// spell folders in too many ways for whole paths to be compared.
	Files []string
	// Partial says that a read asked for certain lines.
	Partial bool
}

// Of returns what a call does.
func Of(name string, input []byte) Activity {
	value := gjson.ParseBytes(input)
	a := ofTool(toolName(name), value)
	if a.Kind == Read && len(a.Files) > 0 && !slices.ContainsFunc(a.Files, isOrdinaryFile) {
		a.Kind = Guidance
	}
	return a
}

// toolName drops letter case, separators, and a prefix such as "mcp__files__" or "functions.".
func toolName(name string) string {
	name = name[strings.LastIndex(strings.ReplaceAll(name, "__", ".."), ".")+1:]
	return strings.ToLower(dropSeparators.Replace(name))
}

var dropSeparators = strings.NewReplacer("_", "", "-", "")

func ofTool(tool string, input gjson.Result) Activity {
	switch tool {
	case "strreplaceeditor", "strreplacebasededittool", "texteditor", "fileeditor":
		return ofTool(toolName(input.Get("command").Str), input)
	case "read", "readfile", "readtextfile", "view", "viewfile", "openfile", "notebookread":
		return Activity{Read, fileOf(input), first(input, "offset", "limit", "view_range", "start_line", "startLine").Exists()}
	case "edit", "multiedit", "editfile", "strreplace", "replace", "insert", "notebookedit":
		return Activity{Kind: Edit, Files: fileOf(input)}
	case "write", "writefile", "create", "createfile":
		return Activity{Kind: Write, Files: fileOf(input)}
	case "applypatch", "patch":
		return Activity{Kind: Edit, Files: patchedFiles(strings.Join(slices.Collect(stringsIn(input)), "\n"))}
	case "grep", "glob", "ls", "list", "listdir", "listdirectory", "find", "search", "grepsearch", "filesearch", "codebasesearch":
		return Activity{Kind: Search}
	case "skill", "task", "agent", "subagent", "waitagent", "exitplanmode", "updateplan", "plan", "askuserquestion", "question":
		return Activity{Kind: Guidance}
	}
	if strings.HasPrefix(tool, "web") || tool == "fetch" {
		return Activity{Kind: Fetch}
	}
	if input.Type == gjson.String {
		return ofScript(input.Str)
	}
	if code := input.Get("code"); code.Type == gjson.String {
		return ofScript(code.Str)
	}
	return ofShell(strings.Join(slices.Collect(stringsIn(first(input, "command", "cmd"))), "\n"))
}

func (a *Activity) add(b Activity) {
	a.Kind = max(a.Kind, b.Kind)
	a.Files = append(a.Files, b.Files...)
	a.Partial = a.Partial || b.Partial
}

func fileOf(input gjson.Result) []string {
	file := first(input, "file_path", "filePath", "path", "target_file", "notebook_path", "file").Str
	if file == "" {
		return nil
	}
	return []string{baseName(file)}
}

func baseName(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }

func isOrdinaryFile(name string) bool {
	switch strings.ToUpper(name) {
	case "SKILL.MD", "AGENTS.MD", "AGENTS.OVERRIDE.MD", "CLAUDE.MD", "CLAUDE.LOCAL.MD", "GEMINI.MD", "COPILOT-INSTRUCTIONS.MD", ".CURSORRULES", "PLAN.MD":
		return false
	}
	return true
}

func first(input gjson.Result, keys ...string) gjson.Result {
	for _, key := range keys {
		if value := input.Get(key); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// Strings yields the strings in a call's input.
func Strings(input []byte) iter.Seq[string] { return stringsIn(gjson.ParseBytes(input)) }

func stringsIn(value gjson.Result) iter.Seq[string] {
	// gjson scans a value again at each level, and no tool nests its text deeper than this.
	const maxDepth = 6
	var walk func(gjson.Result, int, func(string) bool) bool
	walk = func(value gjson.Result, depth int, yield func(string) bool) bool {
		more := value.Type != gjson.String || yield(value.Str)
		if value.Type == gjson.JSON && depth < maxDepth {
			value.ForEach(func(_, child gjson.Result) bool {
				more = walk(child, depth+1, yield)
				return more
			})
		}
		return more
	}
	return func(yield func(string) bool) { walk(value, 0, yield) }
}
