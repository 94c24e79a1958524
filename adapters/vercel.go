package adapters

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// vercel is the ModelMessage of Vercel's AI SDK, and the CoreMessage that came before it.
type vercel struct{}

func (vercel) name() string { return "vercel" }

func (vercel) fit(item gjson.Result) fit {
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

func (vercel) read(items []gjson.Result) []*compaction.Message {
	return readEach(items, func(item gjson.Result) *compaction.Message {
		isAssistant, holdsCalls := item.Get("role").Str == "assistant", false
		parts := partsOf(item.Get("content"), func(block gjson.Result) *compaction.Part {
			part := vercelPart(block, isAssistant)
			// Providers want reasoning and signatures back with their calls, and an approval refers to its call.
			switch typeOf(block) {
			case "reasoning":
				holdsCalls = holdsCalls || !isClaudeThinking(part)
			case "tool-approval-request":
				holdsCalls = true
			case "tool-call":
				holdsCalls = holdsCalls || strings.Contains(block.Get("providerOptions").Raw, `"thoughtSignature"`)
			}
			return part
		})
		if holdsCalls {
			requireCalls(parts)
		}
		return messageOf(item, parts...)
	})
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
	case "text", "json", "error-text", "error-json", "content":
		return resultPart(id, output.Get("value"), strings.HasPrefix(kind, "error"))
	}
	if !output.Exists() {
		return resultPart(id, block.Get("result"), block.Get("isError").Bool())
	}
	part := resultPart(id, output, false) // such as the user's refusal to run the call
	part.Pinned = true
	return part
}

func (vercel) write(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	return writeBlocks(item, "content", parts, result, func(block gjson.Result, cut *compaction.Part) string {
		output := block.Get("output")
		if !output.Exists() {
			return setOutput(block, "result", cut.Output)
		}
		output = gjson.Parse(setOutput(output, "value", cut.Output))
		if output.Get("value").Type != gjson.String {
			return rawjson.Set(block, "output", output.Raw)
		}
		// What is left of JSON is no longer JSON.
		kind := `"text"`
		if cut.IsError {
			kind = `"error-text"`
		}
		return rawjson.Set(block, "output", rawjson.Set(output, "type", kind))
	})
}
