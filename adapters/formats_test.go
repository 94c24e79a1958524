package adapters_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
)

var update = flag.Bool("update", false, "rewrite the outlines in testdata/transcripts")

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

type fixture struct {
	path, format string
	data         []byte
}

// fixtures returns the files that are named FORMAT.WHAT.json or .jsonl.
func fixtures(t testing.TB) []fixture {
	t.Helper()
	paths, err := filepath.Glob("../testdata/transcripts/*.*.json*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	var all []fixture
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		format, _, _ := strings.Cut(filepath.Base(path), ".")
		all = append(all, fixture{path, format, data})
	}
	return all
}

// outline spells out messages, one part a line.
func outline(messages []*compaction.Message) string {
	var out strings.Builder
	for _, message := range messages {
		fmt.Fprintln(&out, message.Role)
		for _, part := range message.Parts {
			switch part.Type {
			case compaction.TypeText:
				fmt.Fprintf(&out, "  text %q", part.Text)
			case compaction.TypeToolCall:
				fmt.Fprintf(&out, "  call %s %s %s", part.ID, part.Name, part.Input)
			case compaction.TypeToolResult:
				fmt.Fprintf(&out, "  result %s %s", part.CallID, part.Output)
			case compaction.TypeOpaque:
				fmt.Fprintf(&out, "  opaque %.60s", part.Value)
			}
			for i, set := range []bool{part.IsError, part.Required, part.Pinned && part.Type != compaction.TypeText} {
				if set {
					out.WriteString([]string{" (error)", " (required)", " (pinned)"}[i])
				}
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}

func decode(t testing.TB, data, format string) *adapters.Transcript {
	t.Helper()
	transcript, err := adapters.Decode([]byte(data), format)
	if err != nil {
		t.Fatal(err)
	}
	return transcript
}

func TestFixtures(t *testing.T) {
	for _, f := range fixtures(t) {
		t.Run(filepath.Base(f.path), f.checkOutline)
	}
}

func (f fixture) checkOutline(t *testing.T) {
	golden := strings.TrimSuffix(f.path, filepath.Ext(f.path)) + ".txt"
	if *update {
		if err := os.WriteFile(golden, []byte(outline(decode(t, string(f.data), "").Messages)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []string{"auto", f.format} {
		transcript, err := adapters.DecodeFrom(f.data, f.path, format)
		if err != nil {
			t.Fatal(err)
		}
		if transcript.Format != f.format {
			t.Errorf("format %s read it as %s", format, transcript.Format)
		}
		if diff := cmp.Diff(string(want), outline(transcript.Messages)); diff != "" {
			t.Errorf("format %s (-want +got):\n%s", format, diff)
		}
	}
}

func TestReportIsGeneric(t *testing.T) {
	for _, f := range fixtures(t) {
		var first, second strings.Builder
		if err := (&compaction.Result{Messages: decode(t, string(f.data), "").Messages}).WriteJSON(&first); err != nil {
			t.Fatal(err)
		}
		again := decode(t, first.String(), "")
		if err := (&compaction.Result{Messages: again.Messages}).WriteJSON(&second); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first.String(), second.String()); diff != "" || again.Format != "generic" {
			t.Errorf("the report on %s read as %s:\n%s", f.path, again.Format, diff)
		}
	}
}

func TestDetectWithoutTools(t *testing.T) {
	for data, want := range map[string]string{
		`[]`:                               "generic",
		`[{"role":"user","parts":[]}]`:     "generic",
		`[{"role":"user","content":"hi"}]`: "openai-chat",
		`{"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":[{"type":"thinking"}]}]}`: "anthropic",
		`[{"type":"message","role":"assistant","content":[{"type":"tool_use"}]}]`:                            "anthropic",
		`{"input":[{"role":"user","content":[{"type":"input_text","text":"hi"}]}]}`:                          "openai-responses",
		`{"info":{},"messages":[{"type":"user","text":"hi"}]}`:                                               "opencode",
		`[{"role":"assistant","parts":[{"type":"tool","callID":"a"}]}]`:                                      "opencode",
		`{"type":"user","message":{"role":"user","content":"hi"}}`:                                           "claude-jsonl",
		`{"type":"session","id":"s"}`:                                                                        "pi-jsonl",
	} {
		if got := decode(t, data, "auto").Format; got != want {
			t.Errorf("%s is detected as %s, want %s", data, got, want)
		}
	}
}

func TestTheManualShowsAnExampleThatCompiles(t *testing.T) {
	manual, err := os.ReadFile("../docs/library.md")
	if err != nil {
		t.Fatal(err)
	}
	examples, err := os.ReadFile("example_test.go")
	if err != nil {
		t.Fatal(err)
	}
	_, code, _ := strings.Cut(string(manual), "```go\n")
	if code, _, _ = strings.Cut(code, "```"); code == "" || !strings.Contains(string(examples), code) {
		t.Errorf("example_test.go lacks the manual's code:\n%s", code)
	}
}
