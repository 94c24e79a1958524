package usage

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
)

// A billedSession writes a log of Claude Code, and keeps the account of a provider that caches the prefix of each request.
type billedSession struct {
	*testLog
	size, cached int
	cost         float64
}

const startupTokens, cutTo = 20_000, 45_000

func newBilledSession(id string) *billedSession {
	s := &billedSession{testLog: newLog(id).user("go"), size: startupTokens}
	s.model = opus
	return s
}

func (s *billedSession) call(tool string, input object, result string, resultTokens int) {
	s.cost += 0.05*float64(s.cached) + 1.25*float64(s.size-s.cached)
	s.calls(Billed{CacheRead: s.cached, CacheWrite: s.size - s.cached, Output: 10}, tool, input, result)
	s.cached, s.size = s.size, s.size+resultTokens
}

func (s *billedSession) works(calls int) *billedSession {
	for range calls {
		s.call("Bash", object{}, words(2700), 5000)
	}
	return s
}

func (s *billedSession) pauses() *billedSession {
	s.now, s.cached = s.now.Add(time.Hour), 0
	return s
}

func (s *billedSession) isCut() *billedSession {
	s.claude("system", object{"subtype": "compact_boundary", "parentUuid": nil, "compactMetadata": object{"trigger": "auto"}})
	s.user("go").user("[cut: tokenstamp recall 0123456789]")
	s.size, s.cached = cutTo, min(s.cached, startupTokens/2)
	return s
}

func (s *billedSession) recalls() *billedSession {
	s.call("mcp__tokenstamp__recall", object{}, words(800), 1500)
	return s
}

func savingOf(t *testing.T, records []runs.Record, logs ...*testLog) *Report {
	t.Helper()
	source := Source{Paths: []string{folderOf(t, logs...)}, DataDir: t.TempDir()}
	for _, record := range records {
		must(t, runs.Append(source.DataDir, record, store.Limits{}))
	}
	r, err := Read(t.Context(), source, Query{}, false)
	must(t, err)
	return r
}

func TestTheSavingAgreesWithTheProvidersAccount(t *testing.T) {
	fresh := func() *billedSession { return newBilledSession("s") }
	for name, test := range map[string]struct{ with, without *billedSession }{
		"warm":    {fresh().works(25).isCut().works(30), fresh().works(55)},
		"twice":   {fresh().works(20).isCut().works(20).isCut().works(20), fresh().works(60)},
		"a pause": {fresh().works(25).pauses().isCut().works(5), fresh().works(25).pauses().works(5)},
		"recalls": {fresh().works(25).isCut().works(2).recalls().recalls().works(20).pauses().works(2), fresh().works(47).pauses().works(2)},
		"a loss":  {fresh().works(15).isCut().recalls().works(2), fresh().works(17)},
	} {
		r := savingOf(t, nil, test.with.testLog)
		want := 1 - test.with.cost/test.without.cost
		if math.Abs(r.Saving.Share-want) > 0.005 || math.Abs(r.Saving.Tokens-test.with.cost) > 1 {
			t.Errorf("%s: got %+v, want a share of %.3f", name, r.Saving.Balance, want)
		}
		if isLoss := strings.HasPrefix(r.Headline, "tokenstamp has added "); isLoss != (name == "a loss") {
			t.Errorf("%s: got %q", name, r.Headline)
		}
	}
}

func TestTheHostAloneWouldHaveSummarized(t *testing.T) {
	with, unlimited := newBilledSession("s").works(60).isCut().works(60), newBilledSession("s").works(120)
	if r := savingOf(t, nil, with.testLog); r.Saving.HostAlone > 0.8*unlimited.cost {
		t.Errorf("got %v, though the context would never have passed 367,000", r.Saving.HostAlone)
	}
}

func TestAnotherPluginsCompactionIsNotOurs(t *testing.T) {
	s := newBilledSession("s").works(20).isCut().works(5)
	for i, line := range s.lines {
		s.lines[i] = strings.ReplaceAll(line, "tokenstamp", "other")
	}
	if r := savingOf(t, nil, s.testLog); r.Saving != nil {
		t.Errorf("got %+v", r.Saving)
	}
}

