package adapters_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
)

func read(t *testing.T, lines ...string) *adapters.Transcript {
	t.Helper()
	session, err := adapters.Read([]byte(strings.Join(lines, "\n")), "", "")
	if err != nil {
		t.Fatal(err)
	}
	return session
}

func words(messages ...*compaction.Message) string {
	var all []string
	for _, message := range messages {
		for _, part := range message.Parts {
			all = append(all, part.Text+part.ID+part.CallID)
		}
	}
	return strings.Join(all, " ")
}

// checkEvents compares each event's words, flags and usage.
func checkEvents(t *testing.T, session *adapters.Transcript, want ...string) {
	t.Helper()
	var got []string
	for _, e := range session.Events {
		var fields []string
		if e.Message != nil {
			fields = append(fields, words(e.Message))
		}
		if e.Compaction != nil {
			fields = append(fields, "keeps("+words(e.Compaction.Kept...)+")")
		}
		if u := e.Usage; u != nil {
			fields = append(fields, fmt.Sprintf("%s:%d+%d+%d+%d", e.Model, u.Input, u.CacheWrite, u.CacheRead, u.Output))
		}
		for i, set := range []bool{e.Usage != nil && e.Usage.Aside, e.Abandoned, e.Summary, e.Inherited} {
			if set {
				fields = append(fields, []string{"aside", "abandoned", "summary", "inherited"}[i])
			}
		}
		got = append(got, strings.Join(fields, " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

func checkMessages(t *testing.T, session *adapters.Transcript, want string) {
	t.Helper()
	if got := words(session.Messages...); got != want {
		t.Errorf("the live context is %q, want %q", got, want)
	}
}

func checkHeader(t *testing.T, s *adapters.Transcript, want string) {
	t.Helper()
	if got := fmt.Sprintf("%s %s %s %t", s.ID, s.Project, s.ParentID, s.IsSubagent); got != want {
		t.Errorf("the session is %q, want %q", got, want)
	}
}

// Following the events must lead to the live context, though not in its order.
func TestEventsLeadToTheLiveContext(t *testing.T) {
	paths, _ := filepath.Glob("../testdata/transcripts/*.*.json*")
	if len(paths) == 0 {
		t.Fatal("no fixtures")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		whole, err := adapters.Read(data, path, "")
		if err != nil {
			t.Fatal(err)
		}
		view, err := adapters.DecodeFrom(data, path, "")
		if err != nil || !cmp.Equal(view.Messages, whole.Messages) || view.Events != nil {
			t.Errorf("%s: the live view differs: %v", path, err)
		}
		var context []*compaction.Message
		for _, event := range whole.Events {
			if event.Compaction != nil && !event.Abandoned {
				context = slices.Clone(event.Compaction.Kept)
			}
			if event.Message != nil && !event.Abandoned {
				context = append(context, event.Message)
			}
		}
		got, want := strings.Fields(words(context...)), strings.Fields(words(whole.Messages...))
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s (-live +followed):\n%s", path, diff)
		}
	}
}

func TestClaudeSession(t *testing.T) {
	user := func(uuid, parent, more string) string {
		return fmt.Sprintf(`{"type":"user","uuid":%q,"parentUuid":%q,"message":{"content":%[1]q}%[3]s}`, uuid, parent, more)
	}
	response := func(text, id, model string, output int) string {
		return fmt.Sprintf(`{"id":%q,"model":%q,"content":%q,"usage":{"input_tokens":1,"cache_creation_input_tokens":2,"cache_read_input_tokens":3,"output_tokens":%d}}`, id, model, text, output)
	}
	reply := func(uuid, parent, id, model string, output int) string {
		return fmt.Sprintf(`{"type":"assistant","uuid":%q,"parentUuid":%q,"message":%s}`, uuid, parent, response(uuid, id, model, output))
	}
	session := read(t,
		user("p1", "", `,"sessionId":"s","cwd":"/project","timestamp":"2026-03-01T10:00:00.500Z"`),
		reply("a", "p1", "m1", "opus", 4), reply("b", "a", "m1", "opus", 40),
		`{"type":"progress","uuid":"g","parentUuid":"b","data":{"message":{"message":`+response("sub", "m2", "haiku", 5)+`}}}`,
		user("p2", "b", ""), reply("c", "p2", "m3", "opus", 6),
		user("p3", "b", ""), reply("d", "p3", "m4", "<synthetic>", 0),
		`{"type":"system","subtype":"compact_boundary","uuid":"x","compactMetadata":{"trigger":"manual","preTokens":900,"preservedMessages":{"anchorUuid":"sum","uuids":["d"]}}}`,
		user("sum", "x", `,"isCompactSummary":true`))
	checkEvents(t, session, "p1", "a opus:1+2+3+40", "b", "haiku:1+2+3+5 aside", "p2 abandoned", "c opus:1+2+3+6 abandoned",
		"p3", "d", "keeps(d)", "sum summary")
	checkHeader(t, session, "s /project  false")
	checkMessages(t, session, "sum d")
	if got := words(session.History()...); got != "p1 a b p3 d" {
		t.Errorf("the history is %q", got)
	}
	if c := session.Events[8].Compaction; !c.Manual {
		t.Errorf("the compaction is %+v", c)
	}
	if got := session.Events[0].Time; !got.Equal(time.Date(2026, 3, 1, 10, 0, 0, 5e8, time.UTC)) {
		t.Errorf("the time is %v", got)
	}
	checkHeader(t, read(t, user("p", "", `,"isSidechain":true,"sessionId":"s","agentId":"agent","cwd":"/project"`)), "agent /project s true")
}

func codex(kind, payload string, args ...any) string {
	return fmt.Sprintf(`{"type":%q,"payload":{%s}}`, kind, fmt.Sprintf(payload, args...))
}

func codexSaid(role, text string) string {
	return codex("response_item", `"type":"message","role":%q,"content":%q`, role, text)
}

func codexCount(total, last int) string {
	return codex("event_msg", `"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
		`"last_token_usage":{"input_tokens":%d,"cached_input_tokens":10,"output_tokens":2}}`, total, last)
}

func TestCodexSession(t *testing.T) {
	usage := func(id string) string {
		return codex("token_usage_record", `"response_id":%q,"usage":{"input_tokens":100,"cached_input_tokens":60,"output_tokens":5}`, id)
	}
	session := read(t, codex("session_meta", `"id":"t","cwd":"/project","parent_thread_id":"boss"`), codex("turn_context", `"model":"gpt"`),
		codexSaid("user", "p1"), codexSaid("assistant", "a"), codexSaid("assistant", "b"), usage("r1"), usage("r1"), codexCount(100, 100),
		codexSaid("user", "p2"), codex("event_msg", `"type":"thread_rolled_back","num_turns":1`),
		codexSaid("assistant", "sum"), usage("r2"), codex("compacted", `"message":"sum"`), codexSaid("user", "p3"))
	checkEvents(t, session, "p1", "a gpt:40+0+60+5", "b", "p2 abandoned", "sum gpt:40+0+60+5 aside summary", "keeps(p1 sum)", "p3")
	checkHeader(t, session, "t /project boss true")
	checkMessages(t, session, "p1 sum p3")
}

func TestCodexForkThatCopiesItsParent(t *testing.T) {
	id := func(n int) string { return fmt.Sprintf("%08d-0000-7000-8000-000000000000", n) }
	turn := func(n int) string { return codex("event_msg", `"type":"task_started","turn_id":%q`, id(n)) }
	copied := []string{codex("session_meta", `"id":%q`, id(1)), turn(2), codexSaid("assistant", "a"), codexCount(100, 100), codexCount(100, 100)}
	parent := read(t, append(copied, turn(5), codexSaid("assistant", "c"), codexCount(250, 150))...)
	fork := read(t, slices.Concat([]string{codex("session_meta", `"id":%q,"forked_from_id":%q`, id(3), id(1))}, copied,
		[]string{turn(4), codexCount(100, 100), codexSaid("assistant", "b"), codexCount(250, 150)})...)
	checkEvents(t, fork, "a :90+0+10+2 inherited", "b :140+0+10+2")
	if fork.Events[0].Usage.Key != parent.Events[0].Usage.Key || fork.Events[1].Usage.Key == parent.Events[1].Usage.Key {
		t.Error("only the copied request should share its id with the parent's")
	}
}

func TestCompressedCodexLog(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	packed := encoder.EncodeAll([]byte(codexSaid("user", "p")), nil)
	session, err := adapters.Read(packed, "", "")
	if err != nil {
		t.Fatal(err)
	}
	checkEvents(t, session, "p")
	if _, err := adapters.Read(packed[:len(packed)-6], "", ""); err == nil || !strings.Contains(err.Error(), "unpacking") {
		t.Errorf("a truncated file gives %v", err)
	}
}

func TestGzippedLog(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte(codexSaid("user", "p"))); err != nil || writer.Close() != nil {
		t.Fatal("packing failed")
	}
	checkEvents(t, read(t, packed.String()), "p")
}

func TestPiSession(t *testing.T) {
	const usage = `"usage":{"input":1,"cacheWrite":2,"cacheRead":3,"output":4}`
	said := func(id, parent, role, more string) string {
		return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%q,"message":{"role":%q,"content":%[1]q%[4]s}}`, id, parent, role, more)
	}
	session := read(t, `{"type":"session","id":"s","cwd":"/project","parentSession":"/parent.jsonl"}`,
		said("p", "s", "user", ""), said("a", "p", "assistant", `,"model":"m",`+usage), said("b", "p", "assistant", ""),
		`{"type":"compaction","id":"c","parentId":"b","summary":"sum","firstKeptEntryId":"b",`+usage+`}`,
		said("q", "c", "user", ""), said("r", "q", "user", ""),
		`{"type":"context_edit","id":"e","parentId":"r","targetId":"q","replacement":null}`,
		`{"type":"context_edit","id":"f","parentId":"e","targetId":"r","replacement":{"content":"edited"}}`)
	checkEvents(t, session, "p", "a m:1+2+3+4 abandoned", "b", "keeps(sum b) :1+2+3+4 aside", "q", "r")
	checkHeader(t, session, "s /project /parent.jsonl false")
	checkMessages(t, session, "sum b edited")
}

func TestOpenCodeSession(t *testing.T) {
	const tokens = `"input":1,"output":4,"reasoning":2,"cache":{"write":2,"read":3}`
	second := read(t, `{"info":{"id":"s","parentID":"boss","location":{"directory":"/project"}},"messages":[{"id":"1","type":"user","text":"p"},
		{"id":"2","type":"assistant","model":{"id":"m"},"content":[{"type":"text","text":"a"}],"tokens":{`+tokens+`}},
		{"id":"3","type":"compaction","status":"completed","summary":"sum","metadata":{"keepID":"2"}}]}`)
	checkEvents(t, second, "p", "a m:1+2+3+6", "keeps(sum a) summary")
	checkHeader(t, second, "s /project boss true")
	checkMessages(t, second, "sum a")

	first := read(t, `{"info":{},"messages":[{"info":{"id":"1","role":"assistant","modelID":"m"},"parts":[{"type":"text","text":"a"},
		{"type":"step-finish","id":"x","tokens":{"total":10,`+tokens+`}},{"type":"step-finish","id":"y","tokens":{"total":12,`+tokens+`}}]}]}`)
	checkEvents(t, first, "a   m:1+2+3+4", "m:1+2+3+6")
}

func TestTornLines(t *testing.T) {
	p, a := codexSaid("user", "p"), codexSaid("assistant", `a "{\`)
	for _, test := range []struct{ line, want string }{
		{a[:30], "p p"},
		{a[:len(a)-1], "p p"},
		{a[5:], "p p"},
		{strings.Repeat("\x00", 4096), "p p"},
		{a[:30] + "\x00\x00", "p p"},
		{a[:12] + a, `p a "{\ p`},
		{"\x00\x00" + a, `p a "{\ p`},
		{a + "\x00\x00", `p a "{\ p`},
	} {
		session := read(t, p, "", test.line, p)
		if got := words(session.Messages...); got != test.want || !slices.Equal(session.Notes, []string{"skipped a torn record on line 3 of the log"}) {
			t.Errorf("with %.40q the log reads as %q, with the notes %q", test.line, got, session.Notes)
		}
	}
	notes := read(t, p, strings.Repeat("{\"x\n", 7), p).Notes
	if want := "skipped torn records on lines 2, 3, 4, 5, 6, and 2 more of the log"; len(notes) != 1 || notes[0] != want {
		t.Errorf("the notes are %q", notes)
	}
}
