package claude

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// A row carries more than it shows. Claude Code attaches reminders, words typed mid-turn, a loaded skill
// or an image to the row before them, and loses them if that row is edited. They show only in the
// history as the model gets it. There are three kinds:
//
//   - Routine reminders, which nobody misses.
//   - Reports of sub-agents and of files that changed on disk. They can be a third of a long
//     session, so old ones are lifted off their rows, where they can be shortened.
//   - All else, which pins the rows. So a kind that is new to us costs savings, and never words.

const reminderStart, reminderEnd = "<system-reminder>\n", "\n</system-reminder>"

// noticeHeading is how Claude Code tells the model that a sub-agent's report is not from the user.
const noticeHeading = "[SYSTEM NOTIFICATION - NOT USER INPUT]\n"

var (
	reminder    = lazy.Regexp(`(?s)^<system-reminder>\s*(.*?)\s*</system-reminder>`)
	changedFile = lazy.Regexp(`^Note: (.+?) changed on disk since you last read it`)
	routine     = sync.OnceValue(func() *regexp.Regexp {
		openings := []string{
			// These soon go stale.
			`<total_tokens>`,
			`<new-diagnostics>`,
			`Today's date is `,
			`The date has changed`,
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
		return regexp.MustCompile(`^(?:` + strings.Join(openings, "|") + `)`)
	})
)

// A turn is what the model gets between one response and the next. An attachment's
// place in it does not tell which of its rows carries that, so they share one fate.
type turn struct {
	rows []*row
	// attached has the text of each attachment that is not routine, and reports those that can be lifted.
	attached, reports []string
	media             []*compaction.Part // images and files, and results that hold some
	routineTokens     int
	isPinned          bool
	hasGuidance       bool
}

// readTurns finds the attachments of the rows, and pins those rows that must not be edited.
func readTurns(rows []*row, sent []*compaction.Message) []*turn {
	// Rows with the same words, such as marks, are matched in order.
	waiting := map[string][]*row{}
	for _, r := range rows {
		for _, part := range r.parts {
			if r.role != compaction.RoleAssistant {
				key := cmp.Or(part.CallID, strings.TrimSpace(part.Text))
				waiting[key] = append(waiting[key], r)
			}
		}
	}
	turns := []*turn{{}}
	for _, message := range sent {
		if message.Role == compaction.RoleAssistant {
			turns = append(turns, &turn{})
			continue
		}
		for _, part := range message.Parts {
			turns[len(turns)-1].read(part, waiting)
		}
	}

	for _, unsent := range waiting {
		for _, r := range unsent {
			r.pin()
		}
	}
	turns = slices.DeleteFunc(turns, func(t *turn) bool { return len(t.rows) == 0 })
	for _, t := range turns {
		last := slices.MaxFunc(t.rows, func(a, b *row) int { return a.index - b.index })
		last.hasGuidance = last.hasGuidance || t.hasGuidance
		last.attached, last.media = t.attached, t.media
	}
	return turns
}

// claim reports whether a row that has no turn yet has a key, and makes it one of this turn's.
func (t *turn) claim(key string, waiting map[string][]*row) bool {
	rows := waiting[key]
	if len(rows) > 0 {
		t.rows, waiting[key] = append(t.rows, rows[0]), rows[1:]
	}
	return len(rows) > 0
}

// read adds one part of what the model gets.
func (t *turn) read(part *compaction.Part, waiting map[string][]*row) {
	if len(part.Attachments()) > 0 {
		t.media = append(t.media, part)
	}
	text := strings.TrimSpace(part.Text)
	switch {
	case part.Type == compaction.TypeToolResult && t.claim(part.CallID, waiting):
		shown := t.rows[len(t.rows)-1].resultText(part.CallID)
		var isShown bool
		text, isShown = strings.CutPrefix(strings.TrimSpace(part.OutputText()), strings.TrimSpace(shown))
		t.isPinned = t.isPinned || !isShown || !isAllText(part.Output)
	case part.Type != compaction.TypeText:
		t.isPinned = true
	}

	for text = strings.TrimSpace(text); text != "" && !t.claim(unwrap(text), waiting); {
		whole, inside := text, ""
		if match := reminder().FindStringSubmatch(text); match != nil {
			whole, inside = match[0], match[1]
		}
		text = strings.TrimSpace(text[len(whole):])
		notice := noticeIn(whole)
		switch {
		case t.claim(cmp.Or(notice, whole), waiting):
		case routine().MatchString(inside):
			t.routineTokens += tokens.Count(whole)
			t.hasGuidance = t.hasGuidance || strings.Contains(inside, activity.RecallGuidance)
		case part.Type == compaction.TypeToolResult && (notice != "" || changedFile().MatchString(inside)):
			t.attached, t.reports = append(t.attached, whole), append(t.reports, whole)
		default:
			t.attached, t.isPinned = append(t.attached, whole), true
		}
	}
}

// noticeIn returns the notice of a finished sub-agent that a reminder holds, or "".
func noticeIn(text string) string {
	inside, ok := strings.CutPrefix(text, reminderStart+noticeHeading)
	inside = strings.TrimSuffix(inside, reminderEnd)
	if start := strings.Index(inside, "<task-notification>"); ok && start >= 0 && activity.IsNotice(inside[start:]) {
		return inside[start:]
	}
	return ""
}

// A history is the rows that a compaction works on.
type history struct {
	rows []*row
	// leavingTokens counts the attachments that go with any compaction, or that have rows of their own now.
	leavingTokens int
	// changes are the reports of changed files, for which the rows have only marks.
	changes []compaction.Original
}

// settle lifts the reports off the rows of the messages before the recent ones, and pins what it cannot lift.
func settle(rows []*row, turns []*turn, recent int, archive compaction.Archive) history {
	firstRecent := len(rows)
	if groups := groupsOf(rows); recent > 0 {
		firstRecent = groups[max(len(groups)-recent, 0)][0].index
	}
	var h history
	lifted := map[*row][]*row{}
	for _, t := range turns {
		results := slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return !r.isResult() })
		slices.SortFunc(results, func(a, b *row) int { return a.index - b.index })
		isOld := len(results) > 0 && results[len(results)-1].index < firstRecent
		if t.isPinned || len(t.reports) > 0 && !isOld {
			for _, r := range t.rows {
				r.pin()
			}
			continue
		}
		if isOld {
			h.leavingTokens += t.routineTokens
		}
		for _, report := range t.reports {
			last := results[len(results)-1]
			lifted[last] = append(lifted[last], h.lift(report, archive))
		}
		for _, r := range results {
			r.isRebuilt = len(t.reports) > 0
		}
	}
	for _, r := range rows {
		h.rows = append(append(h.rows, r), lifted[r]...)
	}
	return h
}

// lift returns a row for a report. A file's lines at some earlier time are of little use, so a mark stands for them.
func (h *history) lift(report string, archive compaction.Archive) *row {
	h.leavingTokens += tokens.Count(report)
	text := noticeIn(report)
	if text == "" {
		inside := reminder().FindStringSubmatch(report)[1]
		path := changedFile().FindStringSubmatch(inside)[1]
		change := compaction.Attachment{Name: path, MediaType: "text/plain", Data: []byte(inside)}
		h.changes = append(h.changes, change.Original())
		text = hiddenStart + "Changed on disk: " + change.Mark(archive) + hiddenEnd
	}
	part := compaction.Text(text)
	part.FromHost = true
	return &row{role: compaction.RoleUser, parts: []*compaction.Part{part}, isRebuilt: true}
}
