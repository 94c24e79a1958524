//go:build e2e

// Package loop_test runs the example agents in docs/example/loop against
// mock providers, and has the SDKs check what is written in their formats.
package loop_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/apirules"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	// files is how many the model reads. Together they are larger than its window.
	files = 70
	// window is in the provider's tokens, of which it bills 1.6 for each of ours.
	window = 130_000
)

type object = map[string]any

func fileText(n int) string {
	var text strings.Builder
	for row := range 100 {
		fmt.Fprintf(&text, "depot %d row %d: the van left on time with %d parcels on board\n", n, row, n*7+row*13)
	}
	return text.String()
}

// newUser returns a user whose project holds the files.
func newUser(t *testing.T) *harness.User {
	user := harness.NewUser(t)
	for n := range files {
		user.Write(fmt.Sprintf("depot%d.txt", n), fileText(n))
	}
	return user
}

// A model reads every file, recalls one that was cut, and ends. It notes how each request relates to the one before.
type model struct {
	mu       sync.Mutex // guards what follows
	requests int
	rewrites int // requests that do not begin with the one before
	last     []gjson.Result
	recalled string
	refusals []string
}

var cutMark = regexp.MustCompile(`cut from \d+ lines: tokenstamp recall (\d{15})`)

// next returns the tool to call, or "" to end. Result is the path to the text of the last result.
func (m *model) next(history gjson.Result, result string) (tool string, input object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := history.Array()
	for i, item := range m.last {
		if i >= len(items) || items[i].Raw != item.Raw {
			m.rewrites++
			break
		}
	}
	m.last = items
	switch m.requests++; {
	case m.requests <= files:
		return "read", object{"path": fmt.Sprintf("depot%d.txt", m.requests-1)}
	case m.requests == files+1:
		id := "no mark was sent"
		if mark := cutMark.FindStringSubmatch(history.Raw); mark != nil {
			id = mark[1]
		}
		return "recall", object{"id": id}
	}
	m.recalled = items[len(items)-1].Get(result).Str
	return "", nil
}

func (m *model) refuse(reason string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals = append(m.refusals, reason)
}

// serveAnthropic starts a Messages API whose model binds its thinking.
func (m *model) serveAnthropic(t *testing.T) *mock.Anthropic {
	server := mock.NewAnthropic(t, func(request mock.Request) mock.Reply {
		history := gjson.Get(request.Body, "messages")
		if reason := apirules.Anthropic(history.Array()); reason != "" {
			m.refuse(reason)
			return mock.Reply{Refusal: reason}
		}
		thinking := mock.BoundThinking("Weigh what the last file said.")
		if tool, input := m.next(history, "content.0.content"); tool != "" {
			return mock.Reply{Blocks: []mock.Block{thinking, mock.ToolUse(fmt.Sprint("toolu_", request.Number), tool, input)}}
		}
		return mock.Reply{Blocks: []mock.Block{thinking, mock.Text("All depots are checked.")}}
	})
	server.Bill(window)
	return server
}

// serveResponses starts a Responses API whose model reasons before every other call, and returns its address.
func (m *model) serveResponses(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body json.RawMessage
		err := json.NewDecoder(r.Body).Decode(&body)
		history := gjson.GetBytes(body, "input")
		reason := apirules.Responses(history.Array())
		if err != nil || mock.Billed(string(body)) > window {
			reason = "the request is broken, or over the window"
		}
		if reason != "" {
			m.refuse(reason)
			http.Error(w, reason, http.StatusBadRequest)
			return
		}
		output := []object{{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "All depots are checked."}}}}
		if tool, input := m.next(history, "output"); tool != "" {
			arguments, _ := rawjson.Marshal(input)
			output = []object{
				{"type": "reasoning", "id": fmt.Sprint("rs_", m.requests), "summary": []object{}, "x_calls": 1},
				{"type": "function_call", "call_id": fmt.Sprint("call_", m.requests), "name": tool, "arguments": string(arguments)},
			}[m.requests%2:]
		}
		if err := rawjson.WriteLine(w, object{"output": output}); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
