//go:build e2e

package opencode

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

const guidanceOpening = "call the recall tool"

// hasDefaultPermissions has nobody answer OpenCode's questions, and takes tokenstamp off the PATH.
func (u *user) hasDefaultPermissions() {
	u.approves = false
	u.LosePath()
}

func (m *model) hasRecall() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return gjson.Get(m.latest.Body, `tools.#(function.name=="recall")`).Exists()
}

func TestRecallToolObeysTheUser(t *testing.T) {
	t.Parallel()
	rule := func(effect string) object {
		return object{"permissions": []object{{"action": "recall", "resource": "*", "effect": effect}}}
	}
	tests := []struct {
		name           string
		settings       object
		isListed, runs bool
	}{
		{"no rule", object{}, true, true},
		{"ask", rule("ask"), true, false},
		{"deny", rule("deny"), false, false},
		{"deny in the table of V1", object{"permission": object{"recall": "deny"}}, false, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			u := newUser(t, tt.settings).install()
			u.hasDefaultPermissions()
			call := mock.ChatReply{Tool: "recall", Input: object{"id": compaction.RecallID(logOf("a"))}, PromptTokens: 1000}
			u.say(firstWords, append(u.reads(fullTokens, "a", "b", "c", "d", "e", "f", "g"), call)...)
			if runs := strings.Contains(u.model.sees(), logOf("a")); runs != tt.runs || u.model.hasRecall() != tt.isListed {
				t.Errorf("listed = %v, runs = %v", u.model.hasRecall(), runs)
			}
			if report := u.Doctor("opencode"); report.Get("recallTool").Bool() != tt.isListed {
				t.Errorf("doctor says %s", report)
			}
		})
	}
}
