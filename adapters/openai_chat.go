package adapters

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// openAIChat is the Chat Completions API, and any chat of plain roles and content.
var openAIChat = format{
	name: "openai-chat",
	fit:  chatFit,
	api:  &api{read: readChat, write: writeChat, mark: chatMark},
	vocabulary: vocabulary{
		carried:  []selector{"refusal", ".refusal", ".audio", ".reasoning", ".reasoning_content", ".reasoning_details", "*reasoning*", "*thinking*", "*video*"},
		thinking: []selector{".thinking_blocks"},
		attachments: []attachmentKind{
			{block: "image_url", data: "image_url.url"},
			{block: "input_audio", data: "input_audio.data"},
			{block: "file", name: "file.filename", data: "file.file_data"},
		},
	},
}

func chatFit(item gjson.Result) fit {
	if rawjson.Spelled(item, "tool_calls").Get("0").Exists() || rawjson.Spelled(item, "tool_call_id").Exists() {
		return certain
	}
	return fitOfChat(item)
}

func readChat(items []gjson.Result) []*compaction.Message {
	messages := readEach(items, chatMessage)
	pinJoinedTexts(items, messages)
	requireForMistral(messages)
	return messages
}

// chatMessage puts the calls last, where writeChat finds them.
func chatMessage(item gjson.Result) *compaction.Message {
	// The role "function" answers a function_call, which is how the API spelled a call before calls had ids.
	if role := item.Get("role").Str; role == string(compaction.RoleTool) || role == "function" {
		message := messageOf(item, resultPart(item.Get("tool_call_id").String(), rawjson.Spelled(item, "content"), false))
		message.Role = compaction.RoleTool
		return message
	}
	parts := chatExtras(item)
	hasExtras := slices.ContainsFunc(parts, func(part *compaction.Part) bool { return !isClaudeThinking(part) }) // which has rules of its own
	parts = append(parts, joinedParts(item.Get("content"))...)
	if function := rawjson.Spelled(item, "function_call"); function.IsObject() {
		call := functionCall("", function)
		call.Required = true // writeChat removes only from tool_calls
		parts = append(parts, call)
	}
	calls := item.Get("tool_calls")
	for _, call := range rawjson.Elements(calls) {
		parts = append(parts, chatCall(call))
	}
	// Providers want reasoning back with the calls that it led to. Gemini signs the first call instead.
	if hasExtras || calls.Get("0.extra_content").IsObject() {
		requireCalls(parts)
	}
	return messageOf(item, parts...)
}

// chatExtras returns an opaque part for each member that holds output of the model beside its content.
func chatExtras(item gjson.Result) []*compaction.Part {
	var parts []*compaction.Part
	item.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "refusal", "audio":
			if value.String() != "" && value.Raw != "[]" {
				parts = append(parts, opaquePart(gjson.Parse("{"+name.Raw+":"+value.Raw+"}")))
			}
		}
		return true
	})
	// Gateways give the same reasoning under several names, and the model is sent it once.
	isCounted := slices.ContainsFunc(parts, isClaudeThinking)
	for _, part := range parts {
		if bytes.HasPrefix(part.Value, []byte(`{"reasoning`)) {
			part.Unsent, isCounted = isCounted, true
		}
	}
	return parts
}

func chatCall(call gjson.Result) *compaction.Part {
	id := call.Get("id").String()
	if function := call.Get("function"); function.IsObject() {
		return functionCall(id, function)
	}
	if custom := call.Get("custom"); custom.IsObject() {
		return compaction.ToolCall(id, custom.Get("name").Str, rawjson.Bytes(custom.Get("input")))
	}
	return opaquePart(call)
}

func functionCall(id string, function gjson.Result) *compaction.Part {
	return compaction.ToolCall(id, function.Get("name").Str, parseArguments(function.Get("arguments")))
}

func writeChat(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	if parts[0].Type == compaction.TypeToolResult {
		return setOutput(item, "content", result.Replacement(parts[0]).Output)
	}
	if slices.ContainsFunc(parts, func(part *compaction.Part) bool { return isClaudeThinking(part) && result.Replacement(part) == nil }) {
		item = withoutChatThinking(item)
	}
	calls := item.Get("tool_calls")
	if !calls.IsArray() {
		return item.Raw
	}
	parts = parts[len(parts)-int(calls.Get("#").Int()):]
	list, left := rawjson.Rewrite(calls, func(i int, call gjson.Result) string {
		if result.Replacement(parts[i]) == nil {
			return ""
		}
		return call.Raw
	})
	if left == 0 {
		return rawjson.Delete(item, "tool_calls") // the API refuses an empty list
	}
	return rawjson.Set(item, "tool_calls", list)
}

// withoutChatThinking removes the thinking that a gateway to Claude has put in a message.
func withoutChatThinking(item gjson.Result) gjson.Result {
	item = gjson.Parse(rawjson.Delete(item, "thinking_blocks"))
	if !hasBlock(item.Get("content"), "thinking", "redacted_thinking") {
		return item
	}
	content, left := rawjson.Rewrite(item.Get("content"), func(_ int, block gjson.Result) string {
		if isClaudeThinking(opaquePart(block)) {
			return ""
		}
		return block.Raw
	})
	if left == 0 {
		content = "null"
	}
	return gjson.Parse(rawjson.Set(item, "content", content))
}
