package opencode

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

// A session builds compaction events as the plugin sends them.
type session struct {
	t        *testing.T
	dataDir  string
	messages []any
	fields   map[string]any // the rest of the event
}

func newSession(t *testing.T) *session {
	s := &session{t: t, dataDir: t.TempDir(), fields: map[string]any{"sessionID": "ses_1", "cwd": t.TempDir()}}
	s.say("Keep the \"old\" API <stable> & fast. 😀")
	s.read("a", "b", "c", "d", "e", "f")
	return s
}

func (s *session) add(id, role string, parts ...map[string]any) {
	s.messages = append(s.messages, map[string]any{"id": id, "role": role, "content": parts})
}

func (s *session) say(text string) {
	s.add("", "user", map[string]any{"type": "text", "text": text})
}

func (s *session) read(names ...string) {
	for _, name := range names {
		s.add("msg_"+name, "assistant", map[string]any{"type": "tool-call", "id": name, "name": "read", "input": map[string]any{"path": name}})
		s.add("", "tool", map[string]any{"type": "tool-result", "id": name, "result": map[string]any{"type": "text", "value": fileOf(name)}})
	}
}

func fileOf(name string) string {
	var text strings.Builder
	for line := range 200 {
		fmt.Fprintf(&text, "file %s, line %d: some value is %d\n", name, line, line*7)
	}
	return text.String()
}

func (s *session) compact(args ...string) gjson.Result {
	s.t.Helper()
	s.fields["messages"] = s.messages
	return hooktest.Answer(s.t, Host(), s.fields, s.dataDir, args...)
}

// summary compacts, and replaces the history with the result as OpenCode does.
func (s *session) summary(args ...string) string {
	s.t.Helper()
	reply := s.compact(args...)
	summary := reply.Get("result.summary").Str
	if summary == "" {
		s.t.Fatalf("no summary: %s", reply)
	}
	s.restart(summary, reply.Get("result.metadata").Raw)
	return summary
}

func (s *session) restart(summary, metadata string) {
	text := "<conversation-checkpoint>\n<summary>\n" + summary + "\n</summary>\n</conversation-checkpoint>"
	s.messages = []any{map[string]any{
		"role": "user", "content": []any{map[string]any{"type": "text", "text": text}}, "metadata": json.RawMessage(metadata),
	}}
}

func TestScoresAgainWhatItKept(t *testing.T) {
	s := newSession(t)
	hooktest.Counts(t, s.summary(), 1, "Keep the \"old\" API <stable> & fast. 😀", fileOf("f"))

	s.say("Now the tests.")
	s.read("g", "h", "i")
	second := s.summary()
	hooktest.Counts(t, second, 1, compaction.ContextTag, "<stable>", "Now the tests.", fileOf("i"))
	if strings.Contains(second, "<conversation-checkpoint>") {
		t.Error("the first summary is nested in the second")
	}
	// Results d to f were pinned in the first round. Each mark still names its whole original.
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		original := fileOf(name)
		if !strings.Contains(second, original) {
			hooktest.Counts(t, second, 1, "tokenstamp recall "+compaction.RecallID(original))
		}
	}
	if marks := regexp.MustCompile(`recall \d+`).FindAllString(second, -1); len(marks) < 4 {
		t.Errorf("the second round cut nothing that the first kept: %v", marks)
	}
}

func TestOpenCodeCopyOfTheTailIsKeptOnlyAheadOfTime(t *testing.T) {
	for lastReply, want := range map[string]string{"": "null", "msg_f": "null", "msg_not_in_the_event": ""} {
		s := newSession(t)
		s.fields["lastReplyID"] = lastReply
		if metadata := s.compact().Get("result.metadata"); !metadata.Exists() || metadata.Get("keepID").Raw != want {
			t.Errorf("last reply %q: keepID is %q, want %q", lastReply, metadata.Get("keepID").Raw, want)
		}
	}
}

