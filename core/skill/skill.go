// Package skill measures one SKILL.md, finds what is wrong with it, and works out
// the edit that restamps it. It does no I/O, and every offset is in bytes of the
// file as it was saved.
package skill

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// FileName is the name of a skill's entry file.
const FileName = "SKILL.md"

// MaxSize is the size in bytes of the largest file that Parse accepts.
const MaxSize = 8 << 20

const bom = "\ufeff"

// A Span is the bytes in [Start, End).
type Span struct{ Start, End int }

// A Skill is a parsed and measured SKILL.md. It does not change after Parse.
type Skill struct {
	Source string
	// Tokens is what the stamp should say: the count of the whole file, with
	// LF line endings, without a byte order mark and without the stamp's line.
	Tokens int
	// Always counts the name, description and when_to_use, which a host lists in every session.
	Always int
	// OnUse counts the body, which a host loads when the skill is used.
	OnUse int

	front  frontmatter
	stamps []stamp
	fields fields
}

// Parse measures a skill. It fails only for a file that is past a size limit or not
// UTF-8: a half-typed file is the usual input in an editor, and Check reports on it.
func Parse(src []byte) (*Skill, error) {
	if err := checkText(src); err != nil {
		return nil, err
	}
	source := string(src)
	front, err := scanFrontmatter(source)
	if err != nil {
		return nil, err
	}
	s := &Skill{Source: source, front: front}
	s.stamps = s.front.findStamps()
	s.fields = s.front.readFields(s.stamps)

	// The body is counted once. Only its leading blank lines can share a token with the frontmatter.
	blank, rest := cutBlankLines(normalize(s.Source[s.front.body:]))
	restTokens := tokens.Count(rest)
	s.Tokens = tokens.Count(s.front.without(s.stamps)+blank) + restTokens
	s.OnUse = tokens.Count(blank) + restTokens
	for _, key := range alwaysLoaded {
		s.Always += tokens.Count(s.Field(key))
	}
	return s, nil
}

// Count returns the tokens in a file that has no stamp, read the way a skill is:
// as UTF-8 with LF line endings and no byte order mark.
func Count(text string) int {
	return tokens.Count(normalize(strings.TrimPrefix(text, bom)))
}

// Counted returns the text whose count is Tokens.
func (s *Skill) Counted() string {
	return s.front.without(s.stamps) + normalize(s.text(s.Body()))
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

func checkText(src []byte) error {
	switch {
	case len(src) > MaxSize:
		return fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	case bytes.HasPrefix(src, []byte("\xff\xfe")), bytes.HasPrefix(src, []byte("\xfe\xff")):
		return errors.New("not UTF-8 but UTF-16; save it as UTF-8")
	case bytes.HasPrefix(src, []byte("-\x00")), bytes.HasPrefix(src, []byte("\x00-")):
		return errors.New("not UTF-8, probably UTF-16; save it as UTF-8")
	case utf8.Valid(src):
		return nil
	}
	valid := 0
	for {
		r, size := utf8.DecodeRune(src[valid:])
		if r == utf8.RuneError && size == 1 {
			line, _ := position(string(src), valid)
			return fmt.Errorf("not UTF-8 (byte %#x on line %d); save it as UTF-8", src[valid], line)
		}
		valid += size
	}
}
