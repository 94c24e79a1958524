package skill

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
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

// A stamp is one measured_tokens line.
type stamp struct {
	line       line
	value      Span // the digits; if there is no number, all from the colon to any comment
	number     int
	isNumber   bool
	inMetadata bool
	inBraces   bool // metadata is written as {...}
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
		}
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
		inBraces:  inBraces,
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

// without returns the frontmatter with LF line endings and without the lines of its stamps.
func (f frontmatter) without(stamps []stamp) string {
	var text strings.Builder
	text.Grow(f.body)
	for _, l := range f.lines {
		if len(stamps) > 0 && stamps[0].line.Span == l.Span {
			stamps = stamps[1:]
			continue
		}
		text.WriteString(l.text)
		text.WriteString(files.WithLF(l.eol))
	}
	return text.String()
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
