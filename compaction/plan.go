package compaction

import (
	"cmp"
	"context"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/parallel"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// decide compacts messages once. They and the options are valid.
func decide(ctx context.Context, messages []*Message, options Options) (*Result, error) {
	start := time.Now()
	p := newPlan(messages, options)
	scores, err := p.score(ctx)
	if err != nil {
		return nil, err
	}
	if budget, ok := p.budget(scores.Ranked); ok {
		p.fill(budget)
	} else {
		p.applyThreshold()
	}
	result := p.holdToMinimum(p.result())
	result.Stats.Milliseconds = time.Since(start).Milliseconds()
	return result, nil
}

// A plan is one compaction while it is being decided.
type plan struct {
	options  Options
	history  *History
	pairs    []*choice // one for each pair of the history
	old      []*choice // those that are not pinned
	byPart   map[*Part]*choice
	thinking []thought // the bound parts, in order
	before   size
	stats    Stats
	notes    []string
	removals []removal
}

func newPlan(messages []*Message, options Options) *plan {
	p := &plan{options: options, byPart: map[*Part]*choice{}}
	p.history = &History{
		Messages: messages,
		Pairs:    findPairs(messages),
		Goal:     cmp.Or(options.Goal, findGoal(messages)),
		Focus:    options.Goal,
	}
	if doubtful := pin(p.history.Pairs, len(messages), options); doubtful > 0 {
		p.notes = append(p.notes, "left "+show.Plural(doubtful, "call")+" uncut, since neither id nor position tells which result answers which")
	}
	for i, pair := range p.history.Pairs {
		c := &choice{Pair: pair, age: len(p.history.Pairs) - 1 - i}
		p.pairs = append(p.pairs, c)
		if !pair.Pinned {
			p.old = append(p.old, c)
		}
		p.byPart[pair.Call], p.byPart[pair.Result] = c, c
	}
	p.measure()
	for _, c := range p.old {
		c.readMarks(options.Archive)
	}
	parallel.Each(len(p.old), func(i int) { p.old[i].prepare(options.Archive) })
	return p
}

// measure counts every part.
func (p *plan) measure() {
	var others []*Part
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			if p.byPart[part] == nil {
				others = append(others, part)
			}
		}
	}
	sizes := make([]size, len(others))
	parallel.Each(len(others), func(i int) { sizes[i] = others[i].size() })
	parallel.Each(len(p.pairs), func(i int) { p.pairs[i].measure() })
	for i, part := range others {
		p.before = p.before.plus(sizes[i])
		if part.isBound() {
			p.thinking = append(p.thinking, thought{part, sizes[i]})
		}
	}
	for _, c := range p.pairs {
		p.before = p.before.plus(c.callSize).plus(c.size)
	}
}

// tokens returns the size of the output as the plan now stands.
func (p *plan) tokens() int {
	total := p.before.tokens - sizeOfThoughts(p.staleThinking()).tokens
	for _, c := range p.old {
		total -= c.saved().tokens
	}
	return total
}

// undo leaves every pair as it came.
func (p *plan) undo() {
	for _, c := range p.old {
		c.now, c.removed = c.whole(), false
	}
	p.removals = nil
}
