package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// An event is a request that OpenCode is about to send or to compact, with what the plugin has added.
type event struct {
	Messages json.RawMessage `json:"messages"`
	Tools    json.RawMessage `json:"tools"`
	System   []struct {
		Text string `json:"text"`
	} `json:"system"`

	// Folder is missing from the first release's plugin, which cannot add a hand-over either.
	Folder string `json:"cwd"`
	Model  string `json:"modelID"`
	API    string `json:"api"`
	Limit  limit  `json:"limit"`
	// LastReplyID names the message that was billed Tokens.
	LastReplyID string `json:"lastReplyID"`
	Tokens      struct {
		Input window.Billed `json:"input"`
		Cache struct {
			Read  window.Billed `json:"read"`
			Write window.Billed `json:"write"`
		} `json:"cache"`
	} `json:"tokens"`
}

// A limit is a model's. Either part may be missing.
type limit struct {
	Input   int `json:"input"`
	Context int `json:"context"`
}

func (l limit) window() int { return min(cmp.Or(l.Input, l.Context), cmp.Or(l.Context, l.Input)) }

type result struct {
	Summary  string `json:"summary"`
	Metadata struct {
		// KeepID is null or absent. If it is absent, OpenCode adds its own copy of the newest messages.
		KeepID     json.RawMessage `json:"keepID,omitempty"`
		Checkpoint host.Checkpoint `json:"tokenstamp"`
		// Images follow the summary in each request. The plugin sees to that.
		Images []compaction.Attachment `json:"tokenstampImages,omitempty"`
	} `json:"metadata"`
}

// timing answers for OpenCode's settings, which no plugin can see.
func timing(r *host.Run) (window.Billed, string) {
	var e event
	if err := r.Decode(&e); err != nil {
		return 0, err.Error()
	}
	configs := sessionConfigs(e.Folder)
	return window.Billed(threshold(configs, e.Limit.window())), timingOff(configs)
}

// handle edits the history in place if the plugin chose the moment. If OpenCode did, the answer is a text in its summary's place.
func handle(ctx context.Context, r *host.Run) (any, error) {
	var e event
	if err := r.Decode(&e); err != nil {
		return nil, err
	}
	if !r.Event.Get("messages.0").Exists() {
		return nil, errors.New("the event has no messages")
	}
	sent, err := adapters.Decode(e.Messages, "opencode")
	if err != nil {
		return nil, err
	}
	if r.Chosen != "" {
		return r.EditInPlace(ctx, host.LiveHistory{Messages: sent.Messages, Window: e.window(sent.Messages), Model: e.Model, API: e.API})
	}
	return summarize(ctx, r, &e, sent.Messages)
}

func summarize(ctx context.Context, r *host.Run, e *event, sent []*compaction.Message) (any, error) {
	messages, err := expand(sent)
	if err == nil {
		messages, err = host.AsText(messages, r.Options().Archive)
	}
	if err != nil {
		return nil, err
	}
	images := newestImages(sent)
	outcome, err := r.Replace(ctx, window.Conversation{
		Messages:  messages,
		Window:    e.window(sent).With(len(images) * imageTokens),
		Size:      host.SummaryTokens,
		Leaving:   func() []*compaction.Message { return leaving(messages) },
		CannotAdd: e.Folder == "",
		Tail:      tailTokens(messages),
	})
	if err != nil || outcome.Result == nil {
		return outcome.Reply, err
	}
	answer := &result{Summary: compaction.Context(outcome.Result.Messages)}
	answer.Metadata.Checkpoint = host.NewCheckpoint(outcome.Result.Messages)
	answer.Metadata.Images = images
	// A compaction that OpenCode prepares ahead of time stops short of the
	// last reply, so only OpenCode's own copy can carry what comes after it.
	if e.LastReplyID == "" || e.lastReplyIn(sent) >= 0 {
		answer.Metadata.KeepID = json.RawMessage("null")
	}
	return host.SummaryReply{Reply: outcome.Reply, Result: answer}, nil
}

func (e *event) lastReplyIn(sent []*compaction.Message) int {
	return slices.IndexFunc(sent, func(m *compaction.Message) bool { return m.ID != "" && m.ID == e.LastReplyID })
}

// window ends where OpenCode would compact. Its rate compares what the
// provider billed for the last reply with our count of what led up to that.
func (e *event) window(sent []*compaction.Message) window.Window {
	prompt := host.Says(compaction.RoleSystem, string(e.Tools))
	for _, part := range e.System {
		prompt.Parts = append(prompt.Parts, compaction.Text(part.Text))
	}
	fixed := compaction.Tokens(prompt)
	if last := e.lastReplyIn(sent); last >= 0 {
		sent = sent[:last]
	}
	billed := e.Tokens.Input + e.Tokens.Cache.Read + e.Tokens.Cache.Write
	w := window.Window{
		Size: window.Billed(threshold(sessionConfigs(e.Folder), e.Limit.window())),
		Rate: window.ModelNamed(e.Model).RateFor(billed, fixed+compaction.Tokens(sent...)),
	}
	return w.With(fixed)
}
