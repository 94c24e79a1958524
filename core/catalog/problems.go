package catalog

import (
	"fmt"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// ConfigCode is the code of a problem in the configuration or the baseline. It cannot be switched off.
const ConfigCode = "config"

// A Problem is something wrong with the project that belongs to no entry.
type Problem struct {
	Path     string // relative to the root, with slashes
	Line     int    // from 1
	Code     skill.Code
	Severity skill.Severity // a Note here does not fail even a strict check
	Message  string
}

// Problems returns the faults of the configuration and the baseline, the globs
// that match nothing, and the plugins that are over their budget.
func (c *Catalog) Problems() []Problem {
	var problems []Problem
	for _, fault := range c.ConfigErrors {
		problems = append(problems, Problem{ConfigName, fault.Line, ConfigCode, skill.Fatal, fault.Message})
	}
	return slices.Concat(problems, c.problems, c.checkPlugins())
}

// idleGlobs finds the globs that had no effect on a search of the whole project.
func (c *Catalog) idleGlobs(matched map[*glob]bool) []Problem {
	all := slices.Concat(c.config.globs.include, c.config.globs.exclude)
	entries := slices.Concat(c.Entries, c.Instructions)
	for _, o := range c.config.Overrides {
		for _, g := range slices.Concat(o.globs.include, o.globs.exclude) {
			all = append(all, g)
			matched[g] = slices.ContainsFunc(entries, func(e *Entry) bool { return g.matches(e.Path) || g.excludes && g.covers(e.Path) })
		}
	}
	var problems []Problem
	for _, g := range all {
		if !matched[g] {
			problems = append(problems, Problem{ConfigName, g.line, ConfigCode, skill.Note, fmt.Sprintf("skills: %q matches nothing", g.text)})
		}
	}
	return problems
}

// OutsideNote names a path from the root that was left out, because it leads outside.
func OutsideNote(path string) Problem {
	return Problem{path, 1, skill.BadFile, skill.Note, files.ErrOutside.Error()}
}

func (f *finder) outsideNotes() []Problem {
	var notes []Problem
	for _, path := range slices.Compact(slices.Sorted(slices.Values(f.outside))) {
		notes = append(notes, OutsideNote(path))
	}
	return notes
}

// IgnoreError says why git could not tell which files it ignores, so that searches took them too. It is nil if it could.
func (c *Catalog) IgnoreError() error { return c.ignore.failure() }

// Severity returns what findings with a code do to a check of this project, which may have listed it under fail.
func (c *Catalog) Severity(code skill.Code) skill.Severity {
	if slices.Contains(c.config.Fail, code) {
		return max(code.Severity(), skill.Failure)
	}
	return code.Severity()
}

// IsDisabled reports whether the configuration switches a code off for the file at a path from the root.
func (c *Catalog) IsDisabled(code skill.Code, path string) bool {
	return slices.Contains(c.rulesFor(path).disabled, code)
}
