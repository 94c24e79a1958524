package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/replay"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// listCalls prints a table, because a dry run is for a person, unless JSON was asked for by name.
func (f *replayFlags) listCalls(cmd *cobra.Command) error {
	calls, err := replay.Calls(f.Options)
	if err != nil {
		return err
	}
	if f.format == "json" && cmd.Flags().Changed("format") {
		return rawjson.Write(cmd.OutOrStdout(), calls)
	}
	rows := [][]string{{"Case", "Repetition", "Skill", "Prompt tokens"}}
	total := 0
	for _, c := range calls {
		rows = append(rows, []string{show.OneLine(c.Case), strconv.Itoa(c.Repetition), show.OneLine(c.Skill), show.Comma(c.PromptTokens)})
		total += c.PromptTokens
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s%s, %s (cl100k); the CLI's instructions and the answers come on top\n",
		show.Align(rows), show.Plural(len(calls), "call"), show.Plural(total, "prompt token"))
	return err
}

// showCall reports each call as it ends. A failure stays on the screen.
func showCall(display *show.Progress, progress replay.Progress) {
	count := fmt.Sprintf("[%d/%d]", progress.Done, progress.Total)
	if progress.Last == nil {
		display.Step(count + " replaying")
		return
	}
	call := fmt.Sprintf("%s %s, repetition %d", count, show.OneLine(progress.Last.Case), progress.Last.Repetition)
	if progress.Failure != "" {
		display.Note(call + ": error: " + show.OneLine(progress.Failure))
	} else {
		display.Step(call + ": success")
	}
}
