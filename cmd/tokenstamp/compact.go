package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/cmd/internal/streams"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

// compactFlags are the flags of compact that are not settings.
type compactFlags struct {
	input, output string // "-" is the standard stream
	format, emit  string
	host          string
	trigger       int
	thinking      string
}

func newCompactCommand() *cobra.Command {
	var f compactFlags
	cmd := &cobra.Command{
		Use:     "compact [FILE]",
		GroupID: groupHistory,
		Short:   "Shrink the old tool results of a transcript",
		Long: `Compact reads a request or a session's log, and cuts its old tool results down to
the lines that matter. What the user and the assistant said stays word for word.

In an agent of your own, run it on the body of every request:

  tokenstamp compact --emit native --trigger 60000 < request.json

Under the trigger, the body comes back unchanged. Past it, the history is compacted
once and then left alone until the next crossing, so the provider's cache holds.
Keep the output as your history, or pass the whole history each time.

What is cut is stored, and a mark in its place has an id. Give the model a tool
named recall to read it back. Its arguments are id (with lines, grep or page) or query.

  tokenstamp mcp describe    prints the tool's name, description and JSON schema
  tokenstamp mcp call        reads {"arguments": {...}} and prints {"text", "isError"}

It needs no key and no network. Without --trigger, and if TYPESAFE_API_KEY is set,
the hosted service Jev ranks the results. Given a host's hook event instead of a
transcript, it answers that and exits 0.

From --scorer on, each flag has a variable: --budget is TOKENSTAMP_BUDGET.`,
		Example: `  tokenstamp compact --emit native --trigger 60000 --keep-tool get_policy < request.json
  tokenstamp compact session.jsonl --emit context
  tokenstamp compact rollout.jsonl.zst | jq .stats`,
		// A hook must answer even if its flags are wrong, so they are parsed here.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			usageErr := f.parse(cmd.Flags(), args)
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			return f.run(cmd, usageErr)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&f.trigger, "trigger", 0, "change nothing until the history passes `N` tokens, then compact it to --budget (default: 60% of N)")
	flags.StringVar(&f.input, "input", "", "`FILE` to read (default: standard input)")
	flags.StringVar(&f.output, "output", "", "`FILE` to replace atomically, which may be the input but not a host's log (default: standard output)")
	flags.StringVar(&f.format, "format", "auto", "`NAME` of the input's format: "+strings.Join(adapters.Formats(), ", "))
	flags.StringVar(&f.emit, "emit", emitReport, "`FORM` of the output: report, native (the input's own format) or context (plain text)")
	flags.StringVar(&f.thinking, "thinking", thinkingAuto, "`WHAT` to do with Claude's thinking after an edit: drop, keep, or auto: drop if the request's model would refuse it")
	flags.StringVar(&f.host, "host", "", "`HOST` whose hook event the input is: "+strings.Join(hosts.Names(), ", "))
	settings.AddFlags(flags)
	return cmd
}

// parse reads as many of the arguments as it can, and returns the first fault.
func (f *compactFlags) parse(flags *pflag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		flags.ParseErrorsAllowlist.UnknownFlags = true
		_ = flags.Parse(args) // --host may follow the unknown flag
		return fmt.Errorf("%w; see tokenstamp compact --help", err)
	}
	paths := flags.Args()
	if f.input != "" {
		paths = append(paths, f.input)
	}
	if len(paths) > 1 {
		return fmt.Errorf("compact takes one transcript, not %d", len(paths))
	}
	if len(paths) == 1 {
		f.input = paths[0]
	}
	if f.trigger < 0 {
		return fmt.Errorf("--trigger must be a number of tokens, not %d", f.trigger)
	}
	return cmp.Or(
		checkChoice("--thinking", f.thinking, []string{thinkingAuto, thinkingDrop, thinkingKeep}),
		checkChoice("--format", f.format, append([]string{"auto"}, adapters.Formats()...)),
		checkChoice("--emit", f.emit, []string{emitReport, emitNative, emitContext}),
	)
}

func checkChoice(flag, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; use one of %s", flag, value, strings.Join(choices, ", "))
}

// run hands the input to a hook or to the compaction. Only then does a fault decide the exit status.
func (f *compactFlags) run(cmd *cobra.Command, usageErr error) error {
	if f.host != "" {
		if err := checkChoice("--host", f.host, hosts.Names()); err != nil {
			return err
		}
	}
	in := &streams.Input{Path: f.input, Stdin: cmd.InOrStdin()}
	if host := cmp.Or(f.host, hosts.Detect(in.Event())); host != "" {
		if f.trigger > 0 || f.thinking != thinkingAuto {
			usageErr = cmp.Or(usageErr, errors.New("--trigger and --thinking are not for hooks, where the host decides when to compact"))
		}
		f.answerHook(cmd, host, in, usageErr)
		return nil
	}
	if usageErr != nil {
		return usageErr
	}
	return f.compactTranscript(cmd, in)
}
