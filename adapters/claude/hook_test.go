package claude

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

// A session builds an event. It holds the history twice: as rows, and as the model gets it.
type session struct {
	rows, api []any
	fields    map[string]any // the rest of the event
	dataDir   string
}

func newSession(t *testing.T) *session {
	s := &session{fields: map[string]any{"trigger": "auto", "sessionId": "s1", "cwd": t.TempDir()}, dataDir: t.TempDir()}
	s.says("user", "Find out why the build fails.")
	return s
}

func (s *session) sends(role string, blocks ...any) {
	s.api = append(s.api, map[string]any{"role": role, "content": blocks})
}

func (s *session) says(role, text string) {
	s.rows = append(s.rows, map[string]any{"role": role, "text": text})
	s.sends(role, map[string]any{"type": "text", "text": text})
}

// thinks adds a row of thinking, and returns its index.
func (s *session) thinks(words ...string) int {
	s.rows = append(s.rows, map[string]any{"role": "assistant", "text": ""})
	s.sends("assistant", map[string]any{"type": "thinking", "thinking": "Hm. " + strings.Join(words, " "), "signature": "c2ln"})
	return len(s.rows) - 1
}

func (s *session) calls(id string) {
	input := map[string]any{"command": "make " + id}
	use := map[string]any{"tool_use_id": id, "tool": "Bash", "input": input, "text": buildLog(id)}
	s.rows = append(s.rows, map[string]any{"role": "assistant", "text": "", "toolUses": []any{use}})
	s.sends("assistant", map[string]any{"type": "tool_use", "id": id, "name": "Bash", "input": input})
}

// gets adds a row with a call's log, and returns its index. The model sees content in its place, and then the blocks.
func (s *session) gets(id string, content any, blocks ...any) int {
	result := map[string]any{"tool_use_id": id, "text": buildLog(id), "isError": id == "failing", "result": buildLog(id)}
	s.rows = append(s.rows, map[string]any{"role": "user", "text": "", "toolResults": []any{result}})
	s.sends("user", append([]any{map[string]any{"type": "tool_result", "tool_use_id": id, "content": content}}, blocks...)...)
	return len(s.rows) - 1
}

func (s *session) runs(id string) int {
	s.calls(id)
	return s.gets(id, buildLog(id))
}

func (s *session) hasWindow(context string) {
	s.fields["usage"] = json.RawMessage(`{"context":` + context + `}`)
}

// buildLog is about 2,000 tokens.
func buildLog(id string) string {
	var log strings.Builder
	for i := range 200 {
		fmt.Fprintf(&log, "%s: step %d took %d ms\n", id, i, i*7)
	}
	return log.String()
}

// compact pins no message unless a flag says so.
func (s *session) compact(t *testing.T, args ...string) gjson.Result {
	t.Helper()
	s.fields["messages"] = s.rows
	if _, ok := s.fields["api"]; !ok {
		s.fields["api"] = &s.api
	}
	return hooktest.Answer(t, Host(), s.fields, s.dataDir, append([]string{"--preserve-recent=0"}, args...)...)
}

// keeps reports whether a reply has Claude Code reuse a row as it is.
func keeps(t *testing.T, reply gjson.Result, row int) bool {
	t.Helper()
	if !reply.Get("rows").Exists() {
		t.Fatalf("no new history: %s", reply.Raw)
	}
	return slices.ContainsFunc(reply.Get("rows").Array(), func(r gjson.Result) bool { return r.Raw == fmt.Sprint(row) })
}

func TestEditsOnlyResults(t *testing.T) {
	s := newSession(t)
	s.thinks()
	s.says("assistant", "I will build it.")
	edited := s.runs("failing")
	s.says("assistant", "It fails.")

	rows := s.compact(t).Get("rows").Array()
	if len(rows) != len(s.rows) {
		t.Fatalf("%d rows, want %d", len(rows), len(s.rows))
	}
	for i, row := range rows {
		if i != edited && row.Raw != fmt.Sprint(i) {
			t.Errorf("row %d is %s, want its index", i, row.Raw)
		}
	}
	shape := rows[edited].Get("[role,text,toolUses,toolResults.#.tool_use_id,toolResults.#.isError]").Raw
	if want := `["user","",[],["failing"],[true]]`; shape != want {
		t.Errorf("the edited row has %s, want %s", shape, want)
	}
	mark := regexp.MustCompile(`tokenstamp recall (\d+)\]$`).FindStringSubmatch(rows[edited].Get("toolResults.0.text").Str)
	if mark == nil {
		t.Fatalf("no mark in %s", rows[edited].Raw)
	}
	if original, err := store.New(s.dataDir, store.Limits{}).Get(mark[1]); err != nil || original != buildLog("failing") {
		t.Errorf("the mark recalls %.40q, %v", original, err)
	}
}

