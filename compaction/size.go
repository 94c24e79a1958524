package compaction

import (
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A size is in tokens, and in the UTF-16 units that save-token-jev reports.
type size struct{ tokens, chars int }

func (s size) plus(t size) size  { return size{s.tokens + t.tokens, s.chars + t.chars} }
func (s size) minus(t size) size { return size{s.tokens - t.tokens, s.chars - t.chars} }

// Tokens counts messages as a report does: all text that reaches the model, in cl100k_base. A string
// counts as it is and an input or an output of another type as compact JSON. An image has a flat allowance.
func Tokens(messages ...*Message) int {
	total := 0
	for _, m := range messages {
		for _, part := range m.Parts {
			total += part.size().tokens
		}
	}
	return total
}

func (p *Part) size() size {
	switch p.Type {
	case TypeText:
		return sizeOfText(p.Text)
	case TypeToolCall:
		return sizeOfText(valueText(p.Input)).plus(size{tokens: max(p.ExtraTokens, 0)})
	case TypeToolResult:
		return p.readOutput().size()
	}
	s := size{chars: utf16Len(valueText(p.Value))}
	if !p.Unsent {
		s.tokens = p.layout().Tokens(rawjson.Parse(p.Value))
	}
	return s
}

func sizeOfText(text string) size {
	return size{tokens.Count(text), utf16Len(text)}
}

func utf16Len(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// head returns at most the first n UTF-16 units of text, and never part of a character.
func head(text string, n int) string {
	for i, r := range text {
		if n -= utf16.RuneLen(r); n < 0 {
			return text[:i]
		}
	}
	return text
}
