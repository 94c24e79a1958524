package codex

import (
	"cmp"
	"context"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// window returns the context that the work has filled, in Codex's own figures.
func (t thread) window(w *work, log *adapters.Rollout, trigger string) window.Window {
	model := window.ModelNamed(t.Event.Get("model").Str)
	used := window.Billed(log.Used)
	filled := window.Window{Size: window.Billed(log.Window), Rate: 1}
	if used > 0 {
		filled.Rate = model.RateFor(used, compaction.Tokens(messagesOf(w.items)...))
	}
	if trigger == "auto" && used > 0 {
		// The user may have told Codex to compact long before the window is full.
		filled.Size = min(cmp.Or(filled.Size, model.Window), used)
	}
	return filled
}

// limit returns how many tokens may be given back. Kept is what Codex has kept, once that is known.
func (t thread) limit(w window.Window, kept []adapters.RolloutItem) int {
	return cmp.Or(t.Settings.Budget, w.AddedRoom(compaction.Tokens(messagesOf(kept)...)))
}

// choose plans what to give back. The default minimum reduction does not apply, since
// Codex has forgotten the work either way, and work that fits is best given back whole.
func (t thread) choose(ctx context.Context, w *work, limit int, isKept window.Filter) (*window.Handover, error) {
	h, err := w.Plan(ctx, t.Settings.OptionsFor(t.origin), limit, isKept)
	if err != nil || !t.Settings.MinReductionIsSet {
		return h, err
	}
	t.Report(h.Result)
	given, leftOut := h.Sizes()
	return h, compaction.Stats{TokensBefore: given.Tokens + leftOut.Tokens, TokensAfter: given.Tokens}.CheckReduction(t.Settings.MinReduction)
}
