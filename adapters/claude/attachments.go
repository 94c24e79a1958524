package claude

import (
	"cmp"
	"regexp"
	"slices"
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
		// These Claude Code says again after a compaction.
		`The following deferred tools are now available`,
		`Available agent types for the Agent tool`,
		`# MCP Server Instructions`,
		// This has a row of its own.
		regexp.QuoteMeta(activity.RecallGuidance),
	}
	return regexp.MustCompile(`(?s)^\s*<system-reminder>\s*(?:` + strings.Join(openings, "|") + `).*?</system-reminder>`)
})

// pinAttachments pins each row that carries more than it shows. Claude Code attaches words typed mid-turn,
// a loaded skill, an instruction file or an image to a row of results, and loses them if that row is edited.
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
	bare := map[string]bool{} // the results that are known to carry nothing
	for _, turn := range userTurns(sent) {
		callID, isBare := "", true
		for _, part := range turn {
			callID = cmp.Or(part.CallID, callID)
			text, isAttached := shown.attachmentIn(part)
			if isBare = isBare && !isAttached; isAttached && text != "" && callID != "" {
				texts[callID] = append(texts[callID], text)
			}
		}
		// An attachment's place in the turn does not tell which of several results carries it.
		for _, part := range turn {
			bare[part.CallID] = isBare && gjson.ParseBytes(part.Output).Type == gjson.String // an image makes it a list
		}
	}
	for _, r := range rows {
		if r.isResult() && slices.ContainsFunc(r.parts, func(part *compaction.Part) bool { return !bare[part.CallID] }) {
			r.pin()
		}
	}
	return texts
}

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
