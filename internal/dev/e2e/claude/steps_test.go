//go:build e2e

package claude

import (
	"regexp"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

// buildLog is about 4,000 tokens, which is short enough for Claude Code to show whole. It trims a command's output.
func buildLog(id string) string { return strings.TrimSpace(mock.Log(id, 330)) }

// builds returns a call whose result is buildLog(id).
func (u *user) builds(id string) mock.Block {
	u.Write(id+".log", buildLog(id))
	return bash(id, "cat "+id+".log")
}

// filler is enough small steps that what came before is no longer recent.
func filler(name string) []mock.Reply { return errands(name, 3) }

// work takes a turn that leaves an old result behind for each id.
func (s *session) work(words string, ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.model.Plan(reply(s.builds(id)))
	}
	s.say(words, filler(ids[0])...)
}

// compact types /compact, and returns the request of the next turn.
func (s *session) compact() request {
	s.t.Helper()
	s.say("/compact")
	return s.say("Go on.")
}

var markPattern = regexp.MustCompile(`tokenstamp recall (\d+)\]`)

// wantCut checks that a result is shorter, and has one mark, which gives back the original.
func (s *session) wantCut(r request, id string) {
	s.t.Helper()
	result := r.result(id)
	marks := markPattern.FindAllStringSubmatch(result, -1)
	if len(marks) != 1 || len(result) >= len(buildLog(id)) {
		s.t.Fatalf("%s has %d marks in %d bytes; notices: %q", id, len(marks), len(result), s.notices)
	}
	if recalled := s.Tokenstamp("recall", marks[0][1]); strings.TrimSuffix(recalled, "\n") != buildLog(id) {
		s.t.Errorf("the mark of %s recalls %.80q", id, recalled)
	}
	if n := s.model.SummariesAsked(); n > 0 {
		s.t.Errorf("Claude Code asked for %d summaries", n)
	}
}

func (s *session) wantWhole(r request, id string) {
	s.t.Helper()
	if result := r.result(id); result != buildLog(id) {
		s.t.Errorf("%s has %d of its %d bytes", id, len(result), len(buildLog(id)))
	}
}

func (s *session) wantOnce(r request, pieces ...string) {
	s.t.Helper()
	for _, piece := range pieces {
		if n := r.count(piece); n != 1 {
			s.t.Errorf("the model gets %q %d times, want once", piece, n)
		}
	}
}

// wantNotice checks that the user was told one line.
func (s *session) wantNotice(piece string) {
	s.t.Helper()
	if len(s.notices) != 1 || !strings.Contains(s.notices[0], piece) || strings.Contains(s.notices[0], "\n") {
		s.t.Errorf("the user is told %q, want one line with %q", s.notices, piece)
	}
}
