//go:build e2e

package claude

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// hostSummary is what the model says when Claude Code compacts by itself.
const hostSummary = "The summary that Claude Code asked for."

// A model gives its scripted replies in order, and then ends each turn.
type model struct {
	*mock.Anthropic
	mock.Script[mock.Reply]
	// agents has the script of each sub-agent that runs beside others, by its prompt.
	agents sync.Map
}

func newModel(t *testing.T) *model {
	m := &model{}
	m.Anthropic = mock.NewAnthropic(t, m.answer)
	return m
}

func (m *model) answer(r mock.Request) mock.Reply {
	if len(r.Tools) == 0 {
		return reply(mock.Text("A title"))
	}
	if asksForSummary(r) {
		m.NoteSummary()
		return reply(mock.Text("<summary>" + hostSummary + "</summary>"))
	}
	for prompt, script := range m.agents.Range {
		if strings.Contains(string(r.Messages[0]), prompt.(string)) {
			return script.(*mock.Script[mock.Reply]).Next(reply(mock.Text("Reported.")))
		}
	}
	return m.Next(reply(mock.Text("Done.")))
}

func asksForSummary(r mock.Request) bool {
	asks := false
	for _, message := range r.Messages {
		isAssistant := gjson.GetBytes(message, "role").Str == "assistant"
		asks = !isAssistant && (asks || strings.Contains(string(message), "<summary>"))
	}
	return asks
}

func (m *model) last() request {
	requests := m.Requests()
	return request{requests[len(requests)-1]}
}

func reply(blocks ...mock.Block) mock.Reply {
	return mock.Reply{Blocks: blocks, Usage: mock.Usage{Input: 1000, Output: 50}}
}

// fillsContext makes Claude Code compact before its next request.
func fillsContext(r mock.Reply) mock.Reply {
	r.Usage.Input = 190_000
	return r
}

func bash(id, command string) mock.Block {
	return mock.ToolUse(id, "Bash", map[string]any{"command": command})
}

// A request is what the model was sent.
type request struct{ mock.Request }

// blocks returns the content blocks of a type, oldest first.
func (r request) blocks(kind string) []gjson.Result {
	return gjson.Get(r.Body, fmt.Sprintf(`messages.#.content|@flatten|#(type==%q)#`, kind)).Array()
}

// result returns what a call gave, without the reminders that Claude Code adds to it.
func (r request) result(id string) string {
	for _, block := range r.blocks("tool_result") {
		if block.Get("tool_use_id").Str == id {
			text, _, _ := strings.Cut(block.Get("content").String(), "\n\n<system-reminder>")
			return text
		}
	}
	return ""
}

// count returns how often the messages hold some words, which must need no escapes in JSON.
func (r request) count(words string) int {
	return strings.Count(gjson.Get(r.Body, "messages").Raw, words)
}
