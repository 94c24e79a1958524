package main

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/cmd/internal/streams"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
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

func (f *compactFlags) compactTranscript(cmd *cobra.Command, in *streams.Input) error {
	s, err := settings.Load(cmd.Flags())
	if err != nil {
		return err
	}
	options, err := f.options(s)
	if err != nil {
		return err
	}
	transcript, err := f.decode(in)
	if err != nil {
		return err
	}

	// The heap is mostly text, which costs the collector little, so it need not double between runs.
	debug.SetGCPercent(40)
	result, err := compaction.Compact(cmd.Context(), transcript.Messages, options)
	if err != nil {
		return exitError{exitFailed, err}
	}
	result.Notes = slices.Concat(transcript.Notes, result.Notes)
	if err := transcript.CheckThinking(result); err != nil && f.emit != emitContext {
		result.Notes = append(result.Notes, err.Error()+"; name one, or pass --thinking drop or keep")
	}
	if err := streams.Write(f.output, cmd.OutOrStdout(), func(w io.Writer) error { return emit(w, f.emit, transcript, result) }); err != nil {
		return exitError{exitFailed, err}
	}

	for _, note := range result.Notes {
		cmd.PrintErrln("tokenstamp:", note)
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

func (f *compactFlags) options(s *settings.Settings) (compaction.Options, error) {
	if f.trigger > 0 && s.Budget >= f.trigger {
		return compaction.Options{}, fmt.Errorf("--budget must be less than --trigger, but %d is not less than %d", s.Budget, f.trigger)
	}
	if f.trigger > 0 && s.Scorer == settings.ScorerAuto {
		s.Scorer = settings.ScorerLocal // Jev need not answer alike twice, and earlier cuts would then move
	}
	options := s.Options()
	options.Trigger = f.trigger
	if s.MinReductionIsSet {
		options.MinReduction = s.MinReduction
	}
	return options, nil
}

// decode also finds every reason why the output could not be written, before anything is stored.
func (f *compactFlags) decode(in *streams.Input) (*adapters.Transcript, error) {
	transcript, err := in.Decode(f.format)
	if err != nil {
		return nil, err
	}
	if err := streams.CheckOutput(f.output); err != nil {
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

func emit(w io.Writer, form string, transcript *adapters.Transcript, result *compaction.Result) error {
	switch form {
	case emitNative:
		native, err := transcript.Native(result)
		if err == nil {
			_, err = w.Write(native)
		}
		return err
	case emitContext:
		_, err := fmt.Fprintln(w, strings.TrimSuffix(compaction.Context(result.Messages), "\n"))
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
	if stats.CallsDropped > 0 {
		changes += ", " + show.Plural(stats.CallsDropped, "call") + " removed"
	}
	return fmt.Sprintf("Compacted %s to %s, %.0f%% less: %s (%s).",
		show.Plural(stats.TokensBefore, "token"), show.Comma(stats.TokensAfter), 100*stats.Reduction(), changes, scorer)
}
