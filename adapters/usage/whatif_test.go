package usage

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func whatIf(t *testing.T, query Query, logs ...*testLog) WhatIf {
	t.Helper()
	data := t.TempDir()
	t.Setenv("TOKENSTAMP_DATA_DIR", data)
	t.Setenv("TOKENSTAMP_SCORER", "jev") // which would fail without a key
	r, err := Read(t.Context(), Source{Paths: []string{folderOf(t, logs...)}}, query, true)
	must(t, err)
	if stored, _ := os.ReadDir(data); len(stored) > 0 || len(r.Problems) > 0 {
		t.Fatalf("the replay stored %v, and has the problems %v", stored, r.Problems)
	}
	return r.WhatIf[0]
}

// source returns about 4,000 tokens that no other call returns.
func source(call int) (string, int) {
	var text strings.Builder
	for line := range 250 {
		fmt.Fprintf(&text, "func step%dOf%d() int { return %d }\n", line, call, line*call)
	}
	return text.String(), tokens.Count(text.String())
}

func TestEveryHostSaysHowToCompactEarlier(t *testing.T) {
	for _, h := range hosts.All() {
		if threshold := h.Logs.Threshold(200_000); threshold < 150_000 || threshold >= 200_000 || h.Logs.Setting(EarlyThreshold, 200_000) == "" {
			t.Errorf("%s compacts at %d, or names no setting", h.Name, threshold)
		}
	}
}

// work returns a session of Opus in which each call adds about 6,000 tokens, and the user speaks after every fifth.
func work(id string, calls int, hourCache bool) *testLog {
	l := newLog(id)
	l.model = opus
	before, size := 0, 20_000
	for i := range calls {
		if i%5 == 0 {
			l.user("go on")
		}
		text, count := source(i)
		b := Billed{CacheRead: before, CacheWrite: size - before, Output: 30}
		if hourCache {
			b.CacheWriteHour = b.CacheWrite
		}
		l.calls(b, "Read", object{"file_path": l.nextID()}, text)
		before, size = size, size+30+count*8/5
	}
	return l
}

func TestShortSessionsCostWhatTheyDid(t *testing.T) {
	l := work("s", 4, false)
	w := whatIf(t, Query{}, l, l.fork("fork"))
	if w.AsInstalled != w.Actual || w.HostAlone != w.Actual || len(w.Moments) > 0 {
		t.Errorf("got %+v", w)
	}
}

func TestEachModelAndCacheHasItsOwnPrice(t *testing.T) {
	for _, test := range []struct {
		model string
		hour  int
		want  float64
	}{{opus, 0, 10 + 1250 + 5000}, {opus, 1000, 10 + 2000 + 5000}, {"claude-sonnet-4-5", 400, 10 + 750 + 800 + 10_000}} {
		l := newLog("s").user("go")
		l.model = test.model
		l.replies(Billed{Input: 10, CacheWrite: 1000, CacheWriteHour: test.hour, CacheRead: 100_000}, object{"type": "text", "text": "ok"})
		if r := report(t, Query{}, l); r.Tokens != test.want || r.Days[0].Tokens != test.want {
			t.Errorf("%+v: got %v", test, r.Cost)
		}
	}
}

func TestALongSessionSavesAsInstalled(t *testing.T) {
	l := work("s", 80, false)
	w := whatIf(t, Query{}, l)
	// The log passes 367,000, where today's host would summarize.
	if w.HostAlone.Compactions != 1 || w.Actual.Compactions != 0 || w.AsInstalled.Cost >= w.HostAlone.Cost || w.Replayed != 1 {
		t.Errorf("got %+v", w)
	}
	if len(w.Moments) != w.AsInstalled.Compactions || len(w.Moments) < 2 {
		t.Fatalf("got %+v for %d compactions", w.Moments, w.AsInstalled.Compactions)
	}
	if m := w.Moments[0]; m.Session != "s" || m.Tokens < 30_000 || m.Estimated || !strings.Contains(strings.Join(l.lines, ""), `"id":"`+m.Before+`"`) {
		t.Errorf("got %+v", m)
	}
	if dearer := whatIf(t, Query{}, work("s", 80, true)); dearer.Moments[0].Tokens <= w.Moments[0].Tokens {
		t.Errorf("with dearer writes it first compacts at %+v, and else at %+v", dearer.Moments[0], w.Moments[0])
	}
}

