package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// persistedOutput opens a result that Claude Code has moved to a file.
// What is left is short, and a cut could take the file's path.
const persistedOutput = "<persisted-output>"

// A row is one entry of Claude Code's history. An assistant has one for each block of a response.
type row struct {
	index int // in the event
	role  compaction.Role
	parts []*compaction.Part
	// earlier is what the row spells out if it is a hand-over of ours. It is compacted in place of the row's text.
	earlier []*compaction.Message
	// thinkingTokens is the size of a row of thinking, if the history that the model gets has shown it.
	thinkingTokens int
	// isOtherBlock says that a row which shows nothing is known not to be thinking.
	isOtherBlock bool
	// hasGuidance says that the row, as long as it is not edited, tells the model how to recall.
	hasGuidance bool
	// attached and media have the texts and the images that come with the row's turn, if it is the last row of that.
	attached []string
	media    []*compaction.Part
	// isRebuilt says that Claude Code is to build the row anew in any case, which takes its attachments off.
	isRebuilt bool
}

// readRows leaves out the copies of a result that an event holds beside what the model read.
func readRows(list gjson.Result) []*row {
	var rows []*row
	for i, item := range rawjson.Elements(list) {
		r := &row{index: i, role: compaction.Role(rawjson.String(item, "role"))}
		for _, result := range rawjson.Elements(item.Get("toolResults")) {
			text := result.Get("text")
			part := compaction.ToolResult(result.Get("tool_use_id").Str, "")
			part.Output, part.IsError = []byte(cmp.Or(text.Raw, `""`)), result.Get("isError").Bool()
			part.Pinned = strings.HasPrefix(text.Str, persistedOutput)
			r.parts = append(r.parts, part)
		}
		if text := rawjson.Text(item.Get("text")); text != "" {
			r.parts = append(r.parts, compaction.Text(unwrap(text)))
			r.parts[len(r.parts)-1].FromHost = strings.HasPrefix(text, hiddenStart)
			r.hasGuidance = strings.Contains(text, activity.RecallGuidance)
		}
		for _, use := range rawjson.Elements(item.Get("toolUses")) {
			r.parts = append(r.parts, compaction.ToolCall(use.Get("tool_use_id").Str, use.Get("tool").Str, rawjson.Bytes(use.Get("input"))))
		}
		// Only a row of nothing but results can be built anew, and only a whole row can go.
		for _, part := range r.parts {
			part.Required = len(r.parts) > 1 && part.Type == compaction.TypeToolCall
		}
		if r.isResult() && r.parts[len(r.parts)-1].Type != compaction.TypeToolResult {
			r.pin()
		}
		if r.role == compaction.RoleUser && len(r.parts) == 1 {
			r.earlier, _ = compaction.ParseContext(r.parts[0].Text)
		}
		rows = append(rows, r)
	}
	return rows
}

func (r *row) isResult() bool {
	return len(r.parts) > 0 && r.parts[0].Type == compaction.TypeToolResult
}

func (r *row) resultText(callID string) string {
	return r.parts[slices.IndexFunc(r.parts, func(part *compaction.Part) bool { return part.CallID == callID })].OutputText()
}

// isAllText reports whether a result can be built anew from its text, which one with an image cannot.
func isAllText(output json.RawMessage) bool {
	value := rawjson.Parse(output)
	return !value.IsArray() || !value.Get(`#(type!="text")`).Exists()
}

func (r *row) pin() {
	for _, part := range r.parts {
		part.Pinned = true
	}
}

// continues reports whether the model saw a row in one message with the row before it.
func (r *row) continues(before *row) bool {
	return r.role == compaction.RoleAssistant && before.role == r.role || r.isResult() && before.isResult()
}

// A group is the rows that the model saw as one message.
type group []*row

