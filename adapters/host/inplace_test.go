package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

// A step is a response with its results, as a plugin keeps it. A prompt of the user's may come before it.
type step struct {
	id, prompt, text, mark string
	thinks                 bool
	calls                  []*compaction.Part
	results                map[string]json.RawMessage
}

func randomSteps(random *rand.Rand, first, count int) []*step {
	var steps []*step
	for n := first; n < first+count; n++ {
		s := &step{id: fmt.Sprint(n), thinks: random.IntN(4) > 0, results: map[string]json.RawMessage{}}
		if n%20 == 0 {
			s.prompt = wish
		}
		if random.IntN(2) == 0 {
			s.text = fmt.Sprintf("Now step %d.", n)
		}
		for i := range 1 + random.IntN(4)/3 {
			id := fmt.Sprint("c", n, "-", i)
			input, _ := json.Marshal(map[string]string{"path": id + ".go", "content": strings.Repeat(id+" ", 150)})
			s.calls = append(s.calls, compaction.ToolCall(id, []string{"read", "write"}[random.IntN(2)], input))
			s.results[id] = compaction.ToolResult(id, logOf(10*n+i)).Output
			if random.IntN(2) == 0 {
				s.results[id] = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, s.results[id])
			}
		}
		steps = append(steps, s)
	}
	return steps
}

func messagesOf(steps []*step) []*compaction.Message {
	var messages []*compaction.Message
	add := func(id string, role compaction.Role, parts ...*compaction.Part) {
		parts = slices.DeleteFunc(parts, func(p *compaction.Part) bool { return p.Type == compaction.TypeText && p.Text == "" })
		if len(parts) > 0 {
			messages = append(messages, &compaction.Message{ID: id, Role: role, Parts: parts})
		}
	}
	for _, s := range steps {
		add("", compaction.RoleUser, compaction.Text(s.prompt))
		parts := append([]*compaction.Part{compaction.Text(s.text)}, s.calls...)
		if s.thinks {
			parts = slices.Insert(parts, 0, compaction.Opaque([]byte(`{"type":"reasoning","text":"Hm."}`)))
		}
		add(s.id, compaction.RoleAssistant, parts...)
		for _, call := range s.calls {
			add("", compaction.RoleTool, &compaction.Part{Type: compaction.TypeToolResult, CallID: call.ID, Output: s.results[call.ID]})
		}
		add(s.id, compaction.RoleUser, compaction.Text(s.mark))
	}
	return messages
}

// editInPlace asks for a compaction after a pause.
func editInPlace(t *testing.T, dataDir string, history host.LiveHistory) (reply host.EditReply) {
	t.Helper()
	handle := func(ctx context.Context, r *host.Run) (any, error) { return r.EditInPlace(ctx, history) }
	state := window.Meter{Size: window.Billed(compaction.Tokens(history.Messages...)), Cold: window.AfterPause}
	answer := hooktest.Answer(t, host.Host{Name: "host", Hook: host.Protocol{Handle: handle}}, map[string]any{"chosen": state.Cold, "state": state}, dataDir)
	if err := json.Unmarshal([]byte(answer.Raw), &reply); err != nil {
		t.Fatal(err)
	}
	for _, edit := range reply.Edits {
		for id, result := range edit.Results {
			if string(result) == "null" {
				edit.Results[id] = nil
			}
		}
	}
	return reply
}

// apply does what a plugin does with an edit, and checks the providers' rules on thinking.
func (s *step) apply(t *testing.T, edit *host.Edit, bindsThinking bool) {
	t.Helper()
	if edit == nil {
		edit = &host.Edit{Mark: s.mark}
	}
	before := s.calls
	for id, result := range edit.Results {
		if _, ok := s.results[id]; !ok {
			t.Errorf("step %s has no call %s", s.id, id)
		}
		s.results[id] = result
	}
	s.calls = slices.DeleteFunc(slices.Clone(before), func(call *compaction.Part) bool { return s.results[call.ID] == nil })
	hasFirst := len(s.calls) > 0 && s.calls[0] == before[0]
	if want := s.thinks && (bindsThinking || !hasFirst); edit.DropsThinking != want || !bindsThinking && len(s.calls) > 0 && !hasFirst {
		t.Errorf("step %s keeps %d of %d calls, and drops its thinking: %v", s.id, len(s.calls), len(before), edit.DropsThinking)
	}
	s.thinks, s.mark = s.thinks && !edit.DropsThinking, edit.Mark
}

func TestEditsLeaveAHistoryThatProvidersAccept(t *testing.T) {
	for seed, model := range []struct {
		name, api     string
		bindsThinking bool
	}{
		{"claude-opus-5-6", "anthropic-messages", true},
		{"house-model", "anthropic-messages", true},
		{"claude-sonnet-4-5", "anthropic-messages", false},
		{"house-model", "openai-responses", false},
	} {
		random, dir := rand.New(rand.NewPCG(uint64(seed), 1)), t.TempDir()
		var steps []*step
		for round := range 3 {
			steps = append(steps, randomSteps(random, 40*round, 40)...)
			reply := editInPlace(t, dir, host.LiveHistory{Messages: messagesOf(steps), Model: model.name, API: model.api})
			if !strings.Contains(reply.Notice, "removed") {
				t.Fatalf("%v, round %d: no call went: %q", model, round, reply.Notice)
			}
			for _, s := range steps {
				s.apply(t, reply.Edits[s.id], model.bindsThinking)
			}
			messages := messagesOf(steps)
			for i, m := range messages[1:] {
				before := messages[i]
				if before.Role == compaction.RoleAssistant && m.Role == before.Role || before.Role == compaction.RoleTool && m.Role == compaction.RoleUser && m.ID != "" {
					t.Fatalf("%v, round %d: in step %s, %s follows %s", model, round, m.ID, m.Role, before.Role)
				}
				if m.Role == compaction.RoleUser && m.ID != "" && !compaction.IsMark(m.Parts[0].Text) {
					t.Fatalf("%v, round %d: %q would pass for the user's words", model, round, m.Parts[0].Text)
				}
			}
		}
	}
}

func TestAChosenCompactionThatCannotBeDoneChangesNothing(t *testing.T) {
	steps := randomSteps(rand.New(rand.NewPCG(1, 1)), 0, 40)
	if reply := editInPlace(t, t.TempDir(), host.LiveHistory{Messages: messagesOf(steps[:5])}); reply.Edits != nil || reply.Notice != "" || reply.State.Least == 0 {
		t.Errorf("for a short history, got %+v", reply)
	}
	notAFolder := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if reply := editInPlace(t, notAFolder, host.LiveHistory{Messages: messagesOf(steps)}); reply.Edits != nil || reply.State != (window.Meter{}) || !strings.Contains(reply.Notice, "storing") {
		t.Errorf("without a store, got %+v", reply)
	}
}
