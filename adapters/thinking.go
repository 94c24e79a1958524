package adapters

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// thinking is the signed thinking in a request. Newer Claude models bind each block to
// the messages before it, and refuse the block as stale once any of those has changed.
type thinking struct {
	parts []*compaction.Part
	// calls are required only while the thinking of their turn is, since a turn must not end in thinking.
	calls     []*compaction.Part
	isDecided bool // a model is named, or the caller has said whether it binds
}

// findThinking marks the thinking for the model that body names. It comes after the other rules.
func findThinking(body gjson.Result, messages []*compaction.Message) thinking {
	var t thinking
	for _, turn := range turns(messages) {
		found := len(t.parts)
		for _, part := range turn {
			if isClaudeThinking(part) {
				t.parts = append(t.parts, part)
			}
		}
		for _, part := range turn {
			if len(t.parts) > found && isCall(part) && !part.Required {
				t.calls = append(t.calls, part)
			}
		}
	}
	if len(t.parts) == 0 {
		return t
	}
	name := cmp.Or(rawjson.String(body, "model"), rawjson.String(body, "modelId"))
	model := window.ModelNamed(name)
	for _, part := range t.parts {
		part.Unsent = !model.KeepsThinking
	}
	t.bind(model.BindsThinking)
	t.isDecided = name != ""
	return t
}

// BindThinking overrides what the request's model says of its thinking. Newer Claude models bind
// a block of thinking to the messages before it, and refuse it once one of those has changed.
// If binds is true, a compaction of t.Messages removes the thinking after its first edit.
//
// Decode assumes that for such a model and for one that it does not know. With no model named it does not.
func (t *Transcript) BindThinking(binds bool) {
	if t.request != nil {
		t.request.bind(binds)
	}
}

func (t *thinking) bind(binds bool) {
	t.isDecided = true
	for _, part := range t.parts {
		part.Bound = binds
	}
	for _, call := range t.calls {
		call.Required = !binds
	}
}

var errStaleThinking = errors.New("thinking now follows an edit, which current Claude models refuse; it is kept because the request names no model")

// CheckThinking returns a warning if result leaves thinking after an edit,
// while the request names no model and BindThinking was not called.
func (t *Transcript) CheckThinking(result *compaction.Result) error {
	r := t.request
	if r == nil || r.isDecided || len(r.parts) == 0 {
		return nil
	}
	last := r.parts[len(r.parts)-1]
	for _, message := range r.messages {
		for _, part := range message.Parts {
			if part == last {
				return nil
			}
			if result.Replacement(part) != part {
				return errStaleThinking
			}
		}
	}
	return nil
}

// isClaudeThinking knows the block in each API that Claude is reached through.
func isClaudeThinking(part *compaction.Part) bool {
	return part.Type == compaction.TypeOpaque && isAnyOf(known.thinking, rawjson.Parse(part.Value))
}

// markUnsentThinking is for a message of a host's log, where each names the model that wrote it.
func markUnsentThinking(parts []*compaction.Part, message gjson.Result, modelPaths ...string) {
	for _, part := range parts {
		if slices.Contains([]string{"thinking", "redacted_thinking", "reasoning"}, typeOf(rawjson.Parse(part.Value))) {
			part.Unsent = !window.ModelNamed(rawjson.First(message, modelPaths...).Str).KeepsThinking
		}
	}
}
