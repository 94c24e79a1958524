package claude

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// persistedOutput opens a result that Claude Code has moved to a file.
// What is left is short, and a cut could take the file's path.
const persistedOutput = "<persisted-output>"

// A row is one entry of Claude Code's history. An assistant has one for each block of a response.
type row struct {
	role  compaction.Role
	parts []*compaction.Part
	// earlier is what the row spells out if it is a hand-over of ours. It is compacted in place of the row's text.
	earlier []*compaction.Message
	// thinkingTokens is the size of a row of thinking, if the history that the model gets has shown it.
	thinkingTokens int
	// isOtherBlock says that a row which shows nothing is known not to be thinking.
	isOtherBlock bool
}

// readRows leaves out the copies of a result that an event holds beside what the model read.
func readRows(list gjson.Result) []*row {
	var rows []*row
	for _, item := range rawjson.Elements(list) {
		r := &row{role: compaction.Role(rawjson.String(item, "role"))}
		for _, result := range rawjson.Elements(item.Get("toolResults")) {
			text := result.Get("text")
			part := compaction.ToolResult(result.Get("tool_use_id").Str, "")
			part.Output, part.IsError = []byte(cmp.Or(text.Raw, `""`)), result.Get("isError").Bool()
			part.Pinned = strings.HasPrefix(text.Str, persistedOutput)
			r.parts = append(r.parts, part)
		}
		if text := rawjson.Text(item.Get("text")); text != "" {
			r.parts = append(r.parts, compaction.Text(text))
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

// says reports whether some row's words hold a text.
func says(rows []*row, text string) bool {
	return slices.ContainsFunc(group(rows).parts(), func(part *compaction.Part) bool { return strings.Contains(part.Text, text) })
}
