package store

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const (
	charsPerLabel    = 300
	charsPerLine     = 200
	charsBeforeMatch = 60
)

// Listing returns matches as text. Each has a line with its id, what it is, when it was stored and
// what source says of its origin, and then its matching lines.
func Listing(matches []Match, source func(Origin) string) string {
	var out strings.Builder
	for _, m := range matches {
		fmt.Fprintf(&out, "%s  %s", m.ID, printable(redact.Clip(m.what(), charsPerLabel)))
		if !m.Time.IsZero() {
			note := strings.TrimSuffix(m.Time.Local().Format("2006-01-02 15:04, ")+source(m.Origin), ", ")
			fmt.Fprintf(&out, "  (%s)", printable(note))
		}
		out.WriteByte('\n')
		for _, line := range m.Lines {
			fmt.Fprintf(&out, "  %d: %s\n", line.Number, line.excerpt())
		}
		if m.MoreLines > 0 {
			fmt.Fprintf(&out, "  and %s\n", show.Plural(m.MoreLines, "more line"))
		}
	}
	return out.String()
}

// FullOrigin is the source for a listing that may span projects.
func FullOrigin(o Origin) string {
	if o.Session == "" {
		return o.Project
	}
	return strings.TrimPrefix(o.Project+", session "+o.Session, ", ")
}

// what returns the call that gave a text, or who wrote it.
func (m Match) what() string {
	switch {
	case m.Role == "" || m.Role == compaction.RoleTool || m.Role == compaction.RoleAttachment:
		return m.Label
	case m.Label == "":
		return string(m.Role) + " message"
	}
	return string(m.Role) + ": " + m.Label
}

// excerpt returns the part of a line around its match.
func (l Line) excerpt() string {
	chars := []rune(strings.TrimRight(l.Text, "\r\n"))
	match := utf8.RuneCountInString(l.Text[:l.At])
	start := max(0, min(match-charsBeforeMatch, len(chars)-charsPerLine))
	end := min(start+charsPerLine, len(chars))
	text := printable(string(chars[start:end]))
	if start > 0 {
		text = "…" + text
	}
	if end < len(chars) {
		text += "…"
	}
	return text
}

// printable keeps tool output from steering the terminal.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}

// ForTerminal spells out the control codes in a text, so that stored output cannot steer a terminal. Line ends and tabs stay.
func ForTerminal(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
