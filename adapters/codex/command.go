package codex

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

// powerShellQuotes are the characters that end a string in single quotes. Doubled, each stands for itself.
const powerShellQuotes = "'‘’‚‛"

// powerShellCall matches the start of a command that PowerShell runs by a quoted path.
var powerShellCall = sync.OnceValue(func() *regexp.Regexp {
	q := powerShellQuotes
	return regexp.MustCompile(`^\s*&\s*(?:'((?:[^` + q + `]|[` + q + `]{2})*)'|"([^"]*)")`)
})

// A hookCommand is a command line, split around what names the program.
type hookCommand struct {
	before, after string // the user may have added variables and flags
	program       string // unquoted
}

// parseOurCommand accepts one simple command that starts tokenstamp as Codex's hook. One that only
// mentions it, does more besides, or has it compact a file, is the user's own.
func parseOurCommand(line string) (hookCommand, bool) {
	if match := powerShellCall().FindStringSubmatch(line); match != nil {
		// The arguments are plain words, which read the same in every shell.
		c := hookCommand{after: line[len(match[0]):], program: match[1] + match[2]}
		for _, quote := range powerShellQuotes {
			c.program = strings.ReplaceAll(c.program, string(quote)+string(quote), string(quote))
		}
		_, args, ok := parseCommand(install.Program + c.after)
		return c, ok && answersCodex(c.program, args)
	}
	c, args, ok := parseCommand(line)
	return c, ok && answersCodex(c.program, args)
}

// parseCommand reads a simple command that leaves its standard input and output alone.
func parseCommand(line string) (c hookCommand, args []string, ok bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return hookCommand{}, nil, false
	}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	isNotStderr := func(r *syntax.Redirect) bool { return r.N == nil || r.N.Value != "2" }
	if !ok || len(call.Args) == 0 || slices.ContainsFunc(file.Stmts[0].Redirs, isNotStderr) {
		return hookCommand{}, nil, false
	}
	for _, word := range call.Args[1:] {
		args = append(args, strings.Trim(line[word.Pos().Offset():word.End().Offset()], `"'`))
	}
	start, end := call.Args[0].Pos().Offset(), call.Args[0].End().Offset()
	words, err := shell.Fields(line[start:end], nil)
	if err != nil || len(words) != 1 {
		return hookCommand{}, nil, false
	}
	return hookCommand{before: line[:start], after: line[end:], program: words[0]}, args, true
}

// answersCodex reports whether a program and its arguments answer an event of Codex.
func answersCodex(program string, args []string) bool {
	// A binary under any name is known by the arguments that install gave it.
	isAsInstalled := len(args) >= 3 && slices.Equal(args[:3], []string{"--compact", "--host", name})
	base := program[strings.LastIndexAny(program, `/\`)+1:]
	if len(args) == 0 || !isAsInstalled && !strings.HasPrefix(base, install.Program) {
		return false
	}
	switch args[0] {
	case "hook":
		args = append([]string{"--host"}, args[1:]...)
	case "compact", "--compact":
		args = args[1:]
	default:
		return false
	}
	// A hook has no use for a file, or for the flags that choose one or a format.
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings.AddFlags(flags)
	host := flags.String("host", name, "")
	return flags.Parse(args) == nil && flags.NArg() == 0 && *host == name
}

// starting returns the command line with another program, for the shell in which Codex runs hooks on a system.
func (c hookCommand) starting(binary, system string) (string, error) {
	if system == "windows" && binary != install.Program {
		for _, quote := range powerShellQuotes {
			binary = strings.ReplaceAll(binary, string(quote), string(quote)+string(quote))
		}
		return c.before + "& '" + binary + "'" + c.after, nil // without the &, a quoted path is only a string
	}
	word, err := syntax.Quote(binary, syntax.LangBash)
	return c.before + word + c.after, err
}

// failsInPowerShell reports whether a command line begins with a quoted path, as the first release wrote it.
func failsInPowerShell(line string) bool {
	return strings.IndexAny(strings.TrimSpace(line), `"'`) == 0
}
