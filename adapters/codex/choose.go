package codex

import (
	"cmp"
	"context"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// Shares of the window.
const (
	// givenShare is the most that is given back. Codex needs the rest for its summary, the user's messages and the work to come.
	givenShare = 0.2
	// fullShare is the most that this may fill together with what Codex has kept, or Codex would soon compact again.
	fullShare = 0.6
)

// maxScale limits how much Codex's count can shrink the room. It includes
// instructions, tools and reasoning, which in a short thread outweigh the messages.
const maxScale = 2

// window returns the context that the work has filled, in Codex's own figures.
func (w *work) window(log *adapters.Rollout, trigger string) host.Window {
	used := log.Used
	filled := host.Window{Size: log.Window, Scale: min(host.Scale(used, compaction.Tokens(messagesOf(w.items)...)), maxScale)}
	if trigger == "auto" && used > 0 {
		// The user may have told Codex to compact long before the window is full.
		filled.Size = min(cmp.Or(log.Window, host.DefaultWindow), used)
	}
	return filled
}

// limit returns how many tokens may be given back. Kept is what Codex has kept, once that is known.
func (t thread) limit(w host.Window, kept []adapters.RolloutItem) int {
	if t.Settings.Budget > 0 {
		return t.Settings.Budget
	}
	return max(min(w.Room(givenShare), w.With(compaction.Tokens(messagesOf(kept)...)).Room(fullShare)), 0)
}

// choose plans what to give back. The default minimum reduction does not apply, since
// Codex has forgotten the work either way, and work that fits is best given back whole.
func (t thread) choose(ctx context.Context, w *work, limit int, isKept window.Test) (*window.Handover, error) {
	h, err := w.Plan(ctx, t.Settings.OptionsFor(t.origin), limit, isKept)
	if err != nil || !t.Settings.MinReductionIsSet {
		return h, err
	}
	t.Report(h.Result)
	given, leftOut := h.Sizes()
	return h, compaction.Stats{TokensBefore: given.Tokens + leftOut.Tokens, TokensAfter: given.Tokens}.CheckReduction(t.Settings.MinReduction)
}
