package claude

import (
	"fmt"
	"strings"
	"testing"
)

func TestThinkingAfterAnEdit(t *testing.T) {
	for model, staysAfter := range map[string]bool{"": false, "claude-sonnet-5-6": false, "claude-sonnet-4-5": true} {
		s := newSession(t)
		s.hasWindow(`{"breakdown":{"model":"` + model + `"}}`)
		before := s.thinks()
		s.runs("a")
		after := s.thinks()
		s.says("assistant", "It builds.")
		if reply := s.compact(t); !keeps(t, reply, before) || keeps(t, reply, after) != staysAfter {
			t.Errorf("%s: want row %d, and row %d = %v: %s", model, before, after, staysAfter, reply.Get("rows.#(!%\"{*\")#"))
		}
	}
}

func TestSubagentHasItsOwnModel(t *testing.T) {
	s := newSession(t)
	s.hasWindow(`{"breakdown":{"model":"claude-opus-5-5"}}`)
	s.fields["agentId"], s.fields["agent"] = "a1", map[string]any{"model": "claude-haiku-4-5"}
	s.runs("a")
	inProgress := s.thinks()
	s.runs("b")
	if !keeps(t, s.compact(t), inProgress) {
		t.Error("the thinking of the turn in progress is gone")
	}
}

func TestThinkingGoesWithItsCalls(t *testing.T) {
	s := newSession(t)
	s.hasWindow(`{"breakdown":{"model":"claude-sonnet-4-5"}}`)
	gone := s.thinks()
	s.says("assistant", "First this.")
	s.runs("a")
	s.runs("b")
	stays := s.thinks()
	s.runs("c")

	reply := s.compact(t, "--budget=1", "--preserve-recent=2")
	if keeps(t, reply, gone) || !keeps(t, reply, gone+1) || keeps(t, reply, gone+2) || !keeps(t, reply, stays) {
		t.Errorf("want the words of the first response, and the last response whole: %s", reply.Get("rows"))
	}
}

func TestThinkingThatStaysTakesRoom(t *testing.T) {
	const steps, thought, window = 40, 1000, 50_000
	s := newSession(t)
	s.hasWindow(fmt.Sprintf(`{"window":%d,"breakdown":{"model":"claude-opus-4-8"}}`, window))
	var thoughts []int
	for i := range steps {
		thoughts = append(thoughts, s.thinks(strings.Repeat("word ", thought)))
		s.runs(fmt.Sprint("step", i))
	}
	reply := s.compact(t)
	size := s.sizeAfter(reply)
	for _, row := range thoughts {
		if keeps(t, reply, row) {
			size += thought
		}
	}
	if size > window*7/10 {
		t.Errorf("%d tokens stay in a window of %d", size, window)
	}
}

func TestAProvidersOwnCallIsNoThinking(t *testing.T) {
	s := newSession(t)
	s.runs("a")
	thought := s.thinks()
	for _, kind := range []string{"server_tool_use", "web_search_tool_result"} {
		s.rows = append(s.rows, map[string]any{"role": "assistant", "text": ""})
		s.sends("assistant", map[string]any{"type": kind, "id": "search"})
	}
	s.says("assistant", "It is a known fault.")
	if reply := s.compact(t); keeps(t, reply, thought) || !keeps(t, reply, thought+1) || !keeps(t, reply, thought+2) {
		t.Errorf("want the two rows after row %d, but not that one: %s", thought, reply.Get("rows"))
	}
}
