package excerpt

import (
	"slices"
	"strings"
)

// Pick returns an excerpt of each source, of about room tokens in all.
//
// It always takes the line that adds the most worth for its tokens. A line gains less once its
// facts are shown elsewhere, and costs less once its neighbour is taken, so runs grow from the best lines.
func (p *Picker) Pick(room int) []string {
	pk := newPick(p)
	for at, ok := pk.queue.pop(); ok && room > 0; at, ok = pk.queue.pop() {
		switch now, cost := pk.offer(at); {
		case pk.kept[at.source][at.line] || cost > room:
		case now < pk.queue.top:
			pk.queue.push(at, now)
		default:
			pk.take(at)
			pk.spent[at.source] += cost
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
	queue   queue // has each line at the grade that it had when it was last looked at
}

func newPick(p *Picker) *pick {
	n := len(p.sources)
	pk := &pick{sources: p.sources, facts: slices.Clone(p.facts), kept: make([][]bool, n), spent: make([]int, n)}
	pk.queue.top = bestGrade
	// Backwards, so that of equal lines the first is taken.
	for s, source := range slices.Backward(p.sources) {
		pk.kept[s] = make([]bool, len(source.lines))
		for i := range slices.Backward(source.lines) {
			pk.enqueue(place{int32(s), int32(i)})
		}
	}
	return pk
}

func (pk *pick) enqueue(at place) {
	g, _ := pk.offer(at)
	pk.queue.push(at, g)
}

// offer returns what taking a line would bring now, and its tokens.
func (pk *pick) offer(at place) (grade, int) {
	source, kept, i := &pk.sources[at.source], pk.kept[at.source], int(at.line)
	l := &source.lines[i]
	follows, precedes := i > 0 && kept[i-1], i+1 < len(kept) && kept[i+1]
	cost := int(l.cost)
	if !follows {
		cost += int(l.opening)
	}
	if precedes {
		cost -= int(source.lines[i+1].opening)
	}
	if cost <= 0 && (follows || precedes) {
		return bestGrade, cost // it costs no more than the gap that it closes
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
	return gradeOf(worth / float32(max(cost, 1))), cost
}

func (pk *pick) take(at place) {
	source, kept := &pk.sources[at.source], pk.kept[at.source]
	kept[at.line] = true
	if text := source.lines[at.line].text; text != filler {
		pk.facts[text] = 0
	}
	for _, name := range source.namesOf(int(at.line)) {
		pk.facts[name] = 0
	}
	for _, next := range []int32{at.line - 1, at.line + 1} {
		if next >= 0 && int(next) < len(kept) && !kept[next] {
			pk.enqueue(place{at.source, next})
		}
	}
}
