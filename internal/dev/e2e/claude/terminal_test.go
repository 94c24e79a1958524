//go:build e2e

package claude

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func TestTerminalShowsTheConversationOnce(t *testing.T) {
	t.Parallel()
	for _, view := range []string{"fullscreen", "default"} {
		t.Run(view, func(t *testing.T) {
			u := newUserWithPlugin(t).paysByCache()
			u.Env = append(u.Env, "TOKENSTAMP_BUDGET=1") // so that calls go too
			wantClean := func(screen string) {
				t.Helper()
				harness.Counts(t, screen, 1, "Port the parser.", "Next I check parser3.", "It is ported.", "Now the lexer.", "That is done too.")
				harness.Lacks(t, screen, "system-reminder", guidanceOpening, "calls removed", "tokenstamp: tokenstamp")
			}
			s := u.openTerminal(view, "--session-id")
			s.say("Port the parser.", "It is ported.", append(u.steps("parser", 10), u.saves("a.txt", "a1"))...)
			s.awaitIdle()
			u.pauses()
			screen := s.say("Now the lexer.", "That is done too.", u.saves("a.txt", "a2"))
			wantClean(screen)
			harness.Counts(t, screen, 1, "tokenstamp: took the history", afterPause)
			u.wantNoHarm()
			if view == "fullscreen" {
				s.awaitIdle()
				screen = s.say("Once more.", "All is well.", append(u.steps("more", 8), u.waitsAnHour())...)
				harness.Counts(t, screen, 2, "tokenstamp:", "tokenstamp: took the history")
				s.awaitIdle()
				s.say("And the last.", "Finished.", append(u.steps("last", 2), filler("last")...)...)
				s.awaitIdle()
				s.enter("/compact")
				wantClean(s.await("Compacted"))
				screen = s.say("And now?", "Nothing.")
				wantClean(screen)
				harness.Counts(t, screen, 1, "Once more.", "All is well.", "And now?")
				harness.Counts(t, screen, 3, "tokenstamp:")
			}
			s.exit()

			s = u.openTerminal(view, "--resume")
			s.await("Port the parser.")
			wantClean(s.await("That is done too."))
			s.enter("/rewind")
			_, menu, _ := strings.Cut(s.await("a.txt +1 -1"), "Restore the code")
			harness.Counts(t, menu, 2, "a.txt +1")
			harness.Lacks(t, menu, "No code restore", "calls removed")
			s.tmux("send-keys", "Escape")
			s.exit()
		})
	}
}

// A terminal is Claude Code's own interface, in tmux.
type terminal struct {
	*user
	socket string
}

// openTerminal starts Claude Code in a window that is high enough for a whole test.
func (u *user) openTerminal(view, sessionFlag string) *terminal {
	u.t.Helper()
	u.Write(filepath.Join(u.Home, ".claude.json"), fmt.Sprintf(`{"hasCompletedOnboarding":true,"theme":"dark",
		"customApiKeyResponses":{"approved":["dummy"]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`, u.Project))
	s := &terminal{u, filepath.Join(u.Home, "tmux"+sessionFlag)}
	s.tmux(append([]string{
		"new-session", "-d", "-x", "220", "-y", "300", cli(), "--settings", fmt.Sprintf(`{"tui":%q,"promptSuggestionEnabled":false}`, view),
		"--permission-mode", "default", "--allowedTools", u.allowed, sessionFlag, u.sessionID,
	}, u.flags...)...)
	u.t.Cleanup(func() { _ = u.Command("tmux", "-S", s.socket, "kill-server").Run() }) // it may have ended
	s.await("❯")
	return s
}

func (s *terminal) tmux(args ...string) string {
	s.t.Helper()
	return s.Run("tmux", append([]string{"-S", s.socket}, args...)...)
}

func (s *terminal) screen() string { return s.tmux("capture-pane", "-p", "-J") }

// await returns the screen once it shows some words.
func (s *terminal) await(words string) string {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		screen := s.screen()
		if strings.Contains(screen, words) {
			return screen
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("the screen does not show %q:\n%s", words, screen)
		}
	}
}

func (s *terminal) enter(line string) {
	s.t.Helper()
	s.tmux("send-keys", "-l", line)
	s.await(line)
	s.tmux("send-keys", "Enter")
}

func (s *terminal) awaitIdle() {
	s.t.Helper()
	s.await("? for shortcuts")
}

func (s *terminal) exit() {
	s.t.Helper()
	s.awaitIdle()
	s.enter("/exit")
	for s.Command("tmux", "-S", s.socket, "has-session").Run() == nil {
		time.Sleep(100 * time.Millisecond)
	}
}

// say takes a turn that ends in an answer, and returns the screen.
func (s *terminal) say(prompt, answer string, replies ...mock.Reply) string {
	s.t.Helper()
	s.model.Plan(append(replies, reply(mock.Text(answer)))...)
	s.enter(prompt)
	return s.await(answer)
}
