package skill

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

const (
	stampKey    = "measured_tokens"
	metadataKey = "metadata"
)

// A Status says whether a skill's stamp can be trusted.
type Status string

// The statuses of a stamp.
const (
	Current Status = "current"
	Stale   Status = "stale"
	Missing Status = "missing"
	Invalid Status = "invalid" // no number, more than one stamp, a merge conflict, or a file that cannot be measured
)

// A stamp is one measured_tokens key with its value.
type stamp struct {
	line       line
	whole      Span // what the count leaves out: its line, or its part of one that it shares between braces
	value      Span // the digits; if there is no number, all from the colon to any comment
	number     int
	isNumber   bool
	inMetadata bool
	overflows  bool // the value goes on below its line
}

// findStamps returns the stamps at the top level and under metadata, in file order.
func (f frontmatter) findStamps() []stamp {
	var stamps []stamp
	for _, e := range f.entries {
		switch e.key {
		case stampKey:
			stamps = append(stamps, readStamp(e, false))
		case metadataKey:
			_, inBraces := e.openingBrace()
			for _, child := range e.children() {
				if child.key == stampKey {
					st := readStamp(child, inBraces)
					st.inMetadata = true
					stamps = append(stamps, st)
				}
			}
			if inBraces {
				stamps = append(stamps, e.joinedStamps(stamps)...)
				slices.SortFunc(stamps, func(a, b stamp) int { return a.whole.Start - b.whole.Start })
			}
		}
	}
	return stamps
}

// joinedStamp matches a stamp at the start of an item between braces, and then the comma that ends the item.
var joinedStamp = lazy.Regexp(`^["']?` + stampKey + `["']?[ \t]*:([ \t]*(?:"[^"]*"|'[^']*'|[\w.-]+))(?:[ \t]*,[ \t]*|[ \t]*(})|[ \t]*$|[ \t]+(#))`)

// joinedStamps finds the stamps that share a line between e's braces, as a formatter
// leaves them: metadata: { measured_tokens: "12", author: me }. It skips the lines of known ones.
func (e entry) joinedStamps(known []stamp) []stamp {
	var stamps []stamp
	for l, at := range e.flowItems() {
		match := joinedStamp().FindStringSubmatchIndex(l.text[at:])
		if match == nil || slices.ContainsFunc(known, func(st stamp) bool { return st.line.next() == l.next() }) {
			continue
		}
		start, end := l.Start+at, match[1]
		if match[4] >= 0 || match[6] >= 0 {
			end = match[3] // the brace or the comment stays
		}
		value := line{Span: Span{start + match[2], start + match[3]}, text: l.text[at+match[2] : at+match[3]]}
		if l.Span == e.value.Span {
			l = e.lines[0]
		}
		st := readStamp(entry{value: value, lines: []line{l}}, false)
		st.whole, st.inMetadata = Span{start, start + end}, true
		stamps = append(stamps, st)
	}
	return stamps
}

// children returns the entries of a nested mapping. Between braces indentation
// means nothing, so there each line stands alone.
func (e entry) children() []entry {
	if _, inBraces := e.openingBrace(); !inBraces {
		return scanEntries(e.below)
	}
	var children []entry
	for i := range e.below {
		if child, ok := entryAt(e.below[i : i+1]); ok {
			// A line with other keys or a brace on it is more than a stamp.
			if !strings.ContainsAny(strings.TrimRight(child.value.text, ", \t"), ",{}[]") {
				children = append(children, child)
			}
		}
	}
	return children
}

func readStamp(e entry, inBraces bool) stamp {
	written := e.value.text
	for _, comment := range []string{" #", "\t#"} {
		written, _, _ = strings.Cut(written, comment)
	}
	written = strings.TrimRight(written, " \t")
	if inBraces {
		written = strings.TrimSuffix(written, ",")
	}
	st := stamp{
		line:      e.lines[0],
		value:     Span{e.value.Start, e.value.Start + len(written)},
		whole:     Span{e.lines[0].Start, e.lines[0].next()},
		overflows: len(e.lines) > 1,
	}
	digits := strings.Trim(written, " \t\"'")
	n, err := strconv.Atoi(digits)
	plain := strconv.Itoa(n)
	spellings := []string{plain, `"` + plain + `"`, "'" + plain + "'"}
	value := strings.TrimLeft(written, " \t")
	if err == nil && n >= 0 && value != written && slices.Contains(spellings, value) && !st.overflows {
		start := e.value.Start + strings.Index(written, digits)
		st.value, st.number, st.isNumber = Span{start, start + len(digits)}, n, true
	}
	return st
}

// without returns the frontmatter with LF line endings and without its stamps.
func (f frontmatter) without(stamps []stamp) string {
	var text strings.Builder
	text.Grow(f.body)
	for _, l := range f.lines {
		var rest string
		var isGone bool
		if rest, isGone, stamps = l.without(stamps); !isGone {
			text.WriteString(rest)
			text.WriteString(files.WithLF(l.eol))
		}
	}
	return text.String()
}

// without takes from a line those of the stamps that stand on it, which must come first. It returns the later ones.
func (l line) without(stamps []stamp) (rest string, isGone bool, later []stamp) {
	done := 0
	for ; len(stamps) > 0 && stamps[0].line.Span == l.Span; stamps = stamps[1:] {
		whole := stamps[0].whole
		if whole.End > l.End {
			return "", true, stamps[1:]
		}
		rest, done = rest+l.text[done:whole.Start-l.Start], whole.End-l.Start
	}
	return rest + l.text[done:], false, stamps
}

