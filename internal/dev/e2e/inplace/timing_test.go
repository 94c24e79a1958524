//go:build e2e

package inplace

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

const (
	task    = "Find the slow request. Never touch config/prod.yaml."
	cutLine = "tokenstamp took the history from"
)

// playLongSession has a pause with a resume, a long turn, a restart with a warm cache, and in OpenCode two sub-agents at once.
func (u *user) playLongSession() (notices []string) {
	u.Plan(u.work("alpha", 16)...)
	notices = append(notices, u.say(task))

	u.pause()
	u.Plan(u.work("beta", 56)...)
	notices = append(notices, u.say("Now the second service."))

	u.Plan(u.work("gamma", 16)...)
	if u.host.name == "opencode" {
		u.subagents = map[string]*mock.Script[func() mock.Reply]{}
		var calls []mock.Block
		for _, topic := range []string{"east", "west"} {
			prompt := "Search the logs of the " + topic + "."
			u.subagents[prompt] = &mock.Script[func() mock.Reply]{}
			u.subagents[prompt].Plan(u.work(topic, 56)...)
			calls = append(calls, mock.ToolUse(topic, "subagent", object{"agent": "general", "description": topic, "prompt": prompt}))
		}
		u.Plan(replies(calls...))
	}
	return append(notices, u.say("And the third."))
}

func TestALongSessionCostsLess(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		alone := newUser(t, host, largeWindow, object{}, 1)
		alone.playLongSession()
		u := newUser(t, host, largeWindow, object{}, 1).install()
		notices := u.playLongSession()

		u.wantNoHarm()
		harness.Lacks(t, notices[0], "tokenstamp")
		harness.Counts(t, notices[1], 1, "during the pause")
		harness.Contains(t, notices[1], "cost more than dropping it")
		harness.Counts(t, strings.Join(notices, ""), len(u.Runs()), cutLine)
		harness.Counts(t, u.sent(), 1, task, "Now alpha0.", "Now beta0.", "And the third.")
		sessions := map[string]bool{}
		for _, run := range u.Runs() {
			sessions[run.SessionID] = true
		}
		if len(sessions) != 1+len(u.subagents) {
			t.Errorf("with %d sub-agents, these sessions were compacted: %v", len(u.subagents), sessions)
		}

		with, without := u.cache.Account(), alone.cache.Account()
		saved := 1 - with.Cost/without.Cost
		report := u.Tokenstamp(append([]string{"usage", "--format=json"}, host.logs(u)...)...)
		reported := gjson.Get(report, "saving.share").Float()
		t.Logf("the mock's account: %+v with the plugin, %+v without; %.1f%% saved, and usage says %.1f%%", with, without, 100*saved, 100*reported)
		if saved < 0.1 || with.Requests != without.Requests || math.Abs(reported-saved) > 0.05 {
			t.Error("want the same requests, a tenth saved or more, and a report within 5 points")
		}
	})
}

// newPausedUser returns a user whose session has about 100,000 tokens and a cold cache.
func newPausedUser(t *testing.T, host driver, settings object, flags ...string) *user {
	u := newUser(t, host, largeWindow, settings, 1).install(flags...)
	u.Plan(u.work("alpha", 20)...)
	harness.Lacks(t, u.say(task), "tokenstamp")
	u.pause()
	return u
}

func TestWhatACutLeaves(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		u := newUser(t, host, largeWindow, object{}, 1).install()
		u.Write("shot.png", picture(1))
		u.Plan(replies(mock.ToolUse("shot", "read", object{"path": "shot.png"})))
		u.Plan(u.work("alpha", 22)...)
		u.Plan(func() mock.Reply {
			u.pause() // as for a long command
			return replies(mock.ToolUse("slow", "read", object{"path": "alpha0.log"}))()
		})
		harness.Counts(t, u.say(task), 1, cutLine, "during the pause")
		first := u.sent()
		harness.Counts(t, first, 1, task, "Now alpha0.", "Now alpha21.", inBase64(picture(1)))
		wantTurnsToAlternate(t, first)

		// A new process sends the same cuts, so the cache holds.
		mark := regexp.MustCompile(`cut from \d+ lines: tokenstamp recall (\d+)`).FindStringSubmatch(first)
		if mark == nil {
			t.Fatalf("no mark in %s", first)
		}
		before := u.cache.Account()
		u.Plan(replies(mock.ToolUse("back", "recall", object{"id": mark[1]})))
		harness.Lacks(t, u.say("Look it up."), "tokenstamp")
		harness.Counts(t, u.result("back").Raw, 170, "was served in")
		if written := u.cache.Account().Written - before.Written; written > 8000 {
			t.Errorf("after a restart, %d tokens were written to the cache", written)
		}

		u.Plan(u.work("beta", 16)...)
		u.say("More.")
		harness.Counts(t, u.sayTo(otherModel, "Go on.", ""), 1, cutLine, "the new model")
		wantTurnsToAlternate(t, u.sent())
		u.wantNoHarm()

		// The host's own session, from which it undoes and forks, has every original.
		harness.Contains(t, u.Read(host.logs(u)[0]), "alpha1: request 100 was served", "alpha3a")
		harness.Lacks(t, u.sent(), "alpha1: request 100 was served")
	})
}

