// Package activity tells what a tool call does, whichever host names the tool,
// and also when it is a command for a shell or a script that calls other tools.
package activity

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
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

// Changes reports whether a call of this kind changes its files.
func (k Kind) Changes() bool { return k == Edit || k == Write }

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
	if IsRecall(name) {
		return Activity{Kind: Recall}
	}
	value := gjson.ParseBytes(input)
	a := ofTool(toolName(name), value)
	if a.Kind == Read && len(a.Files) > 0 && !slices.ContainsFunc(a.Files, isOrdinaryFile) {
		a.Kind = Guidance
	}
	for i, file := range a.Files {
		a.Files[i] = baseName(file)
	}
	return a
}

// Given corrects an activity by the start of its result, where that says more than the call.
func (a Activity) Given(result string, isError bool) Activity {
	const startBytes = 200
	start := result[:min(len(result), startBytes)]
	switch {
	case strings.Contains(start, "<task_type>local_bash<"), strings.Contains(start, "<status>running<"):
		a.Kind = Run // one tool fetches both a sub-agent's report and the log of work in the background
	case strings.HasPrefix(start, "<skill"), strings.HasPrefix(start, "Base directory for this skill"):
		a.Kind = Guidance
	case isError && strings.HasPrefix(start, "The user "): // turned the call down, and may say why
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
		return Activity{Read, fileOf(input), rawjson.First(input, "offset", "limit", "view_range", "start_line", "startLine").Exists()}
	case "edit", "multiedit", "editfile", "strreplace", "replace", "insert", "notebookedit":
		return Activity{Kind: Edit, Files: fileOf(input)}
	case "write", "writefile", "create", "createfile":
		return Activity{Kind: Write, Files: fileOf(input)}
	case "applypatch", "patch":
		return Activity{Kind: Edit, Files: patchedFiles(strings.Join(slices.Collect(stringsIn(input)), "\n"))}
	case "grep", "glob", "ls", "list", "listdir", "listdirectory", "find", "search", "grepsearch", "filesearch", "codebasesearch":
		return Activity{Kind: Search}
	}
	if isGuidanceTool(tool) {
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
	return ofShell(strings.Join(slices.Collect(stringsIn(rawjson.First(input, "command", "cmd"))), "\n"))
}

func (a *Activity) add(b Activity) {
	a.Kind = max(a.Kind, b.Kind)
	a.Files = append(a.Files, b.Files...)
	a.Partial = a.Partial || b.Partial
}

func pathOf(input gjson.Result) string {
	return rawjson.First(input, "file_path", "filePath", "path", "target_file", "notebook_path", "file").Str
}

func fileOf(input gjson.Result) []string {
	if file := pathOf(input); file != "" {
		return []string{file}
	}
	return nil
}

func baseName(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }

func isOrdinaryFile(file string) bool {
	kind := files.KindOfAnyCase(file)
	return kind != files.Skill && !kind.IsInstructions() && !strings.EqualFold(baseName(file), "plan.md")
}

// isGuidanceTool tells the tools that load a skill, ask the user or bring a report.
// Agents name these in many ways: load_skill, skill_view, ask_user.
func isGuidanceTool(tool string) bool {
	switch tool {
	case "ask", "question", "human", "clarify":
		return true
	}
	return IsReport(tool) || containsAny(tool, "skill", "askuser", "askhuman", "askquestion", "askfollowup", "userinput", "humaninput", "humanfeedback", "clarification")
}

// IsReport tells the tools whose guidance is about one task, and so goes out of date: a plan, or a sub-agent's report.
func IsReport(name string) bool {
	switch tool := toolName(name); tool {
	case "task", "agent", "waitagent", "exitplanmode", "updateplan", "plan":
		return true
	default:
		return strings.HasPrefix(tool, "delegate") || containsAny(tool, "subagent", "taskoutput", "taskresult", "agentoutput", "agentresult")
	}
}

func containsAny(text string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// Strings yields the strings in a call's input.
func Strings(input []byte) iter.Seq[string] { return stringsIn(gjson.ParseBytes(input)) }

func stringsIn(value gjson.Result) iter.Seq[string] {
	return walkStrings(value, func(string) bool { return false })
}

func walkStrings(value gjson.Result, skips func(key string) bool) iter.Seq[string] {
	// gjson scans a value again at each level, and no tool nests its text deeper than this.
	const maxDepth = 6
	var walk func(gjson.Result, int, func(string) bool) bool
	walk = func(value gjson.Result, depth int, yield func(string) bool) bool {
		more := value.Type != gjson.String || yield(value.Str)
		if value.Type == gjson.JSON && depth < maxDepth {
			value.ForEach(func(key, child gjson.Result) bool {
				more = skips(key.Str) || walk(child, depth+1, yield)
				return more
			})
		}
		return more
	}
	return func(yield func(string) bool) { walk(value, 0, yield) }
}