// Stamp returns the number that the file claims. It reports false unless there
// is exactly one stamp, and that is a number.
func (s *Skill) Stamp() (tokens int, ok bool) {
	if len(s.stamps) != 1 || s.front.conflict != nil {
		return 0, false
	}
	return s.stamps[0].number, s.stamps[0].isNumber
}

// StampLine returns the stamp's line. Without a stamp it returns the file's first line, and false.
func (s *Skill) StampLine() (Span, bool) {
	if len(s.stamps) == 0 {
		return s.FirstLine(), false
	}
	return s.stamps[0].line.Span, true
}

// Placement returns where the skill's stamp stands, or "" if it has none.
func (s *Skill) Placement() Placement {
	switch {
	case len(s.stamps) == 0:
		return ""
	case s.stamps[0].inMetadata:
		return Metadata
	}
	return Top
}

// Status compares the stamp with the count.
func (s *Skill) Status() Status {
	switch claimed, ok := s.Stamp(); {
	case len(s.stamps) == 0 && !s.front.unclosed && s.front.conflict == nil:
		return Missing
	case !ok:
		return Invalid
	case claimed != s.Tokens:
		return Stale
	default:
		return Current
	}
}

// markerSize is the least length of the marks that git puts around the sides of a merge conflict.
const markerSize = 7

// A conflict is what a merge left unresolved in a frontmatter.
type conflict struct {
	Span // from the first marker to the last
	// inStamps is true if the sides differ in nothing but their stamps.
	// The frontmatter then has the lines of one side, and the rest are dropped.
	inStamps bool
	dropped  []Span
}

// marker returns the run of <, |, = or > that makes a line a conflict marker, or "".
func marker(l line) string {
	if len(l.text) < markerSize || !strings.ContainsAny(l.text[:1], "<|=>") {
		return ""
	}
	run, _, _ := strings.Cut(l.text, " ")
	if len(run) < markerSize || strings.Trim(run, run[:1]) != "" {
		return ""
	}
	return run
}

// isOuterMarker leaves out the line of = between the sides, which can also underline a heading.
func isOuterMarker(l line) bool {
	run := marker(l)
	return run != "" && (run[0] == '<' || run[0] == '>')
}

// settleConflict notes a merge conflict, and takes one side of it if it holds only stamps.
func (f frontmatter) settleConflict() frontmatter {
	var found *conflict
	if isOuterMarker(f.open) {
		found = &conflict{Span: f.open.Span}
	}
	for _, l := range f.lines {
		if isOuterMarker(l) {
			if found == nil {
				found = &conflict{Span: l.Span}
			}
			found.End = l.End
		}
	}
	f.conflict = found
	if found == nil || !f.exists() {
		return f
	}
	ourLines, theirLines, ok := sides(f.lines)
	if !ok {
		return f
	}
	ours, theirs := f.withLines(ourLines), f.withLines(theirLines)
	if ours.apartFromStamps() != theirs.apartFromStamps() {
		return f
	}
	if theirs.stampRank() > ours.stampRank() {
		ours = theirs
	}
	found.inStamps = true
	for i, l := range ours.lines[1:] {
		if gap := (Span{ours.lines[i].next(), l.Start}); gap.Start < gap.End {
			found.dropped = append(found.dropped, gap)
		}
	}
	return ours
}

// sides returns the lines as each branch has them. It reports false if the markers are out of order.
func sides(lines []line) (ours, theirs []line, ok bool) {
	var part byte // the marker that began the lines being read; 0 outside a conflict
	size := 0
	for _, l := range lines {
		run := marker(l)
		// The common ancestor can hold a conflict of its own, whose markers are longer.
		if run == "" || part == '|' && len(run) != size {
			if part == 0 || part == '<' {
				ours = append(ours, l)
			}
			if part == 0 || part == '=' {
				theirs = append(theirs, l)
			}
			continue
		}
		switch next := run[0]; {
		case part == 0 && next == '<':
			part, size = next, len(run)
		case part == '<' && next == '|', (part == '<' || part == '|') && next == '=':
			part = next
		case part == '=' && next == '>':
			part = 0
		default:
			return nil, nil, false
		}
	}
	return ours, theirs, part == 0
}

// apartFromStamps returns the frontmatter without its stamps, or a metadata: that holds nothing else.
func (f frontmatter) apartFromStamps() string {
	if metadata, ok := f.entry(metadataKey); ok && metadata.value.blank() {
		isOther := func(e entry) bool { return e.key != stampKey }
		if children := metadata.children(); len(children) == len(metadata.lines)-1 && !slices.ContainsFunc(children, isOther) {
			first, last := metadata.lines[0], metadata.lastLine()
			f = f.withLines(slices.DeleteFunc(slices.Clone(f.lines), func(l line) bool { return first.Start <= l.Start && l.Start <= last.Start }))
		}
	}
	return f.without(f.findStamps())
}

// stampRank prefers a side with a stamp, and most of all one that has moved it under metadata.
func (f frontmatter) stampRank() int {
	stamps := f.findStamps()
	if slices.ContainsFunc(stamps, func(st stamp) bool { return st.inMetadata }) {
		return 2
	}
	return min(len(stamps), 1)
}
