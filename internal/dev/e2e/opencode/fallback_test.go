//go:build e2e

package opencode

import (
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/jevtest"
)

func TestOpenCodeCompactsWhenWeCannot(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name, reason string
		options      func(*testing.T) object
	}{
		{"missing binary", "cannot be started", with(object{"binary": "/nowhere/tokenstamp"})},
		{"unknown option", "--no-such-option", with(object{"noSuchOption": 1})},
		{"small reduction", "under the minimum", with(object{"minReductionRatio": 0.99})},
		{"Jev timeout", "jev scorer", withJev(jevtest.Hang)},
		{"crash", "status 2. panic: broken", withBinary("echo 'panic: broken' >&2; exit 2")},
		{"strange answer", "not one that this plugin knows", withBinary(`echo '{"result": {}, "notice": ""}'`)},
		{"hang", "gave no answer within 5 s", withBinary(`grep -q advise && echo '{"due": ""}' || exec sleep 600`)},
		{"full disk", "no space left", withFullDisk},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			plugin := object{"package": harness.Checkout("adapters/plugins/opencode"), "options": test.options(t)}
			u := newUser(t, object{"plugins": []object{plugin}})
			u.fellBack(u.fillContext(), test.reason)
		})
	}
}

func TestTooLittleHeadroom(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{}).install()
	u.Env = append(u.Env, "TOKENSTAMP_MIN_REDUCTION=0")
	u.fellBack(u.say(strings.Repeat("1 2 3 4 5 6 7 8\n", 4500), u.reads(fullTokens, "a")...), "no longer fits")
}

func TestOurSummaryAndOpenCodesFollowEachOther(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{}).install()
	u.fillContext()

	u.Env = append(u.Env, "TOKENSTAMP_SCORER=jev")
	u.fellBack(u.say("Second.", u.reads(fullTokens, "h")...), "TYPESAFE_API_KEY")

	u.Env = append(u.Env, "TOKENSTAMP_SCORER=local")
	u.say("Third.", u.reads(fullTokens, "i", "j", "k", "l", "m", "n")...)
	u.seesOnce(compaction.ContextTag, hostSummary, "Second.", "Third.")
}

// fellBack checks that the turn went on from OpenCode's own summary, and that one line says why.
func (u *user) fellBack(output, reason string) {
	u.t.Helper()
	u.wantSummaries(1)
	u.seesOnce(hostSummary)
	_, notice, _ := strings.Cut(output, "tokenstamp leaves this compaction to OpenCode: ")
	if notice, _, _ = strings.Cut(notice, "\n"); !strings.Contains(notice, reason) {
		u.t.Errorf("the reason is %q, want %q", notice, reason)
	}
}

func with(options object) func(*testing.T) object {
	return func(*testing.T) object { return options }
}

func withJev(fault jevtest.Fault) func(*testing.T) object {
	return func(t *testing.T) object {
		jev := jevtest.New(t)
		jev.FailAlways(fault)
		return object{"scorer": "jev", "apiKey": jevtest.Key, "baseUrl": jev.URL, "timeoutMs": 3000}
	}
}

// withBinary has a script answer the hook's events. It describes its tool as the real binary does, with a short time limit.
func withBinary(script string) func(*testing.T) object {
	const describe = `[ "$1" = mcp ] && exec echo '{"name": "recall", "description": "", "inputSchema": {"type": "object"}, "timeoutMs": 5000}'`
	return func(t *testing.T) object {
		return object{"binary": harness.NewUser(t).StandIn(describe + "\n" + script)}
	}
}

func withFullDisk(t *testing.T) object { return object{"dataDir": harness.NewUser(t).FullDisk()} }

// The fixture is a hand-over as version 1 stores it with a session.
func TestStoredHandoverFollowsTheSummary(t *testing.T) {
	t.Parallel()
	u := newUser(t, object{})
	u.fillContext()
	metadata := u.Read(harness.Checkout("testdata/opencode/handover-v1.json"))
	u.Run(cli(), "api", "--standalone", "patch", "/api/session/"+sessionID, "--data", `{"metadata":`+metadata+"}")

	u.install().say("Go on.")
	u.seesOnce(hostSummary, "Never rename the flag.")
	u.say("More.", u.reads(fullTokens, "h", "i", "j", "k", "l", "m", "n")...)
	u.seesOnce(compaction.ContextTag, hostSummary, "Never rename the flag.")
	if session := u.Run(cli(), "api", "--standalone", "get", "/api/session/"+sessionID); strings.Contains(session, "Never rename") {
		t.Errorf("our summary has taken the hand-over in, and the session still holds it: %s", session)
	}
}
