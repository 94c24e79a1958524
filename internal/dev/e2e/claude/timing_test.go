//go:build e2e

package claude

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// What the notice says of each moment.
const (
	afterPause = "during the pause"
	onResume   = "before you resumed"
	onSwitch   = "new model"
	forCost    = "cost more"
)

// aheadFile holds how many milliseconds the clock of Claude Code's plugins is ahead, until the next request.
const aheadFile = "clock-ahead"

// paysByCache gives the user the default model with its own threshold, a provider with a cache, and a clock that can pause.
func (u *user) paysByCache() *user {
	u.flags = append(u.flags, "--model", "claude-opus-5-5")
	u.Env = append(u.Env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=")
	u.cache = u.model.BillWithCache(1_000_000, 0.05)
	u.Write(filepath.Join(u.Home, aheadFile), "0")
	u.hasPlugin("clock", fmt.Sprintf(`
		on("clock.now", async ($, e, next) => ({ value: (await next(e)).value + Number(await $.fs.read(%[1]q)) }));
		on("turn.step", async function* ($, e, next) { await $.fs.write(%[1]q, "0"); return yield* next(e); });`,
		filepath.Join(u.Home, aheadFile)))
	return u
}

// hasPlugin loads a plugin with some hooks, which Claude Code runs before those of an installed one.
func (u *user) hasPlugin(name, hooks string) {
	dir := filepath.Join(u.Home, "plugins", name)
	u.flags = append(u.flags, "--plugin-dir", dir)
	u.Write(dir+"/.claude-plugin/plugin.json", fmt.Sprintf(`{"name":%q,"version":"1.0.0","description":"For a test."}`, name))
	u.Write(dir+"/hooks/hooks.json", `{"modules":["./register.js"]}`)
	u.Write(dir+"/hooks/register.js", "export function register(on) {"+hooks+"\n}\n")
}

// pauses lets the cache expire.
func (u *user) pauses() {
	u.cache.Pause(time.Hour)
	u.Write(filepath.Join(u.Home, aheadFile), fmt.Sprint(time.Hour.Milliseconds()))
}

// waitsAnHour returns a step whose command takes that long, by the plugins' clock.
func (u *user) waitsAnHour() mock.Reply {
	return reply(bash("slow", fmt.Sprintf("echo %d > ~/%s", time.Hour.Milliseconds(), aheadFile)))
}

// resumesNextDay ends the process, and makes its log a day older.
func (s *session) resumesNextDay() *session {
	s.t.Helper()
	s.exit()
	s.cache.Pause(24 * time.Hour)
	s.Write(s.logFile(), regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllStringFunc(s.Read(s.logFile()), func(text string) string {
		at, err := time.Parse(time.RFC3339, text)
		harness.Must(s.t, err)
		return at.Add(-24 * time.Hour).Format("2006-01-02T15:04:05.000Z")
	}))
	next := s.launch("--resume")
	next.notices = s.notices
	return next
}

// steps returns replies that each add about 9,000 billed tokens, of which a third is unseen thinking.
func (u *user) steps(name string, n int) []mock.Reply {
	var replies []mock.Reply
	for i := range n {
		replies = append(replies, reply(mock.UnseenThinking(3000), mock.Text("Next I check "+fmt.Sprint(name, i)+"."), u.builds(fmt.Sprint(name, i))))
	}
	return replies
}

// errands returns replies that add next to nothing, each of which pays for the whole history.
func errands(name string, n int) []mock.Reply {
	var replies []mock.Reply
	for i := range n {
		replies = append(replies, reply(bash(fmt.Sprint(name, "-errand", i), "echo fine")))
	}
	return replies
}

// wantMoments checks that the plugin has compacted for these reasons in turn, and at no price.
func (s *session) wantMoments(reasons ...string) {
	s.t.Helper()
	if !slices.EqualFunc(s.notices, reasons, strings.Contains) {
		s.t.Errorf("the user is told %q, want %q", s.notices, reasons)
	}
	s.wantNoHarm()
}

func (u *user) wantNoHarm() {
	u.t.Helper()
	if n, refusals := u.model.SummariesAsked(), u.model.Refusals(); n > 0 || len(refusals) > 0 {
		u.t.Errorf("%d summaries were asked for, and the provider refused %q", n, refusals)
	}
}

// playDay works through several tasks, with a pause, a long turn and a resume.
func playDay(u *user) *session {
	s := u.paysByCache().start()
	s.say("Port the parser, and never touch the café's database.", s.steps("parser", 7)...)
	s.say("Now the lexer.", s.steps("lexer", 7)...)
	s.pauses()
	s.say("Back again. Do all the rest.", append(s.steps("rest", 14), errands("rest", 45)...)...)
	s.say("Mend the tests.", s.steps("tests", 9)...)
	s = s.resumesNextDay()
	s.say("Write the docs.", s.steps("docs", 3)...)
	s.exit()
	return s
}

func TestLongSessionCostsLess(t *testing.T) {
	t.Parallel()
	alone := newUser(t)
	playDay(alone)
	s := playDay(newUserWithPlugin(t))
	s.wantNoHarm()
	s.wantOnce(s.model.last(), "never touch the café's database", "Next I check parser0.", guidanceOpening)
	harness.Contains(t, strings.Join(s.notices, "\n"), afterPause, forCost, onResume)

	s.wantSaving(alone, 0.2)
}

// wantSaving compares the mock's accounts of the same work with the plugin and without, and then what usage reports.
func (s *session) wantSaving(alone *user, least float64) {
	s.t.Helper()
	saving := 1 - s.cache.Account().Cost/alone.cache.Account().Cost
	reported := gjson.Get(s.Tokenstamp("usage", "--format=json"), "saving.share").Float()
	s.t.Logf("the plugin saves %.3f of the input's cost, and usage reports %.3f; notices: %q", saving, reported, s.notices)
	if saving < least || math.Abs(reported-saving) > 0.05 {
		s.t.Errorf("want a saving of %v or more, and a report within 0.05 of it", least)
	}
}

func TestShortSessionIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newUserWithPlugin(t).paysByCache().start()
	s.say("Build it.", s.steps("build", 4)...)
	s.pauses()
	s.wantWhole(s.say("Go on."), "build0")
	s.wantMoments()
}

