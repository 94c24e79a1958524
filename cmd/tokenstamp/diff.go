package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

var diffFormats = map[string]func(report.Diff, io.Writer) error{
	"text":     report.Diff.Text,
	"markdown": report.Diff.Markdown,
	"json":     report.Diff.JSON,
}

func newDiffCommand() *cobra.Command {
	var (
		skills    selection
		format    string
		maxGrowth int
		maxAlways int
	)
	cmd := &cobra.Command{
		Use:     "diff REF",
		GroupID: groupSkills,
		Short:   "Show how the tokens of skills and instruction files changed since a git revision",
		Long: `Diff lists the skills, instruction files, rules, commands and sub-agents that were
added, removed, renamed or changed, with the change in each tier. It counts both sides
afresh, so stamps play no part.

REF is a git revision to compare the working tree with. As in git diff, A..B compares
two commits, and A...B shows what B has done since it branched from A.

Exit status: 1 for more growth than a flag allows, 2 for invalid input, else 0.`,
		Example: `  tokenstamp diff HEAD
  tokenstamp diff main...HEAD --format markdown --max-growth 2000 --max-always-growth 200`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("diff needs one git revision, as in: tokenstamp diff HEAD")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			write, err := chooseFormat(diffFormats, format)
			if err != nil {
				return err
			}
			if maxGrowth < 0 || maxAlways < 0 {
				return errors.New("--max-growth and --max-always-growth cannot be negative")
			}
			c, err := skills.load()
			if err != nil {
				return err
			}
			compared, err := c.Diff(args[0])
			if err != nil {
				return err
			}
			for _, path := range compared.Outside {
				fmt.Fprintf(cmd.ErrOrStderr(), "Left out %s, which leads outside the root.\n", show.OneLine(path))
			}
			diff := report.NewDiff(args[0], compared.Changes)
			if err := errors.Join(write(diff, cmd.OutOrStdout()), invalidInput(c)); err != nil {
				return err
			}
			var excess []error
			if growth := diff.Total.Tokens; cmd.Flags().Changed("max-growth") && growth > maxGrowth {
				excess = append(excess, fmt.Errorf("the skills grew by %d tokens; --max-growth allows %d", growth, maxGrowth))
			}
			if growth := diff.Sum().Always; cmd.Flags().Changed("max-always-growth") && growth > maxAlways {
				excess = append(excess, fmt.Errorf("what is always loaded grew by %d tokens; --max-always-growth allows %d", growth, maxAlways))
			}
			if len(excess) > 0 {
				return exitError{exitFailed, errors.Join(excess...)}
			}
			return nil
		},
	}
	addSelectionFlags(cmd, &skills)
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown or json")
	cmd.Flags().IntVar(&maxGrowth, "max-growth", 0, "fail if the SKILL.md files together grew by more than this many `tokens`")
	cmd.Flags().IntVar(&maxAlways, "max-always-growth", 0, "fail if what every session loads grew by more than this many `tokens`")
	return cmd
}
