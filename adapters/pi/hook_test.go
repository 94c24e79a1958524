package pi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/dev/hooktest"
)

type object = map[string]any

func says(role, text string) object {
	return object{"role": role, "content": []object{{"type": "text", "text": text}}}
}

// reads returns the messages in which the model reads some files of 1,200 tokens.
func reads(topic string, files int) []object {
	var messages []object
	for i := range files {
		name := fmt.Sprint(topic, i)
		result := says("toolResult", fileOf(name))
		result["toolCallId"] = name
		call := object{"type": "toolCall", "id": name, "name": "read", "arguments": object{"path": name}}
		messages = append(messages, object{"role": "assistant", "content": []object{{"type": "thinking", "thinking": "Hm."}, call}}, result)
	}
	return messages
}

func fileOf(name string) string {
	var text strings.Builder
	for line := range 100 {
		fmt.Fprintf(&text, "%s: request %d took %d ms\n", name, line, line*7)
	}
	return text.String()
}

// newEvent returns an event as the extension sends it.
func newEvent(messages ...object) object {
	return object{
		"sessionId": "s1", "reason": "threshold", "contextWindow": 100_000, "reserveTokens": 16_384,
		"messages": messages, "kept": append(reads("kept", 3), says("system", "The prompt.")),
	}
}

func answer(t *testing.T, dataDir string, event object, flags ...string) gjson.Result {
	t.Helper()
	return hooktest.Answer(t, Host(), event, dataDir, flags...)
}

func TestSummariesDoNotNest(t *testing.T) {
	dir := t.TempDir()
	branch := object{"role": "branchSummary", "summary": "The other branch failed."}
	first := answer(t, dir, newEvent(append([]object{says("user", "Find the slow request."), branch}, reads("alpha", 8)...)...))
	hooktest.Counts(t, first.Get("result.summary").Str, 1, "Find the slow request.", "The other branch failed.")
	hooktest.Counts(t, first.Get("result.summary").Str, 0, "kept0", "Hm.", fileOf("alpha0"))

	event := newEvent(reads("beta", 8)...)
	event["previousSummary"], event["checkpoint"] = first.Get("result.summary").Str, first.Get("result.details.tokenstamp").Value()
	hooktest.Counts(t, answer(t, dir, event).Get("result.summary").Str, 1, compaction.ContextTag, "Find the slow request.", `"alpha7"`, `"beta7"`)
	if record, _ := runs.Last(dir, name); record.Trigger != "auto" || record.SessionID != "s1" || record.Fallback != "" {
		t.Errorf("the history has %+v", record)
	}
}

func TestTheSummaryFitsPisOwnCount(t *testing.T) {
	const threshold, ours = 100_000 - 16_384, 52_000
	words := says("user", strings.Repeat(" word", 10_000))
	for _, scale := range []float64{1, 1.6} {
		event := newEvent(append([]object{words}, reads("alpha", 32)...)...)
		event["tokensBefore"], event["system"] = scale*(ours+8000), strings.Repeat(" rule", 8000)
		summary := answer(t, t.TempDir(), event).Get("result.summary").Str
		if after := scale * float64(tokens.Count(summary)+8000+3*1200); summary == "" || after > 0.6*threshold {
			t.Errorf("at a scale of %v, %v tokens stay", scale, after)
		}
	}
}

func TestWordsThatDoNotFitAreHandedOver(t *testing.T) {
	dir, speech := t.TempDir(), "I chose SQLite."+strings.Repeat(" word", 60_000)
	event := newEvent(append([]object{says("user", "Never touch prod.yaml."), says("assistant", speech)}, reads("alpha", 4)...)...)
	event["previousSummary"] = "What pi wrote last time."
	reply := answer(t, dir, event)
	hooktest.Counts(t, reply.Get("append").Str, 1, "Never touch prod.yaml.", fileOf("alpha3"))
	hooktest.Counts(t, reply.Raw, 0, `"result"`, "kept0", "What pi wrote", "SQLite")
	if _, err := store.New(dir, store.Limits{}).Get(compaction.RecallID(speech)); err != nil {
		t.Error(err)
	}

	event = newEvent(reads("beta", 8)...)
	event["previousSummary"], event["handover"] = "What pi wrote this time.", reply.Get("append").Str
	hooktest.Counts(t, answer(t, dir, event).Get("result.summary").Str, 1, compaction.ContextTag, "Never touch prod.yaml.", "What pi wrote this time.")
}