func groupsOf(rows []*row) []group {
	var groups []group
	for i, r := range rows {
		if i == 0 || !r.continues(rows[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

func (g group) isResponse() bool { return g[0].role == compaction.RoleAssistant }

func (g group) parts() []*compaction.Part {
	var parts []*compaction.Part
	for _, r := range g {
		parts = append(parts, r.parts...)
	}
	return parts
}

func (g group) calls() []*compaction.Part {
	return slices.DeleteFunc(g.parts(), func(part *compaction.Part) bool { return part.Type != compaction.TypeToolCall })
}

// messagesOf joins rows into messages, so that pinning the newest messages pins as much as in any other host.
func messagesOf(rows []*row) []*compaction.Message {
	var messages []*compaction.Message
	for _, g := range groupsOf(rows) {
		if g[0].earlier != nil {
			messages = append(messages, g[0].earlier...)
		} else {
			messages = append(messages, &compaction.Message{Role: g[0].role, Parts: g.parts()})
		}
	}
	return messages
}

// bindsThinking reports whether a model refuses thinking once anything before it has changed.
// Every new model does, so an unknown one is taken to.
func bindsThinking(model string) bool { return model == "" || window.ModelNamed(model).BindsThinking }

// isThinking goes by what is missing, since a row shows nothing of its thinking.
func (r *row) isThinking() bool {
	return r.role == compaction.RoleAssistant && len(r.parts) == 0 && !r.isOtherBlock
}

// chargeThinkingToCalls is for a model that does not bind its thinking, which therefore stays until its calls go.
// The compaction can only weigh that if the calls carry the cost.
func chargeThinkingToCalls(rows []*row) {
	for _, g := range groupsOf(rows) {
		if calls := g.calls(); len(calls) > 0 {
			for _, r := range g {
				calls[len(calls)-1].ExtraTokens += r.thinkingTokens
			}
		}
	}
}

// measureThinking gives each row of thinking its size in sent, the history as the model gets it, and returns the sum.
// It also finds the rows that only look like thinking, such as a call that the provider ran itself.
func measureThinking(rows []*row, sent []*compaction.Message) int {
	blank := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.isThinking() })
	var hidden []*compaction.Part
	for _, m := range sent {
		for _, part := range m.Parts {
			if m.Role == compaction.RoleAssistant && part.Type == compaction.TypeOpaque {
				hidden = append(hidden, part)
			}
		}
	}
	if len(hidden) != len(blank) {
		// There is no telling which row is which. Stale thinking that stayed would have the request refused.
		hidden = slices.DeleteFunc(hidden, func(part *compaction.Part) bool { return !isThinkingBlock(part) })
	}

	total := 0
	for i, part := range hidden[:min(len(hidden), len(blank))] {
		if !isThinkingBlock(part) {
			blank[i].isOtherBlock = true
			continue
		}
		blank[i].thinkingTokens = compaction.Tokens(&compaction.Message{Parts: []*compaction.Part{part}})
		total += blank[i].thinkingTokens
	}
	return total
}

func isThinkingBlock(part *compaction.Part) bool {
	kind := gjson.GetBytes(part.Value, "type").Str
	return kind == "thinking" || kind == "redacted_thinking"
}

// An editedRow is one that Claude Code builds anew.
type editedRow struct {
	Role        compaction.Role `json:"role"`
	Text        string          `json:"text"`
	ToolUses    [0]struct{}     `json:"toolUses"`
	ToolResults []editedResult  `json:"toolResults,omitempty"`
}

type editedResult struct {
	CallID  string          `json:"tool_use_id"`
	Text    json.RawMessage `json:"text"`
	IsError bool            `json:"isError"`
}

// An answer is the new history.
type answer struct {
	// rows has the index of each row that stays as it is, and each editedRow.
	rows []any
	// tokens is our count of them: the result's, plus the thinking that stays and the framing of a hand-over.
	tokens int
	// hasGuidance says that they tell the model how to recall.
	hasGuidance bool
}

// newAnswer carries out a result. Thinking goes with the calls that it led to and,
// if the model binds it to what came before, from the first change on.
func newAnswer(rows []*row, result *compaction.Result, binds bool) answer {
	a := answer{tokens: result.Stats.TokensAfter}
	hasChanged := false
	for _, g := range groupsOf(rows) {
		calls := g.calls()
		keptCalls := whatStays(calls, result)
		for _, call := range keptCalls {
			a.tokens -= call.ExtraTokens // the rows of thinking are counted below
		}
		lostCalls := len(calls) > 0 && len(keptCalls) == 0
		for _, r := range g {
			switch {
			case r.isThinking() && (lostCalls || binds && hasChanged):
				hasChanged = true
			case r.isChanged(result):
				hasChanged = true
				a.addEdited(r, result)
			default:
				a.rows = append(a.rows, r.index)
				a.tokens += r.thinkingTokens
				a.hasGuidance = a.hasGuidance || r.hasGuidance
			}
			if mark := r.markAfter(result); mark != nil {
				hasChanged = true
				a.add(editedRow{Role: compaction.RoleUser, Text: mark.Text})
			}
		}
	}
	return a
}

func (r *row) isChanged(result *compaction.Result) bool {
	hasChange := func(m *compaction.Message) bool {
		return slices.ContainsFunc(m.Parts, func(part *compaction.Part) bool { return result.Replacement(part) != part })
	}
	return r.isRebuilt || hasChange(&compaction.Message{Parts: r.parts}) || slices.ContainsFunc(r.earlier, hasChange)
}

// markAfter returns what stands for the removed calls of a turn, if this is its last row.
func (r *row) markAfter(result *compaction.Result) *compaction.Part {
	if !r.isResult() {
		return nil
	}
	return result.MarkAfter(r.parts[len(r.parts)-1])
}

// addEdited adds what is left of a row that has changed, if anything is.
func (a *answer) addEdited(r *row, result *compaction.Result) {
	edited := editedRow{Role: r.role}
	if r.earlier != nil {
		var messages []*compaction.Message
		for _, m := range r.earlier {
			messages = append(messages, &compaction.Message{Role: m.Role, Parts: whatStays(m.Parts, result)})
			for _, part := range m.Parts {
				if mark := result.MarkAfter(part); mark != nil {
					messages = append(messages, &compaction.Message{Role: compaction.RoleTool, Parts: []*compaction.Part{mark}})
				}
			}
		}
		edited.Text = compaction.Context(messages)
		a.hasGuidance = a.hasGuidance || strings.Contains(edited.Text, activity.RecallGuidance)
		a.tokens += tokens.Count(edited.Text) - compaction.Tokens(messages...)
	} else {
		for _, kept := range whatStays(r.parts, result) {
			if kept.Type == compaction.TypeText {
				edited.Text = kept.Text // a notice of the host's, or an earlier mark
			} else {
				edited.ToolResults = append(edited.ToolResults, editedResult{kept.CallID, kept.Output, kept.IsError})
			}
		}
	}
	if edited.Text != "" || len(edited.ToolResults) > 0 {
		a.add(edited)
	}
}

func (a *answer) add(edited editedRow) {
	if wrapped := wrap(edited.Text); wrapped != edited.Text {
		a.tokens += tokens.Count(wrapped) - tokens.Count(edited.Text)
		edited.Text = wrapped
	}
	a.rows = append(a.rows, edited)
}

// Claude Code takes a new row in the user's role for a prompt: it draws it as one, and lists it in /rewind.
// So a mark gets the tag of its own silent nudges, and a notice the heading that says whose words it has.
const hiddenStart, hiddenEnd = "<tick>", "</tick>"

func wrap(text string) string {
	switch {
	case activity.IsNotice(text):
		return reminderStart + noticeHeading + text + reminderEnd
	case compaction.IsMark(text):
		return hiddenStart + text + hiddenEnd
	}
	return text
}

// unwrap undoes wrap.
func unwrap(text string) string {
	if inside := strings.TrimSuffix(strings.TrimPrefix(text, hiddenStart), hiddenEnd); compaction.IsMark(inside) {
		return inside
	}
	return cmp.Or(noticeIn(text), text)
}

func whatStays(parts []*compaction.Part, result *compaction.Result) []*compaction.Part {
	var kept []*compaction.Part
	for _, part := range parts {
		if replacement := result.Replacement(part); replacement != nil {
			kept = append(kept, replacement)
		}
	}
	return kept
}
