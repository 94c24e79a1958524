package jev

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

const (
	maxToolChars  = 80
	maxInputChars = 1000
	// recentEntries is how many of the newest entries are not old.
	recentEntries = 6
)

// An outline is all that Jev may learn of a history. Whatever is sent is cut from
// it, so this file is the only place where secrets have to be masked.
type outline struct {
	goal    string
	entries []entry
}

// An entry is a message as Jev sees it.
type entry struct {
	Index int             `json:"i"`
	Role  compaction.Role `json:"role"`
	Text  string          `json:"text"`
	Calls []call          `json:"tool_calls,omitempty"`

	isOld bool
}

// A call is a pair as Jev sees it.
type call struct {
	ID     string `json:"id"`
	Tool   string `json:"tool"`
	Input  string `json:"input"`
	Result string `json:"result"` // "ok, 120 chars"

	isPinned bool
}

func newOutline(history *compaction.History) outline {
	calls := map[int][]call{}
	for _, pair := range history.Pairs {
		calls[pair.CallAt] = append(calls[pair.CallAt], newCall(pair))
	}
	var entries []entry
	for i, message := range history.Messages {
		if text := words(message); text != "" || len(calls[i]) > 0 {
			entries = append(entries, entry{Index: i, Role: message.Role, Text: redact.Text(text), Calls: calls[i]})
		}
	}
	for i := range len(entries) - recentEntries {
		entries[i].isOld = true
	}
	return outline{redact.Text(history.Goal), entries}
}

func newCall(pair *compaction.Pair) call {
	outcome := "ok"
	if pair.Result.IsError {
		outcome = "error"
	}
	return call{
		ID:       pair.ID,
		Tool:     redact.Clip(redact.Text(pair.Call.Name), maxToolChars),
		Input:    redact.Input(pair.Call.Input, maxInputChars),
		Result:   fmt.Sprintf("%s, %d chars", outcome, utf8.RuneCountInString(pair.Text)),
		isPinned: pair.Pinned,
	}
}

// words returns what the user or the assistant said. A system prompt is long,
// says nothing about this work, and would only blur the answers. Output that a host
// sends in the user's role is withheld, like any tool's.
func words(message *compaction.Message) string {
	if message.Role != compaction.RoleUser && message.Role != compaction.RoleAssistant {
		return ""
	}
	var texts []string
	for _, part := range message.Parts {
		if part.Type == compaction.TypeText && !part.FromHost {
			texts = append(texts, part.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if message.Role == compaction.RoleUser {
		return redact.UserWords(text)
	}
	return strings.TrimSpace(text)
}
