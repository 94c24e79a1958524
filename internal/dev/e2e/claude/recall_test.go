//go:build e2e

package claude

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

const (
	recallTool      = "mcp__tokenstamp__recall"
	guidanceOpening = "To read a cut text, call the recall tool"
)

func recalls(id, argument, value string) mock.Block {
	return mock.ToolUse(id, recallTool, map[string]any{argument: value})
}

// hasDefaultPermissions leaves the user with no rule, and without tokenstamp on the PATH.
// Claude Code runs a command that only reads, such as cat, without asking.
func (u *user) hasDefaultPermissions() {
	u.allowed = ""
	u.flags = append(u.flags, "--permission-mode", "default")
	u.LosePath()
}

func (r request) listsRecall() bool {
	tool := gjson.Get(r.Body, fmt.Sprintf("tools.#(name==%q)", recallTool))
	return tool.Exists() && !tool.Get("defer_loading").Bool()
}

func TestRecallToolObeysTheUser(t *testing.T) {
	t.Parallel()
	const asks = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}`
	tests := []struct {
		name, settings string
		isListed, runs bool
	}{
		{"no rule", `{}`, true, true},
		{"ask", `{"permissions":{"ask":["mcp__tokenstamp__recall"]}}`, true, false},
		{"a hook that asks", `{"hooks":{"PreToolUse":[{"matcher":"mcp__.*","hooks":[{"type":"command","command":"cat asks.json"}]}]}}`, true, false},
		{"deny", `{"permissions":{"deny":["mcp__tokenstamp"]}}`, false, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			u := newUserWithPlugin(t)
			u.hasDefaultPermissions()
			u.Write("asks.json", asks)
			u.Write(".claude/settings.json", tt.settings)
			s := u.start()
			s.work("Build it.", "old")
			mark := markPattern.FindStringSubmatch(s.compact().result("old"))
			if mark == nil {
				t.Fatalf("nothing is cut: %q", s.notices)
			}
			r := s.say("Look again.", reply(recalls("again", "id", mark[1])))
			if r.listsRecall() != tt.isListed || (r.result("again") == buildLog("old")) != tt.runs {
				t.Errorf("listed = %v, and the call gives %.200q", r.listsRecall(), r.result("again"))
			}
			if report := u.Doctor("claude"); report.Get("recallTool").Bool() != tt.isListed {
				t.Errorf("doctor says %s", report)
			}
		})
	}
}

func TestRecallShowsAnImage(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	picture := compaction.Attachment{Name: "shot.png", MediaType: "image/png", Data: newPicture(t)}.Original()
	archive := store.New(filepath.Join(u.Home, ".local/share/tokenstamp"), store.DefaultLimits())
	harness.Must(t, archive.Put([]compaction.Original{picture}))
	r := u.start().say("Look again.", reply(recalls("again", "id", picture.ID)))
	harness.Contains(t, r.result("again"), `"type":"image"`, "shot.png")
}

func TestRecallSearchesOnlyItsProject(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	s := u.start()
	s.work("Build it.", "quagga")
	s.compact()
	u.Write("docs/notes.txt", "")
	r := s.say("Search.", reply(bash("cd", "cd docs")), reply(recalls("here", "query", "quagga")))
	if !strings.Contains(r.result("here"), "quagga: request") {
		t.Errorf("in its own project, the search gives %q", r.result("here"))
	}

	u.Project, u.sessionID = t.TempDir(), "66666666-2222-4333-8444-555555555555"
	r = u.start().say("Search.", reply(recalls("there", "query", "quagga")))
	if found := r.result("there"); found == "" || strings.Contains(found, "quagga: request") {
		t.Errorf("in another project, the search gives %q", found)
	}
}
