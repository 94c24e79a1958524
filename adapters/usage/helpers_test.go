package usage

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

type object = map[string]any

// opus reads its cache at 0.05, and has a window of a million tokens.
const opus = "claude-opus-5-6"

// start is a Monday.
var start = time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// words returns a text of n tokens.
func words(n int) string { return strings.Repeat(" cat", n) }

// A testLog is the lines of a log, a second apart.
type testLog struct {
	id, project string
	model       string
	now         time.Time
	lines       []string
}

func newLog(id string) *testLog {
	return &testLog{id: id, project: "/srv/shop", model: "claude-test-20260101", now: start}
}

// fork returns a log that begins with copies of l's lines.
func (l *testLog) fork(id string) *testLog {
	fork := &testLog{id: id, project: l.project, model: l.model, now: l.now}
	for _, line := range l.lines {
		fork.lines = append(fork.lines, strings.ReplaceAll(line, `"sessionId":"`+l.id+`"`, `"sessionId":"`+id+`"`))
	}
	return fork
}

func (l *testLog) add(record object) *testLog {
	l.now = l.now.Add(time.Second)
	record["timestamp"] = l.now
	line, _ := json.Marshal(record)
	l.lines = append(l.lines, string(line))
	return l
}

func (l *testLog) nextID() string { return fmt.Sprint(l.id, "-", len(l.lines)) }

func (l *testLog) write(t *testing.T, folder string) string {
	t.Helper()
	path := filepath.Join(folder, l.id+".jsonl")
	must(t, os.MkdirAll(folder, 0o755))
	must(t, os.WriteFile(path, []byte(strings.Join(l.lines, "\n")+"\n"), 0o644))
	return path
}

// The methods that follow write Claude Code's records.

func (l *testLog) claude(kind string, record object) *testLog {
	record["type"], record["uuid"], record["sessionId"], record["cwd"] = kind, l.nextID(), l.id, l.project
	return l.add(record)
}

func (l *testLog) user(content any) *testLog {
	return l.claude("user", object{"message": object{"role": "user", "content": content}})
}

func (l *testLog) meta(text, callID string) *testLog {
	return l.claude("user", object{"isMeta": true, "sourceToolUseID": callID, "message": object{"role": "user", "content": text}})
}

func (l *testLog) lists(content string, names ...string) *testLog {
	attachment := object{"type": "skill_listing", "content": content}
	if names != nil {
		attachment["names"] = names
	}
	return l.claude("attachment", object{"attachment": attachment})
}

func (l *testLog) replies(b Billed, block object) *testLog {
	usage := object{"input_tokens": b.Input, "cache_creation_input_tokens": b.CacheWrite, "cache_read_input_tokens": b.CacheRead, "output_tokens": b.Output}
	usage["cache_creation"] = object{"ephemeral_1h_input_tokens": b.CacheWriteHour}
	message := object{"id": l.nextID(), "role": "assistant", "model": l.model, "usage": usage, "content": []object{block}}
	return l.claude("assistant", object{"message": message})
}

// says is a request of some size, answered in one token.
func (l *testLog) says(sent int) *testLog {
	return l.replies(Billed{Input: sent, Output: 1}, object{"type": "text", "text": words(1)})
}

// calls is a request, the call that answers it, and its result. It returns the call's id.
func (l *testLog) calls(b Billed, tool string, input object, result string) string {
	id := "call-" + l.nextID()
	l.replies(b, object{"type": "tool_use", "id": id, "name": tool, "input": input})
	l.user([]object{{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": strings.HasPrefix(result, "Error")}})
	return id
}

func (l *testLog) invokes(skill string) *testLog {
	l.meta(words(50), l.calls(Billed{Input: 1000}, "Skill", object{"skill": skill}, "Launching"))
	return l.says(1100)
}

func (l *testLog) compacts(trigger string) *testLog {
	l.claude("system", object{"subtype": "compact_boundary", "parentUuid": nil, "compactMetadata": object{"trigger": trigger}})
	return l.claude("user", object{"isCompactSummary": true, "message": object{"role": "user", "content": words(100)}})
}

// The methods that follow write Codex's.

func newRollout(id string) *testLog {
	return newLog(id).add(object{"type": "session_meta", "payload": object{"id": id, "cwd": "/srv/shop"}})
}

func (l *testLog) item(payload object) *testLog {
	return l.add(object{"type": "response_item", "payload": payload})
}

func (l *testLog) message(role, text string) *testLog {
	return l.item(object{"type": "message", "role": role, "content": []object{{"type": "input_text", "text": text}}})
}

func (l *testLog) bills(sent, cached int) *testLog {
	usage := object{"input_tokens": sent, "cached_input_tokens": cached, "output_tokens": 10}
	return l.add(object{"type": "token_usage_record", "payload": object{"response_id": l.nextID(), "model": "gpt-test", "usage": usage}})
}

func (l *testLog) runs(sent, cached int, command, output string) *testLog {
	id := l.nextID()
	arguments, _ := json.Marshal(object{"cmd": command})
	l.item(object{"type": "function_call", "call_id": id, "name": "exec_command", "arguments": string(arguments)}).bills(sent, cached)
	return l.item(object{"type": "function_call_output", "call_id": id, "output": output})
}

func folderOf(t *testing.T, logs ...*testLog) string {
	t.Helper()
	folder := datadir.RealPath(t.TempDir())
	for _, l := range logs {
		l.write(t, folder)
	}
	return folder
}

func report(t *testing.T, query Query, logs ...*testLog) *Report {
	t.Helper()
	r, err := Read(t.Context(), Source{Paths: []string{folderOf(t, logs...)}}, query, false)
	must(t, err)
	if len(r.Problems) > 0 {
		t.Fatal(r.Problems)
	}
	return r
}

// checkSkills compares with lines of "NAME STATE USES OFFERED", in the order of the names.
func checkSkills(t *testing.T, r *Report, want ...string) {
	t.Helper()
	var got []string
	for _, s := range r.Skills {
		got = append(got, fmt.Sprint(s.Name, " ", s.State, " ", s.Uses, " ", s.Offered))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
