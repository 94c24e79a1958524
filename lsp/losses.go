package lsp

import (
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
)

// lossFilter returns the test for the outcomes that are worth a diagnostic. A host that nobody
// here uses gets one only where a description is too long, or the catalog too large, for it.
func lossFilter(all map[string][]startup.Outcome, options startup.Options) func(startup.Outcome) bool {
	inUse := map[string]bool{}
	for host := range options.Models {
		inUse[host] = true
	}
	for _, outcomes := range all {
		for _, outcome := range outcomes {
			inUse[outcome.Host] = inUse[outcome.Host] || !outcome.IfInstalled
		}
	}
	return func(outcome startup.Outcome) bool {
		isTooLarge := outcome.State != startup.Omitted && !outcome.ByDefault
		return outcome.IsLoss() && (inUse[outcome.Host] || !outcome.IfInstalled || isTooLarge)
	}
}

// problems returns what --check reports of a document as part of the whole project. For an open
// one it adds, as information, what else a host would lose of it on this user's machine.
func (d *document) problems() []skill.Finding {
	p := d.project
	reported := p.problems[d.entry.Path]
	if !d.isOpen() || !d.isMeasured() {
		return reported
	}
	problems := slices.Clip(reported)
	for _, loss := range p.forecast.losses[d.file] {
		problem := loss.Finding(d.entry)
		isReported := slices.ContainsFunc(reported, func(other skill.Finding) bool { return other.Code == problem.Code })
		if !isReported && !p.view.IsDisabled(problem.Code, problem.Path) {
			problems = append(problems, problem)
		}
	}
	return problems
}