func TestAttachments(t *testing.T) {
	const (
		tokensLeft = "\n<system-reminder>\n<total_tokens>9 tokens left</total_tokens>\n</system-reminder>\n"
		midTurn    = "\n<system-reminder>\nThe user sent a new message while you were working:\nStop.\n</system-reminder>\n"
	)
	log := buildLog("a")
	text := func(s string) any { return map[string]any{"type": "text", "text": s} }
	image := map[string]any{"type": "image", "source": map[string]any{"data": "AAAA"}}
	tests := []struct {
		name    string
		content any
		after   []any
		kept    bool
	}{
		{"nothing", log, nil, false},
		{"text blocks", []any{text(log)}, nil, false},
		{"routine reminders", log + tokensLeft + tokensLeft, nil, false},
		{"a list that is sent again", log + "<system-reminder>\nAvailable agent types for the Agent tool:\n- Plan\n</system-reminder>", nil, false},
		{"a routine reminder as a block", log, []any{text(tokensLeft)}, false},
		{"words that have their own row", log, []any{text("Go on.")}, false},
		{"words typed mid-turn", log + midTurn, nil, true},
		{"words between routine reminders", log + tokensLeft + midTurn + tokensLeft, nil, true},
		{"a reminder of a later release", log + "<system-reminder>Something new.</system-reminder>", nil, true},
		{"a skill", log, []any{text("Base directory for this skill: /skills/deploy")}, true},
		{"an image in the result", []any{text(log), image}, nil, true},
		{"an image after the result", log, []any{image}, true},
		{"other text than the row shows", "something else", nil, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newSession(t)
			s.calls("a")
			row := s.gets("a", tt.content, tt.after...)
			s.runs("b")
			s.says("assistant", "Shall I go on?")
			s.says("user", "Go on.")
			if kept := keeps(t, s.compact(t, "--budget=1"), row); kept != tt.kept {
				t.Errorf("kept = %v, want %v", kept, tt.kept)
			}
		})
	}
}

func TestOldReportsAreLiftedOffTheirRows(t *testing.T) {
	notice := "<task-notification>\n<status>completed</status>\n<result>" + buildLog("survey") + "</result>\n</task-notification>"
	change := "Note: /src/a.go changed on disk since you last read it. Here are the changes:\n" + buildLog("a.go")
	s := newSession(t)
	s.calls("a")
	carrier := s.gets("a", buildLog("a")+"\n\n"+reminderStart+noticeHeading+"Not from the user.\n\n"+notice+reminderEnd+"\n\n"+reminderStart+change+reminderEnd)
	if reply := s.compact(t, "--preserve-recent=1", "--min-reduction=0"); reply.Get("rows").Exists() && !keeps(t, reply, carrier) {
		t.Errorf("a recent row is edited: %.300s", reply.Raw)
	}

	s.says("assistant", "Done.")
	rows := s.compact(t, "--budget=1").Get("rows").Raw
	hooktest.Counts(t, rows, 1, "NOT USER INPUT", "completed", "/src/a.go")
	hooktest.Counts(t, rows, 0, "step 9 took")
	stored := compaction.Attachment{Name: "/src/a.go", MediaType: "text/plain", Data: []byte(strings.TrimSpace(change))}
	if !s.hasStored(notice) || !s.hasStored(stored.Original().Text) {
		t.Error("a report is not stored")
	}
}

func TestMarkStandsWhereCallsStood(t *testing.T) {
	s := newSession(t)
	for _, id := range []string{"a", "b"} {
		s.says("assistant", "Now "+id+".")
		s.runs(id)
	}
	s.says("assistant", "Done.")
	var roles []string
	for _, row := range s.rowsAfter(s.compact(t, "--budget=1")) {
		if roles = append(roles, row.Get("role").Str); len(roles)%2 == 1 && len(roles) > 1 && !strings.HasPrefix(row.Get("text").Str, hiddenStart+"[") {
			t.Errorf("row %d is no mark: %s", len(roles), row)
		}
	}
	if got := strings.Join(roles, " "); got != "user assistant user assistant user assistant" {
		t.Errorf("the roles are %s", got)
	}
}

