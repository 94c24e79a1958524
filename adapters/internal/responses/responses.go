// Package responses maps the items of OpenAI's Responses API, which Codex also writes to its log.
package responses

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// Message returns the message for an item, never nil. An item that is no
// message, call or output, such as reasoning, is one opaque part with the role unknown.
func Message(item gjson.Result) *compaction.Message {
	message := &compaction.Message{ID: rawjson.String(item, "id"), Role: compaction.RoleUnknown}
	var part *compaction.Part
	switch kind := blocks.Type(item); {
	case kind == "message", kind == "" && item.Get("role").Exists():
		return blocks.Message(item, blocks.Joined(item.Get("content"))...)
	case strings.HasSuffix(kind, "_call") && !IsHosted(kind):
		message.Role, part = compaction.RoleAssistant, call(item, kind)
	case strings.HasSuffix(kind, "_call_output"):
		message.Role, part = compaction.RoleTool, result(item, kind)
	default:
		part = blocks.Opaque(item)
	}
	message.Parts = []*compaction.Part{part}
	return message
}

// IsHosted reports whether OpenAI runs a tool itself. Its one item then holds both call and result.
func IsHosted(kind string) bool {
	switch kind {
	case "web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call":
		return true
	}
	return false
}

func callID(item gjson.Result) string { return rawjson.First(item, "call_id", "id").String() }

func call(item gjson.Result, kind string) *compaction.Part {
	input := blocks.Arguments(item.Get("arguments"))
	if input == nil {
		input = rawjson.Bytes(rawjson.First(item, "input", "action", "operation"))
	}
	name := cmp.Or(item.Get("name").Str, strings.TrimSuffix(kind, "_call"))
	return compaction.ToolCall(callID(item), name, input)
}

func result(item gjson.Result, kind string) *compaction.Part {
	output := rawjson.Spelled(item, "output", "result")
	part := blocks.Result(callID(item), output, rawjson.String(item, "status") == "failed")
	// The API takes no text in place of a screenshot or of a shell's list of outcomes.
	takesText := kind == "function_call_output" || kind == "custom_tool_call_output"
	part.Pinned = !takesText && output.Type != gjson.String
	return part
}
