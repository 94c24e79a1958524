// Package markdown reads the Markdown that users write, at a cost in proportion to its
// size, and keeps their text from being read as Markdown in what we write.
package markdown

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape returns text as it must be written to stay literal in a table cell or a line of prose.
func Escape(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case r == '_' && insideWord(text, i):
			out.WriteRune(r)
		case r == '|' || unicode.IsControl(r):
			// An entity, because a backslash does not stop a line break.
			fmt.Fprintf(&out, "&#%d;", r)
		case strings.ContainsRune("\\`*_[]<>&~$", r):
			out.WriteByte('\\')
			out.WriteRune(r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// insideWord reports whether text[i] stands between letters or digits, where "_" means nothing.
func insideWord(text string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i+1:])
	return unicode.In(before, unicode.Letter, unicode.Digit) && unicode.In(after, unicode.Letter, unicode.Digit)
}
