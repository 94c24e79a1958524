package activity

import (
	"path"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

var (
	patchHeader = lazy.Regexp(`\*\*\* (?:Update|Add|Delete) File: ([^\s\\"']+)`)
	// scriptCommand finds the shell commands in JavaScript such as tools.exec_command({cmd: "ls"}).
	scriptCommand = lazy.Regexp(`(?:cmd|command)["']?\s*:\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|` + "`([^`]*)`)")
	unescape      = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\'`, "'", `\\`, `\`)
)

func patchedFiles(text string) []string {
	if !strings.Contains(text, "*** ") {
		return nil
	}
	var files []string
	for _, match := range patchHeader().FindAllStringSubmatch(text, -1) {
		files = append(files, match[1])
	}
	return files
}

// ofScript reads JavaScript that calls tools, or else takes the text for a shell command.
func ofScript(script string) Activity {
	if strings.Contains(script, "tokenstamp__recall(") {
		return Activity{Kind: Recall}
	}
	commands := scriptCommands(script)
	if len(commands) == 0 {
		return ofShell(script)
	}
	var a Activity
	if files := patchedFiles(script); files != nil {
		a = Activity{Kind: Edit, Files: files}
	}
	for _, command := range commands {
		a.add(ofShell(command))
	}
	return a
}

func scriptCommands(script string) []string {
	var commands []string
	for _, match := range scriptCommand().FindAllStringSubmatch(script, -1) {
		commands = append(commands, unescape.Replace(strings.Join(match[1:], "")))
	}
	return commands
}

// ofShell goes by the program that starts each pipeline.
func ofShell(script string) Activity {
	if files := patchedFiles(script); files != nil {
		return Activity{Kind: Edit, Files: files}
	}
	var a Activity
	for _, p := range pipelines(script) {
		if words := withoutPrefix(p.words); len(words) > 0 {
			does := ofCommand(baseName(words[0]), words[1:], p.isFiltered)
			if command, ok := newCommand(words); ok && does.Kind <= Fetch {
				does.Commands = []Command{command}
			}
			a.add(does)
		}
	}
	return a
}

// A pipeline is the words of its first command, with their quotes.
type pipeline struct {
	words      []string
	isFiltered bool
}

// pipelines splits a script. It only has to guess well, and for any shell, so it accepts text that a parser would refuse.
func pipelines(script string) []pipeline {
	script = strings.ReplaceAll(withoutDocuments(script), "\\\n", " ") + "\n"
	var all []pipeline
	var now pipeline
	for at := 0; at < len(script); at++ {
		if end := wordEnd(script, at); end > at {
			if !now.isFiltered {
				now.words = append(now.words, script[at:end])
			}
			at = end - 1
		} else if script[at] == '|' && script[at+1] != '|' {
			now.isFiltered = len(now.words) > 0
		} else if strings.IndexByte(";&|\n", script[at]) >= 0 {
			all = append(all, now)
			now = pipeline{}
		}
	}
	return append(all, now)
}

// wordEnd returns where the word that starts at an offset ends. A quote that is never closed is a letter.
func wordEnd(script string, start int) int {
	for at := start; at < len(script); at++ {
		switch c := script[at]; c {
		case '\\':
			at++
		case '"', '\'':
			end := at + 1
			for ; end < len(script) && script[end] != c; end++ {
				if c == '"' && script[end] == '\\' {
					end++
				}
			}
			if end < len(script) {
				at = end
			}
		case '&':
			if at == start || script[at-1] != '>' { // as in 2>&1
				return at
			}
		case ' ', '\t', '\r', '\n', ';', '|':
			return at
		}
	}
	return len(script)
}

var documentStart = lazy.Regexp(`<<<|(\$\(cat\s*)?<<-?\s*['"]?([A-Za-z_]\w*)['"]?`)

// withoutDocuments puts the first line of each here-document in its place. For a commit that is the subject.
// It becomes a here-string, so that a model that copies the command from a mark has a valid one.
func withoutDocuments(script string) string {
	var out strings.Builder
	for strings.Contains(script, "<<") {
		match := documentStart().FindStringSubmatchIndex(script)
		if match == nil {
			break
		}
		if isHereString := match[4] < 0; isHereString {
			out.WriteString(script[:match[1]])
			script = script[match[1]:]
			continue
		}
		restOfLine, document, _ := strings.Cut(script[match[1]:], "\n")
		first, _, _ := strings.Cut(document, "\n")
		first = strings.NewReplacer(`"`, "'", `\`, "").Replace(strings.TrimSpace(first))
		_, after, _ := strings.Cut(script[match[1]:], "\n"+script[match[4]:match[5]])
		out.WriteString(script[:match[0]])
		if isSubstituted := match[2] >= 0; isSubstituted {
			out.WriteString(first)
			script = strings.TrimPrefix(strings.TrimSpace(after), ")")
		} else {
			out.WriteString(`<<<"` + first + `"` + restOfLine)
			script = after
		}
	}
	return out.String() + script
}

// withoutPrefix drops what stands before a program: variables, keywords, and programs that only start another.
func withoutPrefix(words []string) []string {
	for len(words) > 0 {
		words[0] = strings.TrimLeft(words[0], "({")
		switch first := words[0]; {
		case strings.HasPrefix(first, "#"):
			return nil
		case first == "timeout" && len(words) > 1:
			words = words[2:]
		case strings.Contains(first, "="), slices.Contains([]string{"", "env", "sudo", "time", "if", "then", "else", "do", "!"}, first):
			words = words[1:]
		default:
			return words
		}
	}
	return nil
}

func ofCommand(program string, args []string, isFiltered bool) Activity {
	subcommand := ""
	if len(args) > 0 {
		subcommand = args[0]
	}
	switch program {
	case "cat", "nl", "bat", "sed", "head", "tail", "awk", "Get-Content", "type":
		redirection := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, ">") })
		switch files := filesAmong(args); {
		case redirection >= 0:
			return Activity{Kind: Write, Files: filesAmong(args[redirection:])}
		case slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-i") }):
			return Activity{Kind: Edit, Files: files}
		default:
			return Activity{Kind: Read, Files: files, Partial: isFiltered || program == "sed" || program == "awk"}
		}
	case "rg", "grep", "ag", "find", "fd", "ls", "tree", "Select-String", "Get-ChildItem":
		return Activity{Kind: Search}
	case "git":
		if subcommand == "grep" || subcommand == "ls-files" {
			return Activity{Kind: Search}
		}
	case "curl", "wget":
		return Activity{Kind: Fetch}
	case "tokenstamp":
		if subcommand == "recall" {
			return Activity{Kind: Recall}
		}
	}
	return Activity{}
}

// filesAmong picks the arguments that look like a file's name.
func filesAmong(args []string) []string {
	var files []string
	for _, arg := range args {
		file := strings.Trim(arg, `"'>`)
		if len(path.Ext(baseName(file))) > 1 && !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "<<") && !strings.ContainsAny(file, "|{") {
			files = append(files, file)
		}
	}
	return files
}

// A Command is one program that a call runs.
type Command struct {
	// Name is the program with its subcommands, such as "gh pr create". Two tries at the same thing share it.
	Name string
	// Text is the command on one line, without redirections. Secrets are not masked.
	Text string
	// Changes says that it leaves something behind, as a commit or a deployment does.
	Changes bool
	// Result is the hash or the address that it printed, if Given has found one. That also shows that it worked.
	Result string
}

// changeVerbs are the subcommands, and the words in a tool's name, that say that something changes.
var changeVerbs = strings.Fields(`commit push pull merge rebase revert reset restore cherry-pick checkout switch stash tag
	create delete remove close edit update comment send publish deploy apply install uninstall upgrade migrate destroy rm mv
	add set start stop restart`)

// Amends reports whether a command replaces the last commit.
func (c Command) Amends() bool {
	return c.Name == "git commit" && slices.Contains(strings.Fields(c.Text), "--amend")
}

// MovesHead reports whether another commit may be the last one after a command.
func (c Command) MovesHead() bool {
	verb, isGit := strings.CutPrefix(c.Name, "git ")
	return isGit && c.Changes && slices.Contains(strings.Fields("commit checkout switch reset merge rebase revert cherry-pick pull"), verb)
}

// TakesBack returns the files whose uncommitted changes a command undoes. They are none if it undoes all.
func (c Command) TakesBack() (files []string, ok bool) {
	words := strings.Fields(c.Text)
	has := func(word string) bool { return slices.Contains(words, word) }
	for _, file := range filesAmong(words) {
		files = append(files, CleanPath(file))
	}
	switch c.Name {
	case "git stash":
		return files, c.Changes && !c.Unstashes() && !has("drop") && !has("clear")
	case "git checkout", "git restore":
		return files, (files != nil || has(".")) && !has("--staged")
	}
	return nil, c.Name == "git reset" && has("--hard")
}

// Unstashes reports whether a command brings back what git stash took away.
func (c Command) Unstashes() bool {
	return strings.Contains(c.Text, " stash pop") || strings.Contains(c.Text, " stash apply")
}

// CommandsOf returns the commands of a shell script.
func CommandsOf(script string) []Command { return ofShell(script).Commands }

// steering are the programs and keywords that only steer the shell.
var steering = strings.Fields("cd echo printf export set source sleep true false test [ [[ for while done fi } ) exit pwd wc which")

// newCommand returns false for steering.
func newCommand(words []string) (Command, bool) {
	program := baseName(words[0])
	if slices.Contains(steering, program) {
		return Command{}, false
	}
	var shown []string
	for _, word := range words {
		if !strings.HasPrefix(strings.TrimLeft(word, "12"), ">") {
			first, _, isLonger := strings.Cut(word, "\n")
			if last := word[len(word)-1:]; isLonger && (last == `"` || last == "'") {
				first += last
			}
			shown = append(shown, first)
		}
	}
	name := append([]string{program}, subcommands(program, shown[min(1, len(shown)):])...)
	return Command{Name: strings.Join(name, " "), Text: strings.Join(shown, " "), Changes: changes(name, shown)}, true
}

// subcommands returns the first plain words after a program: two, or one for git, where the next is a branch or a path.
func subcommands(program string, args []string) []string {
	most := 2
	if program == "git" {
		most = 1
	}
	var found []string
	for i := 0; i < len(args) && len(found) < most; i++ {
		switch arg := args[i]; {
		case len(found) == 0 && (arg == "-C" || arg == "-c" || arg == "-R" || arg == "-n"):
			i++ // its value
		case len(found) == 0 && strings.HasPrefix(arg, "-"):
		case arg != "" && arg[0] != '-' && strings.Trim(arg, "abcdefghijklmnopqrstuvwxyz-_") == "":
			found = append(found, arg)
		default:
			return found
		}
	}
	return found
}

func changes(name, words []string) bool {
	has := func(among []string, wanted ...string) bool {
		return slices.ContainsFunc(among, func(word string) bool { return slices.Contains(wanted, word) })
	}
	if has(words, "--dry-run", "--help", "--list") || has(name, "stash", "tag") && (has(words, "list", "show", "-l") || slices.Equal(name, words) && has(name, "tag")) {
		return false
	}
	if slices.Equal(name, []string{"git", "add"}) { // the commit says more
		return false
	}
	verbs := strings.FieldsFunc(strings.Join(name, " "), func(r rune) bool { return r == ' ' || r == '_' })
	return has(verbs, changeVerbs...) || has(words, "-X", "--method", "--request") && has(words, "POST", "PUT", "PATCH", "DELETE")
}

// changesByName tells tools such as mcp__github__create_pull_request from get_commit, by the verb that comes first.
func changesByName(tool string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(withoutServer(tool)), func(r rune) bool { return r == '_' || r == '-' }) {
		if slices.Contains([]string{"get", "list", "search", "read", "view", "fetch", "pull"}, word) {
			return false
		}
		if slices.Contains(changeVerbs, word) {
			return true
		}
	}
	return false
}

