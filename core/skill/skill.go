// Package skill measures one SKILL.md, finds what is wrong with it, and works out
// the edit that restamps it. It does no I/O, and every offset is in bytes of the
// file as it was saved.
package skill

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// MaxSize is the size in bytes of the largest file that Parse accepts.
const MaxSize = 8 << 20

// A Span is the bytes in [Start, End).
type Span struct{ Start, End int }

// A Skill is a parsed and measured SKILL.md. It does not change after Parse.
type Skill struct {
	Source string
	// Tokens is what the stamp should say: the count of the whole file, with
	// LF line endings, without a byte order mark and without the stamp's line.
	Tokens int
	// Always counts the name, description and when_to_use, which a host lists in every session.
	// It is 0 for a skill that is not listed.
	Always int
	// OnUse counts the body, which a host loads when the skill is used.
	OnUse int
	// IsPlain says that the file was measured by ParsePlain.
	IsPlain bool

	front     frontmatter
	stamps    []stamp
	fields    fields
	stretches []stretch
}

// Parse measures a skill. It fails only for a file that is past a size limit or not
// UTF-8: a half-typed file is the usual input in an editor, and Check reports on it.
func Parse(src string) (*Skill, error) {
	return measure(src, false, nil)
}

// ParsePlain measures a Markdown file that is no skill, such as AGENTS.md or a command.
// It has no stamp and no specification, so Check holds it only to a budget.
func ParsePlain(src string) (*Skill, error) {
	return measure(src, true, nil)
}

// Reparse measures a later version of the same file, and counts only the parts that changed.
func (s *Skill) Reparse(src string) (*Skill, error) {
	if src == s.Source {
		return s, nil
	}
	return measure(src, s.IsPlain, s)
}

func measure(src string, isPlain bool, earlier *Skill) (*Skill, error) {
	s := &Skill{Source: src, IsPlain: isPlain}
	if err := s.checkText(); err != nil {
		return nil, err
	}
	front, err := scanFrontmatter(s.Source)
	switch {
	case isPlain:
		s.front = front // a first line of --- may be only a rule, which need not be closed
	case err != nil:
		return nil, err
	default:
		s.front = front.settleConflict()
		s.stamps = s.front.findStamps()
	}
	if earlier != nil && earlier.Source[:earlier.front.body] == s.Source[:s.front.body] {
		s.fields = earlier.fields
	} else {
		s.fields = s.front.readFields(s.stamps)
	}
	s.measureBody(earlier)

	// The body is counted once. Only its leading blank lines can share a token with the frontmatter.
	blank, _ := cutBlankLines(s.text(s.Body()))
	blank = files.WithLF(blank)
	s.Tokens = tokens.Count(s.front.without(s.stamps)+blank) + s.OnUse - tokens.Count(blank)
	if s.IsListed() {
		for _, key := range alwaysLoaded {
			s.Always += tokens.Count(s.Field(key))
		}
	}
	return s, nil
}

// Count returns the tokens in a file that has no stamp, read the way a skill is:
// as UTF-8 with LF line endings and no byte order mark.
func Count(text string) int {
	return tokens.Count(files.WithLF(text[textStart(text):]))
}

// Counted returns the text whose count is Tokens.
func (s *Skill) Counted() string {
	return s.front.without(s.stamps) + files.WithLF(s.text(s.Body()))
}

// FirstLine returns the file's first line, which opens the frontmatter.
func (s *Skill) FirstLine() Span {
	return s.front.open.Span
}

// Body returns the text after the frontmatter, which is all of it if there is none.
func (s *Skill) Body() Span {
	return Span{s.front.body, len(s.Source)}
}

func (s *Skill) text(span Span) string {
	return s.Source[span.Start:span.End]
}

func (s *Skill) checkText() error {
	src := s.Source
	switch {
	case len(src) > MaxSize:
		return fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	case strings.HasPrefix(src, "\xff\xfe"), strings.HasPrefix(src, "\xfe\xff"):
		return errors.New("not UTF-8 but UTF-16; save it as UTF-8")
	case strings.HasPrefix(src, "-\x00"), strings.HasPrefix(src, "\x00-"):
		return errors.New("not UTF-8, probably UTF-16; save it as UTF-8")
	case utf8.ValidString(src):
		return nil
	}
	valid := 0
	for {
		r, size := utf8.DecodeRuneInString(src[valid:])
		if r == utf8.RuneError && size == 1 {
			line, _ := s.Position(valid)
			return fmt.Errorf("not UTF-8 (byte %#x on line %d); save it as UTF-8", src[valid], line)
		}
		valid += size
	}
}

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
