package adapters

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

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
	t.bind(model.bindsThinking)
	t.isDecided = model.isNamed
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
			part.Unsent = !modelNamed(rawjson.First(message, modelPaths...).Str).keepsThinking
		}
	}
}

// A model is what a model's name tells of how it treats earlier thinking.
type model struct {
	isNamed       bool
	keepsThinking bool // it stays in the context, and takes room
	bindsThinking bool // it is refused after an edit
}

// otherMakers begin the names of models that are not Claude, though some are served through its API.
var otherMakers = []string{"deepseek", "gemini", "gemma", "glm", "gpt", "grok", "kimi", "llama", "minimax", "mistral", "nova", "qwen"}

// modelNamed reads a name as any provider spells it, such as us.anthropic.claude-opus-4-5-20251101-v1:0
// or anthropic/claude-3.7-sonnet. One that it does not know may be a new model, or an alias for one.
func modelNamed(name string) model {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		return model{keepsThinking: true}
	}
	unknown := model{isNamed: true, keepsThinking: true, bindsThinking: true}
	start := slices.IndexFunc(words, func(word string) bool {
		return slices.Contains([]string{"claude", "opus", "sonnet", "haiku", "fable", "mythos"}, word)
	})
	if start < 0 {
		if slices.ContainsFunc(words, isOtherMaker) {
			return model{isNamed: true}
		}
		return unknown
	}
	version := versionIn(words[start:])
	if version == 0 {
		return unknown
	}
	keepsSince := 406
	if slices.Contains(words, "opus") {
		keepsSince = 405
	}
	const bindsSince = 501
	return model{isNamed: true, keepsThinking: version >= keepsSince, bindsThinking: version >= bindsSince}
}

func isOtherMaker(word string) bool {
	return slices.ContainsFunc(otherMakers, func(maker string) bool { return strings.HasPrefix(word, maker) })
}

// versionIn returns the first short number and the one after it, 4.5 as 405. A date is too long to be either.
func versionIn(words []string) int {
	number := func(i int) (int, bool) {
		if i >= len(words) || len(words[i]) > 2 {
			return 0, false
		}
		n, err := strconv.Atoi(words[i])
		return n, err == nil
	}
	for i := range words {
		if major, ok := number(i); ok {
			minor, _ := number(i + 1)
			return 100*major + minor
		}
	}
	return 0
}

// BindsThinking reports whether a model refuses thinking once anything before it has changed.
// Every new Claude model does, so one that is not known is taken to.
func BindsThinking(name string) bool { return modelNamed(name).bindsThinking }
