// Package activity tells what a tool call does, whichever host names the tool,
// and also when it is a command for a shell or a script that calls other tools.
package activity

import (
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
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
	Tasks                // writes the agent's list of tasks
	Guidance             // a skill, an instruction file, a plan or a sub-agent's report
)

// Changes reports whether a call of this kind changes its files.
func (k Kind) Changes() bool { return k == Edit || k == Write }

// An Activity is what one call does.
type Activity struct {
	Kind Kind
	// Files are those that it reads or changes, as CleanPath spells them. Compare them through Paths.
	Files []string
	// Partial says that a read asked for certain lines.
	Partial bool
	// Commands are the programs that it runs, or the tool itself if that acts on the world.
	Commands []Command
	// Task is the id of the one task that a call of kind Tasks is about. It is empty if the call has the whole list.
	Task string
	// ClosesTask says that this task is done or deleted.
	ClosesTask bool
	// OpenTasks are the ids of those that its result lists as not done. It is nil unless the result is a list of tasks.
	OpenTasks []string
	// IsRefused says that the user turned the call down.
	IsRefused bool

	listsTasks bool
}

// Of returns what a call does.
func Of(name string, input []byte) Activity {
	if IsRecall(name) {
		return Activity{Kind: Recall}
	}
	value := rawjson.Parse(input)
	a := ofTool(toolName(name), value)
	if a.Kind == Run && a.Commands == nil && changesByName(name) {
		a.Commands = []Command{{Name: name, Text: strings.TrimSpace(name + " " + rawjson.First(value, "title", "subject", "name").Str), Changes: true}}
	}
	if a.Kind == Read && len(a.Files) > 0 && !slices.ContainsFunc(a.Files, isOrdinaryFile) {
		a.Kind = Guidance
	}
	for i, file := range a.Files {
		a.Files[i] = CleanPath(file)
	}
	return a
}

// PathsRead returns the files that a call shows, as the call spells them.
func PathsRead(name string, input []byte) []string {
	if a := ofTool(toolName(name), gjson.ParseBytes(input)); a.Kind == Read {
		return a.Files
	}
	return nil
}

// Given completes an activity by its result, where that says more than the call.
func (a Activity) Given(result string, isError bool) Activity {
	const startBytes = 200
	start := result[:min(len(result), startBytes)]
	switch {
	case strings.Contains(start, "<task_type>local_bash<"), strings.Contains(start, "<status>running<"):
		a.Kind = Run // one tool fetches both a sub-agent's report and the log of work in the background
	case strings.HasPrefix(start, "Async agent launched"):
		a.Kind = Run // the report comes later, as a notice
	case a.Kind == Tasks && strings.HasPrefix(start, "Task #"):
		a.Task, _, _ = strings.Cut(start[len("Task #"):], " ")
	case a.listsTasks && strings.HasPrefix(start, "#"):
		a.Kind, a.OpenTasks = Tasks, openTasksIn(result)
	case strings.HasPrefix(start, "<skill"), strings.HasPrefix(start, "Base directory for this skill"):
		a.Kind = Guidance
	case isError && strings.HasPrefix(start, "The user "):
		a.IsRefused = true
		if !strings.Contains(result, "STOP what you are doing and wait") { // so the user has said why
			a.Kind = Guidance
		}
	}
	a.Commands = withResults(a.Commands, result, isError)
	return a
}

// openTasksIn reads lines such as "#3 [pending] Round up". It never returns nil.
func openTasksIn(list string) []string {
	ids := []string{}
	for line := range strings.Lines(list) {
		if id, status, ok := strings.Cut(line, " ["); ok && strings.HasPrefix(id, "#") && !strings.HasPrefix(status, "completed]") {
			ids = append(ids, id[1:])
		}
	}
	return ids
}

// toolName drops letter case, separators and the server.
func toolName(name string) string {
	return strings.ToLower(dropSeparators.Replace(withoutServer(name)))
}

