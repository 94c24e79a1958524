package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

var checkFormats = map[string]func(report.Check, io.Writer) error{
	"text":   report.Check.Text,
	"json":   report.Check.JSON,
	"github": report.Check.GitHub,
	"sarif":  report.Check.SARIF,
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check [PATH...]",
		GroupID: groupSkills,
		Short:   "Verify stamps and budgets (the default)",
		Long: `Check compares each skill's measured_tokens: stamp with its cl100k_base count, and
holds the project to the budgets in .tokenstamp.toml and to its baseline. It never
writes, and never reads the home folder.

The skills are skills/*/SKILL.md under the root or, if there are none, every SKILL.md
under it. A PATH is a skill's file, or a folder to search. Searches skip what git
ignores, and other checkouts.

Exit status: 0 if all is well, 1 for findings, 2 for invalid input.`,
		Example: `  tokenstamp check
  tokenstamp check --strict skills/release-notes
  tokenstamp check --all --format sarif > tokenstamp.sarif`,
	}
	makeCheck(cmd)
	return cmd
}

// makeCheck gives a command the flags and the action of check. The root command has them too.
func makeCheck(cmd *cobra.Command) {
	var (
		skills                 selection
		strict, quiet, verbose bool
		format                 string
	)
	addSelectionFlags(cmd, &skills)
	addPlacementFlag(cmd, &skills)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on notes too: invalid YAML, a large body, a bad name or description")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "leave out notes")
	cmd.Flags().BoolVar(&verbose, "verbose", false, "list every note, where those of one code would be grouped")
	cmd.Flags().StringVar(&format, "format", "text", "text, json, github or sarif")

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		write, err := chooseFormat(checkFormats, format)
		if err != nil {
			return err
		}
		skills.paths = paths
		check, notes, err := skills.check()
		if err != nil {
			return err
		}
		check.Strict, check.Quiet, check.Verbose = strict, quiet, verbose
		if err := write(check, cmd.OutOrStdout()); err != nil {
			return err
		}
		summary, worst := check.Summary()
		printNotes(cmd, summary)
		printNotes(cmd, notes...)
		switch worst {
		case skill.Fatal:
			return fmt.Errorf("invalid input, beginning with %w", check.Invalid()[0])
		case skill.Failure:
			return exitError{status: exitFailed}
		}
		return nil
	}
}