func TestChangeOfModel(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t).paysByCache()
	u.Env = append(u.Env, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=90")
	s := u.start()
	s.say("Build it.", s.steps("build", 11)...)
	s.say("/model claude-sonnet-5-6")
	r := s.say("Go on.", reply(bash("env", "echo $CLAUDE_AUTOCOMPACT_PCT_OVERRIDE/$CLAUDE_CODE_AUTO_COMPACT_WINDOW")))
	s.wantMoments(onSwitch)
	if r.result("env") != "90/" {
		t.Errorf("the user's variables are now %q", r.result("env"))
	}
}

// The cache expires while a command runs.
func TestPauseInsideTurn(t *testing.T) {
	t.Parallel()
	s := newUserWithPlugin(t).paysByCache().start()
	s.say("Build it.", append(s.steps("build", 11), s.waitsAnHour())...)
	s.wantMoments(afterPause)
}

// delegates runs sub-agents side by side, and checks that each has reported.
func (u *user) delegates(work func(name string) []mock.Reply, names ...string) *session {
	var calls []mock.Block
	for _, name := range names {
		script := &mock.Script[mock.Reply]{}
		script.Plan(work(name)...)
		u.model.agents.Store("Survey the "+name, script)
		calls = append(calls, mock.ToolUse(name, "Agent", map[string]any{
			"description": "Survey", "prompt": "Survey the " + name, "subagent_type": "general-purpose", "run_in_background": false,
		}))
	}
	s := u.start()
	harness.Counts(u.t, s.say("Delegate it.", reply(calls...)).Body, len(names), "Reported.")
	s.exit()
	return s
}

func (s *session) wantSubagentsCompacted(want int) {
	s.t.Helper()
	s.wantNoHarm()
	agents := map[string]bool{}
	for _, run := range s.Runs() {
		agents[run.AgentID] = true
		if run.Chosen == "" {
			s.t.Error("a compaction was taken for Claude Code's own")
		}
	}
	if len(agents) != want || agents[""] {
		s.t.Errorf("the agents %v were compacted; notices: %q", agents, s.notices)
	}
}

func TestParallelSubagentsCostLess(t *testing.T) {
	t.Parallel()
	play := func(u *user) *session {
		u.paysByCache()
		u.flags = append(u.flags, "--model", "claude-opus-4-8")
		u.cache = u.model.BillWithCache(1_000_000, 0.1)
		return u.delegates(func(name string) []mock.Reply {
			var work []mock.Reply
			for i := range 8 {
				work = append(work, reply(u.builds(fmt.Sprint(name, i)), u.builds(fmt.Sprint(name, i, "-lint")), u.builds(fmt.Sprint(name, i, "-tests"))))
			}
			return append(work, errands(name, 40)...)
		}, "north", "south")
	}
	alone, s := play(newUser(t)), play(newUserWithPlugin(t))
	s.wantSubagentsCompacted(2)
	s.wantSaving(alone.user, 0.1)
}

