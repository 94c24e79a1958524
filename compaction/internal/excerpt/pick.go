package excerpt

import (
	"container/heap"
	"math"
	"slices"
	"strings"
)

// Pick returns an excerpt of each source, of about room tokens in all.
//
// It always takes the line that adds the most worth for its tokens. A line gains less once its
// facts are shown elsewhere, and costs less once its neighbour is taken, so runs grow from the best lines.
func (p *Picker) Pick(room int) []string {
	pk := newPick(p)
	for room > 0 && len(pk.offers) > 0 {
		o := pk.offers[0]
		s, i := int(o.source), int(o.line)
		now, cost := pk.offer(s, i)
		switch {
		case pk.kept[s][i] || now.density == 0 || cost > room:
			heap.Pop(&pk.offers)
		case now.density < o.density:
			pk.offers[0] = now
			heap.Fix(&pk.offers, 0)
		default:
			heap.Pop(&pk.offers)
			pk.take(s, i)
			pk.spent[s] += cost
			room -= cost
		}
	}

	excerpts := make([]string, len(p.sources))
	for s, source := range p.sources {
		if rest := source.WholeCost - pk.spent[s]; rest <= max(room, 0) {
			excerpts[s] = source.Text
			room -= rest
		} else {
			source.trimRuns(pk.kept[s])
			excerpts[s] = join(source.Text, source.lines, pk.kept[s])
		}
	}
	return excerpts
}

// trimRuns leaves out the brackets and blank lines that start a run, and the blank lines that end one.
func (s *source) trimRuns(kept []bool) {
	for i := 1; i < len(kept); i++ {
		if kept[i] && !kept[i-1] && strings.Trim(bare(s.textOf(i)), "()[]{},;") == "" {
			kept[i] = false
		}
	}
	for i := len(kept) - 2; i >= 0; i-- {
		if !kept[i+1] && s.lines[i].cost == 0 {
			kept[i] = false
		}
	}
}

// A pick is one run of Pick.
type pick struct {
	sources []source
	facts   []float32
	kept    [][]bool
	spent   []int
	offers  offers
}

func newPick(p *Picker) *pick {
	pk := &pick{sources: p.sources, facts: slices.Clone(p.facts), spent: make([]int, len(p.sources))}
	for s, source := range p.sources {
		pk.kept = append(pk.kept, make([]bool, len(source.lines)))
		for i := range source.lines {
			if o, _ := pk.offer(s, i); o.density > 0 {
				pk.offers = append(pk.offers, o)
			}
		}
	}
	heap.Init(&pk.offers)
	return pk
}

// offer returns what taking a line would bring now, and its tokens.
func (pk *pick) offer(s, i int) (offer, int) {
	source, kept := &pk.sources[s], pk.kept[s]
	l := source.lines[i]
	follows, precedes := i > 0 && kept[i-1], i+1 < len(kept) && kept[i+1]
	cost := int(l.cost)
	if !follows {
		cost += int(l.opening)
	}
	if precedes {
		cost -= int(source.lines[i+1].opening)
	}

	worth := l.worth * pk.facts[l.text]
	switch {
	case follows && precedes:
		worth = l.worth // even a repeat is worth an unbroken run
	case l.text == filler && !follows && !precedes && i > 0 && i+1 < len(kept):
		worth = 0 // it can start a run only at either end, as in a list of short lines
	}
	for _, name := range source.namesOf(i) {
		worth += pk.facts[name]
	}
	density := worth / float32(max(cost, 1))
	if cost <= 0 && (follows || precedes) {
		density = math.MaxFloat32 // it costs no more than the gap that it closes
	}
	return offer{density, int32(s), int32(i)}, cost
}

func (pk *pick) take(s, i int) {
	source := &pk.sources[s]
	pk.kept[s][i] = true
	if text := source.lines[i].text; text != filler {
		pk.facts[text] = 0
	}
	for _, name := range source.namesOf(i) {
		pk.facts[name] = 0
	}
	for _, next := range []int{i - 1, i + 1} {
		if next >= 0 && next < len(source.lines) && !pk.kept[s][next] {
			o, _ := pk.offer(s, next)
			heap.Push(&pk.offers, o)
		}
	}
}

// An offer is a line with its worth for each token, as that was when it was last looked at.
type offer struct {
	density      float32
	source, line int32
}

// offers is a heap with the best first.
type offers []offer

func (h offers) Len() int           { return len(h) }
func (h offers) Less(i, j int) bool { return h[i].density > h[j].density }
func (h offers) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *offers) Push(o any)        { *h = append(*h, o.(offer)) }

// Pop returns nothing, since Pick has read the offer already.
func (h *offers) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
