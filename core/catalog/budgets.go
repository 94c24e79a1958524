package catalog

import (
	"path"
	"slices"
	"strconv"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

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
	return spending{charge, used, skill.Limit{Budget: budget, Baseline: c.baseline[charge]}}
}

func (s spending) isOver() bool { return s.limit.IsExceededBy(s.used) }

// finding says that what is charged is over its limit.
func (s spending) finding(e *Entry, code skill.Code, span skill.Span, what string) skill.Finding {
	f := e.Skill.Finding(code, span, s.limit.Excess(what, s.used))
	f.Path = e.Path
	return f
}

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

func (c *Catalog) catalogSpending(always int) spending {
	return c.spend(".", catalogBudget, always, c.config.Budget.Catalog)
}

// checkFiles holds a skill's other files to their budgets. It reports on the skill's first line.
func (c *Catalog) checkFiles(e *Entry, r rules) []skill.Finding {
	var findings []skill.Finding
	for i, s := range c.fileSpending(e, r) {
		if s.isOver() {
			findings = append(findings, s.finding(e, skill.OverBudget, e.Skill.FirstLine(), strconv.Quote(e.files[i].Path)))
		}
	}
	if s := c.spend(c.relative(e.File), onDemandBudget, charged(e.files), r.onDemand); s.isOver() {
		findings = append(findings, s.finding(e, skill.OverBudget, e.Skill.FirstLine(), "the on-demand text"))
	}
	return findings
}

// An overflow is the always-loaded text of the whole catalog, and the skill with
// which it passes its budget, if it does.
type overflow struct {
	always  int
	entry   *Entry
	finding skill.Finding
}

func (c *Catalog) findOverflow() overflow {
	o := overflow{always: c.alwaysOfOthers + alwaysLoaded(c.Entries)}
	s := c.catalogSpending(o.always)
	if !s.isOver() {
		return o
	}
	used := c.alwaysOfOthers
	for _, e := range c.Entries {
		if e.Skill == nil {
			continue
		}
		used += e.Skill.Always
		if s.limit.IsExceededBy(used) && !c.IsDisabled(skill.OverCatalogBudget, e.Path) {
			span, _ := e.Skill.FieldLine("description")
			o.entry, o.finding = e, s.finding(e, skill.OverCatalogBudget, span, "the always-loaded text of all skills")
			break
		}
	}
	return o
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
	for _, e := range slices.Concat(c.Entries, c.Instructions) {
		if r := c.rulesFor(e.Path); e.Skill != nil && !slices.Contains(r.disabled, skill.OverBudget) {
			add(c.entrySpending(e, r)...)
			add(c.fileSpending(e, r)...)
		}
	}
	if !slices.Contains(c.config.Disable, skill.OverCatalogBudget) {
		add(c.catalogSpending(c.overflow.always))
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
		budgets = append(budgets, Budget{otherFileBudget, largest, r.otherFile}, Budget{catalogBudget, c.overflow.always, c.config.Budget.Catalog})
	}
	return slices.DeleteFunc(budgets, func(b Budget) bool { return b.Limit == 0 })
}
