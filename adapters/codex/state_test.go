package codex

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/sjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
	"github.com/tokenstamp/tokenstamp/internal/dev/rollouttest"
)

func (s *session) statePath() string {
	return thread{&host.Run{Settings: &settings.Settings{DataDir: s.dataDir}, Origin: store.Origin{Session: "s1"}}, s.Path}.statePath()
}

func (s *session) editState(change func([]byte) []byte) {
	data, err := os.ReadFile(s.statePath())
	s.must(err)
	s.must(os.WriteFile(s.statePath(), change(data), 0o600))
}

func TestRestoresOnceAmongManyHooks(t *testing.T) {
	s := newSession(t)
	s.work("alpha", 4)
	var restored atomic.Int32
	atOnce := func(hook func()) {
		var hooks sync.WaitGroup
		for range 50 {
			hooks.Go(hook)
		}
		hooks.Wait()
	}
	atOnce(func() { s.preCompact() })
	s.Compact()
	atOnce(func() {
		if s.start("compact") != "" {
			restored.Add(1)
		}
	})
	if restored.Load() != 1 {
		t.Errorf("restored %d times", restored.Load())
	}
	if records := s.records(); len(records) != 1 {
		for _, record := range records {
			t.Logf("fallback: %q", record.Fallback)
		}
		t.Errorf("%d records of one compaction", len(records))
	}
}

func TestRestoresAgainOnlyIfCodexNeverGotIt(t *testing.T) {
	s := newSession(t)
	s.work("alpha", 4)
	s.Compact()
	lapse := func() {
		s.editState(func(state []byte) []byte {
			state, _ = sjson.SetBytes(state, "claimedAt", time.Now().Add(-claimLife))
			return state
		})
	}
	restored := s.start("compact")
	lapse()
	hooktest.Counts(t, s.start("resume"), 1, "Reading alpha 0.")

	s.Add(rollouttest.Message("developer", "hooks.additional_context", restored))
	lapse()
	hooktest.Counts(t, s.start("resume"), 0, "alpha")

	// Another compaction drops it, though the model has not worked since.
	hooktest.Counts(t, s.round(), 1, "Reading alpha 0.")
}

func TestUsesNoStateButThisCompactions(t *testing.T) {
	spoil := func(s *session, path string, value any) {
		s.editState(func(state []byte) []byte {
			state, _ = sjson.SetBytes(state, path, value)
			return state
		})
	}
	for name, then := range map[string]func(*session){
		"more work since": func(s *session) { s.work("beta", 1) },
		"a later format":  func(s *session) { spoil(s, "version", stateVersion+1) },
		"a null message":  func(s *session) { spoil(s, "choice.messages.0", nil) },
		"cut short":       func(s *session) { s.editState(func(state []byte) []byte { return state[:len(state)-9] }) },
		"old": func(s *session) {
			s.must(os.Chtimes(s.statePath(), time.Time{}, time.Now().Add(-2*datadir.StateLifetime)))
		},
		"another rollout": func(s *session) {
			s.must(os.Rename(s.Path, s.Path+"2"))
			s.Path += "2"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.work("alpha", 4)
			s.preCompact()
			// This word shows if the state is used.
			s.editState(func(state []byte) []byte { return bytes.ReplaceAll(state, []byte("Reading"), []byte("Stale")) })
			then(s)
			s.Compact()
			restored := s.start("compact")
			hooktest.Counts(t, restored, 1, "Reading alpha 0.")
			hooktest.Counts(t, restored, 0, "Stale")
		})
	}
}

func TestStateIsShortLived(t *testing.T) {
	s := newSession(t)
	s.work("alpha", 4)
	s.preCompact()
	abandoned := filepath.Join(s.dataDir, stateFolder(), "abandoned.json")
	s.must(os.WriteFile(abandoned, nil, 0o600))
	s.must(os.Chtimes(abandoned, time.Time{}, time.Now().Add(-2*datadir.StateLifetime)))
	s.round()

	if _, err := os.Stat(abandoned); err == nil {
		t.Error("an old state is still there")
	}
	state, err := os.ReadFile(s.statePath())
	s.must(err)
	hooktest.Counts(t, string(state), 0, "alpha")
}

func TestOpensStoredState(t *testing.T) {
	const stored = "../../testdata/stored/codex-state/"
	// Jev cannot be asked, so what is restored can only come from the state.
	t.Setenv("TYPESAFE_API_KEY", "")
	for state, want := range map[string]string{
		"chosen.json":   "[cut from 100 lines: tokenstamp recall ",
		"declined.json": silence,
		"claimed.json":  silence,
	} {
		s := newSession(t, "--scorer=jev", "--jev-base-url=http://127.0.0.1:0")
		s.Path = stored + "rollout.jsonl"
		data, err := os.ReadFile(stored + state)
		s.must(err)
		data = bytes.Replace(data, []byte(`"claimedAt":"20`), []byte(`"claimedAt":"99`), 1) // so that it has not lapsed
		s.must(os.Mkdir(filepath.Dir(s.statePath()), 0o700))
		s.must(os.WriteFile(s.statePath(), data, 0o600))
		hooktest.Counts(t, s.send(map[string]any{"hook_event_name": "SessionStart", "source": "compact"}).Raw, 1, want)
	}
}

func TestAStoredReportIsRecorded(t *testing.T) {
	s := newSession(t)
	s.Path = "../../testdata/stored/codex-state/rollout.jsonl"
	data, err := os.ReadFile("../../testdata/stored/hand-over/codex-state.json")
	s.must(err)
	// The choice nearly fills its cap, so a longer preamble than that release's would rightly have it made anew.
	data = bytes.Replace(data, []byte(`"cap":900`), []byte(`"cap":2000`), 1)
	s.must(os.Mkdir(filepath.Dir(s.statePath()), 0o700))
	s.must(os.WriteFile(s.statePath(), data, 0o600))
	hooktest.Counts(t, s.start("compact"), 1, "<tokenstamp-context>")
	if records := s.records(); len(records) != 1 || records[0].Trigger != "manual" || records[0].Stats.ResultsTruncated == 0 {
		t.Errorf("the history has %+v", records)
	}
}
