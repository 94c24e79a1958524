package opencode

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

type result struct {
	Summary  string `json:"summary"`
	Metadata struct {
		// KeepID is null or absent. If it is absent, OpenCode adds its own copy of the newest messages.
		KeepID     json.RawMessage `json:"keepID,omitempty"`
		Checkpoint host.Checkpoint `json:"tokenstamp"`
	} `json:"metadata"`
}

func decline(reason string) any { return host.SummaryReply{Notice: host.LeftTo(title, reason)} }

// handle answers a compaction event. The plugin has added cwd, the model's limit, lastReplyID and that reply's tokens.
func handle(ctx context.Context, r *host.Run) (any, error) {
	event := r.Event.Map()
	r.Begin(store.Origin{Project: event["cwd"].Str, Session: event["sessionID"].Str}, "")
	if !event["messages"].Get("0").Exists() {
		return nil, errors.New("the event has no messages")
	}
	sent, err := adapters.Decode(rawjson.Bytes(event["messages"]), "opencode")
	if err != nil {
		return nil, err
	}
	messages, err := expand(sent.Messages)
	if err != nil {
		return nil, err
	}
	outcome, err := r.Replace(ctx, window.Conversation{
		Messages: messages,
		Window:   readWindow(event, sent.Messages),
		Size:     host.SummaryTokens,
		Leaving:  func() []*compaction.Message { return leaving(messages) },
		Tail:     tailTokens(messages),
	})
	if err != nil {
		return nil, err
	}
	if outcome.Result == nil {
		return host.SummaryReply{Append: outcome.Handover.Text, Notice: outcome.Notice(title)}, nil
	}
	answer := &result{Summary: compaction.Context(outcome.Result.Messages)}
	answer.Metadata.Checkpoint = host.NewCheckpoint(outcome.Result.Messages)
	if hasWholeHistory(event) {
		answer.Metadata.KeepID = json.RawMessage("null")
	}
	return host.SummaryReply{Result: answer, Notice: outcome.Notice(title)}, nil
}

// hasWholeHistory is false for a compaction that OpenCode prepares ahead of time. That event
// stops short of the last reply, so only OpenCode's own copy can carry what comes after it.
func hasWholeHistory(event map[string]gjson.Result) bool {
	last := event["lastReplyID"].Str
	isLast := func(id gjson.Result) bool { return id.Str == last }
	return last == "" || slices.ContainsFunc(event["messages"].Get("#.id").Array(), isLast)
}
