package host

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An Outcome is what became of a conversation. Without a result, the host writes its
// summary, and the reply has a hand-over for that. If the moment was ours, nothing happens.
type Outcome struct {
	Reply
	Result *compaction.Result
	// IsTooEarly says that the plugin has chosen a moment with too little to gain, which is no news for the user.
	IsTooEarly bool
}

// Replace compacts a conversation. If the result is not worth having, it hands over to the host's summary,
// unless the plugin chose the moment: that must never cost a summary, and is skipped. The event says so with
// "chosen" and "state". Replace stores what is about to leave, and nothing for a plan that it gives up.
func (r *Run) Replace(ctx context.Context, c window.Conversation) (Outcome, error) {
	r.Record.Threshold = int(c.Window.Size)
	state := readMeter(r.Event.Get("state"))
	options := r.Options()
	result, left, err := c.Shrink(ctx, options)
	if ctx.Err() != nil {
		return Outcome{}, context.Cause(ctx) // the host has been told to go on without us
	}
	hasFailed := err != nil && !errors.Is(err, window.ErrNoRoom)
	if err == nil {
		r.Report(result)
		err = result.Stats.CheckReduction(r.Settings.MinReduction)
	}

	switch {
	case r.Chosen == "" && err != nil:
		return r.handOver(ctx, c, options, oneLine(err))
	case r.Chosen == "":
		state.Compacted(left)
	case err != nil:
		state.Decline()
		return r.skip(state, oneLine(err), hasFailed), nil
	case !state.Confirm(left):
		return r.skip(state, "it would not save enough yet", false), nil
	}
	notice := r.Notice(r.describe(result.Stats), result.Notes...)
	return Outcome{Reply: Reply{Notice: notice, State: state}, Result: result}, result.Store()
}

// skip keeps a record only of a failure, since nothing has happened to the history.
func (r *Run) skip(state window.Meter, reason string, hasFailed bool) Outcome {
	r.Record.Fallback, r.IsRecorded = reason, hasFailed
	return Outcome{Reply: Reply{Notice: r.Notice(r.declining(reason)), State: state}, IsTooEarly: !hasFailed}
}

// handOver stores all that the host's summary is about to take, and chooses what is to follow that summary.
func (r *Run) handOver(ctx context.Context, c window.Conversation, options compaction.Options, reason string) (Outcome, error) {
	// The other scorer may be what failed, and has had its time in any case.
	options.Scorer, options.Fallback = local.Scorer{}, nil
	h := c.HandOver(ctx, options)
	if err := h.Store(); err != nil {
		return Outcome{}, fmt.Errorf("%s; %w", reason, err)
	}
	if !c.CannotAdd {
		r.ReportHandover(h)
	}
	r.Record.Fallback, r.Record.HandedOver = reason, !c.CannotAdd
	line := r.declining(reason)
	if h.Text != "" {
		line += ". It adds " + show.Plural(h.Tokens, "token") + " to the summary"
	}
	return Outcome{Reply: Reply{Notice: r.Notice(line), Append: h.Text}}, nil
}

// whyNow ends the notice of a compaction that the plugin chose.
var whyNow = map[window.Reason]string{
	window.AfterPause:  "the cache had expired during the pause",
	window.OnResume:    "the cache had expired before you resumed",
	window.ModelChange: "the new model has no cache yet",
	window.NearlyFull:  "the context was nearly full",
	window.Costly:      "carrying the old output had come to cost more than dropping it",
}

// describe tells the user what went, and why now.
func (r *Run) describe(stats compaction.Stats) string {
	var changes []string
	if stats.ResultsTruncated > 0 || stats.CallsDropped == 0 {
		changes = append(changes, "shortened "+show.Plural(stats.ResultsTruncated, "tool result"))
	}
	if stats.CallsDropped > 0 {
		changes = append(changes, "removed "+show.Plural(stats.CallsDropped, "call"))
	}
	line := fmt.Sprintf("tokenstamp took the history from %s to %s, and %s",
		show.Comma(stats.TokensBefore), show.Plural(stats.TokensAfter, "token"), strings.Join(changes, " and "))
	if why := whyNow[r.Chosen]; why != "" {
		line += ": " + why
	}
	return line
}
