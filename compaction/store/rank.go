package store

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

const (
	// BM25's two constants, at their usual values.
	saturation   = 1.2
	lengthWeight = 0.75
	// subjectWeight is the most that a word in a call adds, where the most for its mentions is 1.
	subjectWeight = 4
	// peerShare is how much of the best score a text needs to count as just as good, so that the newer comes first.
	peerShare = 0.6
	// usualCallBytes is the length from which a command does several things, and each word of it says less.
	usualCallBytes = 200
	// A text gains so much by having every word, and by being of the session that searches. A long text has
	// every word by chance, and a query has words that describe its answer and are not in it, so neither decides alone.
	everyWordFactor, ownFactor = 1.5, 3
	// failureFactor is what a call that failed gains when the query speaks of failure, since code and prose speak of it too.
	failureFactor = 3
	// echoShare is what is left of the score of a text that only repeats others.
	echoShare = 0.25
)

// rarities returns the weight of each word, which is BM25's inverse document frequency.
func (s *scan) rarities(words []word) []float64 {
	holders := make([]int, len(words))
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
			n = s.texts
		}
		rarities[i] = rarity(n, s.texts)
	}
	return rarities
}

func rarity(holders, texts int) float64 {
	return math.Log(1 + (float64(texts-holders)+0.5)/(float64(holders)+0.5))
}

// rank scores the candidates and returns those that are worth listing. At least limit of the best come first, in order.
func (s *scan) rank(q *query, rarities []float64, session string, limit int) []*candidate {
	bestCoverage := 0.0
	for _, c := range s.candidates {
		bestCoverage = max(bestCoverage, c.coverage(rarities))
	}
	asksForFailure := slices.ContainsFunc(q.words, func(w word) bool { return w.meansFailure })
	ranked := make([]*candidate, 0, len(s.candidates))
	meanBytes := max(float64(s.bytes)/float64(s.texts), 1)
	for _, c := range s.candidates {
		coverage, hasAll := c.coverage(rarities), c.hasAll(q)
		if !hasAll && coverage <= bestCoverage/10 {
			continue // a text with only a very common word would be noise
		}
		c.isWeak = !hasAll && coverage <= bestCoverage/2
		c.isOwn = session != "" && c.origin.Session == session
		c.score = c.relevance(q, rarities, meanBytes)
		if hasAll {
			c.score *= everyWordFactor
		}
		if c.call.Failed && asksForFailure {
			c.score *= failureFactor
		}
		if c.isOwn {
			c.score *= ownFactor
		}
		ranked = append(ranked, c)
	}
	favourRecent(ranked)
	sortBest(ranked, max(limit, secondLook))

	// Each session that cut a text has a copy of it, and a removed call is stored beside its result.
	type step struct{ pack, number uint64 }
	isListed, hasStep := make(map[uint64]bool, len(ranked)), map[step]bool{}
	return slices.DeleteFunc(ranked, func(c *candidate) bool {
		own := step{c.entry.Pack, uint64(c.call.Step)}
		isRepeat := isListed[c.entry.ID] || hasStep[own]
		isListed[c.entry.ID] = true
		if c.call.Step > 0 {
			hasStep[own] = true
		}
		return isRepeat
	})
}

// sortBest puts in order the best candidates, enough that a number of them are left once repeats are gone.
// A common word has a hundred thousand, and to sort them all would take as long as finding them.
func sortBest(candidates []*candidate, number int) {
	const mostRepeats = 20
	var scores []float64
	for _, c := range candidates {
		if !c.isWeak {
			scores = append(scores, c.score)
		}
	}
	best := candidates
	if worse := len(scores) - number*mostRepeats; worse > 0 {
		slices.Sort(scores)
		best = best[:0]
		for i, c := range candidates {
			if !c.isWeak && c.score >= scores[worse] {
				candidates[i] = candidates[len(best)]
				best = append(best, c)
			}
		}
	}
	slices.SortFunc(best, compareRank)
}

// rankAgain orders the best matches, whose lines have been read. Of those that match in the same way as the best that is
// left, the newest comes first: four runs of git status score a little differently, but only the last is still true.
func rankAgain(matches []Match) {
	// A query that quotes a file wants to read it. A search that once listed the line only says where.
	bestFile := 0.0
	for _, m := range matches {
		if m.rank.isQuoted && m.rank.isOfFile() {
			bestFile = max(bestFile, m.rank.score)
		}
	}
	for _, m := range matches {
		if m.rank.isSearchOutput && bestFile > 0 {
			m.rank.score = min(m.rank.score, bestFile/2)
		}
	}

	slices.SortFunc(matches, func(a, b Match) int { return compareRank(a.rank, b.rank) })
	for ; len(matches) > 1; matches = matches[1:] {
		newest := 0
		for i, m := range matches {
			if m.rank.isPeerOf(matches[0].rank) && m.rank.isNewerThan(matches[newest].rank) {
				newest = i
			}
		}
		first := matches[newest]
		copy(matches[1:], matches[:newest])
		matches[0] = first
	}
}

func (c *candidate) isPeerOf(best *candidate) bool {
	isAsGood := func(own, bests tally) bool { return own.best >= bests.best && own.inCall >= bests.inCall }
	isLesserPart := best.isOfFile() && 2*c.bytes < best.bytes
	return !isLesserPart && c.isWeak == best.isWeak && c.isOwn == best.isOwn && (c.hasPhrase || !best.hasPhrase) &&
		c.score >= peerShare*best.score && slices.EqualFunc(c.tallies, best.tallies, isAsGood)
}

func (c *candidate) isNewerThan(other *candidate) bool {
	return cmp.Or(cmp.Compare(c.time, other.time), cmp.Compare(c.call.Step, other.call.Step)) > 0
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

// relevance is BM25, with one addition: a word in the call says what all of the text is about.
func (c *candidate) relevance(q *query, rarities []float64, meanBytes float64) float64 {
	size := float64(c.bytes) / meanBytes
	score := 0.0
	for i, t := range c.tallies {
		count := float64(t.count)
		mentions := count / (count + saturation*(1-lengthWeight+lengthWeight*size))
		score += rarities[i] * (mentions + subjectWeight*float64(t.inCall)*c.aboutness(&q.words[i], size))
	}
	if c.isEcho {
		return score * echoShare
	}
	return score
}

// aboutness says, from 0 to 1, how far a word in the call describes the text. Its size is 1 for an average text.
func (c *candidate) aboutness(w *word, size float64) float64 {
	switch {
	case c.call.Step == 0, c.isOfFile() && w.isFile, w.isFile && c.call.Kind == activity.Run && !c.call.IsInput:
		return size / (size + 1) // of a file, the longer text says more
	case c.call.Kind == activity.Run:
		return math.Sqrt(usualCallBytes/float64(max(c.callBytes, usualCallBytes))) / 2
	}
	return 0.25
}

func (c *candidate) isOfFile() bool { return c.call.Kind == activity.Read || c.call.Kind.Changes() }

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

// compareRank puts the best score first, and the weak matches last.
func compareRank(a, b *candidate) int {
	switch {
	case a.isWeak != b.isWeak:
		return firstIf(b.isWeak)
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