func TestAHandOverIsAFallbackAndACost(t *testing.T) {
	s := newBilledSession("s").works(20)
	record := runs.Record{Host: "claude", SessionID: "s", CreatedAt: s.now, Fallback: "no room", HandedOver: true, Restored: runs.Size{Tokens: 10_000}}
	s.compacts("auto")
	s.size, s.cached = cutTo, 0
	r := savingOf(t, []runs.Record{record}, s.works(11).testLog)
	const handOver = 1.85 * 10_000
	if got := r.Saving; got.Fallbacks != 1 || got.Compactions != 0 || math.Abs(got.Tokens-got.HostAlone-handOver*(1.25+10*0.05)) > 20 {
		t.Errorf("got %+v", got.Balance)
	}
}

func TestAnOpenCodeCutIsKnownByItsRecord(t *testing.T) {
	l := export("ses", Billed{CacheWrite: 100_000}, Billed{CacheRead: 100_000}, Billed{CacheWrite: 40_000}, Billed{CacheRead: 40_000})
	// OpenCode may date the response just before it asks the plugin, or just after.
	for _, offset := range []time.Duration{-time.Second, time.Second} {
		record := runs.Record{Host: "opencode", SessionID: "ses", Chosen: "pause", CreatedAt: start.Add(2*time.Minute + offset)}
		got := savingOf(t, []runs.Record{record}, l).Saving
		if want := 60_000 * (1.25 + 0.05); got == nil || got.Compactions != 1 || math.Abs(got.HostAlone-got.Tokens-want) > 20 {
			t.Errorf("%v: got %+v, want %v saved", offset, got, want)
		}
	}
}

func TestSignsOfHarmStandBesideTheUsualRate(t *testing.T) {
	s := newBilledSession("s").works(7)
	read := func() { s.call("Read", object{"file_path": "/a.go"}, "text", 10) }
	read()
	read()
	s.works(17).isCut()
	read()
	read()
	s.call("Edit", object{"file_path": "/a.go"}, "Error: no match", 10)
	s.recalls().works(7)
	want := []Sign{{"recalls", 1, 10, 0}, {"files read again", 2, 20, 5}, {"failed edits", 1, 10, 0}}
	if got := savingOf(t, nil, s.testLog).Saving.Harm; !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestPiStoresOurEditsAfterTheFirstResponseThatHadThem(t *testing.T) {
	l := newLog("s").add(object{"type": "session", "id": "s"})
	responds := func(read, written int) {
		usage := object{"cacheRead": read, "cacheWrite": written, "cacheWrite1h": written}
		l.add(object{"type": "message", "message": object{"role": "assistant", "model": opus, "usage": usage, "content": "ok"}})
	}
	responds(0, 100_000)
	responds(2000, 38_000)
	for range 2 {
		l.add(object{"type": "context_edit", "targetId": "a", "replacement": object{"content": "[cut: tokenstamp recall 0123456789]"}})
	}
	responds(40_000, 0)
	got := savingOf(t, nil, l).Saving
	if want := 2*100_000 + 2*0.05*100_000; got == nil || got.Compactions != 1 || math.Abs(got.HostAlone-want) > 20 {
		t.Errorf("got %+v, want %v with the host alone", got, want)
	}
}

func TestALossIsAReasonToUninstall(t *testing.T) {
	var logs []*testLog
	for i := range 5 {
		logs = append(logs, newBilledSession(fmt.Sprint("s", i)).works(15).isCut().works(2).testLog)
	}
	installIn(t, newHome(t, logs...))
	r, err := Read(t.Context(), Source{}, Query{}, false)
	must(t, err)
	if !strings.HasPrefix(r.Headline, "tokenstamp has added ") || r.Advice[0].Command != "tokenstamp uninstall claude" {
		t.Errorf("got %q and %+v", r.Headline, r.Advice)
	}
}
