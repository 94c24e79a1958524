package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/claude"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func newUndoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "undo [SESSION]",
		GroupID: groupHistory,
		Short:   "Get a Claude Code session back as it was before a compaction",
		Long: `Undo makes a new Claude Code session, as SESSION was before its newest compaction, and
prints how to resume it. By default that is this project's newest session, so running
it again goes back one compaction more.

It changes no existing file. In the new session /rewind can restore the code of earlier
prompts, and tokenstamp compacts only when Claude Code would.`,
		Example: `  tokenstamp undo
  tokenstamp undo 3f2b8c1e-7a54-4d09-9c36-5e1d0a7b42f8`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := install.NewTarget(false)
			if err != nil {
				return err
			}
			u, err := claude.Undo(target, strings.Join(args, ""))
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "The new session is %s as it was before its compaction of %s.\n",
				show.OneLine(u.From), u.Compacted.Local().Format("2 Jan 15:04"))
			fmt.Fprintf(out, "Your files have not changed; /rewind restores them. Resume it in %s:\n\n", show.OneLine(u.Folder))
			fmt.Fprintln(out, "  claude --resume", u.Session)
			return nil
		},
	}
}
