package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func newInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [HOST...]",
		Short: "Connect tokenstamp to " + hosts.Either(hosts.Titles()),
		Long: `Install has a host cut old tool output from long sessions, and gives its model the recall tool.
HOST is ` + hosts.Either(hosts.Names()) + `. Without one, it installs in every host that it finds.

It adds to the host's settings and keeps everything else in them. If anything cannot be
done for a host, none of its files change. --timing and --scorer are kept for that host's hooks.`,
		Example: `  tokenstamp install
  tokenstamp install claude --timing host
  tokenstamp install codex --compact-at 120k
  tokenstamp install pi --project --dry-run`,
	}
	var compactAt show.SizeFlag
	flags := cmd.Flags()
	flags.Var(&compactAt, "compact-at", "for codex: the size of the context at which it compacts")
	settings.AddKeptFlags(flags)
	flags.Bool("no-lsp", false, "has no effect, since no plugin starts a language server")
	flags.Lookup("no-lsp").Hidden = true
	return hostsCommand(cmd, func(r setupRun, chosen []host.Host) error {
		if len(chosen) == 0 {
			chosen = slices.DeleteFunc(hosts.All(), func(h host.Host) bool { return !h.IsPresent(r.target) })
		}
		if len(chosen) == 0 {
			return errors.New("no host was found; name one to install for it anyway: " + hosts.Either(hosts.Names()))
		}
		if flags.Changed("compact-at") {
			if err := checkCompactAt(int(compactAt), chosen); err != nil {
				return err
			}
		}
		kept, err := settings.KeptFlags(flags)
		if err != nil {
			return err
		}
		r.target.Settings, r.target.CompactAt = kept, int(compactAt)
		return r.forEach(chosen, host.Host.Install, "Nothing to change: tokenstamp is already installed in %s.\n")
	})
}

func checkCompactAt(size int, chosen []host.Host) error {
	// This is about what a host sends before the first word. With less, it would compact at every request.
	const least = 30_000
	if !slices.ContainsFunc(chosen, func(h host.Host) bool { return h.AddsToSummary }) {
		return errors.New("--compact-at is only for codex; in the other hosts tokenstamp chooses its own moments")
	}
	if size < least {
		return fmt.Errorf("--compact-at must be at least %s tokens", show.Comma(least))
	}
	return nil
}

func newUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall [HOST...]",
		Short: "Disconnect tokenstamp from a host",
		Long: `Uninstall takes out what install put in, and nothing else. HOST is ` + hosts.Either(hosts.Names()) + `.
Without one, it uninstalls from every host that has tokenstamp.

The data folder stays, so that the marks in old conversations can still be recalled.`,
		Example: `  tokenstamp uninstall
  tokenstamp uninstall opencode --project`,
	}
	return hostsCommand(cmd, func(r setupRun, chosen []host.Host) error {
		const unchanged = "Nothing to change: tokenstamp is not installed there for %s.\n"
		if len(chosen) == 0 {
			chosen = slices.DeleteFunc(hosts.All(), func(h host.Host) bool {
				plan, err := h.Uninstall(r.target)
				return err == nil && len(plan.Changes) == 0
			})
		}
		if len(chosen) == 0 {
			fmt.Fprintf(r.out, unchanged, "any host")
		}
		err := r.forEach(chosen, host.Host.Uninstall, unchanged)
		if files.Exists(r.target.DataDir) {
			fmt.Fprintf(r.out, "\nWhat was cut from your sessions is still in %s. Delete that folder to remove it.\n", show.OneLine(r.target.DataDir))
		}
		return err
	})
}

// A setupRun is one run of install or uninstall.
type setupRun struct {
	out    io.Writer
	target install.Target
	dryRun bool
}

// hostsCommand completes a command that changes hosts' settings. Run is given the hosts that were named.
func hostsCommand(cmd *cobra.Command, run func(r setupRun, named []host.Host) error) *cobra.Command {
	forProject := cmd.Flags().Bool("project", false, "change the settings of the project in this folder, not the user's")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would change, and change nothing")
	cmd.GroupID = groupHistory
	cmd.ValidArgs = hosts.Names()
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		for _, name := range names {
			if _, err := hosts.Find(name); err != nil {
				return err
			}
		}
		target, err := install.NewTarget(*forProject)
		if err != nil {
			return err
		}
		target.DataDir, _ = settings.DataDir(nil) // doctor reports a bad one
		named := slices.DeleteFunc(hosts.All(), func(h host.Host) bool { return !slices.Contains(names, h.Name) })
		return run(setupRun{out: cmd.OutOrStdout(), target: target, dryRun: *dryRun}, named)
	}
	return cmd
}

// forEach makes and applies a plan for each host. One host's fault does not keep the others from their turn.
// Unchanged is said of an empty plan, with the host's title.
func (r setupRun) forEach(chosen []host.Host, makePlan func(host.Host, install.Target) (*install.Plan, error), unchanged string) error {
	var faults []error
	for i, h := range chosen {
		if i > 0 {
			fmt.Fprintln(r.out)
		}
		if len(chosen) > 1 {
			fmt.Fprintf(r.out, "%s\n%s\n", h.Title, strings.Repeat("-", len(h.Title)))
		}
		plan, err := makePlan(h, r.target)
		if err == nil && !r.dryRun {
			err = plan.Apply()
		}
		if failed, ok := errors.AsType[*install.WriteError](err); ok && failed.Add != "" {
			fmt.Fprintf(r.out, "%s cannot be written. Add this to it where you keep it, and run this command again:\n\n%s\n\n", show.OneLine(failed.Path), failed.Add)
		}
		if err != nil {
			faults = append(faults, err)
			continue
		}
		if len(plan.Changes) == 0 {
			fmt.Fprintf(r.out, unchanged, h.Title)
		}
		r.report(plan)
	}
	err := errors.Join(faults...)
	if _, isWriting := errors.AsType[*install.WriteError](err); isWriting {
		return exitError{exitFailed, err}
	}
	return err
}

// report lists the changes, and then the notes. Only a dry run names each of a plugin's many files, which would bury the notes.
func (r setupRun) report(plan *install.Plan) {
	const many = 3
	inPlugin := map[install.Action]int{}
	isInPlugin := func(change install.Change) bool {
		return plan.PluginDir != "" && files.Within(plan.PluginDir, change.Path)
	}
	for _, change := range plan.Changes {
		if isInPlugin(change) {
			inPlugin[change.Action]++
		}
	}
	var lines []string
	for _, change := range plan.Changes {
		line := fmt.Sprintf("%sd %s", change.Action, show.OneLine(change.Path))
		if r.dryRun {
			line = fmt.Sprintf("would %s %s", change.Action, show.OneLine(change.Path))
		} else if n := inPlugin[change.Action]; n >= many && isInPlugin(change) {
			line = fmt.Sprintf("%sd %d files in %s", change.Action, n, show.OneLine(plan.PluginDir))
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
			fmt.Fprintln(r.out, line)
		}
	}
	for _, note := range plan.Notes {
		fmt.Fprintf(r.out, "\n%s\n", note)
	}
}
