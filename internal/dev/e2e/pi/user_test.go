//go:build e2e

// Package pi drives the real pi coding agent against a scripted model.
// Here pi begins each compaction. Package inplace has those that the extension chooses.
package pi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	prompt      = "Find the slow request. Never touch config/prod.yaml."
	hostSummary = "The summary that pi asked for."
	// pi compacts when the model has billed more than window less reserve.
	window, reserve = 40_000, 4000
)

// A user has pi, pointed at a model that follows a script and then says "Done.". Tokenstamp is not on their PATH.
type user struct {
	*harness.User
	mock.Script[mock.ChatReply]
	t       *testing.T
	last    atomic.Pointer[mock.ChatRequest] // without those for a summary
	largest atomic.Int64                     // the most that a request was billed
}

func newUser(t *testing.T) *user {
	u := &user{User: harness.NewUser(t), t: t}
	u.Env = append(u.Env, "PI_OFFLINE=1", "TOKENSTAMP_TIMING=host", "PATH="+harness.Tool("node/bin")+":"+os.Getenv("PATH"))
	u.Write(u.settings("models.json"), fmt.Sprintf(`{"providers":{"mock":{"baseUrl":%q,"api":"openai-completions","apiKey":"dummy",
		"models":[{"id":"m","contextWindow":%d,"maxTokens":2000}]}}}`, mock.NewChat(t, u.answer), window))
	u.Write(u.settings("settings.json"), fmt.Sprintf(`{"compaction":{"keepRecentTokens":2000,"reserveTokens":%d}}`, reserve))
	return u
}

func installed(t *testing.T) *user {
	u := newUser(t)
	u.Tokenstamp("install", "pi")
	return u
}

func (u *user) settings(name string) string { return filepath.Join(u.Home, ".pi", "agent", name) }

func (u *user) answer(r mock.ChatRequest) mock.ChatReply {
	if len(r.Tools) == 0 {
		u.NoteSummary()
		return mock.ChatReply{Text: hostSummary}
	}
	u.last.Store(&r)
	reply := u.Next(mock.ChatReply{Text: "Done."})
	reply.PromptTokens = mock.Billed(r.Body)
	u.largest.Store(max(u.largest.Load(), int64(reply.PromptTokens)))
	return reply
}

// textOf returns what the messages of a request say.
func textOf(r mock.ChatRequest) string {
	var text strings.Builder
	for _, message := range r.Messages {
		for _, value := range gjson.GetBytes(message, "[content.#.text,tool_calls.#.function.arguments].@flatten").Array() {
			text.WriteString(value.Str + "\n")
		}
		text.WriteString(gjson.GetBytes(message, "content").Str + "\n")
	}
	return text.String()
}

// sent returns the text of the newest request.
func (u *user) sent() string { return textOf(*u.last.Load()) }

func (u *user) command(args ...string) *exec.Cmd {
	return u.Command(harness.Tool("pi/node_modules/.bin/pi"), append([]string{"--model", "mock/m"}, args...)...)
}

// say runs one turn, which must end well, and returns what pi has told the user.
func (u *user) say(args ...string) string {
	u.t.Helper()
	output, err := u.command(append([]string{"-p"}, args...)...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Done.") {
		u.t.Fatalf("pi: %v\n%s", err, output)
	}
	return string(output)
}

// work has the model read logs of 1,400 tokens, and say something before each.
func (u *user) work(topic string, logs int, words string) {
	for i := range logs {
		name := fmt.Sprintf("%s%d.log", topic, i)
		u.Write(name, logOf(name))
		u.Plan(mock.ChatReply{Text: "Reading " + name + "." + words, Tool: "read", Input: map[string]any{"path": name}})
	}
}

func logOf(name string) string { return mock.Log(name, 100) }

// recalls has the model call the tool in a new turn, and returns what it gets.
func (u *user) recalls(arguments map[string]any) string {
	u.t.Helper()
	u.Plan(mock.ChatReply{Tool: "recall", Input: arguments})
	u.say("-c", "Look it up.")
	messages := u.last.Load().Messages
	return gjson.GetBytes(messages[len(messages)-1], "content").Str
}
