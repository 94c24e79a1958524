package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The values of --emit.
const (
	emitReport  = "report"
	emitNative  = "native"
	emitContext = "context"
)

// The values of --thinking.
const (
	thinkingAuto = "auto"
	thinkingDrop = "drop"
	thinkingKeep = "keep"
)

// compactFlags are the flags of compact that are not settings.
type compactFlags struct {
	input, output string // "-" is the standard stream
	format, emit  string
	host          string
	session       string
	trigger       int
	thinking      string
}

// commonCompactFlags are those that --help shows.
var commonCompactFlags = []string{"trigger", "session", "emit", "output", "format", "budget", "keep-tool", "scorer", "data-dir", "help", "help-all"}

func newCompactCommand() *cobra.Command {
	var f compactFlags
	cmd := &cobra.Command{
		Use:     "compact [FILE]",
		GroupID: groupHistory,
		Short:   "Shrink the old tool results of a request or a log",
		Long: `Compact reads a request or a session's log, and shortens its old tool results.
What the user and the assistant said stays word for word. It needs no key and no network.

In an agent of your own, run it on the body of every request, with --trigger and one
--session for each conversation. Under the trigger, the body comes back unchanged. Past it,
the history is compacted once and then left alone, so that the provider's cache holds.

What is cut is stored, and a mark in its place has an id. Give the model a tool named
recall to read it back. Its arguments are id (with lines, grep or page) or query.

  tokenstamp mcp describe    prints the tool's name, description and JSON schema
  tokenstamp mcp call        reads {"arguments": {...}, "session": "ID"} and prints {"text", "isError"}`,
		Example: `  tokenstamp compact --emit native --trigger 60k --session "$ID" < request.json
  tokenstamp compact session.jsonl --emit context
  tokenstamp compact rollout.jsonl.zst | jq .stats`,
	}
	f.bind(cmd, func(usageErr error) error { return f.run(cmd, cmp.Or(usageErr, f.check(cmd.Flags().Args()))) })
	return cmd
}

// bind gives a command the flags of compact. A hook must answer even if its flags are
// wrong, so they are parsed here and not by cobra, and run is told of the fault.
func (f *compactFlags) bind(cmd *cobra.Command, run func(usageErr error) error) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var((*show.SizeFlag)(&f.trigger), "trigger", "change nothing until the history passes N tokens, then compact it to --budget or 60% of N")
	flags.StringVar(&f.session, "session", "", "`ID` of the conversation, whose searches alone find what is cut")
	flags.StringVar(&f.emit, "emit", emitReport, "`FORM` of the output: report, native (the input's own format) or context (plain text)")
	flags.StringVar(&f.input, "input", "", "`FILE` to read, in place of the argument")
	flags.StringVar(&f.output, "output", "", "`FILE` to replace, which may be the input but not a host's log (default: standard output)")
	flags.StringVar(&f.format, "format", "auto", "`NAME` of the input's format: "+strings.Join(adapters.Formats(), ", "))
	flags.StringVar(&f.thinking, "thinking", thinkingAuto, "`WHAT` to do with Claude's thinking after an edit: drop, keep, or auto: drop if the request's model would refuse it")
	flags.StringVar(&f.host, "host", "", "`HOST` whose hook event the input is: "+strings.Join(hosts.Names(), ", "))
	settings.AddFlags(flags)
	helpAll := flags.Bool("help-all", false, "also show the flags for tuning, storage, hooks and Jev")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(commonCompactFlags, flag.Name) })

	cmd.DisableFlagParsing = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		usageErr := parseLeniently(flags, args)
		if *helpAll {
			flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			cmd.Long += "\n\nFrom --scorer on, each flag has a variable: --budget is TOKENSTAMP_BUDGET."
		}
		if help, _ := flags.GetBool("help"); help || *helpAll {
			return cmd.Help()
		}
		return run(usageErr)
	}
}

