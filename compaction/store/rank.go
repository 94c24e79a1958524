package store

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

// The ranking is BM25, with what we know of calls added. Take the query "Resolve implementation", and three texts:
//
//	a read of auth.go, which defines Resolve  is about the name, and is the kind of call that "implementation" asks for
//	grep -rn Resolve                          has the name in its subject, but only says where it is
//	a commit whose message names Resolve      mentions it
//
// They come in that order. If auth.go was read twice, the two score alike, and the newer comes first.
const (
	// BM25's two constants, at their usual values.
	saturation   = 1.2
	lengthWeight = 0.75
	// aboutWeight is the most that a word adds to a text that is about it, where the most for its mentions is 1.
	aboutWeight = 4
	// nameWeight is how much more a name from code says than another word that is as rare.
	nameWeight = 2
	// usualSubjectBytes is the length from which a command does several things, and each word of it says less.
	usualSubjectBytes = 100

	// These multiply a score.
	togetherFactor  = 1.5 // if one line has all the words, and less for some of them
	phraseFactor    = 2
	describedFactor = 3 // for the kind of call that the query asks for, and again for a failure
	ownFactor       = 3 // for the session that searches
	lookupFactor    = 0.5
	echoFactor      = 0.25 // also for a call that never ran

	// peerShare is how much of the best score a text needs to count as just as good, so that the newer comes first.
	peerShare = 0.75
	// mostPeers bounds the texts that are put in that order. It does not depend on the limit, so that pages follow on.
	mostPeers = 50
)

// weights returns how much each word of the query says. That begins as BM25's inverse document frequency.
func (s *scan) weights(q *query) []float64 {
	weights := make([]float64, len(q.words))
	for i, w := range q.words {
		holders := 0
		for _, c := range s.candidates {
			if c.tallies[i].count > 0 {
				holders++
			}
		}
		if w.isFiller { // it was not looked for everywhere
			holders = s.texts
		}
		weights[i] = math.Log(1 + (float64(s.texts-holders)+0.5)/(float64(holders)+0.5))
		if w.isName {
			weights[i] *= nameWeight
		}
	}
	return weights
}

// rank returns the candidates that are worth listing, the best first.
func (s *scan) rank(q *query, weights []float64, session string) []*candidate {
	bestCoverage := 0.0
	for _, c := range s.candidates {
		bestCoverage = max(bestCoverage, c.wholeWords().weight(weights))
	}
	meanBytes := max(float64(s.bytes)/float64(s.texts), 1)
	ranked := make([]*candidate, 0, len(s.candidates))
	for _, c := range s.candidates {
		// The small amount is for texts that have the words only inside longer ones.
		const least = 0.1
		coverage := c.wholeWords().weight(weights)
		if !c.hasAll(q) && coverage <= bestCoverage/10 {
			continue // a text with only a very common word would be noise
		}
		c.score = c.relevance(q, weights, meanBytes) * (coverage + least) * c.factor(q, weights) * c.sessionFactor(session)
		ranked = append(ranked, c)
	}
	favourRecent(ranked)
	ranked = bestFirst(ranked)
	putNewestFirst(ranked[:min(len(ranked), mostPeers)], q)
	return ranked
}

// bestFirst sorts candidates by score, and equals from the last stored. Each session that cut a text has a copy, of which it keeps one.
func bestFirst(candidates []*candidate) []*candidate {
	// A common word has a hundred thousand, and to sort them through their pointers takes as long as finding them.
	type key struct {
		score float64
		place int
	}
	keys := make([]key, len(candidates))
	for i, c := range candidates {
		keys[i] = key{c.score, i}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(b.score, a.score), b.place-a.place) })
	var sorted []*candidate
	isListed := make(map[uint64]bool, len(keys))
	for _, k := range keys {
		if c := candidates[k.place]; !isListed[c.entry.ID] {
			isListed[c.entry.ID] = true
			sorted = append(sorted, c)
		}
	}
	return sorted
}

// relevance is BM25, plus an amount for each word that the text is about.
func (c *candidate) relevance(q *query, weights []float64, meanBytes float64) float64 {
	size := float64(c.bytes) / meanBytes
	score := 0.0
	for i, t := range c.tallies {
		count := float64(t.count)
		mentions := count / (count + saturation*(1-lengthWeight+lengthWeight*size))
		about := float64(t.inSubject) * c.subjectShare(&q.words[i], size)
		if t.isDefined && c.defines() && q.describes&(failure|lookup|run) == 0 {
			about = 1
		}
		score += weights[i] * (mentions + aboutWeight*about)
	}
	return score
}

