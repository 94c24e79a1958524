package lsp

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

// A mapper converts between byte offsets in a text and the protocol's positions,
// whose columns count UTF-16 code units. Lines end at LF, CRLF or CR.
type mapper struct {
	text   string
	starts []int // of the lines
}

// newMapper maps a text whose first line begins at offset start.
func newMapper(text string, start int) mapper {
	starts := append(make([]int, 0, strings.Count(text, "\n")+1), start)
	// Few texts have a CR, and a search for one byte is many times as fast as a search for two.
	breaks := "\n"
	if strings.Contains(text, "\r") {
		breaks = "\r\n"
	}
	for at := start; ; {
		i := strings.IndexAny(text[at:], breaks)
		if i < 0 {
			break
		}
		if at += i + 1; !strings.HasPrefix(text[at-1:], "\r\n") {
			starts = append(starts, at)
		}
	}
	return mapper{text, starts}
}

func (m mapper) offsetPosition(offset int) protocol.Position {
	offset = max(offset, m.starts[0])
	after, _ := slices.BinarySearch(m.starts, offset+1)
	line := after - 1
	_, column := advance(m.text[m.starts[line]:offset], math.MaxInt)
	return protocol.Position{Line: uint32(line), Character: uint32(column)}
}

// positionOffset takes a position past the end of its line, or of the text, as that end.
func (m mapper) positionOffset(p protocol.Position) int {
	if int64(p.Line) >= int64(len(m.starts)) {
		return len(m.text)
	}
	start, end := m.starts[p.Line], len(m.text)
	if next := int(p.Line) + 1; next < len(m.starts) {
		end = m.starts[next]
	}
	size, _ := advance(strings.TrimRight(m.text[start:end], "\r\n"), int(min(p.Character, math.MaxInt32)))
	return start + size
}

// advance goes through a line for at most limit columns, and returns the bytes and the columns that it passed.
func advance(line string, limit int) (size, column int) {
	for {
		plain := min(asciiPrefix(line[size:]), limit-column)
		size, column = size+plain, column+plain
		r, width := utf8.DecodeRuneInString(line[size:])
		if width == 0 || utf16.RuneLen(r) > limit-column {
			return size, column
		}
		size, column = size+width, column+utf16.RuneLen(r)
	}
}

// asciiPrefix returns how many bytes at the start of a text are ASCII.
func asciiPrefix(text string) int {
	// Real skills have lines of 100 KB, so it looks at 32 bytes at a time.
	const highBits = 0x8080808080808080
	rest, le := []byte(text), binary.LittleEndian
	for len(rest) >= 32 && (le.Uint64(rest)|le.Uint64(rest[8:])|le.Uint64(rest[16:])|le.Uint64(rest[24:]))&highBits == 0 {
		rest = rest[32:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

func (m mapper) spanRange(span skill.Span) protocol.Range {
	return protocol.Range{Start: m.offsetPosition(span.Start), End: m.offsetPosition(span.End)}
}

// findingRange needs no text for a finding about a whole line.
func (m mapper) findingRange(f skill.Finding) protocol.Range {
	if f.Span != (skill.Span{}) {
		return m.spanRange(f.Span)
	}
	line := uint32(max(f.Line, 1))
	return protocol.Range{Start: protocol.Position{Line: line - 1}, End: protocol.Position{Line: line}}
}

func (m mapper) rangeSpan(r protocol.Range) skill.Span {
	start, end := m.positionOffset(r.Start), m.positionOffset(r.End)
	return skill.Span{Start: min(start, end), End: max(start, end)}
}

// touches reports whether an offset is in a span or at its end, as a cursor can be.
func touches(span skill.Span, offset int) bool {
	return span.Start <= offset && offset <= span.End
}
