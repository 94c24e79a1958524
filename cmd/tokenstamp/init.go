package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/cmd/internal/selection"
	"github.com/tokenstamp/tokenstamp/core/report/starter"
)

func newInitCommand() *cobra.Command {
	var skills selection.Selection
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: groupSkills,
		Short:   "Write a .tokenstamp.toml that suits this repository",
		Long: `Init finds the skills under this folder, and writes a commented .tokenstamp.toml
with globs that cover them. It records where --write would put the stamps, and leaves
the budgets as comments.

It asks nothing, changes no skill, and never replaces a configuration.

Exit status: 0 if the file was written, else 2.`,
		Example: `  tokenstamp init && tokenstamp --write`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			summary, err := starter.Write(skills.RootFolder())
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), summary)
			return err
		},
	}
	addRootFlag(cmd, &skills)
	return cmd
}
