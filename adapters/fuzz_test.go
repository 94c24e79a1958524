package adapters_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
)

func FuzzDetect(f *testing.F)          { fuzz(f, "") }
func FuzzGeneric(f *testing.F)         { fuzz(f, "generic") }
func FuzzAnthropic(f *testing.F)       { fuzz(f, "anthropic") }
func FuzzOpenAIChat(f *testing.F)      { fuzz(f, "openai-chat") }
func FuzzOpenAIResponses(f *testing.F) { fuzz(f, "openai-responses") }
func FuzzOpenCode(f *testing.F)        { fuzz(f, "opencode") }
func FuzzCodexJSONL(f *testing.F)      { fuzz(f, "codex-jsonl") }
func FuzzClaudeJSONL(f *testing.F)     { fuzz(f, "claude-jsonl") }
func FuzzPiJSONL(f *testing.F)         { fuzz(f, "pi-jsonl") }

// fuzz holds that whatever decodes can be compacted and written, and that the input stays as it was.
func fuzz(f *testing.F, format string) {
	seeds := slices.DeleteFunc(fixtures(f), func(seed fixture) bool { return format != "" && seed.format != format })
	if len(seeds) == 0 {
		f.Fatalf("no fixture leads into %s", format)
	}
	for _, seed := range seeds {
		f.Add(seed.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		original := bytes.Clone(data)
		transcript, err := adapters.Decode(data, format)
		if err != nil {
			return
		}
		options := compaction.DefaultOptions(scoreFunc(func(pair *compaction.Pair) compaction.Score {
			return compaction.Score{Call: float64(len(pair.Text) % 2)}
		}))
		options.PreserveRecent, options.HeadChars = 0, 1
		result, err := compaction.Compact(t.Context(), transcript.Messages, options)
		if err != nil {
			t.Fatal(err)
		}
		var report bytes.Buffer
		if err := result.WriteJSON(&report); err != nil || !json.Valid(report.Bytes()) {
			t.Fatalf("the report is %s, %v", report.Bytes(), err)
		}
		if transcript.CheckNative() == nil {
			if native, err := transcript.Native(result); err != nil || !json.Valid(native) {
				t.Fatalf("the native output is %s, %v", native, err)
			}
		}
		if !bytes.Equal(data, original) {
			t.Fatal("the input changed")
		}
	})
}
