//go:build e2e

package claude

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// The model's window, and the size at which Claude Code compacts it.
const (
	windowTokens    = 200_000
	thresholdTokens = 167_000
)

// billsAsClaude gives the user a current model, which bills more tokens than we count and refuses stale thinking.
// Only Claude Code starts compactions.
func (u *user) billsAsClaude() *user {
	u.flags = append(u.flags, "--model", "claude-sonnet-5-6")
	u.Env = append(u.Env, "TOKENSTAMP_TIMING=host")
	u.model.Bill(windowTokens)
	return u
}

// writes returns a step in which the model thinks, writes a file, builds it and tests it.
func (u *user) writes(step int) mock.Reply {
	id := fmt.Sprint("step", step)
	write := map[string]any{"file_path": filepath.Join(u.Project, id+".go"), "content": mock.Source(step)}
	return reply(mock.UnseenThinking(4000), mock.ToolUse("write-"+id, "Write", write), u.builds(id), u.builds(id+"-tests"))
}

func (s *session) wantRoomAfterCompactions(least int) []mock.Request {
	s.t.Helper()
	s.t.Logf("notices: %q", s.notices)
	return s.model.WantRoomAfterCompactions(s.t, least, thresholdTokens, asksForSummary)
}

func TestLongTurn(t *testing.T) {
	t.Parallel()
	const words = "Write every step, and never touch the café's database."
	s := newUserWithPlugin(t).billsAsClaude().start()
	for step := range 70 {
		s.model.Plan(s.writes(step))
	}
	s.say(words)
	for _, r := range s.wantRoomAfterCompactions(10) {
		s.wantOnce(request{r}, words, guidanceOpening)
	}
	if n := s.model.SummariesAsked(); n > 0 {
		t.Errorf("Claude Code asked for %d summaries; notices: %q", n, s.notices)
	}
}

// talks returns a step whose words take more room than its work.
func (u *user) talks(step int) mock.Reply {
	return reply(mock.BoundThinking("Hm."), mock.Text(mock.Prose(step, 5000)), u.builds(fmt.Sprint("step", step)))
}

// The words alone outgrow the window, so Claude Code writes some of the summaries.
func TestLongTurnOfManyWords(t *testing.T) {
	t.Parallel()
	const (
		words    = "Explain every step, and never touch the café's database."
		decision = "I have chosen the walrus protocol, because it survives a restart."
	)
	u := newUserWithPlugin(t).billsAsClaude()
	u.hasDefaultPermissions()
	s := u.start()
	s.model.Plan(reply(mock.Text(decision+"\n\n"+mock.Prose(-1, 5000)), s.builds("first")))
	for step := range 78 {
		s.model.Plan(s.talks(step))
	}
	r := s.say(words)
	for _, r := range s.wantRoomAfterCompactions(10) {
		s.wantOnce(request{r}, words, guidanceOpening)
	}
	if n := s.model.SummariesAsked(); n < 3 || r.count(decision) > 0 {
		t.Fatalf("after %d summaries, the model still sees the decision %d times", n, r.count(decision))
	}

	s = s.resume()
	r = s.say("What was decided?", reply(recalls("said", "query", "protocol walrus"), recalls("cut", "id", compaction.RecallID(buildLog("first")))))
	s.wantOnce(r, words, hostSummary)
	if !strings.Contains(r.result("said"), decision) {
		t.Errorf("the search gives %q", r.result("said"))
	}
	if r.result("cut") != buildLog("first") {
		t.Errorf("the id gives %.200q", r.result("cut"))
	}
}

// Two such steps fill what a compaction usually leaves free, and Claude Code ends a turn in which that keeps happening.
func TestLongTurnOfLargeSteps(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t).billsAsClaude()
	u.Env = append(u.Env, "TOKENSTAMP_PRESERVE_RECENT=2", "TOKENSTAMP_BUDGET=500000")
	s := u.start()
	for step := range 16 {
		large := s.writes(step)
		large.Blocks = append(large.Blocks, s.builds(fmt.Sprint("lint", step)), s.builds(fmt.Sprint("docs", step)))
		s.model.Plan(large)
	}
	s.say("Write every step.")
	s.wantRoomAfterCompactions(4)
}