// wantTurnsToAlternate checks that calls were removed, and that something stands wherever they stood.
func wantTurnsToAlternate(t *testing.T, request string) {
	t.Helper()
	harness.Contains(t, request, "removed")
	isResponse := false
	for i, message := range gjson.Parse(request).Array() {
		wasResponse := isResponse
		isResponse = message.Get("role").Str == "assistant"
		texts := message.Get(`content.#(type=="text")#.text`).Array()
		if isResponse && (wasResponse || len(texts) > 1 || strings.Contains(message.Raw, "removed")) {
			t.Errorf("message %d joins two responses, or has a mark: %.300s", i, message.Raw)
		}
	}
}

// result returns the content of a call's result, in the newest request.
func (u *user) result(id string) gjson.Result {
	return gjson.Get(u.sent(), `#.content|@flatten|#(tool_use_id=="`+id+`").content`)
}

func TestASmallWindowIsCutInPlace(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		u := newUser(t, host, 128_000, object{}, 0).install()
		u.Plan(u.work("alpha", 40)...)
		harness.Contains(t, u.say(task), "nearly full")
		harness.Lacks(t, u.sent(), "<tokenstamp-context>")
		u.wantNoHarm()
	})
}

func TestTheUserKeepsTheTiming(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		for why, u := range map[string]*user{
			"timing is set to host": newPausedUser(t, host, object{}, "--timing", "host"),
			"is false in":           newPausedUser(t, host, host.autoOff),
		} {
			harness.Lacks(t, u.say("Go on."), "tokenstamp")
			harness.Lacks(t, u.sent(), "cut from", "removed")
			harness.Contains(t, u.Doctor(host.name).Get("timingOff").Str, why)
		}
	})
}

func TestARefusedCutCostsNoTurn(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		u := newPausedUser(t, host, object{})
		u.Plan(func() mock.Reply { return mock.Reply{Refusal: "messages.7: a rule that nobody knew"} })
		u.Plan(u.work("beta", 2)...)
		harness.Counts(t, u.say("Go on."), 1, cutLine, "took its last cut back")
		harness.Lacks(t, u.sent(), "cut from", "removed")
		harness.Lacks(t, u.sayTo(otherModel, "Go on.", ""), "tokenstamp")
		harness.Contains(t, u.Doctor(host.name).Get("timingOff").Str, "a rule that nobody knew")
	})
}

func TestABrokenBinaryCostsNoTurn(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		u := newPausedUser(t, host, object{})
		harness.Counts(t, u.say("Go on."), 1, cutLine)
		u.Env = append(u.Env, "TOKENSTAMP_BIN="+u.StandIn(`[ "$1" = mcp ] && exec `+harness.Binary()+` "$@"; echo >> asked; exit 2`))
		u.Plan(u.work("beta", 3)...)
		u.say("More.")
		harness.Contains(t, u.sent(), "cut from")
		harness.Counts(t, u.Read("asked"), 1, "\n")
		u.wantNoHarm()
	})
}

func TestDoctorSaysWhyACutFailed(t *testing.T) {
	inBothHosts(t, func(t *testing.T, host driver) {
		u := newPausedUser(t, host, object{})
		u.Env = append(u.Env, "TOKENSTAMP_BIN="+u.StandIn(`event=$(cat)
case $event in *'"messages"'*) echo 'panic: oh no' >&2; exit 2; esac
printf %s "$event" | `+harness.Binary()+` "$@"`))
		harness.Counts(t, u.say("Go on."), 1, "left the history as it is", "oh no")
		harness.Contains(t, u.Doctor(host.name).Get("lastRun").Raw, "oh no", `"skipped": true`)
		u.wantNoHarm()
	})
}