// parseLeniently reads as many of the arguments as it can, and returns the first fault.
func parseLeniently(flags *pflag.FlagSet, args []string) error {
	err := flags.Parse(args)
	if err == nil {
		return nil
	}
	flags.ParseErrorsAllowlist.UnknownFlags = true
	_ = flags.Parse(args) // the host may follow an unknown flag
	return fmt.Errorf("%w; see tokenstamp compact --help", err)
}

// check takes the input from the arguments, and returns the first fault of the flags.
func (f *compactFlags) check(paths []string) error {
	if f.input != "" {
		paths = append(paths, f.input)
	}
	if len(paths) > 1 {
		return fmt.Errorf("compact takes one transcript, not %d", len(paths))
	}
	if len(paths) == 1 {
		f.input = paths[0]
	}
	return cmp.Or(
		checkChoice("--thinking", f.thinking, []string{thinkingAuto, thinkingDrop, thinkingKeep}),
		checkChoice("--format", f.format, append([]string{"auto"}, adapters.Formats()...)),
		checkChoice("--emit", f.emit, []string{emitReport, emitNative, emitContext}),
	)
}

// run hands the input to a hook or to the compaction. Only then does a fault decide the exit status.
func (f *compactFlags) run(cmd *cobra.Command, usageErr error) error {
	if f.host != "" {
		if err := checkChoice("--host", f.host, hosts.Names()); err != nil {
			return err
		}
	}
	in := readInput(f.input, cmd.InOrStdin())
	if host := cmp.Or(f.host, hosts.Detect(in.data)); host != "" {
		if f.trigger > 0 || f.thinking != thinkingAuto || f.session != "" {
			usageErr = cmp.Or(usageErr, errors.New("--trigger, --thinking and --session are not for hooks, where the host's event decides"))
		}
		f.answerHook(cmd, host, in, usageErr)
		return nil
	}
	if usageErr != nil {
		return usageErr
	}
	return f.compactTranscript(cmd, in)
}

func (f *compactFlags) compactTranscript(cmd *cobra.Command, in *transcriptInput) error {
	s, err := settings.Load(cmd.Flags())
	if err != nil {
		return err
	}
	if f.session == "" && cmd.Flags().Changed("session") {
		return errors.New("--session is empty; give each conversation an id of its own, such as a UUID")
	}
	options, err := f.options(s)
	if err != nil {
		return err
	}
	transcript, err := f.decode(in)
	if errors.Is(err, adapters.ErrUnreadRequest) && f.needsNoCut(in.data) {
		cmd.PrintErrf("tokenstamp: this request is under the trigger, but a longer one would be refused: %v\n", err)
		return writeOutput(f.output, cmd.OutOrStdout(), func(w io.Writer) error {
			_, err := w.Write(in.data)
			return err
		})
	} else if err != nil {
		return err
	}

	// The heap is mostly text, which costs the collector little, so it need not double between runs.
	debug.SetGCPercent(40)
	result, err := compaction.Compact(cmd.Context(), transcript.Messages, options)
	if err != nil {
		return exitError{exitFailed, err}
	}
	if result.Repeated && !result.Stats.OverBudget {
		result.Notes = nil // they were shown when the cuts were new
	}
	result.Notes = slices.Concat(transcript.Notes, result.Notes)
	if err := transcript.CheckThinking(result); err != nil && f.emit != emitContext {
		result.Notes = append(result.Notes, err.Error()+"; name one, or pass --thinking drop or keep")
	}
	if err := writeOutput(f.output, cmd.OutOrStdout(), func(w io.Writer) error { return f.write(w, cmd, transcript, result) }); err != nil {
		return exitError{exitFailed, err}
	}

	for _, note := range result.Notes {
		cmd.PrintErrln("tokenstamp:", note)
	}
	// A loop runs this before every request, and most of those have no news.
	if f.trigger > 0 && (result.Repeated || result.Stats.TokensAfter == result.Stats.TokensBefore) && !s.JevWasAsked() {
		return nil
	}
	if unused := s.UnusedKey("add --scorer auto"); unused != "" {
		cmd.PrintErrln("tokenstamp:", unused)
	}
	if s.JevWasAsked() && result.Stats.Requests == 0 {
		cmd.PrintErrln("tokenstamp:", settings.JevNotice)
	}
	lacksKey := s.Scorer == settings.ScorerAuto && options.Fallback == nil
	cmd.PrintErrln(summarize(result.Stats, lacksKey))
	return nil
}

