package store

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

const (
	// An agent reads what a search finds and pays for it, so each text gets few lines.
	linesPerMatch = 5
	// secondLook is how many of the best texts are ranked again, by their lines. It
	// does not depend on the limit, so that the pages of a search follow on.
	secondLook = 50
)

// A Search asks for the stored texts that best match some words, as the owner of the data folder does.
type Search struct {
	Query   string
	Project string // a working folder, or "" for any project
	Session string // or "" for any
	Limit   int
}

// Results are what a search found.
type Results struct {
	Matches []Match // the best first
	Total   int     // of the texts that match, which may be more
	// Problems are the texts and packs that could not be read.
	Problems []error
	// SkippedUnfiled says that there are texts with no project, which a search of one project does not read.
	SkippedUnfiled bool
}

// A Match is a text that was found.
type Match struct {
	storedText
	Origin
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

// Search runs a search.
func (s *Store) Search(search Search) (*Results, error) {
	all, err := s.folder.listPacks()
	if err != nil {
		return nil, err
	}
	isOfProject := inProject(datadir.Project(search.Project), all)
	packs := within(all, func(o *Origin) bool {
		return (search.Project == "" || isOfProject(o)) && (search.Session == "" || o.Session == search.Session)
	})
	results, err := s.folder.search(packs, search.Query, "", search.Limit)
	if err != nil {
		return nil, err
	}
	results.SkippedUnfiled = search.Project != "" && slices.ContainsFunc(all, func(p listedPack) bool { return p.origin.Project == "" })
	return results, nil
}

// search reads some packs. The texts of ownSession, if that is set, come first.
func (f *folder) search(packs []listedPack, words, ownSession string, limit int) (*Results, error) {
	q, err := parseQuery(words)
	if err != nil {
		return nil, err
	}
	found, err := f.scanPacks(packs, q)
	if err != nil {
		return nil, err
	}
	rarities := found.rarities(q.words)
	ranked := found.rank(q, rarities, ownSession)

	results := &Results{Total: len(ranked), Problems: found.problems}
	for _, c := range ranked {
		if len(results.Matches) >= max(limit, secondLook) {
			break
		}
		record, err := f.read(c.entry)
		if err == nil {
			results.Matches = append(results.Matches, q.newMatch(record, c, rarities))
			continue
		}
		results.Total--
		if !errors.Is(err, fs.ErrNotExist) {
			results.Problems = append(results.Problems, err)
		}
	}
	slices.SortFunc(results.Matches[:min(len(results.Matches), secondLook)], func(a, b Match) int { return compareRank(a.rank, b.rank) })
	results.Matches = results.Matches[:min(len(results.Matches), limit)]
	return results, nil
}

// newMatch picks a text's lines. It also raises the score of one that has the words on one line, or as they were typed.
func (q *query) newMatch(record storedText, c *candidate, rarities []float64) Match {
	text, label := []byte(record.Text), []byte(record.Label)
	if record.Role == compaction.RoleAttachment {
		text = nil
	}
	lines := q.matchingLines(text, rarities)
	bonus := q.closeness(slices.Concat(lines, q.matchingLines(label, rarities)), rarities)
	if len(q.words) > 1 && (q.phrase.index(text, 0) >= 0 || q.phrase.index(label, 0) >= 0) {
		bonus++
	}
	c.score *= 1 + bonus

	lines = bestLines(lines)
	shown := lines[:min(len(lines), linesPerMatch)]
	slices.SortFunc(shown, func(a, b Line) int { return cmp.Compare(a.Number, b.Number) })
	return Match{storedText: record, Origin: *c.origin, HasAllWords: c.grade == everyWord, Lines: shown, MoreLines: len(lines) - len(shown), rank: c}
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

// A candidate is a stored text with some word of a query in it.
type candidate struct {
	entry   entry
	origin  *Origin
	time    string  // of storing, as the pack has it
	bytes   int     // of the text
	tallies []tally // for each word
	isEcho  bool    // it is an answer of recall, and so repeats other texts

	grade grade
	isOwn bool // it is of the session that searches
	score float64
}

// A scan is what reading some packs found.
type scan struct {
	candidates []*candidate
	texts      int // that were read
	bytes      int
	problems   []error
}

// scanPacks reads packs on all cores. There is no index of words
// to keep up: reading is fast enough, and finds parts of words too.
func (f *folder) scanPacks(packs []listedPack, q *query) (*scan, error) {
	index, err := f.indexOf(packs)
	if err != nil {
		return nil, err
	}
	byPack := index.Entries.byPack()

	scans := make([]scan, runtime.GOMAXPROCS(0))
	var next atomic.Int64
	var workers sync.WaitGroup
	for i := range scans {
		workers.Go(func() {
			s, scanner := &scans[i], new(packScanner)
			for n := next.Add(1); n <= int64(len(packs)); n = next.Add(1) {
				listed := packs[n-1]
				pack, err := f.open(listed.number)
				if err == nil {
					// The pack itself has the last word on whose it is.
					if pack.originText() == listed.text {
						err = scanner.scan(pack, index.complete(pack, byPack[listed.number]), s.visitor(q, listed.origin))
					}
					pack.close()
				}
				// A pack may expire during a search.
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					s.problems = append(s.problems, err)
				}
			}
		})
	}
	workers.Wait()

	var all scan
	for _, s := range scans {
		all.candidates, all.problems = append(all.candidates, s.candidates...), append(all.problems, s.problems...)
		all.texts, all.bytes = all.texts+s.texts, all.bytes+s.bytes
	}
	return &all, nil
}

func (s *scan) visitor(q *query, origin *Origin) func(entry, rawText) {
	tallies := make([]tally, len(q.words))
	return func(e entry, record rawText) {
		// A hook stores such a collection of messages so that one id gives them all. Each is also stored on its own.
		if len(record.Label) > 0 && string(record.Role) == string(compaction.RoleSystem) {
			return
		}
		if string(record.Role) == string(compaction.RoleAttachment) {
			record.Text = nil // base64 has every short word in it, so only the name counts
		}
		s.texts++
		s.bytes += len(record.Text)
		clear(tallies)
		if q.count(record, tallies, false) {
			q.count(record, tallies, true)
			s.candidates = append(s.candidates, &candidate{
				entry: e, origin: origin, time: string(record.Time), bytes: len(record.Text),
				tallies: slices.Clone(tallies), isEcho: isRecall(record.Label),
			})
		}
	}
}

// count tallies the fillers of a query, or its other words, and reports whether any matches.
func (q *query) count(record rawText, tallies []tally, fillers bool) (found bool) {
	for i := range q.words {
		if w, t := &q.words[i], &tallies[i]; w.isFiller == fillers {
			w.count(record.Label, t)
			t.inLabel = t.best
			w.count(record.Text, t)
			found = found || t.count > 0
		}
	}
	return found
}

func isRecall(label []byte) bool {
	tool, _, _ := bytes.Cut(label, []byte(" "))
	return activity.IsRecall(string(tool)) || bytes.Contains(label, []byte("tokenstamp recall "))
}
