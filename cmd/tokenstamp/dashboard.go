package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/cmd/internal/dashboard"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func newDashboardCommand() *cobra.Command {
	var options dashboard.Options
	var port uint16
	cmd := &cobra.Command{
		Use:     "dashboard",
		Aliases: []string{"serve"},
		GroupID: groupHistory,
		Short:   "Show usage and compactions in the browser",
		Long: `Dashboard prints the address of a page, and serves it until it is interrupted.
The page shows each compaction in ` + hosts.Either(hosts.Titles()) + `: what was saved,
by which tool, each decision, and the reason whenever a run fell back.

It also shows save-token-jev's history, and the report of "tokenstamp usage".
Only this machine can reach it, and only with the secret in that address.`,
		Example: `  tokenstamp dashboard
  tokenstamp dashboard --port 8080 --idle 1h`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Port = int(port)
			if options.DataDir, err = settings.DataDir(cmd.Flags()); err != nil {
				return err
			}
			if options.Idle < 0 {
				return errors.New("--idle cannot be negative")
			}
			if _, err := openStore(cmd); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			err = dashboard.Serve(ctx, options, func(url string) { fmt.Fprintln(cmd.OutOrStdout(), url) })
			if failed, ok := errors.AsType[*net.OpError](err); ok && port != 0 {
				return exitError{exitFailed, fmt.Errorf("%w; without --port it takes a free one", failed)}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.Uint16Var(&port, "port", 0, "listen on port `N` (default: any free one)")
	flags.StringVar(&options.Host, "host", "127.0.0.1", "listen on this loopback `ADDRESS`")
	flags.DurationVar(&options.Idle, "idle", 0, "exit after this `TIME` without a request, such as 30m (default: never)")
	settings.AddDataDirFlag(flags)
	return cmd
}
