package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/cmd/internal/selection"
	"github.com/tokenstamp/tokenstamp/core/startup/audit"
)

func newBaselineCommand() *cobra.Command {
	var (
		skills  selection.Selection
		tighten bool
	)
	cmd := &cobra.Command{
		Use:     "baseline",
		GroupID: groupSkills,
		Short:   "Record what is over its budget, so that check fails only on growth",
		Long: `Baseline writes the size of everything that is over a budget today to
.tokenstamp-baseline. Check and the editor then allow each of them that size, and
hold everything else to the budgets. Commit the file.

Run it again to accept growth. With --tighten it only lowers and removes sizes, so
that what was saved stays saved. If check is run with --all, pass that here too.

Exit status: 0 if the baseline is written, 2 for invalid input.`,
		Example: `  tokenstamp baseline
  tokenstamp baseline --tighten`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := skills.LoadSome()
			if err != nil {
				return err
			}
			changes, summary, err := audit.Run(c).WriteBaseline(tighten)
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), changes)
			fmt.Fprintln(cmd.ErrOrStderr(), summary)
			return err
		},
	}
	addSelectionFlags(cmd, &skills)
	cmd.Flags().BoolVar(&tighten, "tighten", false, "only lower and remove sizes; accept no growth")
	return cmd
}