func TestAttachmentPinsParallelResults(t *testing.T) {
	s := newSession(t)
	s.calls("a")
	s.calls("b")
	first, second := s.gets("a", buildLog("a")), s.gets("b", buildLog("b"))
	s.sends("system", map[string]any{"type": "text", "text": "The user sent a new message: Stop."})
	later := s.runs("c")

	reply := s.compact(t)
	if !keeps(t, reply, first) || !keeps(t, reply, second) || keeps(t, reply, later) {
		t.Errorf("want only row %d edited: %s", later, reply.Raw)
	}
}

func TestKeepsResultThatModelIsNotShown(t *testing.T) {
	s := newSession(t)
	s.runs("a")
	unseen := s.runs("b")
	s.api = s.api[:len(s.api)-2]
	if !keeps(t, s.compact(t), unseen) {
		t.Error("a row was edited although its attachments are unknown")
	}
}

func TestKeepsThePathOfALongOutput(t *testing.T) {
	s := newSession(t)
	s.runs("a")
	stub := s.runs("<persisted-output>") // each line of a log opens with its id
	if !keeps(t, s.compact(t), stub) {
		t.Error("the result was cut")
	}
}

func TestCountsAResponseAsOneMessage(t *testing.T) {
	s := newSession(t)
	old := s.runs("old")
	s.thinks()
	s.says("assistant", "Both at once.")
	s.calls("a")
	s.calls("b")
	first := s.gets("a", buildLog("a"))
	s.gets("b", buildLog("b"))
	s.thinks()
	s.says("assistant", "Done.")

	reply := s.compact(t, "--preserve-recent=2")
	if keeps(t, reply, old) || !keeps(t, reply, first) {
		t.Errorf("want only row %d edited: %s", old, reply.Raw)
	}
}

func TestDeclines(t *testing.T) {
	tests := []struct {
		name   string
		change func(*session)
		reason string
	}{
		{"no rows", func(s *session) { s.rows = nil }, "the event has no messages"},
		{"only words", func(s *session) { s.rows, s.api = s.rows[:1], s.api[:1] }, "nothing to cut"},
		{"mostly words", func(s *session) { s.says("user", strings.Repeat("word ", 30_000)) }, "under the minimum of 15%"},
		{"history denied", func(s *session) { s.fields["api"] = map[string]any{"deny": "policy"} }, "cannot be read: policy"},
		{"small window", func(s *session) {
			s.says("user", strings.Repeat("word ", 800))
			s.hasWindow(`{"window":1000}`)
		}, "no longer fits"},
		{"attachments fill the window", func(s *session) {
			s.says("assistant", "Done.")
			s.sends("user", map[string]any{"type": "text", "text": strings.Repeat("word ", 800)})
			s.hasWindow(`{"window":1000}`)
		}, "no longer fits"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newSession(t)
			s.runs("a")
			tt.change(s)
			reply := s.compact(t)
			if reply.Get("rows").Exists() || !strings.Contains(reply.Get("notice").Str, tt.reason) {
				t.Errorf("reply %.200s, want no rows and %q", reply.Raw, tt.reason)
			}
		})
	}
}

func TestSubagentDoesNotCountOnALargeWindow(t *testing.T) {
	s := newSession(t)
	s.says("user", strings.Repeat("word ", 150_000))
	s.runs("a")
	s.hasWindow(`{"window":1000000}`)
	if reply := s.compact(t, "--min-reduction=0"); !reply.Get("rows").Exists() {
		t.Errorf("the main agent has room, but: %s", reply.Raw)
	}
	s.fields["agentId"] = "a1"
	if reply := s.compact(t, "--min-reduction=0"); !strings.Contains(reply.Get("notice").Str, "no longer fits") {
		t.Errorf("the sub-agent may have no room, but: %.200s", reply.Raw)
	}
}