// subjectShare says, from 0 to 1, how far a word in the subject describes the text. Its size is 1 for an average text.
func (c *candidate) subjectShare(w *word, size float64) float64 {
	if c.isEcho {
		return 0
	}
	isLabelAlone := c.call.Step == 0
	if isLabelAlone || w.isFile && traitsOf(c.call)&source != 0 {
		return size / (size + 1) // of a file, the longer text says more
	}
	share := math.Sqrt(usualSubjectBytes / float64(max(c.subjectBytes, usualSubjectBytes)))
	if c.call.Kind == activity.Run {
		return share / 2
	}
	return share / 4
}

// factor returns what the query as a whole makes of the candidate.
func (c *candidate) factor(q *query, weights []float64) float64 {
	factor := 1 + (togetherFactor-1)*c.together.weight(weights)/everyWord.weight(weights)
	if c.hasPhrase {
		factor *= phraseFactor
	}
	described := q.describes & traitsOf(c.call)
	if described&failure != 0 {
		factor *= describedFactor
	}
	if described&^failure != 0 {
		factor *= describedFactor
	} else if c.call.Kind == activity.Search {
		factor *= lookupFactor
	}
	if c.isEcho || c.isRefused && q.describes&refusal == 0 {
		factor *= echoFactor
	}
	return factor
}

func (c *candidate) sessionFactor(ownSession string) float64 {
	if ownSession != "" && c.origin.Session == ownSession {
		return ownFactor
	}
	return 1
}

// favourRecent lets the texts of the newest compaction score twice as much as old ones, since of two
// reads of a file the later is truer. The advantage halves with each later compaction that has a match.
func favourRecent(candidates []*candidate) {
	factors := map[string]float64{} // by time
	for _, c := range candidates {
		factors[c.time] = 0
	}
	for i, time := range slices.Sorted(maps.Keys(factors)) {
		factors[time] = 1 + math.Exp2(float64(i+1-len(factors)))
	}
	for _, c := range candidates {
		c.score *= factors[c.time]
	}
}

// putNewestFirst gives each place to the newest of the texts that match in the same way as the best that
// is left. Four runs of git status score a little differently, but only the last is still true.
func putNewestFirst(ranked []*candidate, q *query) {
	for ; len(ranked) > 1; ranked = ranked[1:] {
		newest := 0
		for i, c := range ranked {
			if c.isPeerOf(ranked[0], q) && compareAge(c, ranked[newest]) > 0 {
				newest = i
			}
		}
		first := ranked[newest]
		copy(ranked[1:], ranked[:newest])
		ranked[0] = first
	}
}

func (c *candidate) isPeerOf(best *candidate, q *query) bool {
	// To run a command again brings its answer up to date, however differently that scores.
	if c.command != "" && c.command == best.command && c.call.Failed == best.call.Failed && !c.lacksWordOf(best, q) {
		return true
	}
	isAsGood := func(own, bests tally) bool { return own.best >= bests.best && own.inSubject >= bests.inSubject }
	isLikeCall := c.call.Kind == best.call.Kind
	if traitsOf(best.call)&source != 0 {
		// Reads and edits are all versions of a file. But a small part is no newer version of a large one, unless both have the definition.
		isLikeCall = traitsOf(c.call)&source != 0 && (2*c.bytes >= best.bytes || best.defines())
	}
	return isLikeCall && c.score >= peerShare*best.score && slices.EqualFunc(c.tallies, best.tallies, isAsGood) &&
		best.together&^c.together == 0 && (c.hasPhrase || !best.hasPhrase)
}

func (c *candidate) lacksWordOf(other *candidate, q *query) bool {
	for i, t := range c.tallies {
		if t.best < other.tallies[i].best && !q.words[i].isFiller {
			return true
		}
	}
	return false
}

// defines reports whether the text has the definition of a name, and not only a search's line about it.
func (c *candidate) defines() bool {
	return c.call.Kind != activity.Search && slices.ContainsFunc(c.tallies, func(t tally) bool { return t.isDefined })
}

// compareAge puts the older first. The first release recorded no times, but its packs are numbered in order.
func compareAge(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.call.Step, b.call.Step),
		cmp.Compare(a.entry.Pack, b.entry.Pack), cmp.Compare(a.entry.Offset, b.entry.Offset))
}

func (c *candidate) hasAll(q *query) bool {
	for i, t := range c.tallies {
		if !t.isFound && !q.words[i].isFiller {
			return false
		}
	}
	return true
}

func (c *candidate) wholeWords() (words wordSet) {
	for i, t := range c.tallies {
		if t.isWhole {
			words |= 1 << i
		}
	}
	return words
}
