package adapters

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// openCode has three shapes of message. V1 has {info, parts}, a V2 event
// has {role, content}, and a V2 export has a type in place of the role.
type openCode struct{}

func (openCode) name() string { return "opencode" }

func (openCode) fit(item gjson.Result) fit {
	content := rawjson.Spelled(item, "parts", "content")
	switch kind := blocks.Type(item); {
	case rawjson.Spelled(item, "info").IsObject() && content.IsArray(), blocks.Has(content, "tool", "tool-call", "tool-result"):
		return certain
	case kind == "user" && item.Get("text").Exists(), kind == "assistant" && content.IsArray(), kind == "idle":
		return likely
	case blocks.Type(content.Get("0")) != "":
		return possible
	}
	return fitOfChat(item)
}

func readOpenCode(in Input, messages []gjson.Result) *Session {
	info, items := rawjson.Parse(in.Data).Get("info"), openCodeItems(messages)
	done := withoutUndone(items, info.Get("revert"))
	live := openCodeLive(done)
	session := &Session{}
	for _, item := range live {
		if message := item.message(); message != nil {
			session.Live = append(session.Live, message)
		}
	}
	if !in.LiveOnly {
		addOpenCodeEvents(session, info, items, done, live)
	}
	return session
}

// message returns nil for an entry that the model never sees.
func (item *openCodeItem) message() *compaction.Message {
	if item.parsed == nil {
		if item.parsed = openCodeMessage(item); item.parsed != nil {
			item.parsed.Metadata = openCodeMetadata(item)
			markUnsentThinking(item.parsed.Parts, item.info, "modelID", "model.id")
		}
	}
	return item.parsed
}

func openCodeMetadata(item *openCodeItem) json.RawMessage {
	if metadata := item.info.Get("metadata"); metadata.IsObject() {
		return []byte(rawjson.Set(metadata, "source", `"opencode"`))
	}
	return []byte(`{"source":"opencode"}`)
}

func openCodeMessage(item *openCodeItem) *compaction.Message {
	message := blocks.Message(item.info, openCodeParts(item.content)...)
	if message.Role != compaction.RoleUnknown {
		return message
	}
	switch blocks.Type(item.info) {
	case "idle":
		return nil
	case "assistant":
		message.Role = compaction.RoleAssistant
	case "compaction":
		if !item.isSummary() {
			return nil
		}
		message.Role, message.Parts = compaction.RoleUser, blocks.Parts(item.info.Get("summary"), blocks.Plain)
	case "system":
		message.Role, message.Parts = compaction.RoleSystem, openCodeText(item.info)
	case "user":
		message.Role, message.Parts = compaction.RoleUser, openCodeText(item.info)
	case "synthetic", "skill":
		message.Role, message.Parts = compaction.RoleUser, blocks.FromHost(openCodeText(item.info))
	default:
		if !item.content.Exists() {
			message.Parts = []*compaction.Part{blocks.Opaque(item.info)}
		}
	}
	return message
}

// openCodeText returns the words and the files of an entry in a V2 export.
func openCodeText(entry gjson.Result) []*compaction.Part {
	text := entry.Get("text")
	if !text.Exists() {
		return []*compaction.Part{blocks.Opaque(entry)}
	}
	return append(blocks.Parts(text, blocks.Plain), blocks.Parts(entry.Get("files"), blocks.Opaque)...)
}

func openCodeParts(content gjson.Result) []*compaction.Part {
	if !content.IsArray() {
		return blocks.Parts(content, blocks.Plain)
	}
	var parts []*compaction.Part
	for _, block := range rawjson.Elements(content) {
		switch blocks.Type(block) {
		case "tool":
			parts = append(parts, openCodeTool(block)...)
		case "tool-call":
			name, input := rawjson.First(block, "name", "toolName"), rawjson.First(block, "input", "args")
			parts = append(parts, compaction.ToolCall(openCodeCallID(block), name.Str, rawjson.Bytes(input)))
		case "tool-result":
			parts = append(parts, openCodeResult(block))
		default:
			part := blocks.Plain(block)
			part.FromHost = part.Type == compaction.TypeText && block.Get("synthetic").Bool()
			parts = append(parts, part)
		}
	}
	// The messages of an event go back to a provider, which wants reasoning with the calls that it led to.
	if blocks.Has(content, "tool-call") && slices.ContainsFunc(parts, isReasoning) {
		blocks.Require(parts)
	}
	return parts
}

func isReasoning(part *compaction.Part) bool {
	return blocks.Type(rawjson.Parse(part.Value)) == "reasoning"
}

// openCodeCallID comes to the id last, because in V1 that names the part and not the call.
func openCodeCallID(block gjson.Result) string {
	return rawjson.First(block, "callID", "toolCallId", "callId", "id").String()
}

// openCodeTool maps a block of an export, which holds a call and, once that has run, its result.
func openCodeTool(block gjson.Result) []*compaction.Part {
	id, state := openCodeCallID(block), rawjson.Spelled(block, "state")
	call := compaction.ToolCall(id, rawjson.First(block, "tool", "name").Str, rawjson.Bytes(state.Get("input")))
	switch state.Get("status").Str {
	case "completed":
		output := rawjson.Spelled(state, "output", "content")
		if files := rawjson.Spelled(state, "attachments"); output.Type == gjson.String && files.Get("0").Exists() {
			output = gjson.Parse(`[{"type":"text","text":` + output.Raw + "}," + strings.TrimPrefix(files.Raw, "["))
		}
		return []*compaction.Part{call, blocks.Result(id, output, false)}
	case "error":
		return []*compaction.Part{call, blocks.Result(id, rawjson.First(state, "error.message", "error"), true)}
	}
	return []*compaction.Part{call}
}

// openCodeResult maps a result of an event, which comes wrapped as {type, value}.
func openCodeResult(block gjson.Result) *compaction.Part {
	output := rawjson.First(block, "result", "output")
	kind := blocks.Type(output)
	if value := output.Get("value"); kind != "" && value.Exists() {
		output = value
	}
	if message := output.Get("error.message"); kind == "error" && message.Exists() && !output.Get("content.0").Exists() {
		output = message
	}
	return blocks.Result(openCodeCallID(block), output, strings.HasPrefix(kind, "error") || block.Get("isError").Bool())
}