// The evaluation plays a log's own requests, and the what-if those of its digest.
func TestTheWhatIfAgreesWithTheEvaluation(t *testing.T) {
	l := work("s", 80, true)
	session, err := adapters.Read([]byte(strings.Join(l.lines, "\n")), "", "")
	must(t, err)
	scenario := window.Scenario{Compactor: window.AtOwnMoments, Threshold: 367_000, Options: compaction.DefaultOptions(nil)}
	played, err := window.Simulate(t.Context(), host.Requests(session), scenario)
	must(t, err)
	var want Outcome
	want.add(played)
	if got := whatIf(t, Query{}, l).AsInstalled; got != want || got.Compactions == 0 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAMomentOfALogThatWasNotReplayedSaysSo(t *testing.T) {
	source := Source{Paths: []string{folderOf(t, work("s", 80, false))}}
	l, err := source.load(t.Context())
	must(t, err)
	all, err := l.whatIf(t.Context(), Query{Threshold: EarlyThreshold}, false)
	must(t, err)
	if w := all[0]; w.Replayed != 0 || len(w.Moments) == 0 || !w.Moments[0].Estimated {
		t.Errorf("got %+v", w)
	}
}

func TestWhatWasCutAndIsNeededCostsARecall(t *testing.T) {
	needless, needy := work("s", 50, false), work("s", 50, false)
	for l, call := range map[*testLog]int{needless: 49, needy: 2} {
		text, _ := source(call)
		edit := object{"file_path": "a.go", "old_string": strings.Join(strings.SplitAfter(text, "\n")[100:140], ""), "new_string": ""}
		l.calls(Billed{CacheRead: 300_000, CacheWrite: 9000}, "Edit", edit, "ok")
	}
	without, with := whatIf(t, Query{}, needless).AsInstalled, whatIf(t, Query{}, needy).AsInstalled
	if without.Recalls != 0 || without.Edits != (window.Share{Kept: 1, Of: 1}) || with.Recalls != 1 || with.Edits.Kept != 0 || with.Cost <= without.Cost {
		t.Errorf("got %+v and %+v", without, with)
	}
}

func TestNoSettingIsGivenForCompactingLater(t *testing.T) {
	for threshold, want := range map[int]string{100_000: "CLAUDE_CODE_AUTO_COMPACT_WINDOW=133000 in the environment", 500_000: ""} {
		if w := whatIf(t, Query{Threshold: threshold}, work("s", 3, false)); w.Setting != want {
			t.Errorf("%d: got the setting %q", threshold, w.Setting)
		}
	}
}

func TestTheReplayCompactsWhereTheUserAsked(t *testing.T) {
	w := whatIf(t, Query{}, work("s", 10, false).compacts("manual").user("go on").says(20_200))
	if w.HostAlone.Compactions != 1 || w.AtDefault.Compactions != 1 {
		t.Errorf("got %+v", w)
	}
}

func TestCodexSavesByItsOwnLimit(t *testing.T) {
	l := newRollout("s").add(object{"type": "event_msg", "payload": object{"type": "task_started", "model_context_window": 258_400}}).message("user", "go")
	before, size := 0, 10_000
	for i := range 55 {
		text, count := source(i)
		l.runs(size, before, fmt.Sprint("cat ", i), text)
		before, size = size, size+10+count
	}
	w := whatIf(t, Query{Threshold: 80_000}, l)
	if w.AsInstalled != w.Actual || w.EarlyAlone.Cost >= w.Early.Cost || w.Early.Cost >= w.Actual.Cost {
		t.Errorf("got %+v", w)
	}
	advice := report(t, Query{Threshold: 80_000}, l).Advice[0]
	if advice.Command != "tokenstamp install codex --compact-at 80000" || !strings.Contains(advice.Why, "all Codex's own") {
		t.Errorf("got %+v", advice)
	}
}