// withoutServer drops a prefix such as "mcp__files__" or "functions." from a tool's name.
func withoutServer(name string) string {
	return name[strings.LastIndex(strings.ReplaceAll(name, "__", ".."), ".")+1:]
}

var dropSeparators = strings.NewReplacer("_", "", "-", "")

func ofTool(tool string, input gjson.Result) Activity {
	switch tool {
	case "strreplaceeditor", "strreplacebasededittool", "texteditor", "fileeditor":
		return ofTool(toolName(input.Get("command").Str), input)
	case "read", "readfile", "readtextfile", "view", "viewfile", "openfile", "notebookread":
		return Activity{Kind: Read, Files: fileOf(input), Partial: rawjson.First(input, "offset", "limit", "view_range", "start_line", "startLine").Exists()}
	case "edit", "multiedit", "editfile", "strreplace", "replace", "insert", "notebookedit":
		return Activity{Kind: Edit, Files: fileOf(input)}
	case "write", "writefile", "create", "createfile":
		return Activity{Kind: Write, Files: fileOf(input)}
	case "applypatch", "patch":
		return Activity{Kind: Edit, Files: patchedFiles(strings.Join(slices.Collect(stringsIn(input)), "\n"))}
	case "grep", "glob", "ls", "list", "listdir", "listdirectory", "find", "search", "grepsearch", "filesearch", "codebasesearch":
		return Activity{Kind: Search}
	case "todowrite", "writetodos", "updatetodolist", "updateplan", "taskcreate":
		return Activity{Kind: Tasks}
	case "tasklist":
		return Activity{listsTasks: true}
	case "taskupdate":
		status := input.Get("status").Str
		return Activity{Kind: Tasks, Task: input.Get("taskId").String(), ClosesTask: status == "completed" || status == "deleted"}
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
	a.Commands = append(a.Commands, b.Commands...)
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
	case "task", "agent", "waitagent", "exitplanmode", "plan":
		return true
	default:
		return strings.HasPrefix(tool, "delegate") || containsAny(tool, "subagent", "taskoutput", "taskresult", "agentoutput", "agentresult")
	}
}

// IsNotice reports whether a text in the user's role is a host's notice that a sub-agent or a background job has finished.
func IsNotice(text string) bool {
	text = strings.TrimSpace(text)
	return slices.ContainsFunc([]string{"task-notification>", "subagent_notification>"}, func(tag string) bool {
		return strings.HasPrefix(text, "<"+tag+"\n") && strings.HasSuffix(text, "\n</"+tag) && strings.Count(text, "</"+tag) == 1
	})
}

func containsAny(text string, pieces ...string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}

// Strings yields the strings in a call's input.
func Strings(input []byte) iter.Seq[string] { return stringsIn(gjson.ParseBytes(input)) }

func stringsIn(value gjson.Result) iter.Seq[string] {
	return func(yield func(string) bool) {
		namedStrings(value)(func(_, text string) bool { return yield(text) })
	}
}

// namedStrings yields each string in a value, after the name of the member that holds it.
func namedStrings(value gjson.Result) iter.Seq2[string, string] {
	// gjson scans a value again at each level, and no tool nests its text deeper than this.
	const maxDepth = 6
	var walk func(string, gjson.Result, int, func(string, string) bool) bool
	walk = func(key string, value gjson.Result, depth int, yield func(string, string) bool) bool {
		more := value.Type != gjson.String || yield(key, value.Str)
		if value.Type == gjson.JSON && depth < maxDepth {
			value.ForEach(func(key, child gjson.Result) bool {
				more = walk(key.Str, child, depth+1, yield)
				return more
			})
		}
		return more
	}
	return func(yield func(string, string) bool) { walk("", value, 0, yield) }
}

const (
	subjectChars = 120
	// subjectBytes is how much of a command is read, so that a secret at the edge is masked whole.
	subjectBytes = 1000
)

