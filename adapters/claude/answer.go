package claude

import (
	"encoding/json"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// An editedRow is one that Claude Code builds anew.
type editedRow struct {
	Role        compaction.Role `json:"role"`
	Text        string          `json:"text"`
	ToolUses    [0]struct{}     `json:"toolUses"`
	ToolResults []editedResult  `json:"toolResults,omitempty"`
}

type editedResult struct {
	CallID  string          `json:"tool_use_id"`
	Text    json.RawMessage `json:"text"`
	IsError bool            `json:"isError"`
}

// An answer is the new history.
type answer struct {
	// rows has the index of each row that stays as it is, and each editedRow.
	rows []any
	// tokens is our count of them: the result's, plus the thinking that stays and the framing of a hand-over.
	tokens int
}

// newAnswer carries out a result. Thinking goes with the calls that it led to and,
// if the model binds it to what came before, from the first change on.
func newAnswer(rows []*row, result *compaction.Result, binds bool) answer {
	a := answer{tokens: result.Stats.TokensAfter}
	index, hasChanged := 0, false
	for _, g := range groupsOf(rows) {
		calls := g.calls()
		keptCalls := whatStays(calls, result)
		for _, call := range keptCalls {
			a.tokens -= call.ExtraTokens // the rows of thinking are counted below
		}
		lostCalls := len(calls) > 0 && len(keptCalls) == 0
		for _, r := range g {
			switch {
			case r.isThinking() && (lostCalls || binds && hasChanged):
				hasChanged = true
			case r.isChanged(result):
				hasChanged = true
				a.addEdited(r, result)
			default:
				a.rows = append(a.rows, index)
				a.tokens += r.thinkingTokens
			}
			index++
		}
	}
	return a
}

func (r *row) isChanged(result *compaction.Result) bool {
	hasChange := func(m *compaction.Message) bool {
		return slices.ContainsFunc(m.Parts, func(part *compaction.Part) bool { return result.Replacement(part) != part })
	}
	return hasChange(&compaction.Message{Parts: r.parts}) || slices.ContainsFunc(r.earlier, hasChange)
}

// addEdited adds what is left of a row that has changed, if anything is.
func (a *answer) addEdited(r *row, result *compaction.Result) {
	edited := editedRow{Role: r.role}
	if r.earlier != nil {
		var messages []*compaction.Message
		for _, m := range r.earlier {
			messages = append(messages, &compaction.Message{Role: m.Role, Parts: whatStays(m.Parts, result)})
		}
		edited.Text = compaction.Context(messages)
		a.tokens += tokens.Count(edited.Text) - compaction.Tokens(messages...)
	} else {
		for _, kept := range whatStays(r.parts, result) {
			edited.ToolResults = append(edited.ToolResults, editedResult{kept.CallID, kept.Output, kept.IsError})
		}
	}
	if edited.Text != "" || len(edited.ToolResults) > 0 {
		a.rows = append(a.rows, edited)
	}
}

func whatStays(parts []*compaction.Part, result *compaction.Result) []*compaction.Part {
	var kept []*compaction.Part
	for _, part := range parts {
		if replacement := result.Replacement(part); replacement != nil {
			kept = append(kept, replacement)
		}
	}
	return kept
}
