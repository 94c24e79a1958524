package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func newBaselineCommand() *cobra.Command {
	var (
		skills  selection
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
			c, err := skills.loadSome()
			if err != nil {
				return err
			}
			audit := hosts.StartupRules().Audit(c, nil)
			written, err := audit.WriteBaseline(tighten)
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeChanges(c, written))
			for _, p := range slices.Concat(c.Problems(), audit.Problems) {
				if p.Code == skill.BadFile {
					fmt.Fprintln(cmd.ErrOrStderr(), show.OneLine(p.Path), show.OneLine(p.Message))
				}
			}
			fmt.Fprintln(cmd.ErrOrStderr(), baselineSummary(len(written), len(audit.Excess)))
			return err
		},
	}
	addSelectionFlags(cmd, &skills)
	cmd.Flags().BoolVar(&tighten, "tighten", false, "only lower and remove sizes; accept no growth")
	return cmd
}

func baselineSummary(allowed, over int) string {
	switch {
	case allowed > 0:
		return fmt.Sprintf("%s allows %s over a budget; commit it, and a check fails only on growth", catalog.BaselineName, show.Plural(allowed, "size"))
	case over > 0:
		return "the baseline allows nothing, so there is no " + catalog.BaselineName
	}
	return fmt.Sprintf("nothing is over a budget in %s, so there is no %s", catalog.ConfigName, catalog.BaselineName)
}

func describeChanges(c *catalog.Catalog, after catalog.Baseline) string {
	before, either := c.Baseline, catalog.Baseline{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	var lines strings.Builder
	for _, r := range c.Renamed {
		fmt.Fprintf(&lines, "%s: renamed from %s\n", show.OneLine(r.To), show.OneLine(r.From))
	}
	for _, charge := range either.Sorted() {
		var change string
		switch old, now := before[charge], after[charge]; {
		case old == now:
			continue
		case old == 0:
			change = "frozen at " + show.Comma(now)
		case now == 0:
			change = "removed, was " + show.Comma(old)
		case now < old:
			change = fmt.Sprintf("lowered to %s, was %s", show.Comma(now), show.Comma(old))
		default:
			change = fmt.Sprintf("raised to %s, was %s", show.Comma(now), show.Comma(old))
		}
		fmt.Fprintf(&lines, "%s: %s %s\n", show.OneLine(charge.Subject), show.OneLine(charge.Budget), change)
	}
	return lines.String()
}
