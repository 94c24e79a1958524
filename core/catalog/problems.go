package catalog

import (
	"fmt"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// ConfigCode is skill.BadConfig.
const ConfigCode = skill.BadConfig

// A Problem is a skill.Finding.
type Problem = skill.Finding

// findingAt returns a finding about a whole line of a file that is no entry, with its code's usual severity.
func findingAt(path string, line int, code skill.Code, message string) skill.Finding {
	return skill.Finding{Code: code, Severity: code.Kind().Severity, Message: message, Path: path, Line: line}
}

// ConfigFault returns the finding that a line of the configuration is wrong.
func ConfigFault(line int, message string) skill.Finding {
	return findingAt(ConfigName, line, skill.BadConfig, message)
}

// ConfigNote is ConfigFault for a line that does no harm, and may not do what was meant.
func ConfigNote(line int, message string) skill.Finding {
	note := ConfigFault(line, message)
	note.Severity = skill.Note
	return note
}

// Problems returns the findings that belong to no entry: the faults of the configuration and
// the baseline, the globs that match nothing, and the plugins that are over their budget.
func (c *Catalog) Problems() []skill.Finding {
	return slices.Concat(c.ConfigErrors, c.problems, c.checkPlugins())
}

// idleGlobs finds the globs that had no effect on a search of the whole project.
func (c *Catalog) idleGlobs(matched map[*glob]bool) []skill.Finding {
	all := slices.Concat(c.config.globs.include, c.config.globs.exclude)
	entries := slices.Concat(c.Entries, c.Instructions)
	for _, o := range c.config.Overrides {
		for _, g := range slices.Concat(o.globs.include, o.globs.exclude) {
			all = append(all, g)
			matched[g] = slices.ContainsFunc(entries, func(e *Entry) bool { return g.matches(e.Path) || g.excludes && g.covers(e.Path) })
		}
	}
	var problems []skill.Finding
	for _, g := range all {
		if !matched[g] {
			problems = append(problems, ConfigNote(g.line, fmt.Sprintf("skills: %q matches nothing", g.text)))
		}
	}
	return problems
}

// OutsideNote names a path from the root that was left out, because it leads outside.
func OutsideNote(path string) skill.Finding {
	return skill.Finding{Code: skill.BadFile, Severity: skill.Note, Message: files.ErrOutside.Error(), Path: path, Line: 1}
}

func (f *finder) outsideNotes() []skill.Finding {
	var notes []skill.Finding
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
		return max(code.Kind().Severity, skill.Failure)
	}
	return code.Kind().Severity
}

// IsDisabled reports whether the configuration switches a code off for the file at a path from the root.
func (c *Catalog) IsDisabled(code skill.Code, path string) bool {
	return slices.Contains(c.rulesFor(path).disabled, code)
}
