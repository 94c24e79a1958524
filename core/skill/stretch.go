package skill

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// stretchSize is how many bytes a stretch has before it ends without a heading.
const stretchSize = 2 << 10

// A stretch is some lines of the body with their count. No token crosses from one stretch
// to the next, so a section or a budget is a sum, and an edit spoils only one count.
type stretch struct {
	Span
	tokens int
}

// measureBody counts the body in stretches, but for those that an earlier version had too.
func (s *Skill) measureBody(earlier *Skill) {
	var known map[string]int
	if earlier != nil {
		known = make(map[string]int, len(earlier.stretches))
		for _, st := range earlier.stretches {
			known[earlier.text(st.Span)] = st.tokens
		}
	}
	for start := s.front.body; start < len(s.Source); {
		span := Span{start, start + stretchLen(s.Source[start:])}
		count, ok := known[s.text(span)]
		if !ok {
			count = s.countAfresh(span)
		}
		s.stretches = append(s.stretches, stretch{span, count})
		s.OnUse += count
		start = span.End
	}
}

// stretchLen returns the size of the first stretch of text. The next begins with a line that is not
// indented: one that may be a heading, or any once this one is long enough. A long line is cut too.
func stretchLen(text string) int {
	// The least size keeps a file of nothing but headings from taking more memory for counts than for text.
	const leastSize = 16
	for end := min(leastSize, len(text)); ; {
		// Looking no further than a stretch's size keeps the cost linear in one huge line.
		ahead := text[end:min(end+stretchSize, len(text))]
		i := strings.IndexByte(ahead, '\n')
		if i < 0 {
			end += len(ahead)
			if cut := sentenceEnd(text[end:min(end+stretchSize, len(text))]); cut > 0 || end == len(text) {
				return end + cut
			}
			continue
		}
		if end += i + 1; end == len(text) || text[end] == '#' {
			return end
		}
		if end >= stretchSize {
			if r, _ := utf8.DecodeRuneInString(text[end:]); !unicode.IsSpace(r) && !unicode.IsControl(r) {
				return end
			}
		}
	}
}

// sentenceEnd returns the offset of the first full stop after a small letter in text's first line, or 0.
// A token ends there. Such places are rare enough that an edit seldom moves the cuts after it.
func sentenceEnd(text string) int {
	for i := 1; i < len(text) && text[i-1] != '\n'; i++ {
		if text[i] == '.' && 'a' <= text[i-1] && text[i-1] <= 'z' {
			return i
		}
	}
	return 0
}

// stretchesIn returns the stretches that lie wholly in a span.
func (s *Skill) stretchesIn(span Span) []stretch {
	first, _ := slices.BinarySearchFunc(s.stretches, span.Start, func(st stretch, at int) int { return st.Start - at })
	if first == 0 && span.Start < s.front.body {
		first++ // the body's first lines can share a token with the frontmatter
	}
	end, _ := slices.BinarySearchFunc(s.stretches, span.End+1, func(st stretch, at int) int { return st.End - at })
	return s.stretches[min(first, end):end]
}

// count returns the tokens in a span of the source.
func (s *Skill) count(span Span) int {
	whole := s.stretchesIn(span)
	if len(whole) == 0 {
		return s.countAfresh(span)
	}
	total := s.countAfresh(Span{span.Start, whole[0].Start}) + s.countAfresh(Span{whole[len(whole)-1].End, span.End})
	for _, st := range whole {
		total += st.tokens
	}
	return total
}

func (s *Skill) countAfresh(span Span) int {
	if span.Start == span.End {
		return 0
	}
	return tokens.Count(files.WithLF(s.text(span)))
}
