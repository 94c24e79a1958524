//go:build e2e

package opencode

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

// recalled returns the id in each mark that the model sees, by the text that it gives back.
func (u *user) recalled() map[string]string {
	ids := map[string]string{}
	for _, mark := range regexp.MustCompile(`tokenstamp recall (\d+)`).FindAllStringSubmatch(u.model.sees(), -1) {
		ids[u.Tokenstamp("recall", mark[1])] = mark[1]
	}
	return ids
}

// nothingIsLost checks that each log is whole in the request or behind a mark, and returns how many are cut.
func (u *user) nothingIsLost(names ...string) (cut int) {
	u.t.Helper()
	recalled := u.recalled()
	for _, name := range names {
		u.seesOnce("I will look at " + name + ".")
		if recalled[logOf(name)] == "" {
			u.seesOnce(logOf(name))
		} else {
			cut++
		}
	}
	return cut
}

func TestTwoCompactions(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{}).install()
	if output := u.fillContext(); !strings.Contains(output, "tokenstamp took the history from") {
		t.Errorf("no notice in:\n%s", output)
	}
	u.seesOnce(compaction.ContextTag, firstWords, logOf("e"), logOf("f"), logOf("g"))
	if cut := u.nothingIsLost("a", "b", "c", "d"); cut < 3 {
		t.Errorf("%d of the four old results are cut", cut)
	}

	u.say("Now the other logs.", u.reads(fullTokens, "h", "i", "j")...)
	u.seesOnce(compaction.ContextTag, "<conversation-checkpoint>", firstWords, "Now the other logs.", logOf("j"))
	if u.nothingIsLost("a", "b", "c", "d"); u.nothingIsLost("e", "f", "g") == 0 {
		t.Error("the second round cut nothing that the first kept")
	}
	if strings.Contains(u.model.sees(), "[Tool result]") {
		t.Error("OpenCode added its own copy of the tail")
	}
	u.wantSummaries(0)

	command := "tokenstamp recall " + u.recalled()[logOf("a")]
	u.say("What did the first log say?", mock.ChatReply{Tool: "shell", Input: object{"command": command}, PromptTokens: 1000})
	u.seesOnce(logOf("a"))
}

func TestInstalledForUserAndProject(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{}).install().install("--project")
	u.fillContext()
	u.seesOnce(compaction.ContextTag, firstWords)

	u.Tokenstamp("uninstall", "opencode")
	u.say("More.", u.reads(fullTokens, "h", "i", "j")...)
	u.wantSummaries(0)

	u.Tokenstamp("uninstall", "opencode", "--project")
	u.say("Still more.", u.reads(fullTokens, "k")...)
	u.wantSummaries(1)
}

func TestBackgroundService(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{}).install()
	u.shared = true
	u.Run(cli(), "service", "restart")
	defer u.Run(cli(), "service", "stop")
	u.fillContext()
	u.seesOnce(compaction.ContextTag, firstWords)
}

// OpenCode prepares this compaction from the messages before the last reply, and goes on meanwhile.
func TestBackgroundCompactionLosesNoMessage(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{"experimental": object{"background_compaction": true}}).install()
	const nearlyFull = 78_000
	u.say(firstWords, append(u.reads(nearlyFull, "a", "b", "c", "d", "e", "f", "g"), u.reads(fullTokens, "h")...)...)
	u.seesOnce(compaction.ContextTag, firstWords, "I will look at g.", "I will look at h.", "[Assistant]: I will look at h.")

	u.say("More.", u.reads(fullTokens, "i", "j", "k", "l")...)
	u.seesOnce(compaction.ContextTag, firstWords, "I will look at g.", "I will look at h.", logOf("l"))
	u.wantSummaries(0)
}

// The event names the model that would write a summary, but the history must fit the session's.
func TestSummariesComeFromASmallerModel(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{"agents": object{"compaction": object{"model": "mock/small"}}}).install()
	u.fillContext()
	u.seesOnce(compaction.ContextTag, logOf("g"))
}

func TestPackedPluginWithOptions(t *testing.T) {
	t.Parallel()
	jev := jevtest.New(t)
	jev.Answer(func(question string) float64 {
		if strings.HasSuffix(question, "_t2") {
			return 0.9
		}
		return 0.1
	})
	options := object{"apiKey": jevtest.Key, "baseUrl": jev.URL, "scorer": "jev", "goal": "the second log", "preserveRecentMessages": 2}
	u := newUser(t, object{"plugins": []object{{"package": "./package", "options": options}}})
	u.Run("sh", "-c", `tar -xzf "$(npm pack --silent "$0")"`, harness.Checkout("adapters/plugins/opencode"))

	u.fillContext()
	u.seesOnce(logOf("b"), logOf("g"))
	if u.nothingIsLost("e", "f") == 0 {
		t.Error("more than two messages are pinned")
	}
	if requests := jev.Requests(); len(requests) == 0 || !strings.Contains(requests[0].Body, "the second log") {
		t.Error("Jev was not told the goal")
	}
}

// The fixture has cuts as version 1 stores them with a session.
func TestStoredCutsFollowAForkAndAnUndo(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{"snapshots": true}).install()
	u.Write("notes.txt", "old")
	u.say(firstWords, append(u.reads(1000, "a", "b", "c"), mock.ChatReply{Tool: "write", Input: object{"path": "notes.txt", "content": "new"}})...)
	metadata := u.Read(harness.Checkout("testdata/opencode/cuts-v1.json"))
	u.Run(cli(), "api", "--standalone", "patch", "/api/session/"+sessionID, "--data", `{"metadata":`+metadata+"}")

	u.Run(cli(), "run", "--standalone", "--session", sessionID, "--fork", "Go on.")
	u.seesOnce("I will look at a.\n[tool calls removed]\nI will look at b.\n[cut from 200 lines", logOf("c"))

	prompt := gjson.Get(u.Run(cli(), "session", "export", "--standalone", sessionID), "messages.0.id").Raw
	before := u.Read("notes.txt")
	u.Run(cli(), "api", "--standalone", "post", "/api/session/"+sessionID+"/revert/stage", "--data", `{"files":true,"messageID":`+prompt+"}")
	if after := u.Read("notes.txt"); before != "new" || after != "old" {
		t.Errorf("the undo took the file from %q to %q", before, after)
	}
	u.say("Start again.", u.reads(1000, "d", "e")...)
	u.seesOnce(logOf("d"), logOf("e"))
	harness.Lacks(t, u.model.sees(), firstWords, "removed")
}
