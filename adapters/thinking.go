package adapters

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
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
	model := modelNamed(cmp.Or(rawjson.String(body, "model"), rawjson.String(body, "modelId")))
	for _, part := range t.parts {
		part.Unsent = !model.keepsThinking
	}
	t.BindThinking(model.bindsThinking)
	t.isDecided = model.isNamed
	return t
}

// BindThinking says whether the model refuses thinking that follows an edit, so that a compaction removes it.
func (t *thinking) BindThinking(binds bool) {
	t.isDecided = true
	for _, part := range t.parts {
		part.Bound = binds
	}
	for _, call := range t.calls {
		call.Required = !binds
	}
}

var errStaleThinking = errors.New("thinking now follows an edit, which current Claude models refuse; it is kept because the request names no model")

// CheckThinking returns an error if result leaves thinking after an edit, and nothing says whether the model accepts that.
func (r *Request) CheckThinking(result *compaction.Result) error {
	if r.isDecided || len(r.parts) == 0 {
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
	if part.Type != compaction.TypeOpaque {
		return false
	}
	block := rawjson.Parse(part.Value)
	switch blocks.Type(block) {
	case "thinking", "redacted_thinking":
		return true
	case "reasoning":
		return rawjson.First(block.Get("providerOptions"), "anthropic", "bedrock", "amazonBedrock").Exists()
	case "":
		return rawjson.First(block, "reasoningContent", "thinking_blocks").Exists()
	}
	return false
}

// markUnsentThinking is for a message of a host's log, where each names the model that wrote it.
func markUnsentThinking(parts []*compaction.Part, message gjson.Result, modelPaths ...string) {
	for _, part := range parts {
		if slices.Contains([]string{"thinking", "redacted_thinking", "reasoning"}, blocks.Type(rawjson.Parse(part.Value))) {
			part.Unsent = !modelNamed(rawjson.First(message, modelPaths...).Str).keepsThinking
		}
	}
}
