package catalog

import (
	"fmt"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

// A validator finds the values that the decoder accepts and that make no sense.
type validator struct {
	lines    configLines
	faults   []skill.Finding
	patterns int // that the globs so far stand for
}

func (v *validator) fault(key, format string, args ...any) {
	v.faults = append(v.faults, ConfigFault(v.lines.of(key), fmt.Sprintf(format, args...)))
}

// validate returns every fault, and parses the globs.
func (c *config) validate() []skill.Finding {
	v := validator{lines: c.lines}
	if err := c.Placement.Validate(); err != nil {
		v.fault("placement", "%v", err)
	}
	c.globs = v.globs("skills", c.Skills)
	v.codes("", "disable", c.Disable)
	v.codes("", "fail", c.Fail)
	v.budgets("budget", c.Budget.budgets)
	v.budget("budget.catalog", &c.Budget.Catalog)
	v.budget("budget.plugin_catalog", &c.Budget.PluginCatalog)
	v.budget("budget.startup", &c.Budget.Startup)
	for name, host := range c.Hosts {
		v.budget("host."+name+".startup", host.Startup)
	}
	for i, m := range c.Budget.Exclude {
		if m.Start == "" || m.End == "" {
			v.fault(fmt.Sprint("budget.exclude.", i), "budget.exclude needs a start and an end for each block")
		}
	}
	for i := range c.Overrides {
		o, key := &c.Overrides[i], fmt.Sprint("override.", i, ".")
		if len(o.Skills) == 0 {
			v.fault(key+"skills", "an override needs skills = [globs]")
		}
		o.globs = v.globs(key+"skills", o.Skills)
		v.codes(key, "disable", o.Disable)
		v.budgets(key+"budget", o.Budget)
	}
	return v.faults
}

func (v *validator) globs(key string, texts []string) globs {
	var list globs
	for i, text := range texts {
		if v.patterns > maxAllPatterns {
			break
		}
		key := fmt.Sprint(key, ".", i)
		g, err := parseGlob(text)
		if err != nil {
			v.fault(key, "skills: %v", err)
			continue
		}
		if v.patterns += len(g.alternatives); v.patterns > maxAllPatterns {
			v.fault(key, "skills: all the globs together make more than the limit of %d alternatives", maxAllPatterns)
		}
		g.line = v.lines.of(key)
		if g.excludes {
			list.exclude = append(list.exclude, g)
		} else {
			list.include = append(list.include, g)
		}
	}
	return list
}

func (v *validator) codes(table, name string, codes []skill.Code) {
	known := slices.DeleteFunc(skill.Codes(), func(code skill.Code) bool { return code == skill.BadConfig })
	for i, code := range codes {
		if !slices.Contains(known, code) {
			v.fault(fmt.Sprint(table, name, ".", i), "%s: unknown code %q; the codes are %s", name, code, known)
		}
	}
}

func (v *validator) budgets(table string, b budgets) {
	v.budget(table+"."+alwaysBudget, b.Always)
	v.budget(table+"."+onUseBudget, b.OnUse)
	v.budget(table+"."+onDemandBudget, b.OnDemand)
	v.budget(table+"."+fileBudget, b.File)
	v.budget(table+"."+otherFileBudget, b.OtherFile)
	v.budget(table+"."+instructionsBudget, b.Instructions)
}

func (v *validator) budget(key string, tokens *int) {
	if tokens != nil && *tokens < 0 {
		v.fault(key, "a budget cannot be negative: %d", *tokens)
	}
}
