package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

const wish = "Find out why the build fails."

func logOf(step int) string {
	return strings.Repeat(fmt.Sprintf("step %d is still running\n", step), 200)
}

func newConversation() window.Conversation {
	messages := []*compaction.Message{host.Says(compaction.RoleUser, wish)}
	for step := range 10 {
		id := fmt.Sprint("c", step)
		messages = append(messages,
			&compaction.Message{Role: compaction.RoleAssistant, Parts: []*compaction.Part{compaction.ToolCall(id, "Bash", json.RawMessage(`{"command":"make"}`))}},
			&compaction.Message{Role: compaction.RoleTool, Parts: []*compaction.Part{compaction.ToolResult(id, logOf(step))}})
	}
	return window.Conversation{Messages: messages, Size: host.SummaryTokens, Leaving: func() []*compaction.Message { return messages }}
}

func TestOnlyWhatIsGoneThroughWithIsStored(t *testing.T) {
	tests := map[string]struct {
		minReduction     float64
		isLate           bool
		results, theWish bool // whether they are stored
	}{
		"replaced":          {results: true},
		"handed over":       {minReduction: 0.99, results: true, theWish: true},
		"past the deadline": {isLate: true},
	}
	for name, tt := range tests {
		s := &settings.Settings{DataDir: t.TempDir(), Scorer: settings.ScorerLocal, KeepThreshold: 0.5, MinReduction: tt.minReduction}
		ctx, cancel := context.WithCancel(t.Context())
		c := newConversation()
		c.Size = func(result *compaction.Result) int {
			if tt.isLate {
				cancel() // everything is decided by now
			}
			return host.SummaryTokens(result)
		}
		_, err := (&host.Run{Settings: s}).Replace(ctx, c)
		cancel()

		isStored := func(text string) bool {
			_, err := store.New(s.DataDir, store.Limits{}).Get(compaction.RecallID(text))
			return err == nil
		}
		if (err != nil) != tt.isLate || isStored(logOf(0)) != tt.results || isStored(wish) != tt.theWish {
			t.Errorf("%s: %v; the result is stored = %v, the words = %v", name, err, isStored(logOf(0)), isStored(wish))
		}
	}
}
