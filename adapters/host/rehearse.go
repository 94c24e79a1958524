package host

import (
	"context"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// hostSummaryTokens is about how long a host's own summary is, in its own tokens.
const hostSummaryTokens = 3000

// A Rehearsal is what a compaction would leave in the context.
type Rehearsal struct {
	Messages []*compaction.Message
	Summary  int // the size of the host's summary, or 0 if it writes none
}

// Rehearse decides as the host's hook would, for a history from a log. It records no run. The settings must have NoArchive.
func (h Host) Rehearse(ctx context.Context, s *settings.Settings, history []*compaction.Message, w Window) (Rehearsal, error) {
	if h.AddsToSummary {
		// Such a host keeps the user's own messages.
		isUsers := func(m *compaction.Message) bool { return m.Role == compaction.RoleUser }
		kept := slices.DeleteFunc(slices.Clone(history), func(m *compaction.Message) bool { return !isUsers(m) })
		w.Fixed = 0
		if added, err := window.NewWork(history, nil).Plan(ctx, s.Options(), w.Room(h.Logs.RestoredShare), isUsers); err == nil {
			kept = append(kept, Says(compaction.RoleDeveloper, added.Text))
		}
		return Rehearsal{kept, hostSummaryTokens}, ctx.Err()
	}
	run := &Run{Settings: s}
	outcome, err := run.Replace(ctx, Conversation{
		Messages: history,
		Window:   w,
		Size:     func(result *compaction.Result) int { return result.Stats.TokensAfter },
		Leaving:  func() []*compaction.Message { return history },
	})
	switch {
	case err != nil:
		return Rehearsal{}, err
	case outcome.Result != nil:
		return Rehearsal{Messages: outcome.Result.Messages}, nil
	}
	return Rehearsal{[]*compaction.Message{Says(compaction.RoleUser, outcome.Handover.Text)}, hostSummaryTokens}, nil
}
