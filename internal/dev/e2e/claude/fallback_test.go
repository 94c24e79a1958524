//go:build e2e

package claude

import (
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

func TestFailsOpen(t *testing.T) {
	t.Parallel()
	sets := func(variables ...string) func(*user) {
		return func(u *user) { u.Env = append(u.Env, variables...) }
	}
	jevFails := func(fault jevtest.Fault, variables ...string) func(*user) {
		return func(u *user) {
			jev := jevtest.New(u.t)
			jev.FailAlways(fault)
			u.Env = append(append(u.Env, "TOKENSTAMP_SCORER=jev"), append(jev.Env(), variables...)...)
		}
	}
	binaryRuns := func(script string) func(*user) {
		return func(u *user) { u.Env = append(u.Env, "TOKENSTAMP_BIN="+u.StandIn(script)) }
	}
	tests := []struct {
		name    string
		prepare func(*user)
		reason  string
	}{
		{"no binary", sets("TOKENSTAMP_BIN=/gone/tokenstamp"), "/gone/tokenstamp"},
		{"crash", binaryRuns("cat >/dev/null; printf 'panic: oh no\\n\\ngoroutine 1' >&2; exit 2"), "status 2. panic: oh no"},
		{"other program", binaryRuns("cat >/dev/null; echo hello"), "JSON"},
		{"hang", binaryRuns(`case $(cat) in *'"trigger"'*) exec sleep 300; esac; echo '{"name":"recall","timeoutMs":1500}'`), "1500ms"},
		{"bad setting", sets("TOKENSTAMP_BUDGET=lots"), "TOKENSTAMP_BUDGET"},
		{"no key", sets("TOKENSTAMP_SCORER=jev"), "TYPESAFE_API_KEY"},
		{"Jev refuses", jevFails(jevtest.NoCredit), "402"},
		{"Jev hangs", jevFails(jevtest.Hang, "TOKENSTAMP_TIMEOUT_MS=500"), "500ms"},
		{"full disk", func(u *user) { u.Env = append(u.Env, "TOKENSTAMP_DATA_DIR="+u.FullDisk()) }, "no space left"},
		{"small reduction", sets("TOKENSTAMP_MIN_REDUCTION=0.99"), "under the minimum"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			u := newUserWithPlugin(t)
			tt.prepare(u)
			s := u.start()
			s.work("Build it.", "old")
			s.wantHostSummary(s.compact(), tt.reason)
		})
	}
}

func TestWordsNoLongerFit(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	u.Env = append(u.Env, "TOKENSTAMP_MIN_REDUCTION=0")
	s := u.start()
	s.work(strings.Repeat("word ", 110_000), "old")
	s.wantHostSummary(s.say("Go on.", fillsContext(reply(s.builds("last")))), "no longer fits")
	if report, _ := u.Command(harness.Binary(), "doctor").Output(); !strings.Contains(string(report), "no longer fits") {
		t.Errorf("doctor does not give the reason:\n%s", report)
	}
}

func (s *session) wantHostSummary(r request, reason string) {
	s.t.Helper()
	s.wantOnce(r, hostSummary)
	s.wantNotice("leaves this compaction to Claude Code: ")
	s.wantNotice(reason)
}
