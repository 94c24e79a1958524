package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/cmd/internal/selection"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
)

func addRootFlag(cmd *cobra.Command, s *selection.Selection) {
	cmd.Flags().StringVar(&s.Root, "root", "", "the `folder` that holds the skills (default: the nearest with a "+catalog.ConfigName+", else this one)")
	_ = cmd.MarkFlagDirname("root") // fails only for a flag that does not exist
}

// addSelectionFlags adds the flags that say which skills a command works on.
func addSelectionFlags(cmd *cobra.Command, s *selection.Selection) {
	addRootFlag(cmd, s)
	cmd.Flags().BoolVar(&s.All, "all", false, "take every SKILL.md under the root, not only skills/*/SKILL.md")
}

func addPlacementFlag(cmd *cobra.Command, s *selection.Selection) {
	cmd.Flags().StringVar(&s.Placement, "placement", "", "where stamps go: top or metadata (default: as configured, else as suits the skills)")
}

// invalidInput returns the faults of a catalog's configuration and of the files that it could not measure.
func invalidInput(c *catalog.Catalog) error {
	return errors.Join(report.Check{Catalog: c}.Invalid()...)
}
