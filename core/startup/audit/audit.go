// Package audit holds a whole project to its budgets, and keeps its baseline. It joins what a
// catalog knows with what hosts load at the start, for check, baseline and the language server.
// It never reads the home folder, so that its results are the same on every machine.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/allowance"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// startupBudget is the budget's key in the configuration and the baseline.
const startupBudget = "startup"

// A Result is a project's standing with its budgets.
type Result struct {
	// Problems are those with what hosts load. The catalog has the others.
	Problems []catalog.Problem
	// Excess is all that is over a budget, whatever the baseline allows.
	Excess catalog.Baseline

	catalog *catalog.Catalog
}

// Run audits a project. The catalog must be of all of it, and not of some paths.
func Run(c *catalog.Catalog) Result {
	r := Result{Excess: c.Excess(), catalog: c}
	r.checkHosts(nil)
	return r
}

// Hosts returns the Problems of Run, with unsaved texts in place of the files at some real
// paths. It reads nothing unless the configuration asks something of hosts.
func Hosts(c *catalog.Catalog, unsaved map[string]string) []catalog.Problem {
	r := Result{Excess: catalog.Baseline{}, catalog: c}
	r.checkHosts(unsaved)
	return r.Problems
}

// IsAskedFor reports whether the configuration asks anything of what hosts load.
func IsAskedFor(c *catalog.Catalog) bool {
	hasRules := func(rules catalog.HostRules) bool { return rules.Host != "" || rules.Startup > 0 }
	return slices.ContainsFunc(c.HostRules(), hasRules) || failsOnLosses(c)
}

func (r *Result) checkHosts(unsaved map[string]string) {
	c, files := r.catalog, &loading.Files{Unsaved: unsaved}
	for _, rules := range c.HostRules() {
		if names := startup.HostNames(); rules.Host != "" && !slices.Contains(names, rules.Host) {
			r.Problems = append(r.Problems, catalog.Problem{
				Path: catalog.ConfigName, Line: rules.HeaderLine, Code: catalog.ConfigCode, Severity: skill.Fatal,
				Message: fmt.Sprintf("unknown host %q; the hosts are %s", rules.Host, strings.Join(names, ", ")),
			})
			continue
		}
		options := startup.Options{Folder: c.Root, Host: rules.Host, Models: startup.ConfiguredModels(c), Files: files}
		if rules.Model != "" && !startup.KnowsModel(rules.Host, rules.Model) {
			r.noteAssumption(options, rules)
		}
		if rules.Startup > 0 && !c.IsDisabled(skill.OverStartupBudget, catalog.ConfigName) {
			r.checkTotals(options, rules)
		}
		if failsOnLosses(c) {
			r.checkLosses(options)
		}
	}
	slices.SortStableFunc(r.Problems, func(a, b catalog.Problem) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
}

// noteAssumption does not fail the check, since the model may be newer than the rules.
func (r *Result) noteAssumption(options startup.Options, rules catalog.HostRules) {
	if report, err := startup.Predict(options); err == nil && report.Hosts[0].Assumption != "" {
		r.Problems = append(r.Problems, catalog.Problem{
			Path: catalog.ConfigName, Line: rules.HeaderLine, Code: catalog.ConfigCode, Severity: skill.Note, Message: report.Hosts[0].Assumption,
		})
	}
}

func (r *Result) checkTotals(options startup.Options, rules catalog.HostRules) {
	report, err := startup.Predict(options)
	if err != nil {
		return // only for an unknown host, which has its problem
	}
	for _, h := range report.Hosts {
		charge := catalog.Charge{Subject: h.Name, Budget: startupBudget}
		if h.Tokens > rules.Startup {
			r.Excess[charge] = h.Tokens
		}
		limit := allowance.Limit{Budget: rules.Startup, Baseline: r.catalog.Baseline()[charge]}
		if limit.IsExceededBy(h.Tokens) {
			r.Problems = append(r.Problems, catalog.Problem{
				Path: catalog.ConfigName, Line: rules.Line, Code: skill.OverStartupBudget, Severity: skill.Failure,
				Message: limit.Excess("what "+h.Title+" loads at the start", h.Tokens) + "; see: tokenstamp context --project --host " + h.Name,
			})
		}
	}
}
