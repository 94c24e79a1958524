package adapters

import (
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) name() string { return "anthropic" }

func (anthropic) fit(item gjson.Result) fit {
	switch content := rawjson.Spelled(item, "content"); {
	case hasBlock(content, "tool_use", "tool_result"):
		return certain
	case hasBlock(content, "thinking", "redacted_thinking", "image", "document", "compaction", "server_tool_use", "mcp_tool_use"):
		return likely
	}
	return fitOfChat(item)
}

func (anthropic) read(items []gjson.Result) []*compaction.Message {
	return readEach(items, func(item gjson.Result) *compaction.Message {
		return messageOf(item, partsOf(item.Get("content"), anthropicPart)...)
	})
}

func anthropicPart(block gjson.Result) *compaction.Part {
	switch typeOf(block) {
	case "tool_use":
		return compaction.ToolCall(block.Get("id").String(), block.Get("name").Str, rawjson.Bytes(block.Get("input")))
	case "tool_result":
		return resultPart(block.Get("tool_use_id").String(), rawjson.Spelled(block, "content"), rawjson.Spelled(block, "is_error").Bool())
	}
	return plainPart(block)
}

func (anthropic) write(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	return writeBlocks(item, "content", parts, result, func(block gjson.Result, cut *compaction.Part) string {
		return setOutput(block, "content", cut.Output)
	})
}
