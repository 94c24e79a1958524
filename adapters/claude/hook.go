package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// An event is Claude Code's session.compact with what the plugin adds, all of which is optional. Two large
// fields are read in place: "messages" has the rows, and "api" the history as the model gets it.
type event struct {
	Instructions string `json:"instructions"` // typed after /compact
	AgentID      string `json:"agentId"`

	Project string `json:"cwd"`
	Usage   struct {
		Context contextUsage `json:"context"`
	} `json:"usage"`
	Agent struct {
		Model  string  `json:"model"`
		Window float64 `json:"contextWindowSize"`
	} `json:"agent"`
	// Previous is what the plugin has noted of the last automatic compaction.
	Previous struct {
		Rows    int `json:"rows"`
		Refills int `json:"refills"`
	} `json:"previous"`
}

// A contextUsage is Claude Code's estimate of the main conversation, as /context shows it.
type contextUsage struct {
	Window    float64 `json:"window"`
	Breakdown struct {
		Model      string  `json:"model"`
		Threshold  float64 `json:"autoCompactThreshold"`
		Window     float64 `json:"rawMaxTokens"`
		Total      float64 `json:"totalTokens"`
		Categories []struct {
			ID     string  `json:"id"`
			Name   string  `json:"name"` // older releases give no id
			Kind   string  `json:"kind"`
			Tokens float64 `json:"tokens"`
		} `json:"categories"`
	} `json:"breakdown"`
}

// A reply names rows and does not repeat them, because Claude Code reads only 4 MiB of it.
type reply struct {
	Rows []any `json:"rows,omitempty"`
	host.Reply
	// Guidance tells the model how to recall. It is empty if the new history does that already.
	Guidance string `json:"guidance,omitempty"`
	// Refills is for the plugin to send back.
	Refills int `json:"refills,omitempty"`
	// DropThinking says that the model would refuse the thinking that Claude Code keeps beside its summary.
	DropThinking bool `json:"dropThinking,omitempty"`
}

// isCompaction is false for the one other event, which names a log whose restore points are to be mended.
func isCompaction(event gjson.Result) bool { return !event.Get("mendRestore").Exists() }

func handle(ctx context.Context, r *host.Run) (any, error) {
	if !isCompaction(r.Event) {
		return struct{}{}, mendRestore(r.Event.Get("mendRestore").Str)
	}
	var e event
	if err := r.Decode(&e); err != nil {
		return nil, err
	}
	rows := readRows(r.Event.Get("messages"))
	if len(rows) == 0 {
		return nil, errors.New("the event has no messages")
	}
	refills := e.quickRefills(rows)
	options := r.Options()
	c, h, err := e.conversation(rows, r.Event.Get("api"), options)
	if err != nil {
		return nil, err
	}
	binds := bindsThinking(cmp.Or(e.Agent.Model, e.Usage.Context.Breakdown.Model))
	if !binds {
		chargeThinkingToCalls(h.rows)
	}
	c.Size = func(result *compaction.Result) int { return newAnswer(h.rows, result, binds).tokens }
	// If the window has filled again at once, aim lower, to leave the work more room.
	c.Window = c.Window.Divided(1 + refills)

	outcome, err := r.Replace(ctx, c)
	if err != nil || outcome.Result == nil {
		return reply{Reply: outcome.Reply, Refills: refills, DropThinking: binds && outcome.Append != ""}, err
	}
	a := newAnswer(h.rows, outcome.Result, binds)
	out := reply{Reply: outcome.Reply, Rows: a.rows, Refills: refills}
	if options.Archive != nil && !a.hasGuidance {
		out.Guidance = reminderStart + activity.RecallGuidance + reminderEnd
	}
	if options.Archive != nil && len(h.changes) > 0 {
		err = options.Archive.Put(h.changes)
	}
	return out, err
}

// conversation sizes the rows by the history that the model gets, and settles what they carry beyond what they show.
func (e event) conversation(rows []*row, api gjson.Result, options compaction.Options) (window.Conversation, history, error) {
	shown := compaction.Tokens(&compaction.Message{Parts: group(rows).parts()})
	h, total, thinking := history{rows: rows}, shown, 0
	if api.Exists() {
		sent, err := readSent(api)
		if err != nil {
			return window.Conversation{}, h, fmt.Errorf("the full history cannot be read: %w", err)
		}
		h = settle(rows, readTurns(rows, sent), options.PreserveRecent, options.Archive)
		total, thinking = compaction.Tokens(sent...), measureThinking(rows, sent)
	}

	c := window.Conversation{
		Messages: messagesOf(h.rows),
		Focus:    e.Instructions,
		Window:   e.window(total).With(max(total-thinking-shown-h.leavingTokens, 0)), // the other attachments stay
		Leaving:  func() []*compaction.Message { return leaving(rows) },
		// The first release's plugin, which adds nothing to a summary, is the only one that sends the history and no folder.
		CannotAdd: api.Exists() && e.Project == "",
	}
	c.Repeated = tail(c.Messages)
	c.Tail = compaction.Tokens(c.Repeated...)
	return c, h, nil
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

// reservedTokens is how much of the window is still free when Claude Code compacts.
const reservedTokens = 33_000

// window ends where Claude Code would compact again, which the user can set well below the model's limit.
// Sent is our count of the history.
func (e event) window(sent int) window.Window {
	usage := e.Usage.Context.Breakdown
	w := window.Window{Size: window.Billed(cmp.Or(usage.Threshold, usage.Window, e.Usage.Context.Window))}
	var messages window.Billed
	for _, category := range usage.Categories {
		if category.ID == "messages" || category.Name == "Messages" {
			messages = window.Billed(category.Tokens)
		} else if category.Kind == "used" {
			w.Fixed += window.Billed(category.Tokens)
		}
	}
	if e.AgentID == "" {
		// The category stops at the threshold, and the total does not.
		messages = max(messages, window.Billed(usage.Total)-w.Fixed)
		w.Rate = window.ModelNamed(usage.Model).RateFor(messages, sent)
		return w
	}

	// Claude Code breaks down only the main conversation, so a sub-agent goes by its model.
	model := window.ModelNamed(e.Agent.Model)
	limit := model.Window - reservedTokens
	if e.Agent.Window > reservedTokens {
		limit = window.Billed(e.Agent.Window) - reservedTokens
	}
	w.Size, w.Rate = min(cmp.Or(w.Size, limit), limit), model.Rate
	return w
}

// quickRefills counts how often in a row the window has filled again within a few responses.
func (e event) quickRefills(rows []*row) int {
	// Claude Code ends the turn when it has to compact within this many responses for the third time in a row.
	const quickResponses = 3
	left := e.Previous.Rows
	if left <= 0 || left > len(rows) {
		return 0
	}
	responses := slices.DeleteFunc(groupsOf(rows[left:]), func(g group) bool { return !g.isResponse() })
	if len(responses) > quickResponses {
		return 0
	}
	return max(e.Previous.Refills, 0) + 1
}