// The lowered threshold holds for all of them, whichever it is meant for. Without a cache, compactions are due often.
func TestSubagentsRaceForTheThreshold(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t).billsAsClaude()
	u.Env = append(u.Env, "TOKENSTAMP_TIMING=auto")
	s := u.delegates(func(name string) []mock.Reply { return u.steps(name, 16) }, "north", "south", "east", "west")
	s.wantSubagentsCompacted(4)
}

func TestTimingIsOff(t *testing.T) {
	settings := func(content string) func(*user) {
		return func(u *user) { u.Write(".claude/settings.json", content) }
	}
	tests := []struct {
		why     string
		prepare func(*user)
	}{
		{"policy", func(u *user) { u.WriteEtc("claude-code/managed-settings.json", `{"cleanupPeriodDays":9}`) }},
		{"autoCompactEnabled", settings(`{"autoCompactEnabled":false}`)},
		{"DISABLE_AUTO_COMPACT", settings(`{"env":{"DISABLE_AUTO_COMPACT":"1"}}`)},
		{"--timing", func(u *user) { u.installs("--timing", "host") }},
		{"TOKENSTAMP_TIMING", settings(`{"env":{"TOKENSTAMP_TIMING":"host"}}`)},
	}
	for _, tt := range tests {
		t.Run(tt.why, func(t *testing.T) {
			u := newUserWithPlugin(t).paysByCache()
			tt.prepare(u)
			s := u.start()
			s.say("Build it.", s.steps("build", 11)...)
			s = s.resumesNextDay()
			s.wantWhole(s.say("Go on.", s.steps("more", 1)...), "build0")
			s.wantMoments()
			harness.Contains(t, u.Doctor("claude").Get("timingOff").Str, tt.why)
		})
	}
}

func TestFailureCostsNoSummary(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*user) (script string){
		"crash":          func(*user) string { return "exit 2" },
		"refused answer": func(*user) string { return `echo '{"rows":[],"notice":"tokenstamp took it all"}'; exit` },
		"full disk":      func(u *user) string { return "export TOKENSTAMP_DATA_DIR=" + u.FullDisk() },
	}
	for name, onCompaction := range tests {
		t.Run(name, func(t *testing.T) {
			u := newUserWithPlugin(t).paysByCache()
			u.Env = append(u.Env, "TOKENSTAMP_BIN="+u.StandIn(`event=$(cat)
				case $event in *'"messages":'*) echo try >> tries; `+onCompaction(u)+`; esac
				printf %s "$event" | `+harness.Binary()+` "$@"`))
			s := u.start()
			s.say("Build it.", s.steps("build", 11)...)
			for range 2 {
				s.pauses()
				s.wantWhole(s.say("Go on."), "build0")
			}
			s.wantNoHarm()
			harness.Counts(t, u.Read("tries"), 1, "try")
			harness.Lacks(t, strings.Join(s.notices, "\n"), "took")
			if name == "crash" {
				harness.Contains(t, u.Doctor("claude").Get("lastRun").Raw, "status 2", `"skipped": true`)
			}
		})
	}
}

func TestSurpriseEndsTiming(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t).paysByCache()
	u.hasPlugin("another", `on("session.compact", ($, e) => ({ messages: [e.messages.at(-1)] }));`)
	s := u.start()
	for _, task := range []string{"first", "second"} {
		s.say("Build it.", s.steps(task, 11)...)
		s = s.resumesNextDay()
		s.say("Go on.")
	}
	s.wantWhole(s.model.last(), "second0")
	harness.Contains(t, u.Doctor("claude").Get("timingOff").Str, "did not reach it")
}

func TestDoctorTellsOfAThresholdThatDoesNotMove(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t).paysByCache()
	u.hasPlugin("strict", `on("env.set", () => ({ deny: "not here" }));`)
	s := u.start()
	s.say("Build it.", s.steps("build", 11)...)
	s.pauses()
	s.wantWhole(s.say("Go on."), "build0")
	s.wantMoments()
	harness.Contains(t, u.Doctor("claude").Get("lastRun").Raw, "did not start the compaction", `"skipped": true`)
	s.wantCut(s.compact(), "build0")
}
