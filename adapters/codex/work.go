package codex

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// keptUserBytes is how much of the user's newest words Codex keeps: 20,000 tokens, as it
// counts them. It keeps more when its provider compacts, and then less is given back.
const keptUserBytes = 80_000

// deliveries are the tags of what Codex delivers in the user's role and then forgets.
// They are restored as tool results, which fences them as data and lets them be cut.
var deliveries = []string{"skill", "subagent_notification", "user_shell_command"}

// A work is what the user and the model did between two compactions, without what Codex writes afresh.
type work struct {
	*window.History
	items  []adapters.RolloutItem // the context that it is taken from
	digest string                 // tells this work from any other
}

func (t thread) newWork(items []adapters.RolloutItem) *work {
	var messages []*compaction.Message
	digest := sha256.New()
	for _, item := range items {
		switch {
		case item.IsWork() || item.IsTyped():
			messages = append(messages, item.Message())
			_, _ = io.WriteString(digest, item.Raw) // a hash cannot fail
		case isRestoredContext(item) || item.IsSummary():
			messages = append(messages, host.Says(compaction.RoleSystem, item.Text()))
		case item.Role() == compaction.RoleUser:
			messages = append(messages, asDelivery(item.Text(), len(messages))...)
		}
	}
	return &work{window.NewHistory(messages, t.Settings.Archive(t.Origin)), items, fmt.Sprintf("%x", digest.Sum(nil))}
}

// asDelivery returns a text as a call and its result, or nothing if it is no delivery.
func asDelivery(text string, position int) []*compaction.Message {
	for _, tag := range deliveries {
		if strings.HasPrefix(text, "<"+tag+">") {
			id := fmt.Sprint(tag, "_", position)
			return []*compaction.Message{
				{Role: compaction.RoleAssistant, Parts: []*compaction.Part{compaction.ToolCall(id, tag, json.RawMessage("{}"))}},
				{Role: compaction.RoleTool, Parts: []*compaction.Part{compaction.ToolResult(id, text)}},
			}
		}
	}
	return nil
}

// likelyKept picks the user's messages that Codex will keep whole.
func (w *work) likelyKept() window.Filter {
	var kept []*compaction.Message
	room := keptUserBytes
	for _, item := range slices.Backward(w.items) {
		if !item.IsTyped() {
			continue
		}
		if room -= len(item.Text()); room < 0 {
			break
		}
		kept = append(kept, item.Message())
	}
	return window.Among(kept)
}

func messagesOf(items []adapters.RolloutItem) []*compaction.Message {
	var messages []*compaction.Message
	for _, item := range items {
		messages = append(messages, item.Message())
	}
	return messages
}

func isRestoredContext(item adapters.RolloutItem) bool {
	return item.Role() == compaction.RoleDeveloper && strings.Contains(item.Text(), compaction.ContextTag)
}
