package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A reply names rows and does not repeat them, because Claude Code reads only 4 MiB of it.
type reply struct {
	Rows   []any  `json:"rows,omitempty"`
	Notice string `json:"notice"` // for the user, never the model
	// Guidance is a row to add after the others, which tells the model how to recall. It is empty if one does already.
	Guidance string `json:"guidance,omitempty"`
	Refills  int    `json:"refills,omitempty"` // for the plugin to send back with the next event

	// Append is for a reply without rows: the text that follows Claude Code's own summary.
	Append string `json:"append,omitempty"`
	// DropThinking says that the model would refuse the thinking that Claude Code keeps beside its summary.
	DropThinking bool `json:"dropThinking,omitempty"`
}

func decline(reason string) any { return reply{Notice: host.LeftTo(title, reason)} }

// handle answers a session.compact event. The plugin has added sessionId, cwd, usage, api, agent and previous.
func handle(ctx context.Context, r *host.Run) (any, error) {
	event := r.Event.Map()
	r.Begin(store.Origin{Project: event["cwd"].Str, Session: event["sessionId"].Str}, event["trigger"].Str)
	rows := readRows(event["messages"])
	if len(rows) == 0 {
		return nil, errors.New("the event has no messages")
	}
	c, err := readConversation(event, rows)
	if err != nil {
		return nil, err
	}
	binds := bindsThinking(modelOf(event))
	if !binds {
		chargeThinkingToCalls(rows)
	}
	c.Size = func(result *compaction.Result) int { return newAnswer(rows, result, binds).tokens }
	// If the window has filled again at once, aim lower, to leave the work more room.
	refills := quickRefills(rows, event["previous"])
	c.Window = c.Window.Divided(1 + refills)

	outcome, err := r.Replace(ctx, c)
	if err != nil {
		return nil, err
	}
	answer := reply{Refills: refills, Notice: outcome.Notice(title)}
	if outcome.Result == nil {
		answer.Append, answer.DropThinking = outcome.Handover.Text, binds
		return answer, nil
	}
	answer.Rows = newAnswer(rows, outcome.Result, binds).rows
	if !r.Settings.NoArchive && !says(rows, activity.RecallGuidance) {
		answer.Guidance = "<system-reminder>\n" + activity.RecallGuidance + "\n</system-reminder>"
	}
	return answer, nil
}

// readConversation sizes the rows by the history that the model gets, and pins those that carry more than they show.
func readConversation(event map[string]gjson.Result, rows []*row) (window.Conversation, error) {
	c := window.Conversation{Messages: messagesOf(rows), Focus: rawjson.Text(event["instructions"])}
	shown := compaction.Tokens(&compaction.Message{Parts: group(rows).parts()})
	total, thinking := shown, 0
	var attachments map[string][]string
	if api := event["api"]; api.Exists() {
		sent, err := readSent(api)
		if err != nil {
			return c, fmt.Errorf("the full history cannot be read: %w", err)
		}
		attachments = pinAttachments(rows, sent)
		total, thinking = compaction.Tokens(sent...), measureThinking(rows, sent)
	}

	c.Window = readWindow(event["usage"].Get("context"), total)
	if event["agentId"].Exists() {
		c.Window = subagentWindow(c.Window, event["agent"])
	}
	c.Window = c.Window.With(max(total-thinking-shown, 0)) // attachments stay
	c.Leaving = func() []*compaction.Message { return leaving(rows, attachments) }
	c.Repeated = tail(c.Messages)
	c.Tail = compaction.Tokens(c.Repeated...)
	return c, nil
}

func readSent(api gjson.Result) ([]*compaction.Message, error) {
	if !api.IsArray() {
		return nil, errors.New(api.Get("deny").String())
	}
	transcript, err := adapters.Decode(rawjson.Bytes(api), "anthropic")
	if err != nil {
		return nil, err
	}
	return transcript.Messages, nil
}

func modelOf(event map[string]gjson.Result) string {
	return cmp.Or(event["agent"].Get("model").Str, event["usage"].Get("context.breakdown.model").Str)
}
