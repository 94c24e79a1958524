package claude

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

// rowsAfter returns the history that a reply leaves.
func (s *session) rowsAfter(reply gjson.Result) []gjson.Result {
	var rows []gjson.Result
	for _, row := range reply.Get("rows").Array() {
		if row.Type == gjson.Number {
			old, _ := json.Marshal(s.rows[row.Int()])
			row = gjson.ParseBytes(old)
		}
		rows = append(rows, row)
	}
	return rows
}

// talks adds turns whose words take more room than their work, and returns what was said.
func (s *session) talks(topic string, turns int) (wishes, decisions []string) {
	for i := range turns {
		id := fmt.Sprint(topic, i)
		wishes = append(wishes, "Never rename "+id+".")
		decisions = append(decisions, "I decided to keep "+id+"."+strings.Repeat(" It has its reasons.", 500))
		s.says("user", wishes[i])
		s.says("assistant", decisions[i])
		s.runs(id)
	}
	return wishes, decisions
}

// handsOver compacts, and goes on from Claude Code's summary and our text, which it returns.
func (s *session) handsOver(t *testing.T) string {
	t.Helper()
	reply := s.compact(t)
	text := reply.Get("append").Str
	if reply.Get("rows").Exists() || text == "" {
		t.Fatalf("no hand-over: %.300s", reply.Raw)
	}
	s.rows, s.api = nil, nil
	s.says("user", summaryOpening+". The build is slow.")
	s.says("user", text)
	return text
}

func (s *session) hasStored(text string) bool {
	stored, err := store.New(s.dataDir, store.Limits{}).Get(compaction.RecallID(text))
	return err == nil && stored == text
}

func TestHandoverLosesNothing(t *testing.T) {
	const interjected = "Stop.\n\nDo not touch production."
	const skill = "Base directory for this skill: /skills/deploy"
	s := newSession(t)
	s.hasWindow(`{"window":60000}`)
	s.calls("slow")
	s.gets("slow", buildLog("slow")+"\n<system-reminder>\nThe user sent a new message while you were working:\n"+interjected+
		"\n\nAddress it as you go on.\n</system-reminder>", map[string]any{"type": "text", "text": skill})
	wishes, decisions := s.talks("alpha", 12)
	s.calls("last") // Claude Code keeps the last step itself
	s.gets("last", "ok")

	text := s.handsOver(t)
	for _, said := range append(wishes, "[user]\n"+interjected+"\n", decisions[11], activity.RecallGuidance) {
		if n := strings.Count(text, said); n != 1 {
			t.Errorf("the hand-over holds %.40q %d times", said, n)
		}
	}
	for _, gone := range append(decisions, wishes[0], interjected, skill, buildLog("alpha0")) {
		if !s.hasStored(gone) {
			t.Errorf("%.40q is not stored", gone)
		}
	}
	record, _ := runs.Last(s.dataDir, "claude")
	if !record.Restores() || !strings.Contains(record.Fallback, "no longer fits") || record.Restored.Tokens == 0 {
		t.Errorf("the record has %q and %+v", record.Fallback, record.Restored)
	}
}

func TestHandoverStoresImages(t *testing.T) {
	image := func(data string) any {
		return map[string]any{"type": "image", "source": map[string]any{"type": "base64", "media_type": "image/png", "data": data}}
	}
	s := newSession(t)
	s.hasWindow(`{"window":60000}`)
	s.sends("user", image("cGFzdGVk"))
	s.calls("shot")
	s.gets("shot", []any{map[string]any{"type": "text", "text": buildLog("shot")}, image("cmVhZA==")})
	s.talks("alpha", 12)
	text := s.handsOver(t)
	pasted := compaction.Attachment{MediaType: "image/png", Data: []byte("pasted")}.Original()
	read := compaction.Attachment{MediaType: "image/png", Data: []byte("read")}.Original()
	if !s.hasStored(pasted.Text) || !s.hasStored(read.Text) || !strings.Contains(text, pasted.ID) {
		t.Errorf("stored: the user's %v, the tool's %v; the hand-over begins %.900q", s.hasStored(pasted.Text), s.hasStored(read.Text), text)
	}
}

func TestHandoverDoesNotRepeatALongLastStep(t *testing.T) {
	s := newSession(t)
	s.hasWindow(`{"window":60000}`)
	s.talks("alpha", 12)
	for _, id := range []string{"a", "b", "c", "d"} {
		s.calls(id)
	}
	for _, id := range []string{"a", "b", "c", "d"} {
		s.gets(id, buildLog(id))
	}
	text := s.handsOver(t)
	hooktest.Counts(t, text, 0, `"make a"`, `"make d"`, "\nd: step")
	hooktest.Counts(t, text, 1, buildLog("alpha11"))
	if !s.hasStored(buildLog("d")) {
		t.Error("the last step is not stored")
	}
}

func TestHandoverTellsWhoSpoke(t *testing.T) {
	for text, heading := range map[string]string{
		"<task_description>Port the parser.</task_description>":        "[user]",
		"<ide_opened_file>a.go</ide_opened_file> Port this.":           "[user]",
		"<task-notification>The parser is ported.</task-notification>": "[tool]",
		"<bash-stdout>3 tests fail</bash-stdout>":                      "[tool]",
		"[tool calls removed]":                                         "[tool]",
		"<local-command-stdout>Compacted</local-command-stdout>":       "",
		"Base directory for this skill: /skills/deploy":                "",
	} {
		s := newSession(t)
		s.hasWindow(`{"window":60000}`)
		s.talks("alpha", 12)
		s.says("user", text)
		if isGiven := strings.Contains(s.handsOver(t), heading+"\n"+text); isGiven != (heading != "") || !s.hasStored(text) {
			t.Errorf("%q: given back under %q = %v, stored = %v", text, heading, isGiven, s.hasStored(text))
		}
	}
}

