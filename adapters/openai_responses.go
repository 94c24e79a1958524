package adapters

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// openAIResponses is the Responses API.
var openAIResponses = format{
	name: "openai-responses",
	fit:  responsesFit,
	api:  &api{read: readResponses, write: writeResponses, mark: chatMark},
	vocabulary: vocabulary{
		lists:        []string{"input"},
		bareRequests: []selector{".input", ".instructions", ".previous_response_id", ".conversation", ".prompt.id"},
		carried:      slices.Concat(hostedCalls, otherItems, []selector{"input_*"}),
		unsent:       []selector{"reasoning.summary"}, // its words are only a summary for the user
		attachments: []attachmentKind{
			{block: "input_image", data: "image_url"},
			{block: "input_file", name: "filename", data: "file_data"},
			{block: "computer_screenshot", data: "image_url"},
			{block: "image_generation_call", data: "result"},
			{block: "*audio*"},
		},
		breakpoints: []string{"prompt_cache_breakpoint"},
		unread:      []string{"promptcachebreakpoint", "fingerprint"},
	},
}

func responsesFit(item gjson.Result) fit {
	switch kind := typeOf(item); {
	case strings.HasSuffix(kind, "_call"), strings.HasSuffix(kind, "_call_output"):
		return certain
	case kind == "message" && item.Get("role").Exists(), kind == "reasoning", kind == "item_reference":
		return likely
	case hasBlock(rawjson.Spelled(item, "content"), "input_text", "input_image", "output_text"):
		return likely
	case isAnyOf(otherItems, item), kind == "" && rawjson.Has(item, "id") && item.Get("@keys.#").Int() == 1:
		return possible // with previous_response_id, one of these or a bare reference may be all of the input
	}
	return fitOfChat(item)
}

// otherItems are those that are no message, reasoning, call or output.
var otherItems = []selector{
	"mcp_*", "tool_search_*", "item_reference", "additional_tools", "program", "program_output",
	"compaction.encrypted_content", "compaction_trigger", "configuration_update", "current_time_reminder",
}

func readResponses(items []gjson.Result) []*compaction.Message {
	// The API refuses a reasoning item without the items that came with it, up to the next input.
	reasoned := false
	byCode := map[string]bool{}
	messages := readEach(items, func(item gjson.Result) *compaction.Message {
		message := responsesMessage(item)
		if isCodeCaller(rawjson.Spelled(item, "caller")) {
			byCode[responsesCallID(item)] = true
			return message
		}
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
	pinJoinedTexts(items, messages)
	hideCallsByCode(messages, byCode)
	return messages
}

func writeResponses(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	name := "output"
	if item.Get(name).Type == gjson.Null && item.Get("result").Exists() {
		name = "result"
	}
	output := result.Replacement(parts[0]).Output
	if rawjson.Spelled(item, name).Type == gjson.String && output[0] != '"' {
		return rawjson.Set(item, name, rawjson.Quote(string(output))) // it was JSON inside a string
	}
	return setOutput(item, name, output)
}

// responsesMessage returns the message for an item, never nil. An item that is no
// message, call or output, such as reasoning, is one opaque part with the role unknown.
func responsesMessage(item gjson.Result) *compaction.Message {
	message := &compaction.Message{ID: rawjson.String(item, "id"), Role: compaction.RoleUnknown}
	var part *compaction.Part
	switch kind := typeOf(item); {
	case kind == "message", kind == "" && item.Get("role").Exists():
		return messageOf(item, joinedParts(item.Get("content"))...)
	case strings.HasSuffix(kind, "_call") && !isAnyOf(hostedCalls, item):
		message.Role, part = compaction.RoleAssistant, responsesCall(item, kind)
	case strings.HasSuffix(kind, "_call_output") && !isAnyOf(hostedCalls, item):
		message.Role, part = compaction.RoleTool, responsesResult(item, kind)
	default:
		part = opaquePart(item)
	}
	message.Parts = []*compaction.Part{part}
	return message
}

// hostedCalls are the items of the tools that OpenAI runs itself. Most hold both call and result.
var hostedCalls = []selector{
	"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call",
	"clock_call*", "video_*.execution=server",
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
	if kind == "function_call_output" || kind == "custom_tool_call_output" {
		return part
	}
	// The other tools' outputs have a shape of their own, which a local shell's has inside a string.
	if kind == "local_shell_call_output" {
		part.Output = parseArguments(output)
	}
	if !bytes.HasPrefix(part.Output, []byte(`"`)) {
		keepShape(part)
	}
	return part
}

// keepShape is for the result of one of OpenAI's own tools. Only the strings of a
// command's output are cut, and a result without any, such as a screenshot, stays whole.
func keepShape(result *compaction.Part) {
	output := rawjson.Parse(result.Output)
	result.Pinned = len(commandTexts(output, 0)) == 0
	if !result.Pinned {
		result.Layout = dataLayout{IsCommand: true}
	} else if output.IsObject() && strings.Contains(output.Raw, `"computer_screenshot"`) {
		// In a list it counts as an image, and not as its base64.
		result.Output, result.Layout = []byte("["+cmp.Or(output.Get("output").Raw, output.Raw)+"]"), blockLayout{InResult: true}
	}
}

// commandTexts finds the strings in {"output": "…"}, in {"stdout": "…", "stderr": "…"}, and in lists of those.
func commandTexts(value gjson.Result, depth int) []gjson.Result {
	const deepest = 2
	if value.Type != gjson.JSON || depth > deepest {
		return nil
	}
	var texts []gjson.Result
	value.ForEach(func(name, member gjson.Result) bool {
		switch {
		case !value.IsArray() && name.Str != "output" && name.Str != "stdout" && name.Str != "stderr":
		case member.Type != gjson.String:
			texts = append(texts, commandTexts(member, depth+1)...)
		case member.Str != "" && !value.IsArray():
			texts = append(texts, member)
		}
		return true
	})
	return texts
}
