// Package apirules says which histories the model APIs refuse, for property tests and mock servers.
// It shares no code with the readers. Each function returns the reason for a refusal, or "".
package apirules

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const unmatched = "results that do not match the calls before"

func strs(list gjson.Result) []string {
	var all []string
	for _, value := range list.Array() {
		all = append(all, value.Str)
	}
	return all
}

func unanswered(open []string) string {
	if len(open) > 0 {
		return "calls without results: " + strings.Join(open, " ")
	}
	return ""
}

func systemAfterAssistant(items []gjson.Result) string {
	for i := 1; i < len(items); i++ {
		if items[i].Get("role").Str == "system" && items[i-1].Get("role").Str == "assistant" {
			return "a system message after an assistant's"
		}
	}
	return ""
}

// Anthropic is the Messages API.
func Anthropic(items []gjson.Result) string {
	var open []string
	for _, item := range items {
		types := strs(item.Get("content.#.type"))
		switch {
		case item.Get("content").IsArray() && len(types) == 0:
			return "empty content"
		case len(types) > 0 && types[len(types)-1] == "thinking":
			return "a turn that ends in thinking"
		case !slices.Equal(open, strs(item.Get("content.#.tool_use_id"))):
			return unmatched
		case slices.Contains(types[:len(open)], "text"):
			return "text before a result"
		}
		open = strs(item.Get("content.#.id"))
	}
	return unanswered(open) + systemAfterAssistant(items)
}

// Chat is OpenAI's Chat Completions API, and the providers that want reasoning back with its calls.
func Chat(items []gjson.Result) string {
	var open []string
	for _, item := range items {
		calls := strs(item.Get("tool_calls.#.id"))
		switch {
		case len(open) > 0 && item.Get("tool_call_id").Str == open[0]:
			open = open[1:]
			continue
		case len(open) > 0 || item.Get("role").Str == "tool":
			return unmatched
		case len(calls) == 0 && (item.Get("tool_calls").Exists() || item.Get("content").Str == ""):
			return "an empty message or list of calls"
		case len(calls) == 0 && item.Get("reasoning_content").Exists():
			return "reasoning without its calls"
		}
		open = calls
	}
	return unanswered(open) + systemAfterAssistant(items)
}

// Responses is OpenAI's Responses API. It remembers how many calls came with
// a reasoning item, which a test notes in the item, or in a reference to it, as x_calls.
func Responses(items []gjson.Result) string {
	const stranded = "reasoning without its calls"
	var open []string
	owed := int64(0)
	for _, item := range items {
		owed += item.Get("x_calls").Int()
		switch item.Get("type").Str {
		case "function_call":
			open, owed = append(open, item.Get("call_id").Str), max(owed-1, 0)
		case "function_call_output":
			if owed > 0 {
				return stranded
			}
			if len(open) == 0 || open[0] != item.Get("call_id").Str {
				return unmatched
			}
			open = open[1:]
		}
	}
	if owed > 0 {
		return stranded
	}
	return unanswered(open) + systemAfterAssistant(items)
}

// Gemini is generateContent. As for Responses, x_calls says how many calls a signature stands for.
func Gemini(items []gjson.Result) string {
	var open []string
	for i, item := range items {
		calls, signed := strs(item.Get("parts.#.functionCall.name")), item.Get("parts.#.x_calls|0")
		isObject := func(response gjson.Result) bool { return response.IsObject() }
		responses := item.Get("parts.#.functionResponse.response").Array()
		switch {
		case !item.Get("parts.0").Exists():
			return "empty parts"
		case len(calls) > 0 && (i == 0 || items[i-1].Get("role").Str != "user"):
			return "calls that follow neither the user nor results"
		case !slices.Equal(open, strs(item.Get("parts.#.functionResponse.name"))):
			return unmatched
		case len(responses) > 0 && len(responses) != len(item.Get("parts").Array()):
			return "other parts beside a response, which Vertex AI refuses"
		case len(slices.DeleteFunc(responses, isObject)) > 0:
			return "a response that is no object"
		case signed.Exists() && int(signed.Int()) != len(calls):
			return "a signature without its calls"
		}
		open = calls
	}
	return unanswered(open)
}

// Bedrock is the Converse API.
func Bedrock(items []gjson.Result) string {
	var open []string
	for i, item := range items {
		content := item.Get("content").Array()
		switch {
		case item.Get("role").Str != []string{"user", "assistant"}[i%2]:
			return "roles that do not alternate"
		case len(content) == 0 || content[0].Get("cachePoint").Exists():
			return "empty content"
		case content[len(content)-1].Get("reasoningContent").Exists():
			return "a turn that ends in thinking"
		case len(open) > 0 && item.Get(`content.#(text%"[*")`).Exists() && !item.Get(`content.#(text!%"[*").text`).Exists():
			return "a mark beside a result, where some models take no text"
		case !slices.Equal(open, strs(item.Get("content.#.toolResult.toolUseId"))):
			return unmatched
		}
		open = strs(item.Get("content.#.toolUse.toolUseId"))
	}
	return unanswered(open)
}

// Vercel is the AI SDK, which checks its messages before it translates them for a provider.
func Vercel(items []gjson.Result) string {
	var open []string
	for _, item := range items {
		types := strs(item.Get("content.#.type"))
		switch {
		case item.Get("content").IsArray() && len(types) == 0:
			return "empty content"
		case len(types) > 0 && types[len(types)-1] == "reasoning":
			return "a turn that ends in thinking"
		case !slices.Equal(open, strs(item.Get(`content.#(type=="tool-result")#.toolCallId`))):
			return unmatched
		}
		for _, output := range item.Get("content.#.output").Array() {
			if kind, value := output.Get("type").Str, output.Get("value"); strings.HasSuffix(kind, "text") != (value.Type == gjson.String) {
				return "an output whose value is not of its type"
			}
		}
		open = strs(item.Get(`content.#(type=="tool-call")#.toolCallId`))
	}
	return unanswered(open) + systemAfterAssistant(items)
}
