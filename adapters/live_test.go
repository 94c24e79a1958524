package adapters_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters"
)

// checkLive compares the texts of the live context, and the ids of its calls and results.
func checkLive(t *testing.T, want string, lines ...string) {
	t.Helper()
	var words []string
	for _, message := range decode(t, strings.Join(lines, "\n"), "").Messages {
		for _, part := range message.Parts {
			words = append(words, cmp.Or(part.Text, part.ID, part.CallID, "opaque"))
		}
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("the live context is %q, want %q", got, want)
	}
}

// claude returns a record of Claude Code's log. An empty parent is null.
func claude(uuid, parent, members string) string {
	if parent == "" {
		return fmt.Sprintf(`{"parentUuid":null,"uuid":%q,%s}`, uuid, members)
	}
	return fmt.Sprintf(`{"parentUuid":%q,"uuid":%q,%s}`, parent, uuid, members)
}

func prompt(uuid, parent string) string {
	return claude(uuid, parent, fmt.Sprintf(`"type":"user","message":{"content":%q}`, uuid))
}

func reply(uuid, parent string) string {
	return claude(uuid, parent, fmt.Sprintf(`"type":"assistant","message":{"id":%q,"content":%[1]q}`, uuid))
}

func call(uuid, parent string) string {
	return claude(uuid, parent, fmt.Sprintf(`"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":%q}]}`, uuid))
}

