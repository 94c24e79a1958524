// Package selection turns a command's flags and arguments into the skills that it works on.
package selection

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Selection holds the flags and arguments as they were typed.
type Selection struct {
	Root      string
	All       bool
	Placement string
	Paths     []string
}

// RootFolder returns the root that was named, or else the nearest with a configuration, or else the working folder.
func (s Selection) RootFolder() string {
	return cmp.Or(s.Root, catalog.FindRoot(workingFolder()))
}

// Load measures the selected skills, of which there may be none.
func (s Selection) Load() (*catalog.Catalog, error) {
	placement := skill.Placement(s.Placement)
	if err := placement.Validate(); err != nil {
		return nil, err
	}
	// Most of what a command allocates is kept until it ends, so collecting at the usual pace gains little.
	debug.SetGCPercent(400)
	return catalog.Load(catalog.Options{Root: s.RootFolder(), Paths: s.Paths, All: s.All, Placement: placement})
}

// LoadSome is Load for a command that would pass in silence if it were run in the wrong place.
func (s Selection) LoadSome() (*catalog.Catalog, error) {
	c, err := s.Load()
	switch {
	case err != nil || !c.IsEmpty() || len(c.ConfigErrors) > 0:
		return c, err
	case len(s.Paths) > 0:
		return nil, fmt.Errorf("no %s found in %s", skill.FileName, show.OneLine(strings.Join(s.Paths, ", ")))
	case startup.IsAskedFor(c):
		return c, nil
	}
	return nil, fmt.Errorf("no %s found under %s; name the skills as arguments, or check --root, git's ignore rules and any skills list in %s",
		skill.FileName, show.OneLine(c.Root), catalog.ConfigName)
}

// Check loads the selection, and returns what is wrong with it and with the project as a whole.
// The notes are lines to show after the summary.
func (s Selection) Check() (check report.Check, notes string, err error) {
	c, err := s.LoadSome()
	if err != nil {
		return report.Check{}, "", err
	}
	check = report.Check{Catalog: c, Checkout: checkoutFolder(), FixCommand: func(e *catalog.Entry) string { return s.fixCommand(c, e) }}
	notes = report.SearchNotes(c)
	switch {
	case len(s.Paths) == 0:
		result := hosts.StartupRules().Audit(c)
		check.OfHosts = result.Problems
		if slack := result.Slack(); slack > 0 && len(c.ConfigErrors) == 0 {
			notes += fmt.Sprintf("The baseline allows more than is used in %s; run: %s\n", show.Plural(slack, "place"), s.command("baseline --tighten", ""))
		}
	case startup.IsAskedFor(c):
		// A host loads the whole project, whichever of its files are named.
		whole, err := Selection{Root: s.Root, All: s.All}.Load()
		if err != nil {
			return report.Check{}, "", err
		}
		check.OfHosts = hosts.StartupRules().Check(whole, nil)
	}
	return check, notes, nil
}

// command returns a command line for the same selection, but for its paths, when it is run where this one was.
func (s Selection) command(words, placement string) string {
	command := "tokenstamp " + words
	if s.Root != "" {
		command += " --root " + report.ShellPath(s.Root)
	}
	if placement != "" {
		command += " --placement " + placement
	}
	if s.All && len(s.Paths) == 0 {
		command += " --all"
	}
	return command
}

// fixCommand returns a command line that restamps a skill.
func (s Selection) fixCommand(c *catalog.Catalog, e *catalog.Entry) string {
	command := s.command("--write", s.Placement)
	if len(s.Paths) == 0 {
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
	folder, _ := filepath.EvalSymlinks(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), workingFolder()))
	return folder
}

// workingFolder returns the current folder, with links resolved as they are in a catalog's root.
func workingFolder() string {
	folder, _ := os.Getwd()
	folder, _ = filepath.EvalSymlinks(folder)
	return cmp.Or(folder, ".") // if it is gone, opening it gives the error
}
