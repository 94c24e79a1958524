package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func newInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install [HOST...]",
		Short: "Connect tokenstamp to " + hosts.Either(hosts.Titles()),
		Long: `Install has a host cut old tool output from long sessions, and gives its model the recall tool.
HOST is ` + hosts.Either(hosts.Names()) + `. Without one, it installs in every host that it finds.

It adds to the host's settings and keeps everything else in them. If anything cannot be
done, nothing is changed. --timing and --scorer are kept for that host's hooks.`,
		Example: `  tokenstamp install
  tokenstamp install claude --timing host
  tokenstamp install codex --compact-at 120k
  tokenstamp install pi --project --dry-run`,
	}
	var compactAt show.SizeFlag
	flags := cmd.Flags()
	flags.Var(&compactAt, "compact-at", "for codex: the size of the context at which it compacts")
	settings.AddKeptFlags(flags)
	for _, h := range hosts.All() {
		for _, s := range h.Setup.Switches {
			flags.Bool(s.Name, false, "for "+h.Name+": "+s.Usage)
		}
	}
	return hostsCommand(cmd, hostsAction{
		isMeant:   host.Host.IsPresent,
		noneMeant: "none of " + hosts.Either(hosts.Titles()) + " was found; name one to install all the same",
		unchanged: "tokenstamp is already installed in %s.",
		check:     func(chosen []host.Host) error { return checkHostFlags(chosen, flags, int(compactAt)) },
		plan: func(h host.Host, target install.Target) (*install.Plan, error) {
			target.CompactAt, target.Switches = int(compactAt), map[string]bool{}
			for _, s := range h.Setup.Switches {
				target.Switches[s.Name], _ = flags.GetBool(s.Name) // it was added above
			}
			var err error
			if target.Settings, err = settings.KeptFlags(flags); err != nil {
				return nil, err
			}
			return h.Install(target)
		},
	})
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
	return hostsCommand(cmd, hostsAction{
		isMeant:   host.Host.IsInstalled,
		noneMeant: "tokenstamp is not installed in any host",
		unchanged: "tokenstamp is not installed there for %s.",
		check:     func([]host.Host) error { return nil },
		plan:      host.Host.Uninstall,
		after:     sayWhereDataIs,
	})
}

func sayWhereDataIs(w io.Writer, dir string) {
	if _, err := os.Stat(dir); err == nil {
		fmt.Fprintf(w, "\nWhat was cut from your sessions is still in %s. Delete that folder to remove it.\n", show.OneLine(dir))
	}
}

// A hostsAction is what install and uninstall differ in.
type hostsAction struct {
	// isMeant picks the hosts if none is named, and noneMeant is the error if it picks none.
	isMeant   func(host.Host, install.Target) bool
	noneMeant string
	unchanged string // is said of an empty plan, with the host's title
	check     func([]host.Host) error
	plan      func(host.Host, install.Target) (*install.Plan, error)
	after     func(w io.Writer, dataDir string) // may be nil
}

// hostsCommand completes a command that plans changes to hosts' settings and applies them.
func hostsCommand(cmd *cobra.Command, action hostsAction) *cobra.Command {
	forProject := cmd.Flags().Bool("project", false, "change the settings of the project in this folder, not the user's")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would change, and change nothing")
	cmd.GroupID = groupHistory
	cmd.ValidArgs = hosts.Names()
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		target, err := install.NewTarget(*forProject)
		if err != nil {
			return err
		}
		target.DataDir, _ = settings.DataDir(nil) // doctor reports a bad one
		chosen, err := action.choose(names, target)
		if err != nil {
			return err
		}
		// One host's fault does not keep the others from their turn.
		var faults []error
		for i, h := range chosen {
			if i > 0 {
				fmt.Fprintln(cmd.OutOrStdout())
			}
			faults = append(faults, action.run(cmd.OutOrStdout(), h, target, *dryRun))
		}
		if action.after != nil {
			action.after(cmd.OutOrStdout(), target.DataDir)
		}
		err = errors.Join(faults...)
		if _, isWriting := errors.AsType[*install.WriteError](err); isWriting {
			return exitError{exitFailed, err}
		}
		return err
	}
	return cmd
}

func (a hostsAction) choose(names []string, target install.Target) ([]host.Host, error) {
	for _, name := range names {
		if _, err := hosts.Find(name); err != nil {
			return nil, err
		}
	}
	chosen := slices.DeleteFunc(hosts.All(), func(h host.Host) bool {
		if len(names) == 0 {
			return !a.isMeant(h, target)
		}
		return !slices.Contains(names, h.Name)
	})
	if len(chosen) == 0 {
		return nil, errors.New(a.noneMeant)
	}
	return chosen, a.check(chosen)
}

func (a hostsAction) run(w io.Writer, h host.Host, target install.Target, dryRun bool) error {
	plan, err := a.plan(h, target)
	if err != nil {
		return err
	}
	if !dryRun {
		err = plan.Apply()
	}
	if failed, ok := errors.AsType[*install.WriteError](err); ok && failed.Add != "" {
		fmt.Fprintf(w, "One of the files of %s cannot be written. Add this to it where you keep it, and run this command again:\n\n%s\n\n", h.Title, failed.Add)
	}
	if err != nil {
		return err
	}
	if len(plan.Changes) == 0 {
		fmt.Fprintf(w, "Nothing to change: "+a.unchanged+"\n", h.Title)
	}
	for _, change := range plan.Changes {
		verb := string(change.Action) + "d"
		if dryRun {
			verb = "would " + string(change.Action)
		}
		fmt.Fprintln(w, verb, show.OneLine(change.Path))
	}
	for _, note := range plan.Notes {
		fmt.Fprintf(w, "\n%s\n", note)
	}
	return nil
}

// leastCompactAt is about what a host sends before the first word. With less, it would compact at every request.
const leastCompactAt = 30_000

// checkHostFlags refuses a flag that none of the chosen hosts has.
func checkHostFlags(chosen []host.Host, flags *pflag.FlagSet, compactAt int) error {
	for _, h := range hosts.All() {
		isChosen := slices.ContainsFunc(chosen, func(other host.Host) bool { return other.Name == h.Name })
		for _, s := range h.Setup.Switches {
			if flags.Changed(s.Name) && !isChosen {
				return fmt.Errorf("--%s is only for %s", s.Name, h.Name)
			}
		}
		if flags.Changed("compact-at") && h.AddsToSummary && !isChosen {
			return fmt.Errorf("--compact-at is only for %s; in the other hosts tokenstamp chooses its own moments", h.Name)
		}
	}
	if flags.Changed("compact-at") && compactAt < leastCompactAt {
		return fmt.Errorf("--compact-at must be at least %s tokens", show.Comma(leastCompactAt))
	}
	return nil
}
