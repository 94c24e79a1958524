package adapters

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// vercel is the ModelMessage of Vercel's AI SDK, and the CoreMessage that came before it.
var vercel = format{
	name: "vercel",
	fit:  vercelFit,
	api:  &api{read: readVercel, write: inBlocks("content", cutVercelResult), mark: chatMark},
	vocabulary: vocabulary{
		lists:        []string{"prompt"},
		bareRequests: []selector{".prompt"},
		carried:      []selector{"tool-call", "tool-result", "tool-approval-*", "custom"},
		thinking:     []selector{"reasoning.providerOptions.anthropic", "reasoning.providerOptions.bedrock", "reasoning.providerOptions.amazonBedrock"},
		attachments: []attachmentKind{
			{block: "image", media: "mediaType", data: "image"},
			{block: "file", name: "filename", media: "mediaType", data: "data.data", text: "data.text"},
			{block: "file", name: "filename", media: "mediaType", data: "data"},
			{block: "file-*", name: "filename", media: "mediaType", data: "data"},
			{block: "image-*", media: "mediaType", data: "data"},
			{block: "media", name: "filename", media: "mediaType", data: "data"},
		},
		breakpoints: []string{"cacheControl", "promptCacheBreakpoint"},
		unread:      []string{"providermetadata", "provideroptions"},
	},
}

func vercelFit(item gjson.Result) fit {
	evidence := fitOfChat(item)
	for _, block := range rawjson.Elements(rawjson.Spelled(item, "content")) {
		switch kind := typeOf(block); {
		case (kind == "tool-call" || kind == "tool-result") && block.Get("toolCallId").Exists():
			return certain
		case kind == "reasoning" && evidence == possible:
			evidence = likely
		}
	}
	return evidence
}

func readVercel(items []gjson.Result) []*compaction.Message {
	byCode := map[string]bool{}
	messages := readEach(items, func(item gjson.Result) *compaction.Message {
		isAssistant, holdsCalls := item.Get("role").Str == "assistant", false
		parts := partsOf(item.Get("content"), func(block gjson.Result) *compaction.Part {
			part := vercelPart(block, isAssistant)
			// Providers want reasoning and signatures back with their calls, and an approval refers to its call.
			switch options := rawjson.Spelled(block, "providerOptions"); typeOf(block) {
			case "reasoning":
				holdsCalls = holdsCalls || !isClaudeThinking(part)
			case "tool-approval-request":
				holdsCalls = true
			case "tool-call":
				holdsCalls = holdsCalls || strings.Contains(options.Raw, `"thoughtSignature"`)
				if isCall(part) && slices.ContainsFunc(options.Get("@values.#.caller").Array(), isCodeCaller) {
					byCode[part.ID] = true
				}
			case "tool-result":
				// These results load tools, or are sent to OpenAI as one with those of other calls.
				part.Required = strings.Contains(options.Raw, `"additionalTools"`) || strings.Contains(options.Raw, `"parallelToolCall"`)
			}
			return part
		})
		if holdsCalls {
			requireCalls(parts)
		}
		return messageOf(item, parts...)
	})
	requireForMistral(messages)
	hideCallsByCode(messages, byCode)
	return messages
}

// vercelPart leaves a tool that the provider ran as it is. Its result is in the assistant's own message.
func vercelPart(block gjson.Result, isAssistant bool) *compaction.Part {
	switch kind := typeOf(block); {
	case kind == "tool-call" && !block.Get("providerExecuted").Bool():
		input := rawjson.Bytes(rawjson.First(block, "input", "args"))
		return compaction.ToolCall(block.Get("toolCallId").String(), block.Get("toolName").Str, input)
	case kind == "tool-result" && !isAssistant:
		return vercelResult(block)
	}
	return plainPart(block)
}

func vercelResult(block gjson.Result) *compaction.Part {
	id, output := block.Get("toolCallId").String(), block.Get("output")
	switch kind := typeOf(output); kind {
	case "text", "error-text", "content":
		return resultPart(id, output.Get("value"), kind == "error-text")
	case "json", "error-json":
		value := output.Get("value")
		part := &compaction.Part{Type: compaction.TypeToolResult, CallID: id, Output: rawjson.Bytes(value), IsError: kind == "error-json"}
		part.Layout = dataLayout{}
		if kind == "json" && isOpenAIOutput(value) {
			keepShape(part)
		}
		return part
	}
	if !output.Exists() {
		return resultPart(id, block.Get("result"), block.Get("isError").Bool())
	}
	part := resultPart(id, output, false) // such as the user's refusal to run the call
	part.Pinned = true
	return part
}

// isOpenAIOutput knows the results of OpenAI's own tools, which the SDK answers with the right item only
// while they are JSON of that shape. A tool's name does not tell, since the caller chooses it.
func isOpenAIOutput(value gjson.Result) bool {
	output, status := rawjson.Spelled(value, "output"), rawjson.String(value, "status")
	isShell := output.Get("0.outcome").IsObject()
	isLocalShell := output.Type == gjson.String && value.Get("@keys.#").Int() == 1
	isPatch := (status == "completed" || status == "failed") && output.Type != gjson.JSON &&
		!slices.ContainsFunc(value.Get("@keys").Array(), func(key gjson.Result) bool { return key.Str != "status" && key.Str != "output" })
	isToolSearch := value.Get("tools.0.type").Exists()
	return isShell || isLocalShell || isPatch || isToolSearch || typeOf(output) == "computer_screenshot"
}

func cutVercelResult(block gjson.Result, cut *compaction.Part) string {
	output := block.Get("output")
	if !output.Exists() {
		return setOutput(block, "result", cut.Output)
	}
	if typeOf(output) == "content" {
		return rawjson.Set(block, "output", setOutput(output, "value", cut.Output))
	}
	output = gjson.Parse(rawjson.Set(output, "value", string(cut.Output)))
	if output.Get("value").Type != gjson.String {
		return rawjson.Set(block, "output", output.Raw)
	}
	// What is left of JSON is no longer JSON.
	kind := `"text"`
	if cut.IsError {
		kind = `"error-text"`
	}
	return rawjson.Set(block, "output", rawjson.Set(output, "type", kind))
}
