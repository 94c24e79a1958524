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

// Listing returns matches as text. Each has a line with its id, what it is, what is known of its call, when it was stored
// and what source says of its origin. Then come its matching lines. A short result is there whole, since to ask for it
// would cost a model one more reading of its whole context.
func Listing(matches []Match, source func(Origin) string) string {
	var out strings.Builder
	for _, m := range matches {
		fmt.Fprintf(&out, "%s  %s", m.ID, printable(redact.Clip(m.what(), charsPerLabel)))
		if !m.Time.IsZero() {
			notes := append(m.callNotes(), m.Time.Local().Format("2006-01-02 15:04"), source(m.Origin))
			fmt.Fprintf(&out, "  (%s)", printable(strings.TrimSuffix(strings.Join(notes, ", "), ", ")))
		}
		out.WriteByte('\n')
		writeLines(&out, m.Lines, m.MoreLines)
		for line := range strings.Lines(m.Result) {
			fmt.Fprintf(&out, "  > %s\n", strings.TrimRight(ForTerminal(unescaped(line)), "\n"))
		}
	}
	return out.String()
}

func writeLines(out *strings.Builder, lines []Line, more int) {
	for _, line := range lines {
		before := unescaped(line.Text[:line.At])
		fmt.Fprintf(out, "  %d: %s\n", line.Number, around(before+unescaped(line.Text[line.At:]), len(before)))
	}
	if more > 0 {
		fmt.Fprintf(out, "  and %s\n", show.Plural(more, "more line"))
	}
}

func (m Match) callNotes() []string {
	var notes []string
	if m.Call.Step > 0 {
		notes = append(notes, fmt.Sprint("step ", m.Call.Step))
	}
	if m.Call.Failed {
		notes = append(notes, "failed")
	}
	if m.Call.Outdated {
		notes = append(notes, "the file has changed since")
	}
	return notes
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
	case m.Call.Kind.Changes() && m.Call.File != "": // the label would go on to quote the change
		tool, _, _ := strings.Cut(m.Label, " ")
		return tool + " " + redact.Line(m.Call.File)
	case m.Role == "" || m.Role == compaction.RoleTool || m.Role == compaction.RoleAttachment:
		return m.Label
	case m.Label == "":
		return string(m.Role) + " message"
	}
	return string(m.Role) + ": " + m.Label
}

// around returns the part of a line around an offset.
func around(line string, at int) string {
	chars := []rune(strings.TrimRight(line, "\r\n"))
	match := utf8.RuneCountInString(line[:at])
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
