package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/lsp"
)

func newLSPCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "lsp",
		GroupID: groupSkills,
		Short:   "Run the language server",
		Long: `Speak the Language Server Protocol on standard input and output. An editor starts
this to show token counts in skills and instruction files as you type, report stale
stamps and budgets across the workspace, and restamp with a quick fix.`,
		Example: "  tokenstamp lsp",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			debug.SetGCPercent(50) // it stays all day, so memory counts for more than a collection does
			options := lsp.Options{Hosts: hosts.StartupRules(), Usage: readUsage, Logs: cmd.ErrOrStderr()}
			if err := lsp.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), options); err != nil {
				return exitError{exitFailed, err}
			}
			return nil
		},
	}
}
