package compaction

import (
	"cmp"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

const (
	// defaultShare is the part of the old results that the default budget has room for.
	defaultShare = 0.25
	// callShare is the part of the free room that old calls and their marks may take without competing for it.
	callShare = 1.0 / 3
	// wholeShare is the part of a crowded budget that results may take for being first in line.
	wholeShare = 0.5
	// recentCalls is for how many calls a recalled text counts as just asked for.
	recentCalls = 20
	// reportCalls is for how many calls a report or a plan counts as the one being worked from.
	reportCalls = 50
)

// budget returns the tokens to fill, or false if the threshold alone decides.
func (p *plan) budget(ranked bool) (int, bool) {
	switch {
	case p.options.Budget > 0:
		return p.options.Budget, true
	case p.options.Ceiling > 0:
		return min(p.defaultBudget(ranked), p.options.Ceiling), true
	case ranked:
		return p.defaultBudget(ranked), true
	}
	return 0, false
}

// defaultBudget has room for all that is small or first in line, and for a share of the other old results.
// That share always holds their marks and the causes of failures, since nobody asked for calls to go.
func (p *plan) defaultBudget(ranked bool) int {
	others, needed := 0, 0
	for _, c := range p.old {
		if c.cuttable() == 0 || c.isGuidance() || !ranked && c.score.Result >= p.options.KeepThreshold {
			continue
		}
		others += c.Tokens
		if c.failure == nil {
			needed += c.shortest.size.tokens
		} else {
			needed += c.cutTo(c.failure.Account(0)).size.tokens
		}
	}
	return p.before.tokens - others + max(int(defaultShare*float64(others)), needed)
}

// fill cuts each old result to its shortest, and spends the rest of the budget:
// on guidance, then on results at the threshold, then on single lines and, if they crowd those out, on calls.
func (p *plan) fill(budget int) {
	p.stats.Budget = budget
	if p.before.tokens <= budget {
		return
	}
	for _, c := range p.old {
		c.now = c.shortest
	}
	isCrowded := p.isCrowded(budget)
	if isCrowded {
		for _, c := range p.old {
			c.removed = c.isRemovable()
		}
	}
	rivals := p.keepWhole(budget, isCrowded)
	if p.tokens() > budget || !p.share(rivals, budget) {
		p.shrinkMost(budget)
	}
}

// isCrowded reports whether the old calls, with their results at the shortest, leave too little of the budget.
func (p *plan) isCrowded(budget int) bool {
	calls := 0
	for _, c := range p.old {
		if c.isRemovable() {
			calls += c.leastTokens()
		}
	}
	free := budget - p.tokens() + calls
	return float64(calls) > callShare*float64(free) && budget < p.defaultBudget(true)
}

// keepWhole restores the results that are first in line, as far as they fit.
// It returns the pairs that are left to compete for room, the weightiest first.
func (p *plan) keepWhole(budget int, isCrowded bool) []*choice {
	rivals := slices.Clone(p.old)
	slices.Reverse(rivals)
	slices.SortStableFunc(rivals, func(a, b *choice) int { return cmp.Compare(b.weight(), a.weight()) })

	room := budget - p.tokens()
	if isCrowded {
		room = int(wholeShare * float64(room))
	}
	stale := sizeOfThoughts(p.staleThinking()).tokens
	restore := func(c *choice) bool {
		now, removed, cost := c.now, c.removed, c.saved().tokens
		if cost > room {
			return false
		}
		c.now, c.removed = c.whole(), false
		// Thinking is valid again if this was the first change.
		stillStale := sizeOfThoughts(p.staleThinking()).tokens
		if cost += stale - stillStale; cost > room {
			c.now, c.removed = now, removed
			return false
		}
		room, stale = room-cost, stillStale
		return true
	}
	guidanceFits := true
	return slices.DeleteFunc(rivals, func(c *choice) bool {
		switch {
		case !c.isChanged():
			return true
		case c.isGuidance() && isCrowded && c.isOldReport():
			return false
		case c.isGuidance():
			fits := restore(c)
			guidanceFits = guidanceFits && fits
			return fits
		}
		return guidanceFits && c.score.Result >= p.options.KeepThreshold && restore(c)
	})
}

// isGuidance tells the results that are cut last: skills, instruction files, plans,
// the user's answers, sub-agents' reports, and what the agent has just had to recall.
func (c *choice) isGuidance() bool {
	return c.activity.Kind == activity.Guidance || c.activity.Kind == activity.Recall && c.age < recentCalls
}

// isOldReport tells the guidance that must compete in a crowded budget. In a long
// session old reports and plans add up, and would push out all the work since.
func (c *choice) isOldReport() bool { return c.age >= reportCalls && activity.IsReport(c.Call.Name) }

// leastWeight keeps a score from being so low that spare room goes unused.
const leastWeight = 0.00001

// weight ranks a result. No score is so high that it passes guidance.
func (c *choice) weight() float64 {
	const guidanceWeight = 1000
	if c.isGuidance() {
		return guidanceWeight * (1 + c.score.Result)
	}
	return leastWeight + c.score.Result
}

// shrinkMost makes the output as small as it gets. The newest call stays to say that the others
// are gone, unless the budget is met only without it.
func (p *plan) shrinkMost(budget int) {
	var speaker *choice
	for _, c := range p.old {
		c.now, c.removed = c.shortest, c.isRemovable()
		if c.output.takesText() {
			speaker = c
		}
	}
	if speaker == nil {
		p.undoRemovals()
		return
	}
	for _, removed := range []bool{false, speaker.removed, false} {
		speaker.removed = removed
		p.noteRemovals(func(c *choice) bool { return c == speaker })
		if p.tokens() <= budget {
			return
		}
	}
}
