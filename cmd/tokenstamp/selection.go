package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A selection holds the flags and arguments that say which skills a command works on.
type selection struct {
	root      string
	all       bool
	placement string
	paths     []string
}

// rootFolder returns the root that was named, or else the nearest with a configuration, or else the working folder.
func (s selection) rootFolder() string {
	return cmp.Or(s.root, catalog.FindRoot(workingFolder()))
}

// load measures the selected skills, of which there may be none.
func (s selection) load() (*catalog.Catalog, error) {
	placement := skill.Placement(s.placement)
	if err := placement.Validate(); err != nil {
		return nil, err
	}
	// Most of what a command allocates is kept until it ends, so collecting at the usual pace gains little.
	debug.SetGCPercent(400)
	return catalog.Load(catalog.Options{Root: s.rootFolder(), Paths: s.paths, All: s.all, Placement: placement})
}

// loadSome is load for a command that would pass in silence if it were run in the wrong place.
func (s selection) loadSome() (*catalog.Catalog, error) {
	c, err := s.load()
	switch {
	case err != nil || !c.IsEmpty() || len(c.ConfigErrors) > 0:
		return c, err
	case len(s.paths) > 0:
		return nil, fmt.Errorf("no %s found in %s", files.SkillFile, show.OneLine(strings.Join(s.paths, ", ")))
	case startup.IsAskedFor(c) || len(c.Ignored()) > 0:
		return c, nil
	}
	return nil, fmt.Errorf("no %s found under %s; name the skills as arguments, or check --root and any skills list in %s",
		files.SkillFile, show.OneLine(c.Root), catalog.ConfigName)
}

// check loads the selection, and returns what is wrong with it and with the project as a whole.
// The notes are lines to show after the summary.
func (s selection) check() (check report.Check, notes []string, err error) {
	c, err := s.loadSome()
	if err != nil {
		return report.Check{}, nil, err
	}
	check = report.Check{Catalog: c, Checkout: checkoutFolder(), FixCommand: func(e *catalog.Entry) string { return s.fixCommand(c, e) }}
	notes = report.SearchNotes(c)
	switch {
	case len(s.paths) == 0:
		result := hosts.StartupRules().Audit(c, nil)
		check.OfHosts = result.Problems
		if renamed := c.Renamed; len(renamed) > 0 {
			notes = append(notes, fmt.Sprintf("The baseline has an old path for %s, such as %s; run: %s",
				show.Plural(len(renamed), "file"), show.OneLine(renamed[0].To), s.command("baseline --tighten", "")))
		}
		if slack := result.Slack(); slack > 0 && len(c.ConfigErrors) == 0 {
			notes = append(notes, fmt.Sprintf("The baseline allows more than is used in %s; run: %s", show.Plural(slack, "place"), s.command("baseline --tighten", "")))
		}
	case startup.IsAskedFor(c):
		// A host loads the whole project, whichever of its files are named.
		whole, err := selection{root: s.root, all: s.all}.load()
		if err != nil {
			return report.Check{}, nil, err
		}
		check.OfHosts = hosts.StartupRules().Audit(whole, nil).Problems
	}
	return check, notes, nil
}

// command returns a command line for the same selection, but for its paths, when it is run where this one was.
func (s selection) command(words, placement string) string {
	command := "tokenstamp " + words
	if s.root != "" {
		command += " --root " + report.ShellPath(s.root)
	}
	if placement != "" {
		command += " --placement " + placement
	}
	if s.all && len(s.paths) == 0 {
		command += " --all"
	}
	return command
}

// fixCommand returns a command line that restamps a skill.
func (s selection) fixCommand(c *catalog.Catalog, e *catalog.Entry) string {
	command := s.command("--write", s.placement)
	if len(s.paths) == 0 {
		return command
	}
	path := filepath.Join(c.Root, e.Path)
	if rel, err := filepath.Rel(workingFolder(), path); err == nil && filepath.IsLocal(rel) {
		path = rel
	}
	return command + " " + report.ShellPath(path)
}

// checkoutFolder returns the folder from which a CI service expects paths.
func checkoutFolder() string {
	folder, _ := files.Resolve(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), workingFolder()))
	return folder
}

// workingFolder returns the current folder, with links resolved as they are in a catalog's root.
func workingFolder() string {
	folder, _ := files.Resolve(".")
	return cmp.Or(folder, ".") // if it is gone, opening it gives the error
}

func addRootFlag(cmd *cobra.Command, s *selection) {
	cmd.Flags().StringVar(&s.root, "root", "", "the `folder` that holds the skills (default: the nearest with a "+catalog.ConfigName+", else this one)")
	_ = cmd.MarkFlagDirname("root") // fails only for a flag that does not exist
}

// addSelectionFlags adds the flags that say which skills a command works on.
func addSelectionFlags(cmd *cobra.Command, s *selection) {
	addRootFlag(cmd, s)
	cmd.Flags().BoolVar(&s.all, "all", false, "take every SKILL.md under the root, not only skills/*/SKILL.md")
}

func addPlacementFlag(cmd *cobra.Command, s *selection) {
	cmd.Flags().StringVar(&s.placement, "placement", "", "where stamps go: top or metadata (default: as configured, else as suits the skills)")
}

// invalidInput returns the faults of a catalog's configuration and of the files that it could not measure.
func invalidInput(c *catalog.Catalog) error {
	return errors.Join(report.Check{Catalog: c}.Invalid()...)
}

// printNotes writes lines to standard error, apart from a command's result.
func printNotes(cmd *cobra.Command, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
}
