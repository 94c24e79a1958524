package catalog

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// rules is the configuration as it applies to one file.
type rules struct {
	skill.Rules
	onDemand     int
	otherFile    int
	instructions int
	disabled     []skill.Code
}

// rulesFor applies the overrides that match a path, later ones last.
func (c *Catalog) rulesFor(path string) rules {
	r := rules{disabled: c.config.Disable}
	r.Placement = c.chosenPlacement()
	r.Budget.Exclude = c.config.Budget.Exclude
	r.set(c.config.Budget.budgets)
	for _, o := range c.config.Overrides {
		if o.globs.matches(path) {
			r.set(o.Budget)
			r.disabled = slices.Concat(r.disabled, o.Disable)
		}
	}
	return r
}

func (r *rules) set(b budgets) {
	r.Budget.Always = *cmp.Or(b.Always, &r.Budget.Always)
	r.Budget.OnUse = *cmp.Or(b.OnUse, &r.Budget.OnUse)
	r.Budget.File = *cmp.Or(b.File, &r.Budget.File)
	r.onDemand = *cmp.Or(b.OnDemand, &r.onDemand)
	r.otherFile = *cmp.Or(b.OtherFile, &r.otherFile)
	r.instructions = *cmp.Or(b.Instructions, &r.instructions)
}

func (r rules) needFiles() bool { return r.onDemand > 0 || r.otherFile > 0 }

// check returns the findings that depend on this entry alone.
func (c *Catalog) check(e *Entry) []skill.Finding {
	r := c.rulesFor(e.Path)
	allowed := func(budget string) int { return c.Baseline[Charge{c.relative(e.File), budget}] }
	var findings []skill.Finding
	switch {
	case e.Skill == nil:
		findings = []skill.Finding{findingAt(e.Path, 1, skill.BadFile, e.Err.Error())}
	case e.plainKind.IsInstructions():
		findings = e.Skill.Check(skill.Rules{
			Budget:   skill.Budget{File: r.instructions, Exclude: r.Budget.Exclude},
			Baseline: skill.Budget{File: allowed(instructionsBudget)},
		})
	case !e.isPlain():
		r.Folders = append([]string{folderName(filepath.Join(c.Root, e.Path)), folderName(e.File)}, e.linkNames...)
		r.Baseline = skill.Budget{Always: allowed(alwaysBudget), OnUse: allowed(onUseBudget), File: allowed(fileBudget)}
		findings = append(c.checkFiles(e, r), e.Skill.Check(r.Rules)...)
	}
	for i, f := range findings {
		findings[i].Path, findings[i].Severity = e.Path, c.Severity(f.Code)
	}
	return slices.DeleteFunc(findings, func(f skill.Finding) bool { return slices.Contains(r.disabled, f.Code) })
}

func folderName(file string) string { return filepath.Base(filepath.Dir(file)) }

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
// the baseline, the globs that match nothing, and the catalog or the plugins if they are over their budget.
func (c *Catalog) Problems() []skill.Finding {
	return slices.Concat(c.ConfigErrors, c.problems, c.checkTotals())
}

