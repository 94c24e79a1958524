//go:build e2e

// Package opencode drives the real OpenCode CLI, with the plugin, against a mock model.
// Here OpenCode begins each compaction. Package inplace has those that the plugin chooses.
package opencode

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func TestMain(m *testing.M) { harness.Main(m) }

const sessionID = "ses_test"

type object = map[string]any

func cli() string { return harness.Tool("opencode/node_modules/@opencode/cli-linux-x64/bin/opencode") }

// A user has OpenCode V2 pointed at a mock model.
type user struct {
	*harness.User
	model  *model
	t      *testing.T
	shared bool // whether turns go to the background service
	// approves says whether the user allows all that OpenCode asks about.
	approves bool
}

// newUser returns a user whose opencode.json has the settings, besides the model.
func newUser(t *testing.T, settings object) *user {
	u := &user{User: harness.NewUser(t), model: newModel(t), t: t, approves: true}
	u.Env = append(u.Env, "MOCK_API_KEY=dummy", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "TOKENSTAMP_TIMING=host")
	u.Run("git", "init", "--quiet")
	settings["snapshots"] = settings["snapshots"] == true // they slow each step
	settings["model"] = "mock/m"
	settings["providers"] = object{"mock": object{
		"env": []string{"MOCK_API_KEY"}, "package": "@opencode/ai/providers/openai-compatible",
		"settings": object{"baseURL": u.model.url},
		"models":   object{"m": limited(windowTokens), "small": limited(windowTokens / 10)},
	}}
	u.writeJSON("opencode.json", settings)
	return u
}

func limited(tokens int) object { return object{"limit": object{"context": tokens, "output": 1000}} }

func (u *user) writeJSON(path string, value object) {
	u.t.Helper()
	data, err := json.Marshal(value)
	harness.Must(u.t, err)
	u.Write(path, string(data))
}

func (u *user) install(flags ...string) *user {
	u.Tokenstamp(append([]string{"install", "opencode"}, flags...)...)
	return u
}

// say runs one turn in a new process, and returns all that the process printed.
func (u *user) say(words string, replies ...mock.ChatReply) string {
	u.t.Helper()
	u.model.Plan(replies...)
	cmd := u.Command(cli(), "run", "--title", "test", "--session", sessionID)
	if u.approves {
		cmd.Args = append(cmd.Args, "--auto")
	}
	if !u.shared {
		cmd.Args = append(cmd.Args, "--standalone", "--print-logs")
	}
	cmd.Stdin = strings.NewReader(words)
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// reads returns replies that each print a log. The last one reports a context of so many tokens.
func (u *user) reads(tokens int, names ...string) []mock.ChatReply {
	var replies []mock.ChatReply
	for _, name := range names {
		u.Write(name+".log", logOf(name))
		replies = append(replies, mock.ChatReply{
			Text: "I will look at " + name + ".", Tool: "shell", Input: object{"command": "cat " + name + ".log"}, PromptTokens: 1000,
		})
	}
	replies[len(replies)-1].PromptTokens = tokens
	return replies
}

// fillContext runs a turn at whose end OpenCode compacts.
func (u *user) fillContext() string {
	u.t.Helper()
	return u.say(firstWords, u.reads(fullTokens, "a", "b", "c", "d", "e", "f", "g")...)
}

const firstWords = `Keep the "old" API <stable> & fast, bitte schön 😀`

func logOf(name string) string { return mock.Log("log "+name, 200) }

// seesOnce checks the model's newest request.
func (u *user) seesOnce(texts ...string) {
	u.t.Helper()
	harness.Counts(u.t, u.model.sees(), 1, texts...)
}

func (u *user) wantSummaries(want int) {
	u.t.Helper()
	if got := u.model.SummariesAsked(); got != want {
		u.t.Errorf("the model was asked for %d summaries, want %d", got, want)
	}
}