func TestBadEventsAreLeftToPi(t *testing.T) {
	later := newEvent(reads("alpha", 8)...)
	later["checkpoint"] = object{"version": 99}
	for reason, event := range map[string]object{"the event has no messages": newEvent(), "the last compaction cannot be read": later} {
		reply := answer(t, t.TempDir(), event)
		hooktest.Counts(t, reply.Raw, 1, `{"notice":"tokenstamp leaves this compaction to pi: `+reason)
	}
}

// The second round reads the first's checkpoint or hand-over, which no longer says what pi has delivered.
func TestWhatPiDeliversNeverReachesJev(t *testing.T) {
	for _, flags := range [][]string{nil, {"--min-reduction=0.99"}} {
		dir, sent := t.TempDir(), hooktest.WatchJev(t)
		shell := object{"role": "bashExecution", "command": "env", "output": "ZEBRA"}
		messages := append(reads("alpha", 8), says("user", "Find the slow request."), says("custom", "The scout saw a QUAGGA."), shell)
		first := answer(t, dir, newEvent(messages...), append(flags, "--scorer=jev")...)

		event := newEvent(reads("beta", 8)...)
		event["checkpoint"], event["handover"] = first.Get("result.details.tokenstamp").Value(), first.Get("append").Str
		hooktest.Counts(t, answer(t, dir, event, "--scorer=jev").Get("result.summary").Str, 1, "QUAGGA", "ZEBRA")
		hooktest.Counts(t, sent(), 0, "QUAGGA", "ZEBRA")
		if !strings.Contains(sent(), "beta0") {
			t.Error("Jev was not asked in the second round")
		}
	}
}

func TestAChosenCompactionThatFailsIsRecorded(t *testing.T) {
	chosen := func(messages ...object) object {
		state := window.Meter{Least: 20_000, Size: 60_000, Cold: window.AfterPause}
		return object{"sessionId": "s1", "contextWindow": 1_000_000, "messages": messages, "chosen": state.Cold, "state": state}
	}
	long := chosen(reads("alpha", 50)...)
	t.Setenv("TYPESAFE_API_KEY", "")
	for reason, tt := range map[string]struct {
		event object
		flag  string
	}{
		"storing":          {long, "--budget=0"},
		"TYPESAFE_API_KEY": {long, "--scorer=jev"},
		"has no messages":  {chosen(), "--budget=0"},
		"was killed":       {object{"chosen": "pause", "failure": "it was killed"}, "--budget=0"},
	} {
		dir := t.TempDir()
		// A file in the place of the store's folder lets no text be stored.
		if err := os.WriteFile(filepath.Join(dir, "recall"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		reply := answer(t, dir, tt.event, tt.flag)
		hooktest.Counts(t, reply.Raw, 0, "edits", "leaves this compaction")
		hooktest.Counts(t, reply.Raw, 1, "tokenstamp left the history as it is: ", reason)
		if record, _ := runs.Last(dir, name); !record.Skipped() || !strings.Contains(record.Fallback, reason) {
			t.Errorf("%s: the history has %q for the moment %q", reason, record.Fallback, record.Chosen)
		}
	}

	dir := t.TempDir()
	reply := answer(t, dir, chosen(reads("alpha", 2)...))
	if _, found := runs.Last(dir, name); found || reply.Get("notice").Str != "" || !reply.Get("state").Exists() {
		t.Errorf("too little to cut is no failure, but the reply is %s, and recorded = %v", reply.Raw, found)
	}
}
