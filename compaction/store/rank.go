package store

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// BM25's two constants, at their usual values.
	saturation   = 1.2
	lengthWeight = 0.75
	// subjectWeight is the most that a word in a label adds, where the most for its mentions is 1.
	subjectWeight = 4
	// echoShare is what is left of the score of a text that only repeats others.
	echoShare = 0.25
)

// A grade says how much of a query a text has.
type grade int

const (
	someWords grade = iota
	tellingWords
	everyWord
)

// rarities returns the weight of each word, which is BM25's inverse document frequency.
func (s *scan) rarities(words []word) []float64 {
	holders := make([]float64, len(words))
	for _, c := range s.candidates {
		for i, t := range c.tallies {
			if t.count > 0 {
				holders[i]++
			}
		}
	}
	rarities := make([]float64, len(words))
	for i, n := range holders {
		if words[i].isFiller { // it was not looked for everywhere
			n = float64(s.texts)
		}
		rarities[i] = math.Log(1 + (float64(s.texts)-n+0.5)/(n+0.5))
	}
	return rarities
}

// rank scores the candidates and returns those that are worth listing, the best first.
func (s *scan) rank(q *query, rarities []float64, session string) []*candidate {
	bestCoverage := 0.0
	for _, c := range s.candidates {
		bestCoverage = max(bestCoverage, c.coverage(rarities))
	}
	ranked := make([]*candidate, 0, len(s.candidates))
	meanBytes := max(float64(s.bytes)/float64(s.texts), 1)
	for _, c := range s.candidates {
		switch coverage := c.coverage(rarities); {
		case c.hasAll(q):
			c.grade = everyWord
		case coverage > bestCoverage/2:
			c.grade = tellingWords
		case coverage > bestCoverage/10:
			c.grade = someWords
		default: // a text with only a very common word would be noise
			continue
		}
		c.isOwn = session != "" && c.origin.Session == session
		c.score = c.relevance(rarities, meanBytes)
		ranked = append(ranked, c)
	}
	favourRecent(ranked)
	slices.SortFunc(ranked, compareRank)

	// Each session that cut a text has a copy of it.
	isListed := make(map[uint64]bool, len(ranked))
	return slices.DeleteFunc(ranked, func(c *candidate) bool {
		isCopy := isListed[c.entry.ID]
		isListed[c.entry.ID] = true
		return isCopy
	})
}

func (c *candidate) hasAll(q *query) bool {
	for i, t := range c.tallies {
		if !t.isFound && !q.words[i].isFiller {
			return false
		}
	}
	return true
}

// coverage returns the weight of the words that the text has whole.
func (c *candidate) coverage(rarities []float64) float64 {
	sum := 0.0
	for i, t := range c.tallies {
		if t.isWhole {
			sum += rarities[i]
		}
	}
	return sum
}

// relevance is BM25, with one addition. BM25 prefers the shorter of two texts that mention a word. But if
// the label has the word, as when a call read that file, all of the text is about it, and the longer says more.
func (c *candidate) relevance(rarities []float64, meanBytes float64) float64 {
	size := float64(c.bytes) / meanBytes
	score := 0.0
	for i, t := range c.tallies {
		count := float64(t.count)
		mentions := count / (count + saturation*(1-lengthWeight+lengthWeight*size))
		subject := float64(t.inLabel) * size / (size + 1)
		score += rarities[i] * (mentions + subjectWeight*subject)
	}
	if c.isEcho {
		return score * echoShare
	}
	return score
}

// favourRecent lets the newest texts score up to twice as much as old ones, since of two reads
// of a file the later is truer. The advantage halves with each later compaction that has a match.
func favourRecent(candidates []*candidate) {
	// The first release recorded no times, but its packs are numbered in order.
	type moment struct {
		time string
		pack uint64
	}
	momentOf := func(c *candidate) moment {
		if c.time == "" {
			return moment{pack: c.entry.Pack}
		}
		return moment{time: c.time}
	}
	factors := map[moment]float64{}
	for _, c := range candidates {
		factors[momentOf(c)] = 0
	}
	newestFirst := func(a, b moment) int { return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(b.pack, a.pack)) }
	for age, m := range slices.SortedFunc(maps.Keys(factors), newestFirst) {
		factors[m] = 1 + math.Exp2(-float64(age))
	}
	for _, c := range candidates {
		c.score *= factors[momentOf(c)]
	}
}

// compareRank puts first the best grade, then within a grade the own session, then the best score.
func compareRank(a, b *candidate) int {
	switch {
	case a.grade != b.grade:
		return firstIf(a.grade > b.grade)
	case a.isOwn != b.isOwn:
		return firstIf(a.isOwn)
	case a.score != b.score:
		return firstIf(a.score > b.score)
	}
	return cmp.Or(cmp.Compare(b.entry.Pack, a.entry.Pack), cmp.Compare(b.entry.Offset, a.entry.Offset))
}

func firstIf(isFirst bool) int {
	if isFirst {
		return -1
	}
	return 1
}
