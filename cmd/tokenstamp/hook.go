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
	"github.com/tokenstamp/tokenstamp/cmd/internal/streams"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func newHookCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "hook HOST",
		GroupID: groupHistory,
		Short:   "Answer a host's hook event; the same as compact --host HOST",
		Long: `Hook reads one event on standard input and answers with one line of JSON. It exits 0
whatever goes wrong, so that the host can compact by itself. It takes the flags of compact.`,
		Example:            "  tokenstamp hook codex --budget 20000 < event.json",
		ValidArgs:          hosts.Names(),
		DisableFlagParsing: true, // they are compact's
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			if len(args) == 0 || strings.HasPrefix(args[0], "-") {
				return fmt.Errorf("hook needs a host first: %s", strings.Join(hosts.Names(), ", "))
			}
			return execute(append([]string{"compact", "--host"}, args...))
		},
	}
}

// answerHook reports every fault to the host, and none through the exit status.
func (f *compactFlags) answerHook(cmd *cobra.Command, name string, in *streams.Input, usageErr error) {
	event, readErr := in.Read()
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
	err := streams.Write(f.output, cmd.OutOrStdout(), func(w io.Writer) error {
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
