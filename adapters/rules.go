package adapters

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
)

// Removing a call and its result can break a provider's rules. The functions
// here mark such pairs as required, so that their results are cut but they stay.

// turns joins the parts of neighbouring messages of one role, as providers do.
func turns(messages []*compaction.Message) [][]*compaction.Part {
	var all [][]*compaction.Part
	for i, message := range messages {
		if i == 0 || message.Role != messages[i-1].Role {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], message.Parts...)
	}
	return all
}

func isCall(part *compaction.Part) bool   { return part.Type == compaction.TypeToolCall }
func isResult(part *compaction.Part) bool { return part.Type == compaction.TypeToolResult }

// requireForSystemMessages keeps the results that stand before a system message, which must not follow an assistant's.
func requireForSystemMessages(messages []*compaction.Message) {
	for i := 1; i < len(messages); i++ {
		parts := messages[i-1].Parts
		if messages[i].Role == compaction.RoleSystem && len(parts) > 0 && isResult(parts[len(parts)-1]) {
			parts[len(parts)-1].Required = true
		}
	}
}

// requireBreakpoints keeps the calls and results of a message that marks the end of a cached prefix.
func requireBreakpoints(items []gjson.Result, messages []*compaction.Message) {
	for i, message := range messages {
		isTool := func(part *compaction.Part) bool { return isCall(part) || isResult(part) }
		if slices.ContainsFunc(message.Parts, isTool) && blocks.HasBreakpoint(items[i].Raw) {
			for _, part := range message.Parts {
				part.Required = part.Required || isTool(part)
			}
		}
	}
}

// requireAlternation is for an API whose roles must alternate. A turn of calls
// and the turn of their results must then both be left, or both be gone.
func requireAlternation(messages []*compaction.Message) {
	// Thinking goes with the last call of its turn, if that may go at all.
	stays := func(part *compaction.Part) bool { return !isCall(part) && !isResult(part) && !isClaudeThinking(part) }
	all := turns(messages)
	for i := 1; i < len(all); i++ {
		if slices.ContainsFunc(all[i-1], stays) != slices.ContainsFunc(all[i], stays) {
			blocks.Require(all[i-1])
		}
	}
}
