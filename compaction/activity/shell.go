package activity

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	patchHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\*\*\* (?:Update|Add|Delete) File: ([^\s\\"']+)`)
	})
	// scriptCommand finds the shell commands in JavaScript such as tools.exec_command({cmd: "ls"}).
	scriptCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:cmd|command)["']?\s*:\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|` + "`([^`]*)`)")
	})
	unescape = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\'`, "'", `\\`, `\`)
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

// ofShell goes by the program that starts each pipeline. It only has to guess
// well, and for any shell, so it splits text where a parser would refuse it.
func ofShell(script string) Activity {
	if files := patchedFiles(script); files != nil {
		return Activity{Kind: Edit, Files: files}
	}
	if before, after, found := strings.Cut(script, "<<"); found {
		rest, _, _ := strings.Cut(after, "\n") // what follows is a document
		script = before + rest
	}
	var a Activity
	for pipeline := range strings.FieldsFuncSeq(script, func(r rune) bool { return r == ';' || r == '&' || r == '\n' }) {
		command, filters, _ := strings.Cut(pipeline, "|")
		if words := strings.Fields(command); len(words) > 0 {
			a.add(ofCommand(baseName(words[0]), words[1:], filters != ""))
		}
	}
	return a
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
			return Activity{Read, files, isFiltered || program == "sed" || program == "awk"}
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
		if len(path.Ext(baseName(file))) > 1 && !strings.HasPrefix(arg, "-") {
			files = append(files, file)
		}
	}
	return files
}
