package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// An agent reads what a search finds and pays for it, so each text gets few lines.
const linesPerMatch = 5

// A Search asks for the stored texts that best match some words, as the owner of the data folder does.
type Search struct {
	Query   string
	Project string // a working folder, or "" for any project
	Session string // or "" for any
	Limit   int
}

// Results are what a search found.
type Results struct {
	Matches     []Match // the best first
	Total       int     // of the texts that match, which may be more
	HasAllWords bool    // some text has every word
	// Problems are the texts and packs that could not be read.
	Problems []error
	// SkippedUnfiled says that there are texts with no project, which a search of one project does not read.
	SkippedUnfiled bool
}

// A Match is a text that was found.
type Match struct {
	storedText
	Origin
	Lines     []Line // the best that match, in order
	MoreLines int    // that match as well
	// Result is the whole result of its call if that is short, and for a removed call the mark of a longer one. Lines has none of it.
	Result string
}

// A Line is a line of a text in which something matches.
type Line struct {
	Number int // as a Range takes it
	Text   string
	At     int // the offset in Text of the most telling match

	words  wordSet // without the fillers
	weight float64
}

// Search runs a search.
func (s *Store) Search(search Search) (*Results, error) {
	all, err := s.folder.listPacks(nil)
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
	entries, err := f.entriesOf(packs)
	if err != nil {
		return nil, err
	}
	found := f.scanPacks(packs, entries, q)
	if len(found.candidates) == 0 && q.allowParts() {
		found = f.scanPacks(packs, entries, q)
	}
	weights := found.weights(q)
	ranked := found.rank(q, weights, ownSession)
	f.orderPieces(q, ranked[:min(len(ranked), mostPeers)], ownSession)

	results := &Results{Total: len(ranked), Problems: found.problems}
	results.HasAllWords = slices.ContainsFunc(ranked, func(c *candidate) bool { return c.hasAll(q) })
	for _, c := range ranked {
		// One more is read than is listed, so that a next page is promised only if it has an intact text.
		if len(results.Matches) > limit {
			break
		}
		record, err := f.read(c.entry)
		if err == nil {
			results.Matches = append(results.Matches, q.newMatch(record, c, weights))
			continue
		}
		results.Total--
		if !errors.Is(err, fs.ErrNotExist) {
			results.Problems = append(results.Problems, err)
		}
	}
	results.Matches = results.Matches[:min(len(results.Matches), limit)]
	return results, nil
}

// newMatch picks what a listing shows of a text.
func (q *query) newMatch(record storedText, c *candidate, weights []float64) Match {
	m := Match{storedText: record, Origin: *c.origin}
	m.Call.Outdated = m.Call.Outdated || m.changedOnDisk()
	text := record.Text
	switch heading := strings.LastIndex(text, compaction.ResultHeading); {
	case record.Role == compaction.RoleAttachment:
		text = ""
	case record.Call.IsInput && heading >= 0:
		text, m.Result = text[:heading], text[heading+len(compaction.ResultHeading):]
		if m.what() == m.Label && !strings.Contains(m.Label, "…") {
			text = "" // the label has all of the call
		}
	case record.Call.Step > 0 && !record.Call.IsInput && len(text) <= compaction.ShortResult:
		text, m.Result = "", text
	}
	if c.isPieceOf(q) {
		lines := outline(text)
		m.Lines = lines[:min(len(lines), linesPerMatch)]
		m.MoreLines = len(lines) - len(m.Lines)
		return m
	}
	m.Lines, m.MoreLines = bestLines(q.matchingLines(text, weights), linesPerMatch)
	return m
}

// changedOnDisk reports whether the file of a match is in its project, and was written after the match was stored.
func (m Match) changedOnDisk() bool {
	path := m.Call.File
	if path == "" || m.Project == "" {
		return false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(m.Project, path)
	}
	if !files.Within(m.Project, datadir.RealPath(path)) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(m.Time)
}

func (q *query) matchingLines(text string, weights []float64) []Line {
	var lines []Line
	var content []byte
	for _, numbered := range linesOf(text) {
		line, heaviest := Line{Number: numbered.number, Text: numbered.content()}, 0.0
		content = append(content[:0], line.Text...)
		for i := range q.words {
			var t tally
			q.words[i].count(content, &t)
			weight := weights[i] * float64(t.best)
			line.weight += weight
			if t.count > 0 && !q.words[i].isFiller {
				line.words |= 1 << i
			}
			if weight > heaviest {
				line.At, heaviest = int(t.at), weight
			}
		}
		if line.words == 0 {
			continue
		}
		if at := q.phrase.index(content, 0); at >= 0 {
			line.At = at
		}
		lines = append(lines, line)
	}
	return lines
}

// bestLines picks the best line for each word, and then those that have more than half the weight
// of the best. It returns at most some of them, in the text's order, and how many more there are.
func bestLines(lines []Line, most int) (best []Line, more int) {
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(b.weight, a.weight) })
	var firsts, others []Line
	var seen wordSet
	for _, line := range lines {
		if line.words&^seen != 0 {
			firsts = append(firsts, line)
			seen |= line.words
		} else if line.weight > lines[0].weight/2 {
			others = append(others, line)
		}
	}
	picked := slices.Concat(firsts, others)
	best = picked[:min(len(picked), most)]
	slices.SortFunc(best, func(a, b Line) int { return cmp.Compare(a.Number, b.Number) })
	return best, len(picked) - len(best)
}

// searchIn lists the lines of one text that best match a query. It returns "" if none does.
func searchIn(text, words string) (string, error) {
	const mostLines = 30
	q, err := parseQuery(words)
	if err != nil {
		return "", err
	}
	weights := make([]float64, len(q.words))
	for i, w := range q.words {
		if !w.isFiller {
			weights[i] = 1
		}
	}
	var out strings.Builder
	lines, more := bestLines(q.matchingLines(text, weights), mostLines)
	writeLines(&out, lines, more)
	return out.String(), nil
}