var (
	hashPattern    = lazy.Regexp(`\b[0-9a-f]{7,40}(?:\.{2,3}[0-9a-f]{7,40})?\b`)
	commitPattern  = lazy.Regexp(`(?m)^\[\S+ ([0-9a-f]{7,40})\] `)
	logPattern     = lazy.Regexp(`(?m)^(?:commit )?([0-9a-f]{7,40})\s`)
	addressPattern = lazy.Regexp(`(?m)(?:^|(?:html_url|web_url|permalink)": ?")(https?://[\w./#?=&%~:+-]+)(?:"|\r?$)`)
)

// withResults finds what each change has made. One output holds those of all the commands, so only a line that can be
// no other command's counts: one with the commit's subject, git's report on a pushed branch, or an address that stands alone.
func withResults(commands []Command, output string, isError bool) []Command {
	if !slices.ContainsFunc(commands, func(c Command) bool { return c.Changes }) {
		return commands
	}
	commands = slices.Clone(commands)
	rest := output // after the last address that was taken
	for i, c := range commands {
		switch {
		case !c.Changes:
		case c.Name == "git commit":
			if subject := commitSubject(c.Text); subject != "" {
				commands[i].Result = hashPattern().FindString(lineBefore(output, subject))
			} else if match := commitPattern().FindStringSubmatch(output); match != nil {
				commands[i].Result = match[1]
			} else if match := logPattern().FindStringSubmatch(output); match != nil && c.Amends() && !isError && showsHeadAfter(commands, i) {
				commands[i].Result = match[1]
			}
		case c.Name == "git push":
			line := lineBefore(output, " -> ")
			if commands[i].Result = hashPattern().FindString(line); strings.Contains(line, "[new branch]") {
				commands[i].Result = "new branch"
			}
		case !strings.HasPrefix(c.Name, "git "):
			if match := addressPattern().FindStringSubmatchIndex(rest); match != nil {
				commands[i].Result = rest[match[2]:match[3]]
				rest = rest[match[1]:]
			}
		}
	}
	return commands
}

// showsHeadAfter reports whether the first commit that some commands list is the one that commands[at] has made.
func showsHeadAfter(commands []Command, at int) bool {
	shows := slices.IndexFunc(commands, func(c Command) bool { return c.Name == "git show" || c.Name == "git log" })
	if shows < at || slices.ContainsFunc(commands[at+1:shows], Command.MovesHead) {
		return false
	}
	return !slices.ContainsFunc(strings.Fields(commands[shows].Text)[2:], func(arg string) bool {
		return !slices.Contains([]string{"HEAD", "--oneline", "--stat", "--name-only", "--name-status"}, arg) && strings.Trim(arg, "-n0123456789") != ""
	})
}

// commitSubject returns the start of the message in a command, or "".
func commitSubject(command string) string {
	const enough = 40
	start := strings.IndexAny(command, `"'`)
	if start < 0 {
		return ""
	}
	subject, _, _ := strings.Cut(command[start+1:], command[start:start+1])
	return subject[:min(len(subject), enough)]
}

// lineBefore returns what stands before the first occurrence of a piece, on its line.
func lineBefore(text, piece string) string {
	before, _, found := strings.Cut(text, piece)
	if !found {
		return ""
	}
	return before[strings.LastIndexByte(before, '\n')+1:]
}
