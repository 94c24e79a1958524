package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// tightened returns the baseline with each size lowered to today's, and without what is no longer over its budget.
func (r Result) tightened() catalog.Baseline {
	tight := catalog.Baseline{}
	for charge, allowed := range r.catalog.Baseline() {
		if used, isOver := r.Excess[charge]; isOver {
			tight[charge] = min(allowed, used)
		}
	}
	return tight
}

// Slack returns how many lines of the baseline allow more than is used.
func (r Result) Slack() int {
	slack := 0
	for charge, allowed := range r.catalog.Baseline() {
		if r.Excess[charge] < allowed {
			slack++
		}
	}
	return slack
}

// WriteBaseline records today's excess, or with onlyTighten the part of it that the baseline
// allowed already. It returns a line for each change, and one about the whole.
func (r Result) WriteBaseline(onlyTighten bool) (changes, summary string, err error) {
	if err := r.blindSpot(); err != nil {
		return "", "", fmt.Errorf("%w; the baseline is left as it is", err)
	}
	before, after := r.catalog.Baseline(), r.Excess
	if onlyTighten {
		after = r.tightened()
	}
	if err := r.catalog.WriteBaseline(after); err != nil {
		return "", "", err
	}
	summary = fmt.Sprintf("%s allows %s over a budget; commit it, and a check fails only on growth", catalog.BaselineName, show.Plural(len(after), "size"))
	switch {
	case len(after) > 0:
	case len(r.Excess) > 0:
		summary = "the baseline allows nothing, so there is no " + catalog.BaselineName
	default:
		summary = fmt.Sprintf("nothing is over a budget in %s, so there is no %s", catalog.ConfigName, catalog.BaselineName)
	}
	return describeChanges(before, after), summary, nil
}

// blindSpot returns the first fault that keeps some size from being known. That size would drop out of the baseline.
func (r Result) blindSpot() error {
	c := r.catalog
	for _, p := range slices.Concat(c.Problems(), r.Problems) {
		if p.Severity == skill.Fatal && p.Path != catalog.BaselineName {
			return fmt.Errorf("%s:%d: %s", p.Path, p.Line, show.OneLine(p.Message))
		}
	}
	for _, e := range slices.Concat(c.Entries, c.Instructions) {
		if e.Err != nil && !c.IsDisabled(skill.BadFile, e.Path) {
			return fmt.Errorf("%s: %s", show.OneLine(e.Path), show.OneLine(e.Err.Error()))
		}
	}
	return nil
}

func describeChanges(before, after catalog.Baseline) string {
	either := catalog.Baseline{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	var lines strings.Builder
	for _, charge := range either.Sorted() {
		var change string
		switch old, now := before[charge], after[charge]; {
		case old == now:
			continue
		case old == 0:
			change = "frozen at " + show.Comma(now)
		case now == 0:
			change = "removed, was " + show.Comma(old)
		case now < old:
			change = fmt.Sprintf("lowered to %s, was %s", show.Comma(now), show.Comma(old))
		default:
			change = fmt.Sprintf("raised to %s, was %s", show.Comma(now), show.Comma(old))
		}
		fmt.Fprintf(&lines, "%s: %s %s\n", show.OneLine(charge.Subject), show.OneLine(charge.Budget), change)
	}
	return lines.String()
}
