package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/replay"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

var replayFormats = map[string]func(*replay.Results, io.Writer, string) error{
	"json":     func(results *replay.Results, w io.Writer, _ string) error { return results.WriteJSON(w) },
	"markdown": (*replay.Results).WriteMarkdown,
}

type replayFlags struct {
	replay.Options
	run, dryRun     bool
	format, timeout string
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:     "replay --records FILE",
		GroupID: groupSkills,
		Short:   "Measure what skills cost when a model runs them",
		Long: `Replay sends made-up cases through the Claude Code CLI, each with a whole skill, and
reports the tokens that the CLI says they used.

Calls cost money, so they are made only with --run. Without it, replay summarises a
records file that exists. Each call is saved as it ends, and --run --resume finishes
a run that was interrupted.

Exit status: 0 if every call completed, 1 if one failed or the run was interrupted,
2 for invalid input, or a CLI that is missing or not logged in.`,
		Example: `  tokenstamp replay --dry-run --corpus replay.json
  tokenstamp replay --run --corpus replay.json --records records.json
  tokenstamp replay --records records.json --format markdown`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.execute(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Records, "records", "", "the `file` to summarise, or for --run to create")
	flags.StringVar(&f.format, "format", "json", "json or markdown")
	flags.BoolVar(&f.run, "run", false, "make the model calls, which cost money")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list the calls and their prompt sizes, and make none")
	flags.BoolVar(&f.Resume, "resume", false, "make only the calls that the records file lacks")
	flags.StringVar(&f.Root, "root", ".", "the `folder` that holds the skills")
	flags.StringVar(&f.Corpus, "corpus", "", "the `file` of cases (default replay.json under the root)")
	flags.StringVar(&f.CLI, "claude", replay.DefaultCLI, "the Claude Code `program`")
	flags.StringVar(&f.Model, "model", replay.DefaultModel, "the model to ask for")
	flags.IntVar(&f.Repetitions, "repetitions", replay.DefaultRepetitions, "calls for each case")
	flags.IntVar(&f.Workers, "workers", replay.DefaultWorkers, "calls at a time")
	flags.StringVar(&f.timeout, "timeout", fmt.Sprint(replay.DefaultTimeout.Seconds()), "`seconds` for each call, or a duration such as 5m")
	return cmd
}

func (f *replayFlags) execute(cmd *cobra.Command) error {
	write, err := chooseFormat(replayFormats, f.format)
	if err != nil {
		return err
	}
	if err := f.complete(cmd); err != nil {
		return err
	}
	if f.dryRun {
		return f.listCalls(cmd)
	}

	var results *replay.Results
	if f.run {
		results, err = f.makeCalls(cmd)
	} else {
		results, err = replay.Open(f.Records)
	}
	if results == nil {
		return err
	}
	for _, warning := range results.Warnings(f.Root) {
		fmt.Fprintln(cmd.ErrOrStderr(), warning)
	}
	if err != nil {
		return err
	}
	if err := write(results, cmd.OutOrStdout(), f.Root); err != nil {
		return err
	}
	if failed := results.Failed(); failed > 0 {
		return exitError{exitFailed, fmt.Errorf("%s failed; the causes are in %s", show.Plural(failed, "call"), f.Records)}
	}
	return nil
}

// complete checks the flags and finishes the options.
func (f *replayFlags) complete(cmd *cobra.Command) error {
	if seconds, err := strconv.ParseFloat(f.timeout, 64); err == nil {
		f.timeout = fmt.Sprintf("%fs", seconds)
	}
	var err error
	f.Timeout, err = time.ParseDuration(f.timeout)
	switch {
	case err != nil || f.Timeout <= 0:
		return errors.New("--timeout must be a positive number of seconds, or a duration such as 5m")
	case f.Repetitions < 1:
		return errors.New("--repetitions must be at least 1")
	case f.Workers < 1:
		return errors.New("--workers must be at least 1")
	case f.Records == "" && (f.Resume || !f.dryRun):
		return errors.New("--records is required: the file to summarise, or for --run to create")
	case f.Resume && !f.run && !f.dryRun:
		return errors.New("--resume makes model calls, which cost money; add --run to allow them")
	}
	// A resumed run keeps its own settings, so a default must not pass for a choice.
	if !cmd.Flags().Changed("model") {
		f.Model = ""
	}
	if !cmd.Flags().Changed("repetitions") {
		f.Repetitions = 0
	}
	return nil
}

func (f *replayFlags) makeCalls(cmd *cobra.Command) (*replay.Results, error) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	display := show.NewProgress(cmd.ErrOrStderr())
	defer display.Clear()
	f.Progress = func(progress replay.Progress) { showCall(display, progress) }

	results, err := replay.Run(ctx, f.Options)
	if err != nil && ctx.Err() != nil {
		err = exitError{exitFailed, errors.New("interrupted; every call that had ended is saved")}
	}
	return results, err
}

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
