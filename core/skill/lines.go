package skill

import (
	"iter"
	"strings"
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A line is one line of the source. It ends at LF, CRLF or CR.
type line struct {
	Span        // without the line ending
	text string // the same bytes
	eol  string // empty at the end of a file without a final newline
}

// lines yields the lines in a span of src.
func lines(src string, span Span) iter.Seq[line] {
	return func(yield func(line) bool) {
		for start := span.Start; start < span.End; {
			l := lineFrom(src[:span.End], start)
			if !yield(l) {
				return
			}
			start = l.next()
		}
	}
}

// lineFrom returns the rest of the line that holds offset start.
func lineFrom(src string, start int) line {
	// A search for one byte is fast. Blocks keep it from running on through a file that has only the other.
	const block = 256
	end := start
	for end+block <= len(src) && strings.IndexByte(src[end:end+block], '\n') < 0 && strings.IndexByte(src[end:end+block], '\r') < 0 {
		end += block
	}
	for end < len(src) && src[end] != '\n' && src[end] != '\r' {
		end++
	}
	next := min(end+1, len(src))
	if strings.HasPrefix(src[end:], "\r\n") {
		next++
	}
	return line{Span{start, end}, src[start:end], src[end:next]}
}

// lineAround returns the whole line that holds an offset.
func lineAround(src string, offset int) line {
	start := strings.LastIndexAny(src[:offset], "\r\n") + 1
	return lineFrom(src, max(start, textStart(src)))
}

// textStart returns the offset after a byte order mark, or 0.
func textStart(src string) int {
	mark, _ := files.CutMark(src)
	return len(mark)
}

// next returns the offset of the following line.
func (l line) next() int { return l.End + len(l.eol) }

func (l line) content() string { return strings.TrimLeft(l.text, " \t") }
func (l line) indent() string  { return l.text[:len(l.text)-len(l.content())] }
func (l line) blank() bool     { return strings.TrimSpace(l.text) == "" }

// cutBlankLines splits text before its first line that is not blank. No token
// crosses the start of such a line, so the counts on its two sides add up.
func cutBlankLines(text string) (blank, rest string) {
	for l := range lines(text, Span{0, len(text)}) {
		if !l.blank() {
			return text[:l.Start], text[l.Start:]
		}
	}
	return text, ""
}

// Position returns the line and the UTF-16 column of an offset, both from 1.
func (s *Skill) Position(offset int) (line, column int) {
	_, before := files.CutMark(s.Source[:offset])
	breaks := strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	onLine := before[strings.LastIndexAny(before, "\r\n")+1:]
	return breaks + 1, len(utf16.Encode([]rune(onLine))) + 1
}
