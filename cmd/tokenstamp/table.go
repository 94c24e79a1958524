package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/report"
)

func newTableCommand() *cobra.Command {
	var (
		skills   selection
		options  report.TableOptions
		sections bool
	)
	cmd := &cobra.Command{
		Use:     "table [PATH...]",
		GroupID: groupSkills,
		Short:   "Print a Markdown table of counts",
		Long: `Table prints each skill's count as it is now, whatever its stamp says. The links
suit a page one folder below the root, such as docs/skills.md.

With --tiers it also shows when an agent pays: always (name, description and
when_to_use), on use (the body) or on demand (the skill's other text files).

With --sections it lists a file's sections instead, the largest first, as plain text.`,
		Example: `  tokenstamp table
  tokenstamp table --tiers --sort always --totals
  tokenstamp table --sections skills/release-notes`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := checkChoice("column", options.SortBy, report.SortColumns); err != nil {
				return err
			}
			skills.paths = paths
			c, err := skills.loadSome()
			if err != nil {
				return err
			}
			if sections {
				err = report.Sections(c).WriteText(cmd.OutOrStdout())
			} else {
				err = report.Table(c, options).WriteMarkdown(cmd.OutOrStdout())
			}
			if err != nil {
				return err
			}
			printNotes(cmd, report.SearchNotes(c)...)
			return invalidInput(c)
		},
	}
	addSelectionFlags(cmd, &skills)
	cmd.Flags().BoolVar(&options.Tiers, "tiers", false, "add each skill's tiers, largest section and budgets")
	cmd.Flags().StringVar(&options.SortBy, "sort", "name", "the `column` to sort by, largest first: "+strings.Join(report.SortColumns, ", "))
	cmd.Flags().BoolVar(&options.Totals, "totals", false, "add a row of totals")
	cmd.Flags().BoolVar(&sections, "sections", false, "list the sections of each file by size")
	for _, other := range []string{"tiers", "sort", "totals"} {
		cmd.MarkFlagsMutuallyExclusive("sections", other)
	}
	return cmd
}
