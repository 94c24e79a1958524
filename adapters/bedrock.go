package adapters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// bedrock is Amazon Bedrock's Converse API. A block has no type, but one member that is named for it.
var bedrock = format{
	name: "bedrock",
	fit:  bedrockFit,
	api: &api{
		read: readBedrock, write: inBlocks("content", cutBedrockResult),
		mark: `{"role":"user","content":[{"text":%s}]}`, joinMark: joinBedrockMark,
	},
	vocabulary: vocabulary{
		bareRequests: []selector{".promptVariables"},
		carried:      []selector{".citationsContent", ".guardContent", ".searchResult", ".toolUse.type", ".audio"},
		thinking:     []selector{".reasoningContent"},
		attachments: []attachmentKind{
			{block: ".image.source", mediaPrefix: "image/", media: "image.format", data: "image.source.bytes"},
			{block: ".video.source", mediaPrefix: "video/", media: "video.format", data: "video.source.bytes"},
			{block: ".document.source.content", name: "document.name", text: "document.source.content"},
			{block: ".document.source", name: "document.name", media: "document.format", data: "document.source.bytes", text: "document.source.text"},
		},
		breakpoints: []string{"cachePoint"},
		unread:      []string{"cachepoint", "redactedcontent"},
		structured:  []string{"json"},
		textMedia:   []string{"txt", "md", "csv", "html"},
	},
}

// joinBedrockMark keeps the roles alternating. Some models refuse a text beside a result, so the mark then ends the last result.
func joinBedrockMark(item gjson.Result, text string, hadResults bool) string {
	mark, blocks := `{"text":`+rawjson.Quote(text)+`}`, item.Get("content").Array()
	for i, block := range slices.Backward(blocks) {
		if block.Get("toolResult.content").IsArray() {
			return rawjson.Set(item, fmt.Sprintf("content.%d.toolResult.content.-1", i), mark)
		}
		if !hadResults && block.Get("text").Exists() {
			break
		}
	}
	if hadResults {
		return insertBlock(item, 0, mark)
	}
	return insertBlock(item, len(blocks), mark)
}

func bedrockFit(item gjson.Result) fit {
	evidence := fitOfChat(item)
	for _, block := range rawjson.Elements(rawjson.Spelled(item, "content")) {
		switch {
		case typeOf(block) != "":
			return evidence
		case rawjson.First(block, "toolUse", "toolResult").IsObject():
			return certain
		case rawjson.First(block, "text", "image", "document", "reasoningContent").Exists():
			evidence = likely
		}
	}
	return evidence
}

func readBedrock(items []gjson.Result) []*compaction.Message {
	messages := readEach(items, func(item gjson.Result) *compaction.Message {
		return messageOf(item, partsOf(item.Get("content"), bedrockPart)...)
	})
	requireAlternation(messages)
	return messages
}

func bedrockPart(block gjson.Result) *compaction.Part {
	if text := block.Get("text"); text.Type == gjson.String {
		return compaction.Text(rawjson.Text(text))
	}
	// Bedrock runs a server tool itself.
	if call := block.Get("toolUse"); call.IsObject() && typeOf(call) != "server_tool_use" {
		return compaction.ToolCall(call.Get("toolUseId").String(), call.Get("name").Str, rawjson.Bytes(call.Get("input")))
	}
	if answer := block.Get("toolResult"); answer.IsObject() {
		output := typedList(answer.Get("content").Array(), bedrockText)
		part := resultPart(answer.Get("toolUseId").String(), output, answer.Get("status").Str == "error")
		part.Pinned = !answer.Get("content").IsArray()
		return part
	}
	return opaquePart(block)
}

// bedrockText returns what can be cut of a block in a result.
func bedrockText(_ int, block gjson.Result) (gjson.Result, bool) {
	value := rawjson.First(block, "text", "json")
	return value, value.Exists()
}

// typedList returns blocks without types in the form that compaction knows. Those of which text returns
// a value become text. One that is no attachment is carried along under a type, or it would pass for data.
func typedList(list []gjson.Result, text func(i int, block gjson.Result) (gjson.Result, bool)) gjson.Result {
	typed := make([]string, len(list))
	for i, block := range list {
		switch value, ok := text(i, block); {
		case ok && value.Type == gjson.String:
			typed[i] = `{"type":"text","text":` + value.Raw + `}`
		case ok:
			typed[i] = `{"type":"text","text":` + rawjson.Quote(value.Get("@ugly").Raw) + `}`
		case isAttachment(block):
			typed[i] = block.Raw
		default:
			typed[i] = `{"type":"block","block":` + block.Raw + `}`
		}
	}
	return gjson.Parse("[" + strings.Join(typed, ",") + "]")
}

// cutBedrockResult puts what is left of a result's text and JSON in the place of the first such block.
func cutBedrockResult(block gjson.Result, cut *compaction.Part) string {
	const path = "toolResult.content"
	text, placed := rawjson.Quote(cut.OutputText()), false
	content, _ := rawjson.Rewrite(block.Get(path), func(i int, piece gjson.Result) string {
		if _, ok := bedrockText(i, piece); !ok {
			return piece.Raw
		} else if placed {
			return ""
		}
		placed = true
		return rawjson.Set(gjson.Parse(rawjson.Delete(piece, "json")), "text", text)
	})
	if content == "[]" {
		content = `[{"text":` + text + `}]` // an empty result may be given a mark
	}
	return rawjson.Set(block, path, content)
}
