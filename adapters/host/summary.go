package host

import (
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// A SummaryReply answers a host that takes the history as one text, in place of its summary.
type SummaryReply struct {
	// Result is that text, in the form that the host wants. Without it, the host writes its own summary.
	Result any `json:"result,omitempty"`
	// Append is for a reply without a result: the text that follows the host's summary.
	Append string `json:"append,omitempty"`
	Notice string `json:"notice"` // for the user, never the model
}

// SummaryTokens is Conversation.Size for a host that takes the history as one text.
func SummaryTokens(result *compaction.Result) int {
	return tokens.Count(compaction.Context(result.Messages))
}

// TextOnly leaves out reasoning and images. A text cannot hold them, so they must not use up the budget.
func TextOnly(message *compaction.Message) *compaction.Message {
	plain := &compaction.Message{Role: message.Role}
	for _, part := range message.Parts {
		if part = window.Plain(part); part != nil {
			plain.Parts = append(plain.Parts, part)
		}
	}
	return plain
}

// ForSummary returns TextOnly of a message, with what the host has put into it as messages of the role "tool".
// A checkpoint keeps only the role, so in the next round that text would pass for the user's words, and reach Jev.
func ForSummary(message *compaction.Message) []*compaction.Message {
	var messages []*compaction.Message
	for _, part := range TextOnly(message).Parts {
		role := message.Role
		if part.FromHost {
			role = compaction.RoleTool
		}
		if len(messages) == 0 || messages[len(messages)-1].Role != role {
			messages = append(messages, &compaction.Message{Role: role})
		}
		last := messages[len(messages)-1]
		last.Parts = append(last.Parts, part)
	}
	return messages
}

// Says returns a message of one text.
func Says(role compaction.Role, text string) *compaction.Message {
	return &compaction.Message{Role: role, Parts: []*compaction.Part{compaction.Text(text)}}
}