func TestHandoverIsCompactedLikeTheRest(t *testing.T) {
	s := newSession(t)
	s.hasWindow(`{"window":60000}`)
	wishes, _ := s.talks("alpha", 12)
	s.calls("last")
	s.gets("last", "ok")
	s.handsOver(t)

	s.hasWindow(`{"window":200000}`)
	for i := range 10 {
		s.runs(fmt.Sprint("later", i))
	}
	reply := s.compact(t)
	rows := s.rowsAfter(reply)
	if len(rows) < 2 || reply.Get("guidance").Exists() {
		t.Fatalf("want rows, and no more guidance: %.300s", reply.Raw)
	}
	text := rows[1].Get("text").Str
	if strings.Contains(text, buildLog("alpha11")) || !strings.Contains(text, "make alpha11") {
		t.Errorf("the result in the hand-over is not cut, or its call is gone: %s", text)
	}

	s.hasWindow(`{"window":60000}`)
	s.says("user", "<command-name>/compact</command-name>")
	s.talks("beta", 12)
	second := s.handsOver(t)
	for said, want := range map[string]int{wishes[0]: 1, compaction.ContextTag: 1, summaryOpening: 0, "/compact": 0} {
		if n := strings.Count(second, said); n != want {
			t.Errorf("the second hand-over holds %q %d times, want %d", said, n, want)
		}
	}
}

func TestHandoverWithoutRoomStillStores(t *testing.T) {
	s := newSession(t)
	s.hasWindow(`{"window":1000}`)
	wishes, _ := s.talks("alpha", 2)
	if text := s.handsOver(t); !strings.Contains(text, activity.RecallGuidance) || len(text) > 2000 || !s.hasStored(wishes[0]) {
		t.Errorf("want only the way to the stored words, got %q", text)
	}
}

func TestModelIsToldOnceHowToRecall(t *testing.T) {
	s := newSession(t)
	s.runs("a")
	guidance := s.compact(t).Get("guidance").Str
	if !strings.Contains(guidance, activity.RecallGuidance) {
		t.Fatalf("the guidance is %q", guidance)
	}
	if reply := s.compact(t, "--no-archive"); reply.Get("guidance").Exists() {
		t.Error("the model is told to recall what is not stored")
	}
	s.says("user", guidance)
	if reply := s.compact(t); reply.Get("guidance").Exists() {
		t.Error("the model is told again")
	}
}

// The note rides on the row before it, and goes if that row is edited.
func TestGuidanceIsGivenAgainIfItsRowIsCut(t *testing.T) {
	s := newSession(t)
	s.runs("old")
	s.calls("guided")
	row := s.gets("guided", buildLog("guided")+"\n\n<system-reminder>\nNote from the plugin:\n"+activity.RecallGuidance+"\n</system-reminder>")
	for pinned, stays := range map[string]bool{"0": false, "1": true} {
		reply := s.compact(t, "--preserve-recent="+pinned)
		if keeps(t, reply, row) != stays || reply.Get("guidance").Exists() == stays {
			t.Errorf("with %s pinned: %.200s, and the guidance %q", pinned, reply.Get("rows"), reply.Get("guidance"))
		}
	}
}

// That plugin sends no folder, and leaves Claude Code's summary as it is.
func TestFirstReleasesPluginIsPromisedNoHandover(t *testing.T) {
	s := newSession(t)
	delete(s.fields, "cwd")
	s.hasWindow(`{"window":60000}`)
	_, decisions := s.talks("alpha", 12)
	notice := s.compact(t).Get("notice").Str
	record, _ := runs.Last(s.dataDir, "claude")
	if strings.Contains(notice, "adds") || record.HandedOver || record.Fallback == "" || !s.hasStored(decisions[0]) {
		t.Errorf("the notice is %q, and the record %+v", notice, record)
	}
}

func TestRunIsFiledUnderItsProject(t *testing.T) {
	s := newSession(t)
	s.runs("a")
	project := t.TempDir()
	s.fields["cwd"] = project
	s.compact(t)
	if record, _ := runs.Last(s.dataDir, "claude"); record.Project != datadir.Project(project) {
		t.Errorf("the run is in %q", record.Project)
	}
	for dir, want := range map[string]bool{project: true, t.TempDir(): false} {
		found, _ := store.New(s.dataDir, store.Limits{}).For(store.Origin{Project: dir, Shared: true}).CallTool([]byte(`{"query":"step took"}`))
		if strings.Contains(found, compaction.RecallID(buildLog("a"))) != want {
			t.Errorf("a search in %s gives %.200q", dir, found)
		}
	}
}

func TestWhatClaudeCodeDeliversNeverReachesJev(t *testing.T) {
	s, sent := newSession(t), hooktest.WatchJev(t)
	deliver := func() {
		for _, tag := range []string{"bash-stdout", "local-command-stdout", "task-notification"} {
			s.says("user", "<"+tag+">ZEBRA</"+tag+">")
		}
	}
	s.hasWindow(`{"window":60000}`)
	s.talks("alpha", 12)
	deliver()
	s.handsOver(t)
	s.hasWindow(`{"window":200000}`)
	s.runs("later")
	deliver()
	s.compact(t, "--scorer=jev")
	hooktest.Counts(t, sent(), 0, "ZEBRA", "step 1 took")
	if !strings.Contains(sent(), "Never rename alpha11.") {
		t.Error("Jev was not told the user's words")
	}
}
