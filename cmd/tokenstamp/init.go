package main

import (
	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/report"
)

func newInitCommand() *cobra.Command {
	var skills selection
	cmd := &cobra.Command{
		Use:     "init",
		GroupID: groupSkills,
		Short:   "Write a .tokenstamp.toml that suits this repository",
		Long: `Init finds the skills under this folder, and writes a commented .tokenstamp.toml
with globs that cover them. It records where --write would put the stamps, and leaves
the budgets as comments.

It asks nothing, changes no skill, and never replaces a configuration.

Exit status: 0 if the file was written, else 2.`,
		Example: `  tokenstamp init && tokenstamp write`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			written, err := report.WriteStarter(skills.rootFolder())
			if err != nil {
				return err
			}
			return written.Page().WriteText(cmd.OutOrStdout())
		},
	}
	addRootFlag(cmd, &skills)
	return cmd
}
