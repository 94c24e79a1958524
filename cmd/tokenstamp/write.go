package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/report"
)

func newWriteCommand() *cobra.Command {
	var skills selection
	cmd := &cobra.Command{
		Use:     "write [PATH...]",
		GroupID: groupSkills,
		Short:   "Restamp the skills whose stamps are stale or missing",
		Long: `Write makes each skill's measured_tokens: stamp current. Nothing but the stamp
changes, each file is replaced atomically, and a current file is not touched.

A new stamp goes where it is configured to go, or else where the project's others
are. The first ones go under metadata:, where validators accept them, unless every
skill has keys outside the specification already. --placement metadata moves them all.

A merge conflict that holds only stamps is resolved. Any other is left alone.

Exit status: 0 if every stamp is now current, else 2. A bad file does not stop the others.`,
		Example: `  tokenstamp write
  tokenstamp write skills/release-notes/SKILL.md
  tokenstamp write --all --placement metadata`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			skills.paths = paths
			c, err := skills.loadSome()
			if err != nil {
				return err
			}
			// An interrupt lets the writes under way finish, so that it leaves no temporary file.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			written := report.Write{Catalog: c, Outcomes: c.WriteAll(ctx)}

			err = written.Text(cmd.OutOrStdout())
			printNotes(cmd, written.Summary())
			printNotes(cmd, report.SearchNotes(c)...)
			if ctx.Err() != nil {
				err = errors.New("interrupted; run the command again for the other skills")
			}
			return errors.Join(append(written.Errors(), err)...)
		},
	}
	addSelectionFlags(cmd, &skills)
	addPlacementFlag(cmd, &skills)
	return cmd
}
