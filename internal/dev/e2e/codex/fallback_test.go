//go:build e2e

package codex

import (
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

func TestFailOpen(t *testing.T) {
	t.Parallel()
	env := func(variables ...string) func(*user) {
		return func(u *user) { u.Env = append(u.Env, variables...) }
	}
	jevFault := func(fault jevtest.Fault) func(*user) {
		return func(u *user) {
			jev := jevtest.New(u.t)
			jev.FailAlways(fault)
			env(append(jev.Env(), "TOKENSTAMP_SCORER=jev", "TOKENSTAMP_TIMEOUT_MS=3000")...)(u)
		}
	}
	for _, c := range []struct {
		name, reason string
		arrange      func(*user)
		isRecorded   bool
	}{
		{"missing key", "TYPESAFE_API_KEY", env("TOKENSTAMP_SCORER=jev"), true},
		{"Jev error", "Insufficient credits", jevFault(jevtest.NoCredit), true},
		{"timeout", "3s", jevFault(jevtest.Hang), true},
		{"small reduction", "under the minimum of 99%", env("TOKENSTAMP_MIN_REDUCTION=0.99"), true},
		{"no headroom", "not even the newest message fits", env("TOKENSTAMP_BUDGET=20"), true},
		{"bad setting", "TOKENSTAMP_BUDGET must be", env("TOKENSTAMP_BUDGET=lots"), true},
		{"full disk", "no space left on device", func(u *user) { u.Env = append(u.Env, "TOKENSTAMP_DATA_DIR="+u.FullDisk()) }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := installed(t, directTools)
			c.arrange(u)
			s := u.newThread()
			u.compactsAlone(s)
			harness.Contains(t, s.told(), "tokenstamp leaves this compaction to Codex: ", c.reason)
			if c.isRecorded {
				harness.Contains(t, u.Doctor("codex").Get("lastRun.fallback").Str, c.reason)
				// With a bad setting, the second hook cannot find out that the first has told the user.
				want := 1
				if c.name == "bad setting" {
					want = 2
				}
				if records := len(u.Runs()); records != 1 || len(s.warnings) != want || strings.Contains(s.warnings[0], "\n") {
					t.Errorf("want one record and %d lines, got %d and %q", want, records, s.warnings)
				}
			}
		})
	}
}

func TestMissingBinary(t *testing.T) {
	t.Parallel()
	u := newUser(t, directTools)
	u.Tokenstamp("install", "codex")
	u.Write(u.hooksFile(), strings.ReplaceAll(u.Read(u.hooksFile()), `/tokenstamp `, `/gone/tokenstamp `))
	u.trustHooks()
	s := u.newThread()
	u.compactsAlone(s)
	harness.Contains(t, s.told(), "127")
	harness.Contains(t, u.Doctor("codex").Get("problems").Raw, "/gone/tokenstamp, which is gone")
}

func TestNoTranscript(t *testing.T) {
	t.Parallel()
	u := installed(t, directTools)
	s := u.server()
	s.open("thread/start", object{"cwd": u.Project, "ephemeral": true})
	u.compactsAlone(s)
	harness.Contains(t, s.told(), "this session has no transcript")
}

func TestDamagedTranscript(t *testing.T) {
	t.Parallel()
	u := installed(t, directTools)
	u.model.Plan(step{runs: `for f in ~/.codex/sessions/*/*/*/*.jsonl; do printf garbage 1<>"$f"; done`})
	s := u.newThread()
	u.compactsAlone(s)
	harness.Contains(t, s.told(), "the transcript cannot be read")
}

// compactsAlone asserts that a turn goes through a compaction, with Codex's summary and nothing of ours.
func (u *user) compactsAlone(s *server) {
	u.t.Helper()
	u.work("alpha", true)
	s.say(prompt)
	request, compactions := u.model.last()
	if restored := request.restored(); compactions != 1 || len(restored) != 0 {
		u.t.Fatalf("%d contexts after %d compactions, want none after 1", len(restored), compactions)
	}
	harness.Contains(u.t, strings.Join(request.texts("user"), "\n"), prompt, hostSummary)
}
