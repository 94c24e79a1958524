//go:build e2e

package claude

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

func TestTwoCompactionsAndResume(t *testing.T) {
	t.Parallel()
	s := newUserWithPlugin(t).start()
	s.work("Never touch the café's database.", "first", "second")
	s.say("Build once more.", reply(mock.Text("Building again."), s.builds("recent")))
	r := s.compact()
	s.wantOnce(r, "Never touch the café's database.", "Building again.")
	s.wantCut(r, "first")
	s.wantCut(r, "second")
	s.wantWhole(r, "recent")
	s.wantNotice("took the history from")
	if r.count("took the history") > 0 {
		t.Error("the model was sent the user's notice")
	}

	// The second comes by itself, in the middle of a turn.
	s.work("Now the tests.", "third")
	r = s.say("And the last.", fillsContext(reply(s.builds("last"))))
	check := func(r request) {
		t.Helper()
		s.wantOnce(r, "Never touch the café's database.", "Building again.", "Now the tests.", "And the last.")
		for _, id := range []string{"first", "second", "recent", "third"} {
			s.wantCut(r, id)
		}
		s.wantWhole(r, "last")
	}
	check(r)

	s = s.resume()
	check(s.say("Where were we?"))
}

func TestAgentRecalls(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	u.allowed = "Bash(tokenstamp recall:*)"
	s := u.start()
	s.work("Build it.", "old")
	mark := markPattern.FindString(s.compact().result("old"))
	r := s.say("Look again.", reply(bash("again", strings.TrimSuffix(mark, "]"))))
	if r.result("again") != buildLog("old") {
		t.Errorf("%q gave the agent %.200q", mark, r.result("again"))
	}
}

func TestPromptTooLong(t *testing.T) {
	t.Parallel()
	s := newUserWithPlugin(t).start()
	s.work("Build it.", "old")
	r := s.say("Go on.", mock.Reply{Refusal: "prompt is too long: 210000 tokens > 200000 maximum"})
	s.wantCut(r, "old")
	s.wantOnce(r, "Build it.", "Go on.")
}

func TestSubagent(t *testing.T) {
	t.Parallel()
	s := newUserWithPlugin(t).start()
	s.model.Plan(
		reply(mock.ToolUse("agent", "Agent", map[string]any{
			"description": "Survey", "prompt": "Survey the logs.", "subagent_type": "general-purpose", "run_in_background": false,
		})),
		reply(s.builds("old")),
	)
	s.model.Plan(filler("old")...)
	s.model.Plan(fillsContext(reply(s.builds("last"))), reply(bash("after", "echo fine")), reply(mock.Text("The logs are clean.")))
	r := s.say("Delegate it.")
	s.wantOnce(r, "Delegate it.", "The logs are clean.")

	requests := s.model.Requests()
	sub := request{requests[len(requests)-2]}
	s.wantOnce(sub, "Survey the logs.", "Available agent types", "# MCP Server Instructions") // the lists were attached to the result that is cut
	s.wantCut(sub, "old")
	s.wantWhole(sub, "last")
}

func TestInstructionsSteerJev(t *testing.T) {
	t.Parallel()
	jev := jevtest.New(t)
	jev.Answer(func(question string) float64 {
		if question == "result_t2" {
			return 0.9
		}
		return 0.1
	})
	u := newUserWithPlugin(t)
	u.Env = append(append(u.Env, "TOKENSTAMP_SCORER=jev"), jev.Env()...)
	s := u.start()
	s.work("Build it.", "first", "wanted", "third")
	s.say("/compact keep the linker's timings")
	r := s.say("Go on.")
	s.wantCut(r, "first")
	s.wantWhole(r, "wanted")
	if asked := jev.Requests(); len(asked) == 0 || !strings.Contains(string(asked[0].State), "keep the linker's timings") {
		t.Errorf("none of %d requests to Jev has the instructions", len(asked))
	}
}

// Claude Code reads only 4 MiB of a program's output.
func TestEventLargerThanAnAnswerMayBe(t *testing.T) {
	t.Parallel()
	const logs = 160 // an event holds each three times
	u := newUserWithPlugin(t)
	u.Env = append(u.Env, "TOKENSTAMP_BUDGET=30000") // room for every call
	s := u.start()
	for i := 0; i < logs; i += 10 {
		var calls []mock.Block
		for j := range 10 {
			calls = append(calls, s.builds(fmt.Sprint("log", i+j)))
		}
		s.model.Plan(reply(calls...))
	}
	s.say("Build them all.", filler("log")...)
	r := s.compact()
	s.wantCut(r, "log0")
	if calls := len(r.blocks("tool_use")); calls < logs {
		t.Errorf("%d calls are left of %d", calls, logs)
	}
}

func TestRemovedCalls(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	u.Write(".claude/settings.json", `{"env":{"TOKENSTAMP_BUDGET":"1"}}`)
	s := u.start()
	s.say("Build both.", reply(mock.Text("Both at once."), s.builds("a"), s.builds("b")))
	s.work("And another.", "c")
	r := s.compact()
	s.wantOnce(r, "Build both.", "Both at once.", "earlier tool calls removed")
	if calls, results := len(r.blocks("tool_use")), len(r.blocks("tool_result")); r.count("cat a.log") > 0 || calls != results {
		t.Errorf("%d calls and %d results, want as many of each, without the first", calls, results)
	}

	// The marks are read back as marks, and pin nothing.
	s.work("And the last.", "d")
	r = s.resume().compact()
	s.wantOnce(r, "Both at once.", guidanceOpening)
	if r.count("cat c.log") > 0 || r.count("calls removed") > 4 {
		t.Errorf("the second compaction leaves %s", gjson.Get(r.Body, "messages.#.content.#.text|@flatten|@tostr").Str)
	}
}

// Claude Code moves a long output to a file, and shows the model its path.
func TestPathOfLongOutputStays(t *testing.T) {
	t.Parallel()
	s := newUserWithPlugin(t).start()
	s.say("Count.", reply(bash("long", "seq 20000")))
	s.work("Build it.", "first", "second")
	path := regexp.MustCompile(`/\S+/tool-results/\S+`).FindString(s.model.last().result("long"))
	r := s.compact()
	s.wantCut(r, "first")
	if path == "" || !strings.Contains(r.result("long"), path) {
		t.Errorf("the path %q is not in %q", path, r.result("long"))
	}
}
