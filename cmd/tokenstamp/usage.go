package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/usage"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

type usageFlags struct {
	source                 usage.Source
	query                  usage.Query
	since, format          string
	all, whatIf, noCaching bool
}

func newUsageCommand() *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:     "usage [PATH...]",
		GroupID: groupHistory,
		Short:   "Show what your sessions cost, what was saved, and what to do next",
		Long: `Usage reads your agents' own logs, and says how to spend less: what tokenstamp
would save or has saved, where the billed tokens went, and which skills go unused.
It needs no plugin and no key, changes no log, and prints none of their text.

With paths it reads those logs and folders instead. That is also how to read a
host that keeps no log files: export its sessions first.`,
		Example: `  tokenstamp usage
  tokenstamp usage --since 30d --project
  tokenstamp usage --what-if
  tokenstamp usage exported-session.json --format json`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.since, "since", "", "only requests since a `TIME`, such as 30d or 2026-03-09 (default: all)")
	flags.StringVar(&f.source.Host, "host", "", "only the logs of this `HOST`: "+hosts.Either(hosts.Names()))
	flags.StringVar(&f.query.Project, "project", "", "only sessions in the current project, or with =`DIR` in that one")
	flags.Lookup("project").NoOptDefVal = "."
	flags.StringVar(&f.format, "format", "text", "text, markdown or json")
	flags.BoolVar(&f.all, "all", false, "list every skill, tool and model, and with --what-if replay every long session")
	flags.BoolVar(&f.whatIf, "what-if", false, "replay the long sessions as if tokenstamp had compacted them")
	f.query.Threshold = usage.EarlyThreshold
	flags.Var((*show.SizeFlag)(&f.query.Threshold), "compact-at", "a lower limit for the host to compare, in `TOKENS` such as 150k")
	settings.AddDataDirFlag(flags)
	flags.BoolVar(&f.noCaching, "no-cache", false, "read every log again, and keep no counts for the next run")
	return cmd
}

func (f *usageFlags) run(cmd *cobra.Command, paths []string) error {
	err := checkChoice("format", f.format, []string{"json", "markdown", "text"})
	if err != nil {
		return err
	}
	if f.since != "" {
		if f.query.Since, err = usage.ParseSince(f.since, time.Now()); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
	}
	if f.query.Threshold < usage.LeastThreshold {
		return fmt.Errorf("--compact-at must be at least %d, since the start-up context alone can fill half of that", usage.LeastThreshold)
	}
	// Logs can be read without a data folder. Opening one lets its old text expire.
	if _, err := openStore(cmd); err == nil {
		f.source.DataDir, _ = settings.DataDir(cmd.Flags())
	}
	f.query.ReplayAll = f.all
	f.query.Project = datadir.Project(f.query.Project)
	f.source.Paths = paths
	if !f.noCaching {
		f.source.Cache = usage.CacheFile()
	}
	progress := show.NewProgress(cmd.ErrOrStderr())
	f.source.Progress = func(doing string, done, total int64) {
		progress.Update(fmt.Sprintf("%s: %d%%", doing, 100*done/max(total, 1)))
	}

	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	report, err := usage.Read(ctx, f.source, f.query, f.whatIf)
	progress.Clear()
	if report != nil {
		for _, problem := range report.Problems {
			fmt.Fprintln(cmd.ErrOrStderr(), "tokenstamp:", problem)
		}
	}
	if errors.Is(err, usage.ErrNoLogs) && cmd.Flags().Changed("project") {
		return fmt.Errorf("%w; to name a project, write --project=DIR", err)
	} else if err != nil {
		return err
	}
	switch f.format {
	case "json":
		return rawjson.Write(cmd.OutOrStdout(), report)
	case "markdown":
		return report.Page(f.all).WriteMarkdown(cmd.OutOrStdout())
	}
	return report.Page(f.all).WriteText(cmd.OutOrStdout())
}
