// Package markdown keeps users' text from being read as Markdown.
package markdown

import (
	"fmt"
	"strings"
	"unicode"
)

// Escape returns text as it must be written to stay literal in a table cell or a line of prose.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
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
