package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/cmd/internal/dashboard"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func newHookCommand() *cobra.Command {
	var f compactFlags
	cmd := &cobra.Command{
		Use:    "hook HOST",
		Hidden: true, // plugins run it, and people seldom do
		Short:  "Answer a host's hook event; the same as compact --host HOST",
		Long: `Hook reads one event on standard input and answers with one line of JSON. It exits 0
whatever goes wrong, so that the host can compact by itself. It takes the flags of compact.`,
		Example:   "  tokenstamp hook codex --budget 20000 < event.json",
		ValidArgs: hosts.Names(),
	}
	f.bind(cmd, func(usageErr error) error {
		args := cmd.Flags().Args()
		if len(args) == 0 {
			return cmp.Or(usageErr, fmt.Errorf("hook needs a host first: %s", strings.Join(hosts.Names(), ", ")))
		}
		f.host = args[0]
		return f.run(cmd, cmp.Or(usageErr, f.check(args[1:])))
	})
	return cmd
}

// answerHook reports every fault to the host, and none through the exit status.
func (f *compactFlags) answerHook(cmd *cobra.Command, name string, in *transcriptInput, usageErr error) {
	event, readErr := in.data, in.err
	if readErr != nil {
		event = []byte("{}") // so that the reason is the one from load
	}
	load := func() (*settings.Settings, error) {
		if err := cmp.Or(usageErr, readErr); err != nil {
			return nil, err
		}
		return settings.LoadFor(name, cmd.Flags())
	}
	dataDir, _ := settings.DataDir(cmd.Flags()) // load reports that fault too
	err := writeOutput(f.output, cmd.OutOrStdout(), func(w io.Writer) error {
		h, err := hosts.Find(name)
		if err != nil {
			return err
		}
		h.Answer(cmd.Context(), host.Call{Event: event, Settings: load, DataDir: dataDir, Dashboard: dashboard.Ensure, Stdout: w, Stderr: cmd.ErrOrStderr()})
		return nil
	})
	if err != nil {
		cmd.PrintErrln("tokenstamp:", err)
	}
}