// needsNoCut reports whether a request is so small that it can be sent as it is, even if we cannot read it.
func (f *compactFlags) needsNoCut(body []byte) bool {
	return f.emit == emitNative && json.Valid(body) && tokens.Count(string(body)) <= f.trigger
}

func (f *compactFlags) options(s *settings.Settings) (compaction.Options, error) {
	if f.trigger > 0 && s.Budget >= f.trigger {
		return compaction.Options{}, fmt.Errorf("--budget must be less than --trigger, but %d is not less than %d", s.Budget, f.trigger)
	}
	if f.trigger > 0 && s.Scorer == settings.ScorerAuto {
		s.Scorer = settings.ScorerLocal // Jev need not answer alike twice, and earlier cuts would then move
	}
	options := s.OptionsFor(store.Origin{Project: ".", Session: f.session})
	options.Trigger = f.trigger
	if s.MinReductionIsSet {
		options.MinReduction = s.MinReduction
	}
	return options, nil
}

// decode also finds every reason why the output could not be written, before anything is stored.
func (f *compactFlags) decode(in *transcriptInput) (*adapters.Transcript, error) {
	transcript, err := in.decode(f.format)
	if err != nil {
		return nil, err
	}
	if err := checkOutput(f.output); err != nil {
		return nil, err
	}
	if f.thinking != thinkingAuto {
		transcript.BindThinking(f.thinking == thinkingDrop)
	}
	if f.emit == emitNative {
		return transcript, transcript.CheckNative()
	}
	return transcript, nil
}

func (f *compactFlags) write(w io.Writer, cmd *cobra.Command, transcript *adapters.Transcript, result *compaction.Result) error {
	switch f.emit {
	case emitNative:
		native, err := transcript.Native(result)
		if err == nil {
			_, err = w.Write(native)
		}
		return err
	case emitContext:
		text, err := result.Context()
		if isStandardStream(f.output) && show.IsTerminal(cmd.OutOrStdout()) {
			text = store.ForTerminal(text)
		}
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}
	return result.WriteJSON(w)
}

func summarize(stats compaction.Stats, lacksKey bool) string {
	scorer := stats.Scorer + " scorer"
	if lacksKey {
		scorer += ", no Jev key"
	}
	if stats.Requests > 0 {
		scorer += ", " + show.Plural(stats.Requests, "request")
	}
	if stats.ResultsTruncated+stats.CallsDropped == 0 {
		return fmt.Sprintf("Nothing cut from %s and %s (%s).", show.Plural(stats.TokensBefore, "token"), show.Plural(stats.Calls, "call"), scorer)
	}
	changes := fmt.Sprintf("%s of %s cut", show.Comma(stats.ResultsTruncated), show.Plural(stats.Calls, "result"))
	if stats.ResultsTruncated == 0 {
		changes = fmt.Sprintf("%s of %s removed", show.Comma(stats.CallsDropped), show.Plural(stats.Calls, "call"))
	} else if stats.CallsDropped > 0 {
		changes += ", " + show.Plural(stats.CallsDropped, "call") + " removed"
	}
	return fmt.Sprintf("Compacted %s to %s, %.0f%% less: %s (%s).",
		show.Plural(stats.TokensBefore, "token"), show.Comma(stats.TokensAfter), 100*stats.Reduction(), changes, scorer)
}
