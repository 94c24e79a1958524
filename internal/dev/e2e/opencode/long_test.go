//go:build e2e

package opencode

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// thresholdTokens is the size at which OpenCode compacts a window of windowTokens.
const thresholdTokens = 84_000

// A claudeUser has a current Claude model, which bills more tokens than we count and refuses stale thinking.
type claudeUser struct {
	*user
	mock.Script[mock.Reply]
	api *mock.Anthropic
}

func newClaudeUser(t *testing.T) *claudeUser {
	u := &claudeUser{user: newUser(t, object{}).install()}
	u.hasDefaultPermissions()
	u.api = mock.NewAnthropic(t, func(r mock.Request) mock.Reply {
		if asksForSummary(r) {
			u.NoteSummary()
			return mock.Reply{Blocks: []mock.Block{mock.Text("## Objective\n" + hostSummary)}}
		}
		return u.Next(mock.Reply{Blocks: []mock.Block{mock.Text("Done.")}})
	})
	u.api.Bill(windowTokens)
	u.writeJSON("opencode.json", object{"model": "mock/claude-sonnet-5-6", "snapshots": false, "providers": object{"mock": object{
		"env": []string{"MOCK_API_KEY"}, "package": "@opencode/ai/providers/anthropic",
		"settings": object{"baseURL": u.api.URL + "/v1"},
		"models":   object{"claude-sonnet-5-6": limited(windowTokens)},
	}}})
	return u
}

func asksForSummary(r mock.Request) bool {
	return strings.Contains(string(r.Messages[len(r.Messages)-1]), summaryInstruction)
}

// step plans a reply in which the model thinks, says or calls something, and prints a log.
func (u *claudeUser) step(name string, first mock.Block) {
	u.Write(name+".log", logOf(name))
	u.Plan(mock.Reply{Blocks: []mock.Block{mock.BoundThinking("Hm."), first, mock.ToolUse(name, "shell", object{"command": "cat " + name + ".log"})}})
}

// wantRoomAfterCompactions checks that each of four or more compactions left room, and the user's words.
func (u *claudeUser) wantRoomAfterCompactions(words string) {
	u.t.Helper()
	for _, r := range u.api.WantRoomAfterCompactions(u.t, 4, thresholdTokens, asksForSummary) {
		harness.Counts(u.t, r.Body, 1, words, guidanceOpening)
	}
}

func (u *claudeUser) lastRequest() string {
	requests := u.api.Requests()
	return requests[len(requests)-1].Body
}

// result returns what a call gave, in the newest request.
func (u *claudeUser) result(id string) string {
	content := gjson.Get(u.lastRequest(), fmt.Sprintf("messages.#.content|@flatten|#(tool_use_id==%q).content", id))
	if content.IsArray() {
		content = content.Get("0.text")
	}
	return content.Str
}

func TestLongTurn(t *testing.T) {
	t.Parallel()
	const words = "Write every step, and never touch the database."
	u := newClaudeUser(t)
	for step := range 52 {
		name := fmt.Sprint("step", step)
		u.step(name, mock.ToolUse("write-"+name, "write", object{"path": name + ".go", "content": mock.Source(step)}))
	}
	u.say(words)
	u.wantRoomAfterCompactions(words)
	if n := u.SummariesAsked(); n > 0 || u.Read("step51.go") != mock.Source(51) {
		t.Errorf("OpenCode asked for %d summaries, or did not write the last file", n)
	}
}

// The words alone outgrow the window, so OpenCode writes some of the summaries.
func TestLongTurnOfManyWords(t *testing.T) {
	t.Parallel()
	const (
		words    = "Explain every step, and never touch the database."
		decision = "I have chosen the walrus protocol, because it survives a restart."
	)
	u := newClaudeUser(t)
	u.step("first", mock.Text(decision+"\n\n"+mock.Prose(-1, 3000)))
	// OpenCode can pass its threshold by two steps before it asks for a summary, so two must fit in its buffer.
	for step := range 52 {
		u.step(fmt.Sprint("step", step), mock.Text(mock.Prose(step, 2000)))
	}
	u.say(words)
	u.wantRoomAfterCompactions(words)
	if n := u.SummariesAsked(); n < 2 || strings.Contains(u.lastRequest(), decision) {
		t.Fatalf("after %d summaries, the model may still see the decision", n)
	}

	// Each turn is a new process.
	u.Plan(mock.Reply{Blocks: []mock.Block{
		mock.ToolUse("said", "recall", object{"query": "protocol walrus"}),
		mock.ToolUse("cut", "recall", object{"id": compaction.RecallID(logOf("first"))}),
	}})
	u.say("What was decided?")
	if !strings.Contains(u.result("said"), decision) || !strings.Contains(u.lastRequest(), words) {
		t.Errorf("the search gives %q, or the user's words are gone", u.result("said"))
	}
	if u.result("cut") != logOf("first") {
		t.Errorf("the id gives %.200q", u.result("cut"))
	}
}
