package recall

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"math/bits"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
)

const (
	// An agent reads what a search finds and pays for it, so each text gets few lines.
	linesPerMatch = 5
	// secondLook is how many of the best texts are ranked again, by their lines. It
	// does not depend on the limit, so that the pages of a search follow on.
	secondLook = 50
)

// A Search asks for the stored texts that best match some words.
type Search struct {
	Query string
	// Within says whose texts may be found. It is called from several goroutines.
	Within func(packs.Origin) bool
	// Session, if set, is the session whose texts come first.
	Session string
	Limit   int
}

// Results are what a search found.
type Results struct {
	Matches []Match // the best first
	Total   int     // of the texts that match, which may be more
	// Problems are the texts and packs that could not be read.
	Problems []error
}

// A Match is a text that was found.
type Match struct {
	packs.Record
	packs.Origin
	HasAllWords bool
	Lines       []Line // the best that match, in order
	MoreLines   int    // that match as well

	rank *candidate
}

// A Line is a line of a text in which something matches.
type Line struct {
	Number int // counted from 1
	Text   string
	At     int // the offset in Text of the most telling match

	words  wordSet // without the fillers
	weight float64
}

// Run searches a folder.
func (s Search) Run(folder *packs.Folder) (*Results, error) {
	q, err := parseQuery(s.Query)
	if err != nil {
		return nil, err
	}
	found, err := scanPacks(folder, q, s.Within)
	if err != nil {
		return nil, err
	}
	rarities := found.rarities(q.words)
	ranked := found.rank(q, rarities, s.Session)

	results := &Results{Total: len(ranked), Problems: found.problems}
	for _, c := range ranked {
		if len(results.Matches) >= max(s.Limit, secondLook) {
			break
		}
		record, err := folder.Read(c.entry)
		if err == nil {
			results.Matches = append(results.Matches, q.newMatch(record, c, rarities))
			continue
		}
		if results.Total--; !errors.Is(err, fs.ErrNotExist) {
			results.Problems = append(results.Problems, err)
		}
	}
	slices.SortFunc(results.Matches[:min(len(results.Matches), secondLook)], func(a, b Match) int { return compareRank(a.rank, b.rank) })
	results.Matches = results.Matches[:min(len(results.Matches), s.Limit)]
	return results, nil
}

// newMatch picks a text's lines. It also raises the score of one that has the words on one line, or as they were typed.
func (q *query) newMatch(record packs.Record, c *candidate, rarities []float64) Match {
	text, label := []byte(record.Text), []byte(record.Label)
	lines := q.matchingLines(text, rarities)
	bonus := q.closeness(slices.Concat(lines, q.matchingLines(label, rarities)), rarities)
	if len(q.words) > 1 && (q.phrase.index(text, 0) >= 0 || q.phrase.index(label, 0) >= 0) {
		bonus++
	}
	c.score *= 1 + bonus

	lines = bestLines(lines)
	shown := lines[:min(len(lines), linesPerMatch)]
	slices.SortFunc(shown, func(a, b Line) int { return cmp.Compare(a.Number, b.Number) })
	return Match{Record: record, Origin: *c.origin, HasAllWords: c.grade == everyWord, Lines: shown, MoreLines: len(lines) - len(shown), rank: c}
}

// closeness returns the share of the query's weight that the best line has, and 1 more if a line joins all of several words.
func (q *query) closeness(lines []Line, rarities []float64) float64 {
	var total, best, joined float64
	var wanted wordSet
	for i, w := range q.words {
		total += rarities[i]
		if !w.isFiller {
			wanted |= 1 << i
		}
	}
	for _, line := range lines {
		best = max(best, line.weight)
		if line.words == wanted && bits.OnesCount64(uint64(wanted)) > 1 {
			joined = 1
		}
	}
	return best/total + joined
}

func (q *query) matchingLines(text []byte, rarities []float64) []Line {
	var lines []Line
	number := 0
	for content := range bytes.Lines(text) {
		number++
		line, heaviest := Line{Number: number}, 0.0
		for i := range q.words {
			var t tally
			if q.words[i].count(content, &t); t.count == 0 {
				continue
			}
			weight := rarities[i] * float64(t.best)
			if line.weight += weight; !q.words[i].isFiller {
				line.words |= 1 << i
			}
			if weight > heaviest {
				line.At, heaviest = q.words[i].index(content, 0), weight
			}
		}
		if line.words == 0 {
			continue
		}
		if at := q.phrase.index(content, 0); at >= 0 {
			line.At = at
		}
		line.Text = string(content)
		lines = append(lines, line)
	}
	return lines
}

// bestLines returns first the best line for each word, and then the others that have more than half the weight of the best.
func bestLines(lines []Line) []Line {
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(b.weight, a.weight) })
	var firsts, others []Line
	var seen wordSet
	for _, line := range lines {
		if line.words&^seen != 0 {
			firsts, seen = append(firsts, line), seen|line.words
		} else if line.weight > lines[0].weight/2 {
			others = append(others, line)
		}
	}
	return append(firsts, others...)
}
