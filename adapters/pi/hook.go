package pi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// An event is what the extension sends for a compaction.
type event struct {
	System        string          `json:"system"`
	Tools         json.RawMessage `json:"tools"`
	Model         string          `json:"modelID"`
	API           string          `json:"api"`
	ContextWindow window.Billed   `json:"contextWindow"`
	ReserveTokens window.Billed   `json:"reserveTokens"`
	TokensBefore  float64         `json:"tokensBefore"` // pi's count of the whole context

	// If the extension has chosen the moment, Messages are the whole context,
	// and TokensBefore counts them up to and with the reply of this id.
	LastReplyID string   `json:"lastReplyID"`
	Messages    messages `json:"messages"`

	// The rest is for a compaction that pi has begun. Its summary is to stand for Messages, and Kept follow as they are.
	Kept               messages `json:"kept"`
	CustomInstructions string   `json:"customInstructions"`
	// The last compaction has left a summary. With ours comes a checkpoint, and with pi's there may be a hand-over.
	PreviousSummary string          `json:"previousSummary"`
	Checkpoint      json.RawMessage `json:"checkpoint"`
	Handover        string          `json:"handover"`
}

// messages are read from a list of pi's, without those that the model never sees.
type messages []*compaction.Message

func (list *messages) UnmarshalJSON(data []byte) error {
	for _, value := range rawjson.Elements(rawjson.Parse(slices.Clone(data))) {
		if m := adapters.PiMessage(value); m != nil {
			m.ID = value.Get("id").Str
			*list = append(*list, m)
		}
	}
	return nil
}

type result struct {
	Summary string `json:"summary"`
	Details struct {
		Checkpoint host.Checkpoint `json:"tokenstamp"`
	} `json:"details"`
}

// handle edits the history in place if the extension chose the moment. If pi did, the answer is a text in its summary's place.
func handle(ctx context.Context, r *host.Run) (any, error) {
	var e event
	switch err := r.Decode(&e); {
	case err != nil:
		return nil, err
	case len(e.Messages) == 0:
		return nil, errors.New("the event has no messages")
	case r.Chosen == "":
		return summarize(ctx, r, &e)
	}
	counted := e.Messages
	if last := slices.IndexFunc(counted, func(m *compaction.Message) bool { return m.ID == e.LastReplyID }); last >= 0 {
		counted = counted[:last+1]
	}
	return r.EditInPlace(ctx, host.LiveHistory{Messages: e.Messages, Window: e.window(counted), Model: e.Model, API: e.API})
}

// summarize compacts the messages that pi keeps too, but pinned, so that they count and guide the scorer.
func summarize(ctx context.Context, r *host.Run, e *event) (any, error) {
	earlier, err := e.earlier()
	if err != nil {
		return nil, fmt.Errorf("the last compaction cannot be read: %w", err)
	}
	leaving, err := host.AsText(slices.Concat(earlier, e.Messages), r.Options().Archive)
	if err != nil {
		return nil, err
	}
	// A result may gain marks among the kept messages, so their parts tell where they begin.
	isKept := map[*compaction.Part]bool{}
	for _, m := range e.Kept {
		for _, part := range m.Parts {
			part.Pinned, part.Bound, isKept[part] = true, false, true
		}
	}
	summarized := func(result *compaction.Result) []*compaction.Message {
		return slices.DeleteFunc(slices.Clone(result.Messages), func(m *compaction.Message) bool { return len(m.Parts) == 0 || isKept[m.Parts[0]] })
	}

	tail := compaction.Tokens(e.Kept...)
	summary := host.Says(compaction.RoleUser, e.PreviousSummary+e.Handover)
	outcome, err := r.Replace(ctx, window.Conversation{
		Messages: slices.Concat(leaving, e.Kept),
		Window:   e.window(slices.Concat(messages{summary}, e.Messages, e.Kept)),
		Focus:    e.CustomInstructions,
		Size: func(result *compaction.Result) int {
			return tail + host.SummaryTokens(&compaction.Result{Messages: summarized(result)})
		},
		Leaving: func() []*compaction.Message { return leaving },
		Tail:    tail,
	})
	if err != nil || outcome.Result == nil {
		return outcome.Reply, err
	}
	messages := summarized(outcome.Result)
	answer := &result{Summary: compaction.Context(messages)}
	answer.Details.Checkpoint = host.NewCheckpoint(messages)
	return host.SummaryReply{Reply: outcome.Reply, Result: answer}, nil
}

// earlier returns what the last compaction left. A summary or hand-over of ours is taken apart again, and one of pi's is the system's.
func (e *event) earlier() (messages, error) {
	if saved := rawjson.Parse(e.Checkpoint); saved.IsObject() {
		return host.ReadCheckpoint(saved)
	}
	handedOver, _ := compaction.ParseContext(e.Handover) // there may be none
	if e.PreviousSummary == "" {
		return handedOver, nil
	}
	return append(messages{host.Says(compaction.RoleSystem, e.PreviousSummary)}, handedOver...), nil
}

// window ends where pi would compact. Its rate compares pi's count of some messages with ours.
func (e *event) window(counted messages) window.Window {
	fixed := compaction.Tokens(host.Says(compaction.RoleSystem, e.System+string(e.Tools)))
	w := window.Window{
		Size: max(e.ContextWindow-e.ReserveTokens, 0),
		Rate: window.ModelNamed(e.Model).RateFor(window.Billed(e.TokensBefore), fixed+compaction.Tokens(counted...)),
	}
	return w.With(fixed)
}
