package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
	"github.com/tokenstamp/tokenstamp/internal/dev/rollouttest"
)

func (s *session) bills(total int) {
	s.Record("event_msg", rollouttest.Object{"type": "token_count", "info": rollouttest.Object{"last_token_usage": rollouttest.Object{"total_tokens": total}}})
}

func TestWorkThatFitsComesBackWhole(t *testing.T) {
	s := newSession(t)
	s.Run("cat app.conf", "port = 8080\nhost = example\n")
	s.work("alpha", 4)
	restored := s.round()
	hooktest.Counts(t, restored, 1, "port = 8080\nhost = example\n", logOf("alpha0"), logOf("alpha3"))
	hooktest.Counts(t, restored, 0, "[cut from", "did not fit")
}

func TestTheCapIsInCodexsTokens(t *testing.T) {
	// The work has about 26,000 of our tokens, and a fifth of the window is 16,000 of Codex's.
	for billed, want := range map[int]int{26_000: 16_000, 41_600: 10_000} {
		for _, isPrepared := range []bool{true, false} {
			s := newSession(t)
			s.Record("event_msg", rollouttest.Object{"type": "task_started", "model_context_window": 80_000})
			s.work("alpha", 21)
			s.bills(billed)
			if isPrepared {
				s.send(map[string]any{"hook_event_name": "PreCompact", "trigger": "manual"})
			}
			s.Compact()
			s.bills(500)
			if got := tokens.Count(s.start("compact")); got > want*105/100 || got < want*85/100 {
				t.Errorf("billed %d, prepared %v: %d tokens, want about %d", billed, isPrepared, got, want)
			}
		}
	}
}

func TestWhatCodexKeepsLeavesLessRoom(t *testing.T) {
	s := newSession(t)
	s.Record("event_msg", rollouttest.Object{"type": "task_started", "model_context_window": 20_000})
	s.User(strings.Repeat(" word", 10_000))
	s.work("alpha", 8)
	if got := tokens.Count(s.round()); got == 0 || got > 2000 {
		t.Errorf("%d tokens, want what fills three fifths of 20,000 beside 10,000", got)
	}
}

func TestWordsOutliveLaterCompactions(t *testing.T) {
	const decision, rule = "I chose SQLite, since the host has no server.", "Never touch prod.yaml."
	s := newSession(t, "--budget=3000")
	s.User(rule)
	s.Assistant(decision)
	var restored string
	for round := range 4 {
		s.User(fmt.Sprint("Wish ", round))
		s.work(fmt.Sprint("topic", round, "-"), 4)
		s.preCompact()
		s.CompactKeeping(rollouttest.Message("user", "user.text", fmt.Sprint("Wish ", round)))
		restored = s.start("compact")
		s.Add(rollouttest.Message("developer", "hooks.additional_context", restored))
	}
	hooktest.Counts(t, restored, 1, rule, "Wish 1", "Wish 2")
	hooktest.Counts(t, restored, 0, "Wish 3")
	for _, text := range []string{decision, rule, "Wish 3", rollouttest.Summary, logOf("topic0-0")} {
		hooktest.Counts(t, s.stored(text), 1, text)
	}
}

func TestARunIsRecordedWhenTheWorkIsRestored(t *testing.T) {
	s := newSession(t, "--budget=3000")
	s.work("alpha", 4)
	s.preCompact() // and the user cancels
	if records := s.records(); len(records) > 0 {
		t.Errorf("a plan is recorded: %+v", records)
	}
	s.work("beta", 1)
	s.round()
	if records := s.records(); len(records) != 1 || records[0].Trigger != "auto" || len(records[0].Decisions) != 11 || records[0].Project == "" {
		t.Errorf("the history has %+v", records)
	}
}

func TestAPlanThatIsGivenUpStoresNothing(t *testing.T) {
	s := newSession(t, "--min-reduction=0.99")
	s.work("alpha", 4)
	hooktest.Counts(t, s.preCompact().Get("systemMessage").Str, 1, "under the minimum")
	if files, _ := filepath.Glob(filepath.Join(s.dataDir, "store", "*")); len(files) > 0 || s.stored(logOf("alpha0")) != "" {
		t.Errorf("stored %v", files)
	}
}

func TestASubagentsWorkIsStored(t *testing.T) {
	s := newSession(t)
	s.work("alpha", 2)
	if reply := s.send(map[string]any{"hook_event_name": "PreCompact", "agent_id": "a1"}); reply.Raw != silence || len(s.records()) > 0 {
		t.Errorf("the reply is %s, and the history %+v", reply, s.records())
	}
	hooktest.Counts(t, s.stored("Reading alpha 1."), 1, "alpha")
}

func TestATornLineIsSkippedWithANote(t *testing.T) {
	for _, torn := range []string{`{"type":"response_item","payload":{"type":"mess`, "\x00\x00\x00\x00"} {
		s := newSession(t)
		f, err := os.OpenFile(s.Path, os.O_APPEND|os.O_WRONLY, 0)
		s.must(err)
		fmt.Fprintln(f, torn)
		s.must(f.Close())
		s.work("alpha", 2)
		hooktest.Counts(t, s.preCompact().Get("systemMessage").Str, 1, "will restore", "line 4")
		s.Compact()
		reply := s.send(map[string]any{"hook_event_name": "SessionStart", "source": "compact"})
		hooktest.Counts(t, reply.Raw, 1, "Reading alpha 0.", "line 4")
		hooktest.Counts(t, strings.Join(s.records()[0].Notes, "\n"), 1, "line 4")
	}
}
