package adapters

import (
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// generic is the normalized transcript itself, bare or as the messages of a report.
var generic = format{
	name: "generic",
	fit:  genericFit,
	api: &api{
		read: readGeneric, write: inBlocks("parts", cutGenericResult), isReport: true,
		mark: `{"role":"tool","parts":[{"type":"text","text":%s}]}`,
	},
	vocabulary: vocabulary{
		lists:      []string{"messages"},
		unread:     []string{"type", "role", "status", "format", "metadata"},
		structured: []string{"input", "arguments", "tools", "parameters"},
		// Many formats pass on the blocks of MCP.
		attachments: []attachmentKind{{block: "image", media: "mimeType", data: "data"}, {block: "audio", media: "mimeType", data: "data"}},
		carried:     []selector{"resource"},
		sources:     []sourceKind{{block: "resource", text: "resource.text"}},
	},
}

func genericFit(item gjson.Result) fit {
	parts := rawjson.Spelled(item, "parts")
	switch {
	case !parts.IsArray() || rawjson.Spelled(item, "role").Type != gjson.String:
		return unfit
	case parts.Get("0").Exists() && typeOf(parts.Get("0")) == "": // as in Gemini's format
		return unfit
	case hasBlock(parts, string(compaction.TypeToolCall), string(compaction.TypeToolResult)):
		return certain
	}
	return likely
}

func readGeneric(items []gjson.Result) []*compaction.Message {
	return readEach(items, func(item gjson.Result) *compaction.Message {
		parts := item.Get("parts")
		if !parts.Exists() {
			return messageOf(item, opaquePart(item))
		}
		message := messageOf(item, partsOf(parts, genericPart)...)
		message.Metadata = rawjson.Bytes(item.Get("metadata"))
		return message
	})
}

func genericPart(block gjson.Result) *compaction.Part {
	switch compaction.PartType(typeOf(block)) {
	case compaction.TypeToolCall:
		return compaction.ToolCall(block.Get("id").String(), block.Get("name").Str, rawjson.Bytes(block.Get("input")))
	case compaction.TypeToolResult:
		return &compaction.Part{
			Type:    compaction.TypeToolResult,
			CallID:  block.Get("callId").String(),
			Output:  rawjson.Bytes(block.Get("output")),
			IsError: block.Get("isError").Bool(),
			Layout:  blockLayout{InResult: true},
		}
	case compaction.TypeOpaque:
		part := opaquePart(block.Get("value"))
		// That is how hideCallsByCode leaves them.
		part.Unsent = part.Unsent || isAnyOf([]selector{"tool_call.name", "tool_result.callId"}, block.Get("value"))
		return part
	}
	return plainPart(block)
}

func cutGenericResult(block gjson.Result, cut *compaction.Part) string {
	return rawjson.Set(block, "output", string(cut.Output))
}
