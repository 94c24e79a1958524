package host

import (
	"context"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// A Rehearsal is what a compaction would leave in the context.
type Rehearsal struct {
	Messages []*compaction.Message
	Summary  int // the size of the host's summary, or 0 if it writes none
}

// Rehearse decides as the host's hook would, for a history from a log.
func (h Host) Rehearse(ctx context.Context, s *settings.Settings, history []*compaction.Message, w window.Window) (Rehearsal, error) {
	const summary = 3000
	c := window.Conversation{Messages: history, Window: w, Leaving: func() []*compaction.Message { return history }}
	options := s.Options()
	if h.AddsToSummary {
		options.Budget = w.AddedRoom(0)
	} else if result, _, err := c.Shrink(ctx, options); err == nil {
		return Rehearsal{Messages: result.Messages}, nil
	}
	return Rehearsal{[]*compaction.Message{Says(compaction.RoleUser, c.HandOver(ctx, options).Text)}, summary}, ctx.Err()
}
