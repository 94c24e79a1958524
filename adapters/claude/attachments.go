package claude

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

// routineReminder matches what Claude Code adds to results and nobody misses. A reminder
// that is not known here counts as an attachment, so a new one costs savings and never words.
var routineReminder = sync.OnceValue(func() *regexp.Regexp {
	openings := []string{
		// These soon go stale.
		`<total_tokens>`,
		`<new-diagnostics>`,
		`Today's date is `,
		`The (?:TodoWrite tool|task tools) ha(?:s|ve)n't been used`,
		`The user hasn't heard from you in a while`,
		`Whenever you read a file, you should consider`,
		`tool\.call hook additional context: tokenstamp check:`,
		// These Claude Code says again after a compaction.
		`The following deferred tools are now available`,
		`Available agent types for the Agent tool`,
		`# MCP Server Instructions`,
		// This we say again if it goes.
		`[^<]{0,200}` + regexp.QuoteMeta(activity.RecallGuidance),
	}
	return regexp.MustCompile(`(?s)^\s*<system-reminder>\s*(?:` + strings.Join(openings, "|") + `).*?</system-reminder>`)
})

// pinAttachments pins each row that carries more than it shows. Claude Code attaches words typed mid-turn,
// a loaded skill, an instruction file or an image to the row before them, and loses them if that row is edited.
// They show only in sent, which is the history as the model gets it.
//
// It returns the attached texts, by the id of the last call that was answered before them.
func pinAttachments(rows []*row, sent []*compaction.Message) map[string][]string {
	shown := visible{results: map[string]string{}, words: map[string]bool{}}
	for _, part := range group(rows).parts() {
		switch part.Type {
		case compaction.TypeToolResult:
			shown.results[part.CallID] = strings.TrimSpace(part.OutputText())
		case compaction.TypeText:
			shown.words[strings.TrimSpace(part.Text)] = true
		}
	}

	texts := map[string][]string{}
	bare := map[string]bool{}   // by keyOf, the parts that are known to carry nothing
	guided := map[string]bool{} // and those that carry our guidance
	for _, turn := range userTurns(sent) {
		callID, carrier, isBare := "", "", true
		for _, part := range turn {
			callID = cmp.Or(part.CallID, callID)
			text, isAttached := shown.attachmentIn(part)
			isBare = isBare && !isAttached
			if isAttached && text != "" && callID != "" {
				texts[callID] = append(texts[callID], text)
			}
			if part.CallID != "" || shown.words[keyOf(part)] {
				carrier = keyOf(part)
			}
			if strings.Contains(text, activity.RecallGuidance) {
				guided[carrier] = true
			}
		}
		// An attachment's place in the turn does not tell which of several rows carries it.
		for _, part := range turn {
			wasBare, isRepeated := bare[keyOf(part)]
			hasImage := part.CallID != "" && gjson.ParseBytes(part.Output).Type != gjson.String
			bare[keyOf(part)] = isBare && !hasImage && (wasBare || !isRepeated)
		}
	}
	for _, r := range rows {
		if r.role == compaction.RoleAssistant {
			continue
		}
		for _, part := range r.parts {
			r.hasGuidance = r.hasGuidance || guided[keyOf(part)]
			if !bare[keyOf(part)] {
				r.pin()
			}
		}
	}
	return texts
}

// keyOf is the same for a result or a text in a row, and in the history that the model gets.
func keyOf(part *compaction.Part) string { return cmp.Or(part.CallID, strings.TrimSpace(part.Text)) }

// userTurns returns what stands between one response and the next. For some models reminders are messages of their own.
func userTurns(messages []*compaction.Message) [][]*compaction.Part {
	turns := make([][]*compaction.Part, 1)
	for _, message := range messages {
		if message.Role == compaction.RoleAssistant {
			turns = append(turns, nil)
		} else {
			turns[len(turns)-1] = append(turns[len(turns)-1], message.Parts...)
		}
	}
	return turns
}

// visible is what the rows show.
type visible struct {
	results map[string]string // by call id
	words   map[string]bool
}

// attachmentIn reports whether a part holds more than the rows show, and returns the text of that.
func (v visible) attachmentIn(part *compaction.Part) (text string, ok bool) {
	switch part.Type {
	case compaction.TypeToolResult:
		added, isShown := strings.CutPrefix(strings.TrimSpace(part.OutputText()), v.results[part.CallID])
		return added, !isShown || !isRoutine(added)
	case compaction.TypeText:
		return part.Text, !v.words[strings.TrimSpace(part.Text)] && !isRoutine(part.Text)
	default:
		return "", true
	}
}

func isRoutine(text string) bool {
	for {
		reminder := routineReminder().FindString(text)
		if reminder == "" {
			return strings.TrimSpace(text) == ""
		}
		text = text[len(reminder):]
	}
}