// idleGlobs finds the globs that had no effect on a search of the whole project.
func (c *Catalog) idleGlobs(matched map[*glob]bool) []skill.Finding {
	all := slices.Concat(c.config.globs.include, c.config.globs.exclude)
	for _, o := range c.config.Overrides {
		for _, g := range slices.Concat(o.globs.include, o.globs.exclude) {
			all = append(all, g)
			matched[g] = slices.ContainsFunc(c.Everything, func(e *Entry) bool { return g.matches(e.Path) || g.excludes && g.covers(e.Path) })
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

// The keys of the budgets, in the configuration and in the baseline.
const (
	alwaysBudget       = "always"
	onUseBudget        = "on_use"
	onDemandBudget     = "on_demand"
	fileBudget         = "file"
	otherFileBudget    = "other_file"
	instructionsBudget = "instructions"
	catalogBudget      = "catalog"
	pluginBudget       = "plugin_catalog"
)

// A spending is how much of its limit one charge uses.
type spending struct {
	Charge
	used  int
	limit skill.Limit
}

func (c *Catalog) spend(subject, key string, used, budget int) spending {
	charge := Charge{subject, key}
	return spending{charge, used, skill.Limit{Budget: budget, Baseline: c.Baseline[charge]}}
}

func (s spending) isOver() bool { return s.limit.IsExceededBy(s.used) }

// entrySpending returns the charges of an entry that could be measured, but for those of each other file.
func (c *Catalog) entrySpending(e *Entry, r rules) []spending {
	subject := c.relative(e.File)
	onUse, file := e.Skill.Charged(r.Budget)
	switch {
	case e.plainKind.IsInstructions():
		return []spending{c.spend(subject, instructionsBudget, file, r.instructions)}
	case e.isPlain():
		return nil
	}
	return []spending{
		c.spend(subject, alwaysBudget, e.Skill.Always, r.Budget.Always),
		c.spend(subject, onUseBudget, onUse, r.Budget.OnUse),
		c.spend(subject, onDemandBudget, charged(e.files), r.onDemand),
		c.spend(subject, fileBudget, file, r.Budget.File),
	}
}

// fileSpending returns a charge for each of a skill's other files, in their order.
func (c *Catalog) fileSpending(e *Entry, r rules) []spending {
	var all []spending
	folder := path.Dir(c.relative(e.File))
	for _, f := range e.files {
		all = append(all, c.spend(path.Join(folder, f.Path), otherFileBudget, f.charged, r.otherFile))
	}
	return all
}

func (c *Catalog) catalogSpending() spending {
	return c.spend(".", catalogBudget, c.always, c.config.Budget.Catalog)
}

// checkFiles holds a skill's other files to their budgets. It reports on the skill's first line.
func (c *Catalog) checkFiles(e *Entry, r rules) []skill.Finding {
	var findings []skill.Finding
	check := func(what string, s spending) {
		if s.isOver() {
			findings = append(findings, e.Skill.Finding(skill.OverBudget, e.Skill.FirstLine(), s.limit.Excess(what, s.used)))
		}
	}
	for i, s := range c.fileSpending(e, r) {
		check(strconv.Quote(e.files[i].Path), s)
	}
	check("the on-demand text", c.spend(c.relative(e.File), onDemandBudget, charged(e.files), r.onDemand))
	return findings
}

// checkTotals reports on the budget's own line, or on a plugin's in the marketplace, since no one skill is at fault.
func (c *Catalog) checkTotals() []skill.Finding {
	var findings []skill.Finding
	check := func(path string, line int, whose string, s spending) {
		if s.isOver() && !slices.Contains(c.config.Disable, skill.OverCatalogBudget) {
			findings = append(findings, findingAt(path, line, skill.OverCatalogBudget, s.limit.Excess("the always-loaded text of "+whose, s.used)))
		}
	}
	check(ConfigName, c.config.lines.of("budget."+catalogBudget), "all skills", c.catalogSpending())
	for _, p := range c.plugins {
		check(marketplacePath, p.line, "plugin "+strconv.Quote(p.name), c.pluginSpending(p))
	}
	return findings
}

func alwaysLoaded(entries []*Entry) int {
	total := 0
	for _, e := range entries {
		if e.Skill != nil {
			total += e.Skill.Always
		}
	}
	return total
}

// Excess returns the size of each thing in the catalog that is over its budget, whatever the baseline allows.
func (c *Catalog) Excess() Baseline {
	excess := Baseline{}
	add := func(charges ...spending) {
		for _, s := range charges {
			if s.limit.Budget > 0 && s.used > s.limit.Budget {
				excess[s.Charge] = s.used
			}
		}
	}
	for _, e := range c.Everything {
		if r := c.rulesFor(e.Path); e.Skill != nil && !slices.Contains(r.disabled, skill.OverBudget) {
			add(c.entrySpending(e, r)...)
			add(c.fileSpending(e, r)...)
		}
	}
	if !slices.Contains(c.config.Disable, skill.OverCatalogBudget) {
		add(c.catalogSpending())
		for _, p := range c.plugins {
			add(c.pluginSpending(p))
		}
	}
	return excess
}

// A Budget is one configured cap and how much of it is used.
type Budget struct {
	Name  string `json:"name"` // its key in the configuration
	Used  int    `json:"used"`
	Limit int    `json:"limit"`
}

// Budgets returns the budgets that apply to an entry. One that could not be measured has none.
func (c *Catalog) Budgets(e *Entry) []Budget {
	budgets := []Budget{}
	if e.Skill == nil {
		return budgets
	}
	r := c.rulesFor(e.Path)
	for _, s := range c.entrySpending(e, r) {
		budgets = append(budgets, Budget{s.Budget, s.used, s.limit.Budget})
	}
	if !e.isPlain() {
		largest := 0
		for _, f := range e.files {
			largest = max(largest, f.charged)
		}
		budgets = append(budgets, Budget{otherFileBudget, largest, r.otherFile}, Budget{catalogBudget, c.always, c.config.Budget.Catalog})
	}
	return slices.DeleteFunc(budgets, func(b Budget) bool { return b.Limit == 0 })
}