func eventOf(t *testing.T, text string) (e event) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestWindow(t *testing.T) {
	const categories = `"categories":[{"id":"tools","kind":"used","tokens":30},{"id":"system","kind":"used","tokens":4},
		{"id":"messages","kind":"used","tokens":500},{"id":"free","kind":"free","tokens":600}]`
	tests := map[string]window.Window{
		`{}`:              {Rate: 1.85},
		`{"window":1000}`: {Size: 1000, Rate: 1.85},
		`{"window":1000,"breakdown":{"rawMaxTokens":900,"model":"claude-sonnet-4-5"}}`:                             {Size: 900, Rate: 1.4},
		`{"breakdown":{"rawMaxTokens":900,"autoCompactThreshold":800,` + categories + `}}`:                         {Size: 800, Fixed: 34, Rate: 1.25},
		`{"breakdown":{"autoCompactThreshold":800,"categories":[{"name":"Messages","kind":"used","tokens":500}]}}`: {Size: 800, Rate: 1.25},
		`{"breakdown":{"autoCompactThreshold":534,"totalTokens":634,` + categories + `}}`:                          {Size: 534, Fixed: 34, Rate: 1.5},
		// Most of this bill is thinking, which does not stay.
		`{"breakdown":{"autoCompactThreshold":534,"totalTokens":9000,` + categories + `}}`: {Size: 534, Fixed: 34, Rate: 1.85},
	}
	for usage, want := range tests {
		if got := eventOf(t, `{"usage":{"context":`+usage+`}}`).window(400); got != want {
			t.Errorf("%s: %+v, want %+v", usage, got, want)
		}
	}
}

func TestSubagentWindow(t *testing.T) {
	got := eventOf(t, `{"agentId":"a","agent":{"contextWindowSize":200000,"model":"claude-haiku-4-5"},
		"usage":{"context":{"breakdown":{"autoCompactThreshold":967000,"categories":[{"kind":"used","tokens":17000}]}}}}`).window(400)
	if want := (window.Window{Size: 167_000, Fixed: 17_000, Rate: 1.4}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}

// sizeAfter returns our count of the words and results in a reply's rows.
func (s *session) sizeAfter(reply gjson.Result) int {
	size := 0
	for _, row := range s.rowsAfter(reply) {
		size += tokens.Count(row.Get("text").Str) + tokens.Count(row.Get("toolResults.0.text").Str)
	}
	return size
}

// fill runs steps until the host, which counts at a scale, has a full window.
func (s *session) fill(window int, scale float64) {
	const fixed = 5000
	size := 0
	for step := 0; fixed+int(scale*float64(size)) < window; step++ {
		id := fmt.Sprint("step", step)
		s.runs(id)
		size += tokens.Count(buildLog(id))
	}
	s.hasWindow(fmt.Sprintf(`{"breakdown":{"autoCompactThreshold":%d,"categories":[
		{"id":"system_tools","kind":"used","tokens":%d},{"id":"messages","kind":"used","tokens":%.0f}]}}`, window, fixed, scale*float64(size)))
}

func TestBudgetNeverOverfillsTheWindow(t *testing.T) {
	const window = 100_000
	for _, scale := range []float64{1, 1.6, 1.85} {
		s := newSession(t)
		s.fill(window, scale)
		if fill := (5000 + scale*float64(s.sizeAfter(s.compact(t, "--budget=500000")))) / window; fill < 0.55 || fill > 0.7 {
			t.Errorf("at a scale of %v the window is %.0f%% full", scale, 100*fill)
		}
	}
}

func TestQuickRefillsLeaveMoreRoom(t *testing.T) {
	s := newSession(t)
	s.fill(100_000, 1.6)
	after := func(responses, refills int) (size, counted int) {
		s.fields["previous"] = map[string]int{"rows": len(s.rows) - 2*responses, "refills": refills}
		reply := s.compact(t, "--budget=500000")
		return s.sizeAfter(reply), int(reply.Get("refills").Int())
	}
	usual, none := after(4, 1)
	smaller, first := after(3, 0)
	smallest, second := after(1, 1)
	if none != 0 || first != 1 || second != 2 || smaller > usual/2 || smallest > usual/3 || smallest == 0 {
		t.Errorf("sizes %d, %d and %d after %d, %d and %d refills", usual, smaller, smallest, none, first, second)
	}
}

func TestAnOlderClaudeCodeKeepsTheTiming(t *testing.T) {
	for version, want := range map[string]string{"2.1.345": "", "2.1.358": "resume", "2.2.0-dev": "resume"} {
		question := map[string]any{"model": "claude-opus-5-5", "tokens": 300_000, "cold": "resume"}
		reply := hooktest.Answer(t, Host(), map[string]any{"advise": question, "version": version}, t.TempDir())
		if reply.Get("due").Str != want || strings.Contains(reply.Get("off").Str, "claude update") != (want == "") {
			t.Errorf("in %s the answer is %s", version, reply.Raw)
		}
	}
}