// Subject returns what a call is about: its command, pattern, path or address, or "" if it has none.
// That is one short line, with secrets masked. A long path loses its start, and anything else its end.
func Subject(input []byte) string {
	text, isPath := subjectOf(gjson.ParseBytes(input))
	text = strings.ToValidUTF8(text[:min(len(text), subjectBytes)], "")
	text = redact.Line(text)
	if runes := []rune(text); isPath && len(runes) > subjectChars {
		return "…" + string(runes[len(runes)-subjectChars+1:])
	}
	return redact.Clip(text, subjectChars)
}

// MoreFiles returns the names of files in a long command that its subject leaves out.
func MoreFiles(input []byte, subject string) []string {
	const mostFiles, mostBytes = 24, 8000
	if !strings.HasSuffix(subject, "…") {
		return nil
	}
	text, _ := subjectOf(gjson.ParseBytes(input))
	var names []string
	isOutsideName := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	for name := range strings.FieldsFuncSeq(redact.Text(text[:min(len(text), mostBytes)]), isOutsideName) {
		const longestExtension = len(".jsonl")
		extension := path.Ext(name)
		isFile := len(extension) > 1 && len(extension) <= longestExtension && strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz") == "."
		if isFile && len(names) < mostFiles && !strings.Contains(subject, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Path returns the path that a call's input names, or "".
func Path(input []byte) string { return pathOf(gjson.ParseBytes(input)) }

func subjectOf(input gjson.Result) (text string, isPath bool) {
	if pattern := rawjson.First(input, "pattern", "query", "url").Str; pattern != "" {
		return pattern, false
	}
	if file := pathOf(input); file != "" {
		return file, true
	}
	script := input
	if input.IsObject() {
		script = rawjson.First(input, "command", "cmd", "code", "input", "patch", "patchText", "skill", "description", "name", "id")
	}
	text = strings.Join(slices.Collect(stringsIn(script)), " ")
	if files := patchedFiles(text); files != nil {
		return strings.Join(files, " "), true
	}
	if isScript := input.Type == gjson.String || input.Get("code").Exists(); isScript {
		if commands := scriptCommands(text); commands != nil {
			return strings.Join(commands, "; "), false
		}
	}
	return text, false
}

// Edited returns the text that a call's input puts in, and the text that it takes out of a file if it is an edit.
// The context of a patch is in both.
func Edited(input []byte) (added, removed string) {
	var before, after strings.Builder
	for key, text := range namedStrings(gjson.ParseBytes(input)) {
		switch {
		case strings.HasPrefix(key, "old"):
			before.WriteString(text + "\n")
		case patchedFiles(text) != nil:
			if !strings.Contains(text, "Patch\n") {
				text = unescape.Replace(text) // a script has it in quotes
			}
			for line := range strings.Lines(text) {
				if line[0] == '-' || line[0] == ' ' {
					before.WriteString(line[1:])
				}
				if line[0] == '+' || line[0] == ' ' {
					after.WriteString(line[1:])
				}
			}
		default:
			after.WriteString(text + "\n")
		}
	}
	return after.String(), before.String()
}

// RecallTool is the name of the tool. A host may put its server's name before it.
const RecallTool = "recall"

// RecallGuidance tells a model how to get text back. Each host says it once after a compaction.
const RecallGuidance = `To read a cut text, call the recall tool with the id in its mark; ` +
	`to find what was cut or said earlier, call it with a query of a few words. Without that tool, run the ` +
	`"tokenstamp recall" command in the mark (add --lines A:B or --grep RE), or "tokenstamp recall --project --search 'WORDS'".`

// IsRecall reports whether a call's name is the tool's, as any host spells it:
// recall, tokenstamp_recall, mcp__tokenstamp__recall and so on.
func IsRecall(name string) bool {
	server, ok := strings.CutSuffix(name, RecallTool)
	return ok && (server == "" || strings.Contains(server, "tokenstamp"))
}
