package catalog

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

// rules is the configuration as it applies to one skill.
type rules struct {
	skill.Rules
	onDemand  int
	otherFile int
	disabled  []skill.Code
}

// rulesFor applies the overrides that match a path, later ones last.
func (c *Catalog) rulesFor(path string) rules {
	r := rules{disabled: c.config.Disable}
	r.Placement = cmp.Or(c.options.Placement, c.config.Placement)
	r.Budget.Exclude = c.config.Budget.Exclude
	r.set(c.config.Budget.budgets)
	for _, o := range c.config.Overrides {
		if slices.ContainsFunc(o.Skills, func(g glob) bool { return g.matches(path) }) {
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
}

func (r rules) needFiles() bool { return r.onDemand > 0 || r.otherFile > 0 }

// check returns the findings that depend on this skill alone.
func (c *Catalog) check(e *Entry) []skill.Finding {
	r := c.rulesFor(e.Path)
	var findings []skill.Finding
	if e.Skill == nil {
		findings = []skill.Finding{{Code: skill.BadFile, Message: e.Err.Error()}}
	} else {
		r.Folders = []string{folderName(filepath.Join(c.Root, e.Path)), folderName(e.File)}
		findings = append(checkFiles(e, r), e.Skill.Check(r.Rules)...)
	}
	return slices.DeleteFunc(findings, func(f skill.Finding) bool { return slices.Contains(r.disabled, f.Code) })
}

func folderName(file string) string { return filepath.Base(filepath.Dir(file)) }

// checkFiles holds a skill's other files to their budgets. It reports on the skill's first line.
func checkFiles(e *Entry, r rules) []skill.Finding {
	var findings []skill.Finding
	for _, file := range e.files {
		if r.otherFile > 0 && file.charged > r.otherFile {
			findings = append(findings, skill.OverBudgetAt(e.Skill.FirstLine(), fmt.Sprintf("%q", file.Path), file.charged, r.otherFile))
		}
	}
	if used := charged(e.files); r.onDemand > 0 && used > r.onDemand {
		findings = append(findings, skill.OverBudgetAt(e.Skill.FirstLine(), "the on-demand text", used, r.onDemand))
	}
	return findings
}

// Findings returns all that is wrong with a skill. The editor and the command line both report these.
func (c *Catalog) Findings(e *Entry) []skill.Finding {
	if e != c.overflow.entry {
		return e.findings
	}
	return append(slices.Clip(e.findings), c.overflow.finding)
}

// An overflow is the always-loaded text of the whole catalog, and the skill with
// which it passes its budget, if it does.
type overflow struct {
	always  int
	entry   *Entry
	finding skill.Finding
}

func (c *Catalog) findOverflow() overflow {
	o := overflow{always: c.unlisted + alwaysLoaded(c.Entries)}
	budget, used := c.config.Budget.Catalog, c.unlisted
	for _, e := range c.Entries {
		if e.Skill == nil || budget == 0 {
			continue
		}
		used += e.Skill.Always
		if used > budget && !slices.Contains(c.rulesFor(e.Path).disabled, skill.OverCatalogBudget) {
			span, _ := e.Skill.FieldLine("description")
			o.entry, o.finding = e, skill.OverBudgetAt(span, "the always-loaded text of all skills", o.always, budget)
			o.finding.Code = skill.OverCatalogBudget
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

// A Budget is one configured cap and how much of it is used.
type Budget struct {
	Name  string `json:"name"` // its key in the configuration
	Used  int    `json:"used"`
	Limit int    `json:"limit"`
}

// Budgets returns the budgets that apply to a skill.
func (c *Catalog) Budgets(e *Entry) []Budget {
	r := c.rulesFor(e.Path)
	onUse, file := e.Skill.Charged(r.Budget)
	largest := 0
	for _, f := range e.files {
		largest = max(largest, f.charged)
	}
	all := []Budget{
		{"always", e.Skill.Always, r.Budget.Always},
		{"on_use", onUse, r.Budget.OnUse},
		{"on_demand", charged(e.files), r.onDemand},
		{"file", file, r.Budget.File},
		{"other_file", largest, r.otherFile},
		{"catalog", c.overflow.always, c.config.Budget.Catalog},
	}
	return slices.DeleteFunc(all, func(b Budget) bool { return b.Limit == 0 })
}
