package adapters

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// openAIResponses is the Responses API.
type openAIResponses struct{}

func (openAIResponses) name() string { return "openai-responses" }

func (openAIResponses) fit(item gjson.Result) fit {
	switch kind := typeOf(item); {
	case strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_call_output"):
		return certain
	case kind == "message" && item.Get("role").Exists(), kind == "reasoning", kind == "item_reference":
		return likely
	case hasBlock(rawjson.Spelled(item, "content"), "input_text", "input_image", "output_text"):
		return likely
	}
	return fitOfChat(item)
}

func (openAIResponses) read(items []gjson.Result) []*compaction.Message {
	// The API refuses a reasoning item without the items that came with it, up to the next input.
	reasoned := false
	return readEach(items, func(item gjson.Result) *compaction.Message {
		message := responsesMessage(item)
		switch message.Role {
		case compaction.RoleUnknown:
			// A reference does not say what it refers to, and need not even say that it is one.
			kind := typeOf(item)
			reasoned = reasoned || kind == "reasoning" || kind == "item_reference" || kind == ""
		case compaction.RoleAssistant:
			if reasoned {
				requireCalls(message.Parts)
			}
		default:
			reasoned = false
		}
		return message
	})
}

func (openAIResponses) write(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	name := "output"
	if item.Get(name).Type == gjson.Null && item.Get("result").Exists() {
		name = "result"
	}
	return setOutput(item, name, result.Replacement(parts[0]).Output)
}

// responsesMessage returns the message for an item, never nil. An item that is no
// message, call or output, such as reasoning, is one opaque part with the role unknown.
func responsesMessage(item gjson.Result) *compaction.Message {
	message := &compaction.Message{ID: rawjson.String(item, "id"), Role: compaction.RoleUnknown}
	var part *compaction.Part
	switch kind := typeOf(item); {
	case kind == "message", kind == "" && item.Get("role").Exists():
		return messageOf(item, joinedParts(item.Get("content"))...)
	case strings.HasSuffix(kind, "_call") && !isHostedCall(kind):
		message.Role, part = compaction.RoleAssistant, responsesCall(item, kind)
	case strings.HasSuffix(kind, "_call_output"):
		message.Role, part = compaction.RoleTool, responsesResult(item, kind)
	default:
		part = opaquePart(item)
	}
	message.Parts = []*compaction.Part{part}
	return message
}

// isHostedCall reports whether OpenAI runs a tool itself. Its one item then holds both call and result.
func isHostedCall(kind string) bool {
	switch kind {
	case "web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call":
		return true
	}
	return false
}

func responsesCallID(item gjson.Result) string { return rawjson.First(item, "call_id", "id").String() }

func responsesCall(item gjson.Result, kind string) *compaction.Part {
	input := parseArguments(item.Get("arguments"))
	if input == nil {
		input = rawjson.Bytes(rawjson.First(item, "input", "action", "operation"))
	}
	name := cmp.Or(item.Get("name").Str, strings.TrimSuffix(kind, "_call"))
	return compaction.ToolCall(responsesCallID(item), name, input)
}

func responsesResult(item gjson.Result, kind string) *compaction.Part {
	output := rawjson.Spelled(item, "output", "result")
	part := resultPart(responsesCallID(item), output, rawjson.String(item, "status") == "failed")
	// The API takes no text in place of a screenshot or of a shell's list of outcomes.
	takesText := kind == "function_call_output" || kind == "custom_tool_call_output"
	part.Pinned = !takesText && output.Type != gjson.String
	return part
}
