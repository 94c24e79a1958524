package adapters

import (
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// anthropic is the Messages API.
var anthropic = format{
	name: "anthropic",
	fit:  anthropicFit,
	api:  &api{read: readAnthropic, write: inBlocks("content", cutAnthropicResult), mark: chatMark, joinMark: joinAnthropicMark},
	vocabulary: vocabulary{
		carried:  []selector{"*_tool_use", "*_tool_result", "mcp_*", "compaction", "container_upload", "search_result", "tool_addition", "tool_removal"},
		thinking: []selector{"thinking", "redacted_thinking"},
		attachments: []attachmentKind{
			{block: "image", media: "source.media_type", data: "source.data"},
			{block: "document.source.type=text", name: "title", media: "source.media_type", text: "source.data"},
			{block: "document", name: "title", media: "source.media_type", data: "source.data", text: "source.content"},
		},
		sources:     []sourceKind{{block: "document.source.type=text", text: "source.data"}, {block: "search_result", text: "content"}},
		breakpoints: []string{"cache_control"},
		unread:      []string{"cachecontrol", "caller"},
		structured:  []string{"inputschema"},
	},
}

func joinAnthropicMark(item gjson.Result, text string, hadResults bool) string {
	if !hadResults || !item.Get("content").IsArray() {
		return ""
	}
	results := item.Get(`content.#(type=="tool_result")#|#`).Int() // which come first
	return insertBlock(item, int(results), `{"type":"text","text":`+rawjson.Quote(text)+`}`)
}

func anthropicFit(item gjson.Result) fit {
	switch content := rawjson.Spelled(item, "content"); {
	case hasBlock(content, "tool_use", "tool_result"):
		return certain
	case hasBlock(content, "thinking", "redacted_thinking", "image", "document", "compaction", "server_tool_use", "mcp_tool_use"):
		return likely
	}
	return fitOfChat(item)
}

func readAnthropic(items []gjson.Result) []*compaction.Message {
	byCode := map[string]bool{}
	running := map[string][]*compaction.Part{} // the results so far of each call that has not ended
	var cited citations
	messages := readEach(items, func(item gjson.Result) *compaction.Message {
		content := rawjson.Spelled(item, "content")
		parts := partsOf(content, func(block gjson.Result) *compaction.Part {
			part := anthropicPart(block)
			cited.add(block, part)
			switch {
			case isCall(part) && isCodeCaller(rawjson.Spelled(block, "caller")):
				byCode[part.ID] = true
			case isResult(part) && rawjson.String(block, "status") == "running":
				part.Required = true
				running[part.CallID] = append(running[part.CallID], part)
			case isResult(part) && running[part.CallID] != nil:
				part.Required = true
				delete(running, part.CallID)
			}
			return part
		})
		// A server tool may run only once the results are there, and then no mark may come between.
		if hasBlock(content, "server_tool_use", "mcp_tool_use") {
			requireCalls(parts)
		}
		return messageOf(item, parts...)
	})
	for _, results := range running {
		for _, result := range results {
			result.Pinned = true
		}
	}
	hideCallsByCode(messages, byCode)
	return messages
}

// isCodeCaller reads the caller of a call, which has the same form in OpenAI's API.
func isCodeCaller(caller gjson.Result) bool {
	return typeOf(caller) != "" && typeOf(caller) != "direct"
}

// anthropicPart passes over a block once, since most of a history is in these.
func anthropicPart(block gjson.Result) *compaction.Part {
	var kind, id, callID, name string
	var input, content gjson.Result
	failed := false
	for member, value := range rawjson.Members(block) {
		if value.Type == gjson.Null {
			continue
		}
		switch member {
		case "type":
			if kind = rawjson.Text(value); kind != "tool_use" && kind != "tool_result" {
				return plainPart(block)
			}
		case "id":
			id = gjson.Parse(value.Raw).String()
		case "tool_use_id":
			callID = gjson.Parse(value.Raw).String()
		case "name":
			name = rawjson.Text(value)
		case "input":
			input = value
		case "content":
			content = value
		case "is_error", "status":
			failed = failed || value.Raw == "true" || value.Raw == `"failed"`
		}
	}
	switch kind {
	case "tool_use":
		return compaction.ToolCall(id, name, rawjson.Bytes(input))
	case "tool_result":
		return resultPart(callID, content, failed)
	}
	return plainPart(block)
}

// citations pins the results that a later text cites. A citation addresses the characters
// or the blocks of its source, which it names by its number among those of the whole request.
type citations struct {
	documents, searchResults []*compaction.Part // the part that holds each
}

func (c *citations) add(block gjson.Result, part *compaction.Part) {
	held := []gjson.Result{block}
	if content := rawjson.Spelled(block, "content"); content.IsArray() && isResult(part) {
		held = content.Array()
	} else if typeOf(block) == "web_fetch_tool_result" {
		held = []gjson.Result{content.Get("content")}
	}
	for _, source := range held {
		switch typeOf(source) {
		case "document":
			c.documents = append(c.documents, part)
		case "search_result":
			c.searchResults = append(c.searchResults, part)
		}
	}
	for _, citation := range rawjson.Elements(rawjson.Spelled(block, "citations")) {
		pinAt(c.documents, citation.Get("document_index"))
		pinAt(c.searchResults, citation.Get("search_result_index"))
	}
}

func pinAt(parts []*compaction.Part, index gjson.Result) {
	if i := index.Int(); index.Type == gjson.Number && i >= 0 && i < int64(len(parts)) {
		parts[i].Pinned = true
	}
}

func cutAnthropicResult(block gjson.Result, cut *compaction.Part) string {
	return setOutput(block, "content", cut.Output)
}
