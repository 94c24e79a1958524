package usage

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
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

func TestWithoutACompactionTheReplayIsTheLog(t *testing.T) {
	l := reads("s", 22, source)
	l.says(160_000) // after a pause, with nothing cached
	w := whatIf(t, Query{}, l, l.fork("fork"), reads("short", 2, source))
	if w.AtDefault != w.Actual || w.Early.Compactions == 0 {
		t.Errorf("got %+v", w)
	}
}

func TestCompactingEarlyInALargeWindowSaves(t *testing.T) {
	w := whatIf(t, Query{Threshold: 100_000}, reads("s", 70, source))
	if w.AtDefault != w.Actual || w.Early.Sent > 70*100_000 || w.Early.Cost >= w.Actual.Cost {
		t.Errorf("got %+v", w)
	}
	// Each compaction writes the cache anew, so the cost falls by less than the tokens.
	if float64(w.Early.Cost)/float64(w.Actual.Cost) <= float64(w.Early.Sent)/float64(w.Actual.Sent) {
		t.Errorf("got %+v", w)
	}
	if !strings.HasPrefix(w.Setting, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=133000") {
		t.Errorf("got the setting %s", w.Setting)
	}
}

func TestNoSettingIsGivenForCompactingLater(t *testing.T) {
	if w := whatIf(t, Query{Threshold: 300_000}, reads("s", 3, source)); w.Setting != "" {
		t.Errorf("got the setting %s", w.Setting)
	}
}

func TestAgainstTheHostsSummaryItIsMore(t *testing.T) {
	l := reads("s", 27, source).compacts("auto")
	for i := range 10 {
		l.calls(Billed{CacheRead: 20_000, CacheWrite: 200 + i}, "Bash", object{}, "ok")
	}
	w := whatIf(t, Query{}, l)
	if w.Actual.Compactions != 1 || w.AtDefault.Compactions != 1 || w.AtDefault.Sent <= w.Actual.Sent {
		t.Errorf("got %+v", w)
	}
	r := &Report{WhatIf: []WhatIf{w}}
	if row := r.replays().rows[1]; !strings.HasSuffix(row[4], "% more") {
		t.Errorf("the report says %q", row)
	}
}

func TestTheReplayCompactsWhereTheUserAsked(t *testing.T) {
	w := whatIf(t, Query{}, reads("s", 10, source).compacts("manual").user("go on").says(20_200))
	if w.AtDefault.Compactions != 1 || w.Early != w.AtDefault {
		t.Errorf("got %+v", w)
	}
}

func TestCodexStillWritesItsSummary(t *testing.T) {
	l := newRollout("s").add(object{"type": "event_msg", "payload": object{"type": "task_started", "model_context_window": 258_400}}).message("user", "go")
	before, size := 0, 10_000
	for i := range 40 {
		text, count := source(i)
		l.runs(size, before, fmt.Sprint("cat ", i), text)
		before, size = size, size+10+count
	}
	w := whatIf(t, Query{Threshold: 80_000}, l)
	if w.AtDefault != w.Actual || w.Early.Compactions < 1 || w.Early.Sent >= w.Actual.Sent || !strings.Contains(w.Setting, "limit = 80000") {
		t.Errorf("got %+v", w)
	}
}