// The fixture is a checkpoint as version 1 stores it in OpenCode's sessions.
func TestReadsAStoredCheckpoint(t *testing.T) {
	metadata, err := os.ReadFile("../../testdata/opencode/checkpoint-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s := newSession(t)
	s.restart(compaction.ContextTag, string(metadata))
	s.read("g", "h", "i", "j", "k", "l")
	hooktest.Counts(t, s.summary(), 1, "[user]\nWhy does the build fail?", "[error of call 1]", "undefined: parse", "And keep the flag.")
}

func TestKeepsAnotherSummaryAsText(t *testing.T) {
	s := newSession(t)
	s.restart("## Objective\nMend the build.", `{"keepID":"msg_1"}`)
	s.read("g", "h", "i", "j", "k", "l")
	hooktest.Counts(t, s.summary(), 1, "## Objective\nMend the build.")
}

func TestSpendsNoBudgetOnReasoning(t *testing.T) {
	plain := newSession(t)
	plain.add("", "assistant")
	s := newSession(t)
	s.add("", "assistant", map[string]any{"type": "reasoning", "text": fileOf("thought")})
	if s.summary("--budget=11000") != plain.summary("--budget=11000") {
		t.Error("reasoning, which no summary holds, changed it")
	}
}

func TestImagesAndFilesAreStoredAndNamed(t *testing.T) {
	picture := compaction.Attachment{Name: "shot.png", MediaType: "image/png", Data: []byte("one")}
	report := compaction.Attachment{Name: "report.pdf", MediaType: "application/pdf", Data: []byte("two")}
	for field, flag := range map[string]string{"result.summary": "--min-reduction=0", "append": "--min-reduction=0.99"} {
		s := newSession(t)
		file := map[string]any{"type": "file", "uri": "data:application/pdf;base64,dHdv", "mime": report.MediaType, "name": report.Name}
		s.add("", "assistant", map[string]any{"type": "tool-call", "id": "pdf", "name": "read", "input": map[string]any{}})
		s.add("", "tool", map[string]any{"type": "tool-result", "id": "pdf", "result": map[string]any{"type": "content", "value": []any{file}}})
		s.add("", "user",
			map[string]any{"type": "media", "filename": picture.Name, "media": map[string]any{"source": map[string]any{"data": picture.Data, "mediaType": "image/png"}}},
			map[string]any{"type": "media", "filename": "far.png", "media": map[string]any{"source": map[string]any{"url": "https://example.com/far.png"}}})
		text, archive := s.compact(flag).Get(field).Str, store.New(s.dataDir, store.Limits{})
		hooktest.Counts(t, text, 1, picture.Mark(archive), report.Mark(archive), "far.png")
		for _, attachment := range []compaction.Attachment{picture, report} {
			stored, err := archive.Get(attachment.Original().ID)
			if got, _ := compaction.ParseAttachment(stored); err != nil || string(got.Data) != string(attachment.Data) {
				t.Errorf("with %s, %s comes back as %q, %v", flag, attachment.Name, got.Data, err)
			}
		}
	}
}

// The first release's plugin sends no folder, and ignores a hand-over.
func TestAnOlderPluginIsNotToldOfAHandover(t *testing.T) {
	s := newSession(t)
	delete(s.fields, "cwd")
	reply := s.compact("--min-reduction=0.99")
	hooktest.Counts(t, reply.Raw, 0, "append", "adds")
	if last, _ := runs.Last(s.dataDir, name); last.HandedOver || last.Fallback == "" {
		t.Errorf("the history has %+v", last)
	}
	if _, err := store.New(s.dataDir, store.Limits{}).Get(compaction.RecallID(fileOf("a"))); err != nil {
		t.Error(err)
	}
}

func TestOpenCodeIsLeftToCompact(t *testing.T) {
	tests := map[string]func(*session){
		"the event has no messages": func(s *session) { s.messages = nil },
		"under the minimum":         func(s *session) { s.messages = s.messages[:7] },
		"itself no longer fits":     func(s *session) { s.fields["limit"] = map[string]int{"context": 400_000, "input": 10_000} },
		"no longer fits": func(s *session) {
			s.fields["limit"] = map[string]int{"context": 20_000}
			s.fields["system"] = []any{map[string]any{"text": strings.Repeat("rule ", 10_000)}}
		},
		"it has format version 2": func(s *session) { s.restart(compaction.ContextTag, `{"tokenstamp":{"version":2}}`) },
	}
	for reason, prepare := range tests {
		s := newSession(t)
		prepare(s)
		reply := s.compact()
		if reply.Get("result").Exists() || !strings.Contains(reply.Get("notice").Str, reason) {
			t.Errorf("want no result and %q, got %.300s", reason, reply.Raw)
		}
		if last, _ := runs.Last(s.dataDir, "opencode"); last.SessionID != "ses_1" || !strings.Contains(last.Fallback, reason) {
			t.Errorf("want %q in the history, got %q", reason, last.Fallback)
		}
	}
}

func TestWindowIsInTheProvidersTokens(t *testing.T) {
	const limit, threshold = 100_000, 84_000
	for _, scale := range []float64{1, 1.6} {
		s := newSession(t)
		size := 6 * tokens.Count(fileOf("a"))
		for i := 0; scale*float64(size) < threshold; i++ {
			s.read(fmt.Sprint("n", i))
			size += tokens.Count(fileOf(fmt.Sprint("n", i)))
		}
		s.read("last")
		s.fields["limit"], s.fields["lastReplyID"] = map[string]int{"context": limit}, "msg_last"
		s.fields["tokens"] = map[string]any{"input": 1000, "cache": map[string]int{"read": int(scale*float64(size)) - 1000}}
		if fill := scale * float64(tokens.Count(s.summary("--budget=500000"))) / threshold; fill < 0.55 || fill > 0.7 {
			t.Errorf("at a scale of %v the window is %.0f%% full", scale, 100*fill)
		}
	}
}

func TestTailIsTheWholeTurnsThatFit(t *testing.T) {
	says := func(role compaction.Role, words int) *compaction.Message {
		return host.Says(role, strings.Repeat(" word", words))
	}
	messages := []*compaction.Message{says("user", 10), says("assistant", 100)}
	if got := tailTokens(messages); got != 0 {
		t.Errorf("the first turn leaves a tail of %d", got)
	}
	messages = append(messages, says("user", 10), says("assistant", 15_000), says("user", 10), says("assistant", 100), says("tool", 5000))
	if got := tailTokens(messages); got != 510 {
		t.Errorf("a tail of %d, want 510", got)
	}
}

func TestHandoverIsTakenIntoTheNextSummary(t *testing.T) {
	s := newSession(t)
	s.fields["limit"] = map[string]int{"context": 100_000}
	speech := strings.Repeat("It has its reasons. ", 8000)
	s.add("", "assistant", map[string]any{"type": "text", "text": speech})
	s.say("Now the tests.")
	reply := s.compact()
	if _, err := store.New(s.dataDir, store.Limits{}).Get(compaction.RecallID(speech)); err != nil || reply.Get("result").Exists() {
		t.Fatalf("want the words stored and no result, got %v and %.200s", err, reply.Raw)
	}
	hooktest.Counts(t, reply.Get("append").Str, 1, "<stable>", "Now the tests.", fileOf("f"))

	s.restart("## Objective\nMend the build.\n</summary>\n\n<recent-context>\n[User]: Now the tests.\n</recent-context>", "{}")
	s.say(reply.Get("append").Str)
	s.read("g", "h", "i", "j", "k", "l", "m", "n")
	summary := s.summary()
	hooktest.Counts(t, summary, 1, compaction.ContextTag, "Mend the build.", "<stable>", "Now the tests.", `{"path":"f"}`)
	if strings.Contains(summary, fileOf("f")) {
		t.Error("the result in the hand-over is not cut")
	}
}

func TestWhatOpenCodeDeliversNeverReachesJev(t *testing.T) {
	s, sent := newSession(t), hooktest.WatchJev(t)
	s.add("", "user", map[string]any{"type": "text", "text": "Look at this."}, map[string]any{"type": "text", "text": "ZEBRA", "synthetic": true})
	s.say("The following shell command was executed by the user:\nQUAGGA")
	s.summary("--scorer=jev")
	s.read("g", "h", "i", "j", "k", "l")
	hooktest.Counts(t, s.summary("--scorer=jev"), 1, "[user]\nLook at this.", "[tool]\nZEBRA", "QUAGGA")
	hooktest.Counts(t, sent(), 0, "ZEBRA", "QUAGGA", "some value is")
	if !strings.Contains(sent(), "Look at this.") {
		t.Error("Jev was not told the user's words")
	}
}

func TestOnlyTheNewestImagesAreKept(t *testing.T) {
	s := newSession(t)
	attaches := func(name string) {
		source := map[string]any{"data": []byte(name), "mediaType": "image/png"}
		s.add("", "user", map[string]any{"type": "media", "filename": name, "media": map[string]any{"source": source}})
	}
	looksAt := func(name string) {
		file := map[string]any{"type": "file", "uri": "data:image/png;base64,dHdv", "mime": "image/png", "name": name}
		s.add("msg_"+name, "assistant", map[string]any{"type": "tool-call", "id": name, "name": "read", "input": map[string]any{"path": name}})
		s.add("", "tool", map[string]any{"type": "tool-result", "id": name, "result": map[string]any{"type": "content", "value": []any{file}}})
	}
	attaches("old")
	s.read("g")
	attaches("given")
	looksAt("seen")
	looksAt("unseen")

	// The fixture has them as they are stored with a session.
	stored, err := os.ReadFile("../../testdata/opencode/images-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	got, want := s.compact().Get("result.metadata.tokenstampImages").Raw, gjson.GetBytes(stored, "tokenstampImages|@ugly").Raw
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
