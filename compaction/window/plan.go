package window

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// maxRounds limits how often Plan compacts to find the budget that fills the room.
const maxRounds = 5

// Plan chooses what to give back in at most limit tokens, and cuts no more than that takes.
// It stores nothing. IsKept picks the messages that the host keeps itself, which take none of the room.
func (w *History) Plan(ctx context.Context, options compaction.Options, limit int, isKept Filter) (*Handover, error) {
	if len(without(w.messages, isKept)) == 0 {
		return nil, errors.New("nothing to restore, since the model has not worked yet")
	}
	tooSmall := fmt.Errorf("not even the newest message fits in %s", show.Plural(limit, "token"))
	room := limit - w.Render(&Choice{}, isKept).Tokens
	if room <= 0 {
		return nil, tooSmall
	}
	chosen, pinned := choose(w.messages, isKept, room, options.PreserveRecent)

	// The compaction pins the first message. An empty one takes that place, so that any of ours can be cut.
	history := append([]*compaction.Message{{Role: compaction.RoleSystem}}, chosen...)
	options.PreserveRecent, options.Ceiling, options.MinReduction = pinned, 0, 0
	options.Scorer, options.Fallback = askedOnce(options.Scorer), askedOnce(options.Fallback)
	// What the host keeps tells the scorer what matters, so it is in the history and in the budget.
	kept := compaction.Tokens(only(chosen, isKept)...)

	// A budget does not count headings and fences, so each round corrects it by what the last one came to.
	var h *Handover
	for budget, round := room, 0; round < maxRounds; round++ {
		options.Budget = kept + max(budget, 1)
		result, err := compaction.Decide(ctx, history, options)
		if err != nil {
			return nil, err
		}
		next := w.Render(&Choice{result.Messages[1:], limit}, isKept)
		next.Result = result
		if h == nil || next.isBetterThan(h) {
			h = next
		}
		spare := limit - next.Tokens
		isWhole := result.Stats.TokensAfter == result.Stats.TokensBefore
		if spare >= 0 && (isWhole || spare <= room/25) || spare < 0 && result.Stats.OverBudget {
			break
		}
		budget = (result.Stats.TokensAfter - kept) * (room - room/100) / max(room-spare, 1)
	}
	if h = h.trimmed(); len(h.Messages) == 0 {
		return nil, tooSmall
	}
	return h, nil
}

// isBetterThan prefers the longer of two texts that fit, and otherwise the shorter.
func (h *Handover) isBetterThan(other *Handover) bool {
	bothFit := max(h.Tokens, other.Tokens) <= h.Choice.Cap
	return bothFit == (h.Tokens > other.Tokens)
}

// trimmed leaves out the oldest messages until the text is under its cap.
func (h *Handover) trimmed() *Handover {
	if h.Tokens <= h.Choice.Cap {
		return h
	}
	messages := h.Choice.Messages
	from := func(start int) *Handover {
		rest := slices.Concat(only(messages[:start], h.isKept), withoutOrphans(messages[start:]))
		shorter := h.work.Render(&Choice{rest, h.Choice.Cap}, h.isKept)
		shorter.Result = h.Result
		return shorter
	}
	return from(sort.Search(len(messages), func(start int) bool { return from(start).Tokens <= h.Choice.Cap }))
}

// withoutOrphans drops the results whose calls are not among messages.
func withoutOrphans(messages []*compaction.Message) []*compaction.Message {
	called := map[string]bool{}
	return without(messages, func(m *compaction.Message) bool {
		part := m.Parts[0]
		if part.Type == compaction.TypeToolCall {
			called[part.ID] = true
		}
		return part.Type == compaction.TypeToolResult && !called[part.CallID]
	})
}