func result(call string) string {
	return claude(call+"'", call, fmt.Sprintf(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q}]}`, call))
}

func TestClaudeRewinds(t *testing.T) {
	checkLive(t, "p1 r1 p3 r3", prompt("p1", ""), reply("r1", "p1"),
		prompt("p2", "r1"), call("c", "p2"), result("c"), prompt("p3", "r1"), reply("r3", "p3"))
	checkLive(t, "p2 r2", prompt("p1", ""), reply("r1", "p1"), prompt("p2", ""), reply("r2", "p2"))
	checkLive(t, "p1 r2", prompt("p1", ""), reply("r1", "p1"), reply("r2", "p1"))
}

func TestClaudeRecordsThatWereWrittenBeforeTheirParents(t *testing.T) {
	lines := []string{prompt("p", ""), result("a"), result("b"), reply("r", "p"), call("a", "r"), call("b", "a'"), reply("s", "b'")}
	const want = "p r a a b b s"
	checkLive(t, want, lines...)
	if got := words(read(t, lines...).History()...); got != want {
		t.Errorf("the history is %q", got)
	}
	// A parent that only a later compaction writes brings nothing back.
	boundary := claude("x", "", `"type":"system","subtype":"compact_boundary"`)
	checkLive(t, "p s", reply("r", "p"), boundary, prompt("p", "x"), reply("s", "p"))
	// A circle loses nothing.
	checkLive(t, "p r", prompt("p", "r"), reply("r", "p"))
}

func TestClaudeKeepsWhatIsOffThePath(t *testing.T) {
	checkLive(t, "p a b b a r", prompt("p", ""), call("a", "p"), call("b", "a"), result("b"), result("a"), reply("r", "b'"))
	checkLive(t, "p a a b b r", prompt("p", ""), call("a", "p"), result("a"), call("b", "a"), result("b"), reply("r", "a'"))
	checkLive(t, "p1 r1 p2", prompt("p1", ""), reply("r1", "p1"), prompt("p2", "never written"))
	checkLive(t, "p1 r1 p2", prompt("p1", ""), reply("r1", ""), prompt("p2", ""))
}

func TestClaudeSideChain(t *testing.T) {
	side := claude("s", "", `"isSidechain":true,"type":"user","message":{"content":"s"}`)
	checkLive(t, "p r", prompt("p", ""), side, reply("r", "p"), side)
	checkLive(t, "s", side)
}

func TestClaudeCompactionKeepsARange(t *testing.T) {
	boundary := claude("b", "", `"type":"system","subtype":"compact_boundary",`+
		`"compactMetadata":{"preservedSegment":{"headUuid":"c","tailUuid":"c'","anchorUuid":"summary"}}`)
	checkLive(t, "summary c c r", prompt("p", ""), call("c", "p"), result("c"), boundary, prompt("summary", "b"), reply("r", "c'"))
}

func TestClaudeWordsTypedMidTurn(t *testing.T) {
	const enqueue = `{"type":"queue-operation","operation":"enqueue","content":"stop"}`
	move := func(operation string) string {
		return fmt.Sprintf(`{"type":"queue-operation","operation":%q}`, operation)
	}
	attachment := claude("q", "c'", `"type":"attachment","attachment":{"type":"queued_command","prompt":"stop"}`)

	checkLive(t, "c c stop r", call("c", ""), enqueue, move("remove"), result("c"), reply("r", "c'"))
	checkLive(t, "c c stop r", call("c", ""), enqueue, move("remove"), result("c"), attachment, reply("r", "q"))
	checkLive(t, "r stop", reply("r", ""), enqueue, move("dequeue"), prompt("stop", "r"))
	checkLive(t, "r", reply("r", ""), enqueue, move("popAll"), move("remove"))
}

func TestPiVersion1(t *testing.T) {
	message := func(text string) string {
		return fmt.Sprintf(`{"type":"message","message":{"role":"user","content":%q}}`, text)
	}
	checkLive(t, "second b c d", `{"type":"session","id":"s"}`, message("a"), message("b"),
		`{"type":"compaction","summary":"first","firstKeptEntryIndex":1}`, message("c"),
		`{"type":"compaction","summary":"second","firstKeptEntryIndex":2}`, message("d"))
}

func TestOpenCodeVersion1(t *testing.T) {
	message := func(id, info string) string {
		return fmt.Sprintf(`{"info":{"id":%q,%s},"parts":[{"id":"x","type":"text","text":%[1]q},{"id":"y","type":"text","text":"."}]}`, id, info)
	}
	export := func(info string, messages ...string) string {
		return fmt.Sprintf(`{"info":{%s},"messages":[%s]}`, info, strings.Join(messages, ","))
	}
	a, b := message("a", `"role":"user","summary":{"diffs":[]}`), message("b", `"role":"user"`)
	ask := `{"info":{"id":"ask","role":"user"},"parts":[{"type":"compaction","tail_start_id":"b"}]}`
	summary := message("s", `"role":"assistant","summary":true,"finish":"stop"`)
	failed := message("s", `"role":"assistant","summary":true,"finish":"error","error":{}`)

	checkLive(t, "opaque s . b .", export("", a, b, ask, summary))
	checkLive(t, "a . b . opaque s .", export("", a, b, ask, failed))
	checkLive(t, "a .", export(`"revert":{"messageID":"b"}`, a, b, ask, summary))
	checkLive(t, "a . b", export(`"revert":{"messageID":"b","partID":"y"}`, a, b))
}

func TestCodexForkReadsItsParent(t *testing.T) {
	said := func(ordinal int, text string) string {
		return fmt.Sprintf(`{"ordinal":%d,"type":"response_item","payload":{"type":"message","role":"user","content":%q}}`+"\n", ordinal, text)
	}
	dir := t.TempDir()
	for name, log := range map[string]string{
		"rollout-parent.jsonl": said(0, "shared") + said(1, "after the fork"),
		"rollout-fork.jsonl": `{"type":"session_meta","payload":{"history_base":{"thread_id":"parent","end_ordinal_exclusive":1}}}` +
			"\n" + said(2, "own"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(log), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "rollout-fork.jsonl")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"auto", "codex-jsonl"} {
		transcript, err := adapters.DecodeFrom(data, path, format)
		if err != nil {
			t.Fatal(err)
		}
		if got := outline(transcript.Messages); got != "user\n  text \"shared\"\nuser\n  text \"own\"\n" {
			t.Errorf("format %s reads:\n%s", format, got)
		}
	}
}

func TestClaudePrintedSubagent(t *testing.T) {
	row := func(text, parent string) string {
		return fmt.Sprintf(`{"type":"user","uuid":%q,"message":{"content":%[1]q},"parent_tool_use_id":%s}`, text, parent)
	}
	checkLive(t, "p q", `{"type":"system","subtype":"init","uuid":"i"}`, row("p", "null"), row("sub", `"t0"`), row("q", "null"))
}

func TestTextThatTheUserDidNotType(t *testing.T) {
	for data, want := range map[string]bool{
		`{"type":"user","message":{"content":"x"}}`:                                                                                     false,
		`{"type":"user","isMeta":true,"message":{"content":"x"}}`:                                                                       true,
		`{"parentUuid":null,"type":"attachment","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"x"}}`:            false,
		`{"parentUuid":null,"type":"attachment","attachment":{"type":"queued_command","commandMode":"task-notification","prompt":"x"}}`: true,
		`{"type":"message","message":{"role":"user","content":"x"}}`:                                                                    false,
		`{"type":"message","message":{"role":"custom","content":"x"}}`:                                                                  true,
		`{"type":"message","message":{"role":"bashExecution","command":"x"}}`:                                                           true,
		`{"type":"session","id":"s","cwd":"/"}` + "\n" + `{"type":"branch_summary","id":"a","parentId":null,"summary":"x"}`:             true,
		`[{"info":{"role":"user"},"parts":[{"type":"text","text":"x"}]}]`:                                                               false,
		`[{"info":{"role":"user"},"parts":[{"type":"text","text":"x","synthetic":true}]}]`:                                              true,
		`[{"type":"skill","text":"x"},{"type":"idle"}]`:                                                                                 true,
	} {
		if got := decode(t, data, "").Messages[0].Parts[0].FromHost; got != want {
			t.Errorf("in %s, FromHost is %t", data, got)
		}
	}
}
