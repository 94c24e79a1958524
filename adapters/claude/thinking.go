package claude

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// bindsThinking reports whether a model refuses thinking once anything before it has changed.
// Every new model does, so an unknown one is taken to.
func bindsThinking(model string) bool { return model == "" || window.ModelNamed(model).BindsThinking }

// isThinking goes by what is missing, since a row shows nothing of its thinking.
func (r *row) isThinking() bool {
	return r.role == compaction.RoleAssistant && len(r.parts) == 0 && !r.isOtherBlock
}

// chargeThinkingToCalls is for a model that does not bind its thinking, which therefore stays until its calls go.
// The compaction can only weigh that if the calls carry the cost.
func chargeThinkingToCalls(rows []*row) {
	for _, g := range groupsOf(rows) {
		if calls := g.calls(); len(calls) > 0 {
			for _, r := range g {
				calls[len(calls)-1].ExtraTokens += r.thinkingTokens
			}
		}
	}
}

// measureThinking gives each row of thinking its size in sent, the history as the model gets it, and returns the sum.
// It also finds the rows that only look like thinking, such as a call that the provider ran itself.
func measureThinking(rows []*row, sent []*compaction.Message) int {
	blank := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.isThinking() })
	var hidden []*compaction.Part
	for _, m := range sent {
		for _, part := range m.Parts {
			if m.Role == compaction.RoleAssistant && part.Type == compaction.TypeOpaque {
				hidden = append(hidden, part)
			}
		}
	}
	if len(hidden) != len(blank) {
		// There is no telling which row is which. Stale thinking that stayed would have the request refused.
		hidden = slices.DeleteFunc(hidden, func(part *compaction.Part) bool { return !isThinkingBlock(part) })
	}

	total := 0
	for i, part := range hidden[:min(len(hidden), len(blank))] {
		if !isThinkingBlock(part) {
			blank[i].isOtherBlock = true
			continue
		}
		blank[i].thinkingTokens = compaction.Tokens(&compaction.Message{Parts: []*compaction.Part{part}})
		total += blank[i].thinkingTokens
	}
	return total
}

func isThinkingBlock(part *compaction.Part) bool {
	kind := gjson.GetBytes(part.Value, "type").Str
	return kind == "thinking" || kind == "redacted_thinking"
}
