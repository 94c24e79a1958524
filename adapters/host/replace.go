package host

import (
	"context"
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An Outcome has one of three: a result that replaces the history, a hand-over
// that follows the host's summary, or, if the plugin chose the moment, a skip.
type Outcome struct {
	Result   *compaction.Result
	Handover *window.Handover
	Skipped  bool
	Reason   string // why there is no result, for the user

	// Chosen is why the plugin started the compaction. It is empty if the host did.
	Chosen window.Reason
	// State is for the plugin to send with its next question. See advise.
	State window.Meter

	sign func(notice string) string
}

// Replace compacts a conversation. If the result is not worth having, it hands over to the host's summary,
// unless the plugin chose the moment: that must never cost a summary, and is skipped. The event says so with
// "chosen" and "state". Replace stores what is about to leave, and nothing for a plan that it gives up.
func (r *Run) Replace(ctx context.Context, c window.Conversation) (Outcome, error) {
	o := Outcome{Chosen: window.Reason(r.Event.Get("chosen").Str), State: readMeter(r.Event.Get("state")), sign: r.Sign}
	r.Amend(func(record *runs.Record) {
		record.Chosen, record.Threshold = string(o.Chosen), int(c.Window.Size)
		record.AgentID = r.Event.Get("agentId").Str
	})
	options := r.Options()
	result, left, err := c.Shrink(ctx, options)
	if ctx.Err() != nil {
		return Outcome{}, context.Cause(ctx) // the host has been told to go on without us
	}
	if err == nil {
		r.Report(result)
		err = result.Stats.CheckReduction(r.Settings.MinReduction)
	}

	switch {
	case o.Chosen == "" && err != nil:
		o.Reason, o.State = oneLine(err), window.Meter{}
		o.Handover, err = r.handOver(ctx, c, options, o.Reason)
		return o, err
	case o.Chosen == "":
		o.State.Compacted(left)
	case err != nil:
		o.State.Decline()
		return r.skip(o, oneLine(err)), nil
	case !o.State.Confirm(left):
		return r.skip(o, "it would not save enough yet"), nil
	}
	o.Result = result
	return o, result.Store()
}

// skip records nothing, since nothing has happened to the history.
func (r *Run) skip(o Outcome, reason string) Outcome {
	r.Discard()
	o.Skipped, o.Reason = true, reason
	return o
}

// handOver stores all that the host's summary is about to take, and chooses what is to follow that summary.
func (r *Run) handOver(ctx context.Context, c window.Conversation, options compaction.Options, reason string) (*window.Handover, error) {
	// The other scorer may be what failed, and has had its time in any case.
	options.Scorer, options.Fallback = local.Scorer{}, nil
	h := c.HandOver(ctx, options)
	if err := h.Store(); err != nil {
		return nil, fmt.Errorf("%s; %w", reason, err)
	}
	if !c.CannotAdd {
		r.ReportHandover(h)
	}
	r.Amend(func(record *runs.Record) { record.Fallback, record.HandedOver = reason, !c.CannotAdd })
	return h, nil
}

// whyNow ends the notice of a compaction that the plugin chose.
var whyNow = map[window.Reason]string{
	window.AfterPause:  "the cache had expired during the pause",
	window.OnResume:    "the cache had expired before you resumed",
	window.ModelChange: "the new model has no cache yet",
	window.NearlyFull:  "the context was nearly full",
	window.Costly:      "carrying the old output had come to cost more than dropping it",
}

// Notice tells the user in one line what became of the history. The title is the host's.
func (o Outcome) Notice(title string) string {
	if o.Skipped {
		return o.sign("tokenstamp left the history as it is: " + o.Reason)
	}
	if o.Result == nil && o.Handover.Text == "" {
		return o.sign(LeftTo(title, o.Reason))
	}
	if o.Result == nil {
		return o.sign(LeftTo(title, o.Reason) + ". It adds " + show.Plural(o.Handover.Tokens, "token") + " to the summary")
	}
	stats := o.Result.Stats
	line := fmt.Sprintf("tokenstamp took the history from %s to %s, and shortened %s",
		show.Comma(stats.TokensBefore), show.Plural(stats.TokensAfter, "token"), show.Plural(stats.ResultsTruncated, "tool result"))
	if stats.CallsDropped > 0 {
		line += " and removed " + show.Plural(stats.CallsDropped, "call")
	}
	if why := whyNow[o.Chosen]; why != "" {
		line += ": " + why
	}
	return o.sign(WithNotes(line, o.Result.Notes))
}

// LeftTo tells the user why a host compacts by itself. The title is the host's.
func LeftTo(title, reason string) string {
	return "tokenstamp leaves this compaction to " + title + ": " + reason
}

// WithNotes returns a notice and some notes as one line, with secrets masked.
func WithNotes(notice string, notes []string) string {
	return show.OneLine(redact.Text(strings.Join(append([]string{notice}, notes...), "; ")))
}
