//go:build e2e

package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

const (
	hostSummary = "The summary that Codex asked for."
	compactAt   = 150_000
)

type object = map[string]any

// A step is one answer of the model.
type step struct {
	says, runs string
	recalls    object // the arguments of a call of the recall tool
	// fills makes the answer report a full context, so that Codex compacts next.
	fills bool
}

// A model follows a script, and says "Done." when that has run out.
type model struct {
	mock.Script[step]
	url      string
	codeMode bool
	bills    bool // for what it is sent, at about a token for each of ours, as GPT models do

	mu       sync.Mutex // guards what follows
	requests []request  // without those for a summary
	lastBody string
	billed   []int
	// beforeSummary, if set, runs once when Codex next asks for a summary.
	beforeSummary func()
}

func newModel(t *testing.T, codeMode bool) *model {
	m := &model{codeMode: codeMode}
	m.url = mock.NewResponses(t, m.answer)
	return m
}

// last returns the newest request, and how many compactions came before it.
func (m *model) last() (request, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[len(m.requests)-1], m.SummariesAsked()
}

func (m *model) answer(r mock.ResponsesRequest) mock.ResponsesReply {
	m.mu.Lock()
	defer m.mu.Unlock()
	input := request(gjson.Get(r.Body, "input").Array())
	reply := mock.ResponsesReply{InputTokens: 1000}
	if r.IsCompaction {
		m.NoteSummary()
		if before := m.beforeSummary; before != nil {
			m.beforeSummary = nil
			before()
		}
		summary := message(hostSummary)
		if input[len(input)-1].Get("type").Str == "compaction_trigger" {
			summary = object{"type": "compaction", "encrypted_content": "b3BhcXVl"}
		}
		reply.Items = []object{summary}
		return reply
	}

	m.requests, m.lastBody = append(m.requests, input), r.Body
	next := m.Next(step{says: "Done."})
	if next.says != "" {
		reply.Items = append(reply.Items, message(next.says))
	}
	if next.runs != "" {
		reply.Items = append(reply.Items, m.call(next.runs))
	}
	if next.recalls != nil {
		reply.Items = append(reply.Items, m.recall(next.recalls))
	}
	if m.bills {
		reply.InputTokens = int(float64(mock.Billed(r.Body)) / mock.ClaudeRatio)
		m.billed = append(m.billed, reply.InputTokens)
	}
	if next.fills {
		reply.InputTokens = compactAt + 40_000
	}
	return reply
}

func message(text string) object {
	return object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}}
}

func (m *model) call(command string) object {
	id := fmt.Sprint("call_", len(m.requests))
	arguments, _ := json.Marshal(object{"cmd": command, "login": false, "yield_time_ms": 30_000})
	if m.codeMode {
		script := fmt.Sprintf("text((await tools.exec_command(%s)).output)", arguments)
		return object{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script}
	}
	return object{"type": "function_call", "call_id": id, "name": "exec_command", "arguments": string(arguments)}
}

func (m *model) recall(arguments object) object {
	id := fmt.Sprint("call_", len(m.requests))
	text, _ := json.Marshal(arguments)
	if m.codeMode {
		script := fmt.Sprintf("text((await tools.mcp__tokenstamp__recall(%s)).content[0].text)", text)
		return object{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": script}
	}
	return object{"type": "function_call", "call_id": id, "namespace": "mcp__tokenstamp", "name": "recall", "arguments": string(text)}
}

// A request is the items that the model was sent.
type request []gjson.Result

// texts returns the words of each message in a role.
func (r request) texts(role string) []string {
	var texts []string
	for _, item := range r {
		if item.Get("role").Str == role {
			texts = append(texts, textOf(item.Get("content")))
		}
	}
	return texts
}

// restored returns each context that tokenstamp has added.
func (r request) restored() []string {
	return slices.DeleteFunc(r.texts("developer"), func(text string) bool { return !strings.Contains(text, "<tokenstamp-context>") })
}

func (r request) lastOutput() string { return textOf(r[len(r)-1].Get("output")) }

func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Array() {
		text.WriteString(part.Get("text").Str)
	}
	return text.String()
}
