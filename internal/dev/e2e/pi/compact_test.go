//go:build e2e

package pi

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

const decision = "I chose SQLite for the queue, since the host has no server."

func TestALongTurn(t *testing.T) {
	t.Parallel()
	u := installed(t)
	u.work("alpha", 100, "")
	told := u.say(prompt)
	if n := len(u.Runs()); n < 10 || u.SummariesAsked() > 0 || u.largest.Load() > window {
		t.Errorf("%d compactions, %d summaries by pi, and a request of %d tokens:\n%s", n, u.SummariesAsked(), u.largest.Load(), told)
	}
	harness.Counts(t, told, len(u.Runs()), "tokenstamp took the history from")
	harness.Counts(t, u.sent(), 1, compaction.ContextTag, prompt, "Reading alpha0.log.", logOf("alpha99.log"), "call the recall tool")

	u.say("--fork", u.Runs()[0].SessionID, "Go on.")
	harness.Counts(t, u.sent(), 1, compaction.ContextTag, prompt)
}

// The model says so much that pi has to write summaries, and the tool still finds what they took.
func TestHandOverAndRecall(t *testing.T) {
	t.Parallel()
	u := installed(t)
	u.Plan(mock.ChatReply{Text: decision + "\n\n" + mock.Prose(-1, 1500), Tool: "bash", Input: map[string]any{"command": "true"}})
	u.work("alpha", 18, "")
	u.say(prompt)
	mark := regexp.MustCompile(`\[cut from \d+ lines: tokenstamp recall (\d+)\]`).FindStringSubmatch(u.sent())
	if mark == nil {
		t.Fatalf("no mark in:\n%s", u.sent())
	}

	u.work("beta", 30, strings.Repeat(" This needs some thought.", 300))
	told := u.say("-c", "Now the other service.")
	if n := strings.Count(told, "to the summary"); n < 3 || u.largest.Load() > window+reserve {
		t.Errorf("%d hand-overs, and a request of %d tokens:\n%s", n, u.largest.Load(), told)
	}
	u.say("-c", "Go on.")
	harness.Counts(t, u.sent(), 1, compaction.ContextTag, prompt, "Now the other service.", "call the recall tool")
	harness.Lacks(t, u.sent(), decision)
	if !strings.Contains(u.sent(), hostSummary) {
		t.Errorf("pi's own summary is not in:\n%s", u.sent())
	}

	harness.Counts(t, u.recalls(map[string]any{"query": "queue sqlite"}), 1, decision)
	harness.Counts(t, u.recalls(map[string]any{"id": mark[1]}), 100, "was served in")
}

func TestManualCompaction(t *testing.T) {
	t.Parallel()
	u := installed(t)
	u.work("alpha", 10, "")
	u.say(prompt)

	cmd := u.command("-c", "--mode", "rpc")
	stdin, err := cmd.StdinPipe()
	harness.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, cmd.Start())
	fmt.Fprintln(stdin, `{"type":"compact","customInstructions":"alpha3"}`)
	var told strings.Builder
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadString('\n')
		harness.Must(t, err)
		told.WriteString(gjson.Get(line, "message").Str)
		if gjson.Get(line, "command").Str == "compact" {
			break
		}
	}
	harness.Must(t, stdin.Close())
	harness.Must(t, cmd.Wait())
	harness.Counts(t, told.String(), 1, "tokenstamp took the history from")

	u.say("-c", "Go on.")
	harness.Counts(t, u.sent(), 1, compaction.ContextTag, prompt, "Reading alpha0.log.", "Reading alpha9.log.")
	if records := u.Runs(); len(records) != 1 || records[0].Trigger != "manual" || u.SummariesAsked() > 0 {
		t.Errorf("the history has %+v", records)
	}
}

func TestPromptTooLong(t *testing.T) {
	t.Parallel()
	u := installed(t)
	u.work("alpha", 10, "")
	u.Plan(mock.ChatReply{Refusal: "prompt is too long: 41000 tokens > 40000 maximum"})
	u.say(prompt)
	harness.Counts(t, u.sent(), 1, compaction.ContextTag, prompt, "Reading alpha0.log.", logOf("alpha9.log"))
	if records := u.Runs(); len(records) != 1 || records[0].Trigger != "overflow" || u.SummariesAsked() > 0 {
		t.Errorf("the history has %+v", records)
	}
}

func TestFailOpen(t *testing.T) {
	t.Parallel()
	for variable, reason := range map[string]string{
		"TOKENSTAMP_BIN=/gone/tokenstamp": "/gone/tokenstamp cannot be started",
		"TOKENSTAMP_BIN=/bin/true":        "the answer of /bin/true is not one",
		"TOKENSTAMP_BUDGET=lots":          "TOKENSTAMP_BUDGET must be",
	} {
		u := installed(t)
		u.Env = append(u.Env, variable)
		u.work("alpha", 18, "")
		harness.Counts(t, u.say(prompt), 1, "tokenstamp leaves this compaction to pi: "+reason)
		if u.SummariesAsked() == 0 || strings.Contains(u.sent(), compaction.ContextTag) {
			t.Errorf("with %s, pi did not compact alone", variable)
		}
	}
}

func TestStoredSessionsOpen(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"checkpoint.jsonl", "hand-over.jsonl"} {
		u := installed(t)
		u.Write(name, strings.Replace(u.Read(harness.Checkout("testdata/stored/pi/"+name)), "/home/dev/shop", u.Project, 1))
		u.work("alpha", 18, "")
		harness.Counts(t, u.say("--session", "./"+name, "Go on."), 1, "tokenstamp took the history from")
		harness.Counts(t, u.sent(), 1, compaction.ContextTag, "Never touch prod.yaml.", "Reading alpha0.log.")
	}
}

func TestStoredEditsOpen(t *testing.T) {
	t.Parallel()
	u := installed(t)
	u.Write("edits.jsonl", strings.Replace(u.Read(harness.Checkout("testdata/stored/pi/edits.jsonl")), "/home/dev/shop", u.Project, 1))
	u.say("--session", "./edits.jsonl", "Go on.")
	harness.Lacks(t, u.sent(), "request 1 took")
	harness.Counts(t, gjson.Get(u.last.Load().Body, `messages.#(role=="user")#`).Raw, 1, "[tool calls removed]")
}
