package catalog

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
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
	allowed := func(budget string) int { return c.baseline[Charge{c.relative(e.File), budget}] }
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

// Findings returns all that is wrong with an entry. The editor and the command line both report these.
func (c *Catalog) Findings(e *Entry) []skill.Finding {
	if e != c.overflow.entry {
		return e.findings
	}
	return append(slices.Clip(e.findings), c.overflow.finding)
}
