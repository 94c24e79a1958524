package window

import (
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// originalsOf returns each message as a text of its own, so that a search finds the one that matters.
func originalsOf(messages []*compaction.Message) []compaction.Original {
	var originals []compaction.Original
	seen := map[string]bool{"": true}
	add := func(role compaction.Role, text, label string) {
		if !seen[text] {
			seen[text] = true
			originals = append(originals, compaction.Original{ID: compaction.RecallID(text), Text: text, Label: label, Role: role})
		}
	}
	labels := map[string]string{} // by call id
	for _, m := range messages {
		switch part := m.Parts[0]; part.Type {
		case compaction.TypeToolCall:
			preview := redact.Preview(part.Input)
			labels[part.ID] = part.Name + " " + preview
			// The label of its result holds the whole of a short call.
			if preview != gjson.GetBytes(part.Input, "@ugly").Raw {
				add(m.Role, rawjson.InputText(part.Input), labels[part.ID])
			}
		case compaction.TypeToolResult:
			add(m.Role, part.OutputText(), labels[part.CallID])
		default:
			add(m.Role, textOf(m), "")
		}
	}
	return originals
}
