package adapters

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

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
