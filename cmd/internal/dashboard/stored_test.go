package dashboard

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// leaves adds each plain value inside a JSON value to a map, under its path.
func leaves(found map[string]any, path string, value any) map[string]any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			leaves(found, path+"."+key, inner)
		}
	case []any:
		for i, inner := range value {
			leaves(found, fmt.Sprint(path, ".", i), inner)
		}
	default:
		found[path] = value
	}
	return found
}

// A release may add fields to a record, but none that was stored may change or go.
func TestEveryStoredFieldIsServed(t *testing.T) {
	for folder, file := range map[string]string{
		"format-1":         "history/2026-12-26.jsonl",
		"format-1-origins": "history/2026-12-26.jsonl",
		"save-token-jev":   "codex/history.jsonl",
	} {
		dir := filepath.Join("../../../testdata/stored", folder)
		lines, err := os.ReadFile(filepath.Join(dir, file))
		must(t, err)
		var stored []any
		for line := range strings.Lines(string(lines)) {
			var record any
			must(t, json.Unmarshal([]byte(line), &record))
			stored = append(stored, record)
		}

		served := leaves(map[string]any{}, folder, getJSON[any](t, newHandler(dir, testSecret), "/api/history"))
		for path, want := range leaves(map[string]any{}, folder, stored) {
			if text, ok := want.(string); ok {
				want = redact.Text(text)
			}
			if served[path] != want {
				t.Errorf("%s: got %v, want %v", path, served[path], want)
			}
		}
	}
}
