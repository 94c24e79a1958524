package main

import (
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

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

// A replayProgress is a bar in a terminal, and a line for each call in a log.
type replayProgress struct {
	out io.Writer
	bar *progressbar.ProgressBar
}

func (p *replayProgress) show(progress replay.Progress) {
	if progress.Last == nil {
		p.start(progress)
		return
	}
	outcome := "success"
	if progress.Failure != "" {
		outcome = "error: " + show.OneLine(progress.Failure)
	}
	line := fmt.Sprintf("[%d/%d] %s, repetition %d: %s", progress.Done, progress.Total, show.OneLine(progress.Last.Case), progress.Last.Repetition, outcome)
	if p.bar == nil {
		fmt.Fprintln(p.out, line)
		return
	}
	if progress.Failure != "" {
		_ = p.bar.Clear()
		fmt.Fprintln(p.out, line)
	}
	_ = p.bar.Add(1)
}

func (p *replayProgress) start(progress replay.Progress) {
	if file, ok := p.out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = progressbar.NewOptions(progress.Total-progress.Done,
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetDescription("Replaying"),
			progressbar.OptionSetWidth(30),
			progressbar.OptionShowCount(),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionClearOnFinish())
	}
}

func (p *replayProgress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
