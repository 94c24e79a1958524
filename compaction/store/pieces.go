package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A query that is only a file's name asks for the file. A long one was read and edited in dozens of pieces, which match
// the name equally and repeat one another. So they are ordered by what they add, and listed by what they have.

// olderPieceFactor is what the lines of a piece are worth beside those of the next newer one.
const olderPieceFactor = 0.85

// A piece is a read or an edit of the file that a query names.
type piece struct {
	*candidate
	unseen    map[string]bool // its lines that no piece before it in the listing has
	lineWorth float64
}

func (p piece) worth() float64 { return p.lineWorth * float64(len(p.unseen)) }

func (c *candidate) isPieceOf(q *query) bool {
	return len(q.words) == 1 && q.words[0].isFile && c.tallies[0].inSubject == 1 && traitsOf(c.call)&(source|failure) == source
}

// orderPieces gives each place of a piece to the one that adds most to those before it. Take a read of a whole file,
// an edit, and a read of the edited lines. The whole file comes first, then the newer read for its new lines, and the edit last.
func (f *folder) orderPieces(q *query, ranked []*candidate, session string) {
	var pieces []piece
	var places []int
	for place, c := range ranked {
		if c.isPieceOf(q) {
			pieces, places = append(pieces, piece{candidate: c}), append(places, place)
		}
	}
	if len(pieces) < 2 {
		return
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return compareAge(b.candidate, a.candidate) })
	lineWorth := 1.0
	for i, p := range pieces {
		record, _ := f.read(p.entry) // a damaged text has no lines, and is reported when its turn comes
		pieces[i].unseen, pieces[i].lineWorth = distinctLines(record.Text), lineWorth*p.sessionFactor(session)
		lineWorth *= olderPieceFactor
	}

	for _, place := range places {
		best := slices.MaxFunc(pieces, func(a, b piece) int { return cmp.Compare(a.worth(), b.worth()) })
		ranked[place] = best.candidate
		pieces = slices.DeleteFunc(pieces, func(p piece) bool { return p.candidate == best.candidate })
		for _, p := range pieces {
			maps.DeleteFunc(p.unseen, func(line string, _ bool) bool { return best.unseen[line] })
		}
	}
}

func distinctLines(text string) map[string]bool {
	lines := linesOf(text)
	distinct := make(map[string]bool, len(lines))
	for _, line := range lines {
		if content := strings.TrimSpace(line.content()); content != "" {
			distinct[content] = true
		}
	}
	return distinct
}

// outline returns the outermost lines of a piece that define something, which tell it from the other pieces.
func outline(text string) []Line {
	var lines []Line
	seen := map[string]bool{} // an edit has a line before and after
	leastIndent := len(text)
	for _, line := range linesOf(text) {
		content := strings.TrimLeft(line.content(), " \t")
		indent := len(line.content()) - len(content)
		first, _, _ := strings.Cut(content, " ")
		if !slices.Contains(definers, first) || indent > leastIndent || seen[content] {
			continue
		}
		if indent < leastIndent {
			lines, leastIndent = nil, indent
		}
		seen[content] = true
		lines = append(lines, Line{Number: line.number, Text: content})
	}
	return lines
}
