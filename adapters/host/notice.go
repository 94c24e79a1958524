package host

import (
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// LeftTo tells the user why a host compacts by itself. The title is the host's.
func LeftTo(title, reason string) string {
	return "tokenstamp leaves this compaction to " + title + ": " + reason
}

// Notice tells the user in one line what became of the history. The title is the host's.
func (o Outcome) Notice(title string) string {
	if o.Result == nil {
		return LeftTo(title, o.Reason) + ". It adds " + show.Plural(o.Handover.Tokens, "token") + " to the summary"
	}
	stats := o.Result.Stats
	line := fmt.Sprintf("tokenstamp took the history from %s to %s, and shortened %s",
		show.Comma(stats.TokensBefore), show.Plural(stats.TokensAfter, "token"), show.Plural(stats.ResultsTruncated, "tool result"))
	if stats.CallsDropped > 0 {
		line += " and removed " + show.Plural(stats.CallsDropped, "call")
	}
	return WithNotes(line, o.Result.Notes)
}

// WithNotes returns a notice and some notes as one line, with secrets masked.
func WithNotes(notice string, notes []string) string {
	return show.OneLine(redact.Text(strings.Join(append([]string{notice}, notes...), "; ")))
}
