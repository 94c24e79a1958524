package pi

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

type result struct {
	Summary string `json:"summary"`
	Details struct {
		Checkpoint host.Checkpoint `json:"tokenstamp"`
	} `json:"details"`
}

func decline(reason string) any { return host.SummaryReply{Notice: host.LeftTo(name, reason)} }

// handle answers the event that the extension makes of session_before_compact. pi keeps its newest
// messages as they are, after the summary. They are compacted too, but pinned, so that they count and guide the scorer.
func handle(ctx context.Context, r *host.Run) (any, error) {
	event := r.Event.Map()
	trigger := event["reason"].Str
	if trigger == "threshold" {
		trigger = "auto" // as the other hosts say
	}
	r.Begin(store.Origin{Project: event["cwd"].Str, Session: event["sessionId"].Str}, trigger)
	if !event["messages"].Get("0").Exists() {
		return nil, errors.New("the event has no messages")
	}
	h, err := readHistory(event)
	if err != nil {
		return nil, err
	}
	tail := compaction.Tokens(h.kept...)
	summarized := func(result *compaction.Result) []*compaction.Message {
		return result.Messages[:len(result.Messages)-len(h.kept)]
	}
	outcome, err := r.Replace(ctx, window.Conversation{
		Messages: slices.Concat(h.leaving, h.kept),
		Window:   readWindow(event, h),
		Focus:    event["customInstructions"].Str,
		Size: func(result *compaction.Result) int {
			return tail + host.SummaryTokens(&compaction.Result{Messages: summarized(result)})
		},
		Leaving: func() []*compaction.Message { return h.leaving },
		Tail:    tail,
	})
	if err != nil {
		return nil, err
	}
	if outcome.Result == nil {
		return host.SummaryReply{Append: outcome.Handover.Text, Notice: outcome.Notice(name)}, nil
	}
	messages := summarized(outcome.Result)
	answer := &result{Summary: compaction.Context(messages)}
	answer.Details.Checkpoint = host.NewCheckpoint(messages)
	return host.SummaryReply{Result: answer, Notice: outcome.Notice(name)}, nil
}

// readWindow ends where pi would compact again. Its scale compares pi's count of the whole context with ours.
func readWindow(event map[string]gjson.Result, h *history) window.Window {
	fixed := compaction.Tokens(host.Says(compaction.RoleSystem, event["system"].Str+event["tools"].Raw))
	w := window.Window{
		Size: window.Billed(max(event["contextWindow"].Int()-event["reserveTokens"].Int(), 0)),
		Rate: window.ModelNamed(event["model"].Str).RateFor(window.Billed(event["tokensBefore"].Int()), fixed+h.sentTokens),
	}
	return w.With(fixed)
}
