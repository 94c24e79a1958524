package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func newInstallCommand() *cobra.Command {
	cmd := planCommand(host.Host.Install, "tokenstamp is already installed in %s.", &cobra.Command{
		Use:   "install HOST",
		Short: "Connect tokenstamp to " + hosts.Either(hosts.Titles()),
		Long: `Install makes a host call tokenstamp when it compacts, and gives its model the recall tool.
HOST is ` + hosts.Either(hosts.Names()) + `.

It adds to the host's settings and keeps everything else in them. A settings file
that cannot be parsed is left alone. Running it again changes nothing.`,
		Example: `  tokenstamp install codex
  tokenstamp install claude --project --dry-run`,
	})
	for _, h := range hosts.All() {
		for _, s := range h.Setup.Switches {
			cmd.Flags().Bool(s.Name, false, "for "+h.Name+": "+s.Usage)
		}
	}
	return cmd
}

func newUninstallCommand() *cobra.Command {
	return planCommand(host.Host.Uninstall, "tokenstamp is not installed there for %s.", &cobra.Command{
		Use:   "uninstall HOST",
		Short: "Disconnect tokenstamp from a host",
		Long: `Uninstall takes out what install put in, and nothing else. HOST is ` + hosts.Either(hosts.Names()) + `.

The data folder stays, so that the marks in old conversations can still be recalled.`,
		Example: `  tokenstamp uninstall codex
  tokenstamp uninstall opencode --project`,
	})
}

// planCommand completes a command that plans changes to a host's settings and applies them.
// It prints unchanged, with the host's title, if the plan is empty.
func planCommand(plan func(host.Host, install.Target) (*install.Plan, error), unchanged string, cmd *cobra.Command) *cobra.Command {
	forProject := cmd.Flags().Bool("project", false, "change the settings of the project in this folder, not the user's")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would change, and change nothing")
	cmd.GroupID = groupHistory
	cmd.ValidArgs = hosts.Names()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s needs one host: %s", cmd.Name(), strings.Join(hosts.Names(), ", "))
		}
		h, err := hosts.Find(args[0])
		if err != nil {
			return err
		}
		target, err := install.NewTarget(*forProject)
		if err != nil {
			return err
		}
		if target.Switches, err = switchesFor(h, cmd.Flags()); err != nil {
			return err
		}
		p, err := plan(h, target)
		if err != nil {
			return err
		}
		if !*dryRun {
			if err := p.Apply(); err != nil {
				return exitError{exitFailed, err}
			}
		}
		if len(p.Changes) == 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "Nothing to change: "+unchanged+"\n", h.Title)
		}
		printPlan(cmd.OutOrStdout(), p, *dryRun)
		return nil
	}
	return cmd
}

// switchesFor returns the flags that were given for one host, and refuses those of another.
func switchesFor(chosen host.Host, flags *pflag.FlagSet) (map[string]bool, error) {
	given := map[string]bool{}
	for _, h := range hosts.All() {
		for _, s := range h.Setup.Switches {
			given[s.Name], _ = flags.GetBool(s.Name) // uninstall has none of them
			if given[s.Name] && h.Name != chosen.Name {
				return nil, fmt.Errorf("--%s is only for %s", s.Name, h.Name)
			}
		}
	}
	return given, nil
}

func printPlan(w io.Writer, plan *install.Plan, dryRun bool) {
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
}
