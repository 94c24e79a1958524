package compaction

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/internal/activity"
	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/compaction/internal/parallel"
)

// defaultShare is the part of the old results that the default budget has room for.
const defaultShare = 0.25

// budget returns the tokens to fill, or false if the threshold alone decides.
func (p *plan) budget(ranked bool) (int, bool) {
	if p.options.Budget > 0 {
		return p.options.Budget, true
	}
	if !ranked && p.options.Ceiling == 0 {
		return 0, false
	}
	old, marks, firstInLine := 0, 0, 0
	for _, c := range p.old {
		old += c.Tokens
		marks += c.least
		if c.isGuidance() || !ranked && c.score.Result >= p.options.KeepThreshold {
			firstInLine += c.Tokens - c.least
		}
	}
	// There is always room for the marks, since nobody asked for calls to go.
	budget := p.before.tokens - old + max(int(defaultShare*float64(old)), marks)
	if p.options.Ceiling > 0 {
		budget = min(budget+firstInLine, p.options.Ceiling)
	}
	return budget, true
}

// fill starts from each old result cut to its mark, and spends the rest of the
// budget: on guidance, then on results at the threshold, then on single lines.
func (p *plan) fill(budget int) {
	p.stats.Budget = budget
	if p.before.tokens <= budget {
		return
	}
	room := budget - p.before.tokens
	var open []*choice
	for _, c := range slices.Backward(p.old) {
		if c.least < c.Tokens {
			c.text = c.cutTo("")
			room += c.Tokens - c.least
			open = append(open, c)
		}
	}
	if room < 0 {
		p.removeOldest(-room)
		return
	}

	slices.SortStableFunc(open, func(a, b *choice) int { return cmp.Compare(b.weight(), a.weight()) })
	guidanceFits := true
	open = slices.DeleteFunc(open, func(c *choice) bool {
		firstInLine := c.isGuidance() || guidanceFits && c.score.Result >= p.options.KeepThreshold
		if !firstInLine || c.Tokens-c.least > room {
			guidanceFits = guidanceFits && !c.isGuidance()
			return false
		}
		c.text = c.found
		room -= c.Tokens - c.least
		return true
	})
	p.keepLines(open, room)
}

// isGuidance tells the results that are cut last: skills, instruction files, plans and sub-agents' reports.
func (c *choice) isGuidance() bool { return c.activity.Kind == activity.Guidance }

// weight ranks a result. No score is so low that spare room goes unused, or so high that it passes guidance.
func (c *choice) weight() float64 {
	const leastWeight, guidanceWeight = 0.00001, 1000
	if c.isGuidance() {
		return guidanceWeight * (1 + c.score.Result)
	}
	return leastWeight + c.score.Result
}

// keepLines spends room on the best lines of results that are now only a mark.
func (p *plan) keepLines(results []*choice, room int) {
	sources := make([]excerpt.Source, len(results))
	for i, c := range results {
		sources[i] = excerpt.Source{
			Text:      c.found.body,
			Weight:    c.weight(),
			WholeCost: c.Tokens - c.least,
			IsFile:    c.activity.Kind == activity.Read,
			IsCommand: c.activity.Kind == activity.Run,
		}
	}
	picker := excerpt.NewPicker(sources, p.keptTexts(), p.options.Goal)

	// The picker adds up lines, and a token can span two. Count its answer, and ask for less until it fits.
	// A small margin spares most runs a second round.
	spent := make([]int, len(results))
	for aim, caution := room-room/400, 1; ; caution *= 2 {
		bodies := picker.Pick(aim)
		parallel.Each(len(results), func(i int) {
			c := results[i]
			c.text = c.cutTo(bodies[i])
			if spent[i] = c.sizeWith(c.text).tokens - c.least; spent[i] >= c.Tokens-c.least {
				c.text, spent[i] = c.found, c.Tokens-c.least
			}
		})
		over := -room
		for _, tokens := range spent {
			over += tokens
		}
		if over <= 0 {
			return
		}
		aim -= over * caution
	}
}

// keptTexts returns what the transcript says as it now stands, oldest first.
func (p *plan) keptTexts() []string {
	results := map[*Part]*choice{}
	for _, c := range p.pairs {
		results[c.Result] = c
	}
	var texts []string
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			switch c := results[part]; {
			case part.Type == TypeText:
				texts = append(texts, part.Text)
			case part.Type == TypeToolCall:
				texts = append(texts, strings.Join(slices.Collect(activity.Strings(part.Input)), "\n"))
			case c != nil && !c.isChanged():
				texts = append(texts, c.Text)
			}
		}
	}
	return texts
}
