package adapters

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// openCode has three shapes of message. V1 has {info, parts}, a V2 event
// has {role, content}, and a V2 export has a type in place of the role.
var openCode = format{
	name: "opencode",
	fit:  openCodeFit,
	read: readOpenCode,
	vocabulary: vocabulary{
		lists:   []string{"output.messages"},
		carried: []selector{"agent", "shell", "subtask"},
		unsent:  []selector{"step-start", "step-finish", "patch", "snapshot", "retry"},
		attachments: []attachmentKind{
			{block: "file", name: "filename", media: "mime", data: "url"},
			{block: "file", name: "name", media: "mime", data: "uri"},
			{block: "media", name: "filename", media: "media.source.mediaType", data: "media.source.data"},
		},
	},
}

func openCodeFit(item gjson.Result) fit {
	content := rawjson.Spelled(item, "parts", "content")
	switch kind := typeOf(item); {
	case rawjson.Spelled(item, "info").IsObject() && content.IsArray(), hasBlock(content, "tool", "tool-call", "tool-result"):
		return certain
	case kind == "user" && item.Get("text").Exists(), kind == "assistant" && content.IsArray(), kind == "idle":
		return likely
	case typeOf(content.Get("0")) != "":
		return possible
	}
	return fitOfChat(item)
}

func readOpenCode(in input) (*Transcript, error) {
	info, items := rawjson.Parse(in.data).Get("info"), openCodeItems(in.items)
	done := withoutUndone(items, info.Get("revert"))
	session := &Transcript{}
	for _, item := range openCodeLive(done) {
		if message := item.message(); message != nil {
			session.Messages = append(session.Messages, message)
		}
	}
	if in.wantsEvents {
		addOpenCodeEvents(session, info, items, done)
	}
	return session, nil
}

// message returns nil for an entry that the model never sees.
func (item *openCodeItem) message() *compaction.Message {
	if item.parsed == nil {
		if item.parsed = openCodeMessage(item); item.parsed != nil {
			item.parsed.Metadata = []byte(`{"source":"opencode"}`)
			if metadata := item.info.Get("metadata"); metadata.IsObject() {
				item.parsed.Metadata = []byte(rawjson.Set(metadata, "source", `"opencode"`))
			}
			markUnsentThinking(item.parsed.Parts, item.info, "modelID", "model.id")
		}
	}
	return item.parsed
}

func openCodeMessage(item *openCodeItem) *compaction.Message {
	message := messageOf(item.info, openCodeParts(item.content)...)
	if message.Role != compaction.RoleUnknown {
		return message
	}
	switch typeOf(item.info) {
	case "idle":
		return nil
	case "assistant":
		message.Role = compaction.RoleAssistant
	case "compaction":
		if !item.isSummary() {
			return nil
		}
		message.Role, message.Parts = compaction.RoleUser, partsOf(item.info.Get("summary"), plainPart)
	case "system":
		message.Role, message.Parts = compaction.RoleSystem, openCodeText(item.info)
	case "user":
		message.Role, message.Parts = compaction.RoleUser, openCodeText(item.info)
	case "synthetic", "skill":
		message.Role, message.Parts = compaction.RoleUser, markFromHost(openCodeText(item.info))
	default:
		if !item.content.Exists() {
			message.Parts = []*compaction.Part{opaquePart(item.info)}
		}
	}
	return message
}

// openCodeText returns the words and the files of an entry in a V2 export.
func openCodeText(entry gjson.Result) []*compaction.Part {
	text := entry.Get("text")
	if !text.Exists() {
		return []*compaction.Part{opaquePart(entry)}
	}
	return append(partsOf(text, plainPart), partsOf(entry.Get("files"), opaquePart)...)
}

func openCodeParts(content gjson.Result) []*compaction.Part {
	if !content.IsArray() {
		return partsOf(content, plainPart)
	}
	var parts []*compaction.Part
	for _, block := range rawjson.Elements(content) {
		switch typeOf(block) {
		case "tool":
			parts = append(parts, openCodeTool(block)...)
		case "tool-call":
			name, input := rawjson.First(block, "name", "toolName"), rawjson.First(block, "input", "args")
			parts = append(parts, compaction.ToolCall(openCodeCallID(block), name.Str, rawjson.Bytes(input)))
		case "tool-result":
			parts = append(parts, openCodeResult(block))
		default:
			part := plainPart(block)
			part.FromHost = part.Type == compaction.TypeText && block.Get("synthetic").Bool()
			parts = append(parts, part)
		}
	}
	// The messages of an event go back to a provider, which wants reasoning with the calls that it led to.
	if hasBlock(content, "tool-call") && slices.ContainsFunc(parts, isReasoning) {
		requireCalls(parts)
	}
	return parts
}

func isReasoning(part *compaction.Part) bool {
	return typeOf(rawjson.Parse(part.Value)) == "reasoning"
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
		return []*compaction.Part{call, resultPart(id, output, false)}
	case "error":
		return []*compaction.Part{call, resultPart(id, rawjson.First(state, "error.message", "error"), true)}
	}
	return []*compaction.Part{call}
}

// openCodeResult maps a result of an event, which comes wrapped as {type, value}.
func openCodeResult(block gjson.Result) *compaction.Part {
	output := rawjson.First(block, "result", "output")
	kind := typeOf(output)
	if value := output.Get("value"); kind != "" && value.Exists() {
		output = value
	}
	if message := output.Get("error.message"); kind == "error" && message.Exists() && !output.Get("content.0").Exists() {
		output = message
	}
	return resultPart(openCodeCallID(block), output, strings.HasPrefix(kind, "error") || block.Get("isError").Bool())
}

// An openCodeItem is a message in any of OpenCode's shapes.
type openCodeItem struct {
	id      string
	info    gjson.Result // the info of V1, or else the whole message
	content gjson.Result
	raw     string

	parsed *compaction.Message // once message has been called
}

func openCodeItems(messages []gjson.Result) []*openCodeItem {
	var items []*openCodeItem
	for _, message := range messages {
		item := &openCodeItem{raw: message.Raw, info: message, content: rawjson.Spelled(message, "parts", "content")}
		if info := rawjson.Spelled(message, "info"); info.Exists() {
			item.info = withoutDiffs(info)
		}
		item.id = item.info.Get("id").Str
		items = append(items, item)
	}
	return items
}

// withoutDiffs drops the copies of changed files from the info of a user
// message. They are most of an export, and each look-up would pass over them.
func withoutDiffs(info gjson.Result) gjson.Result {
	if info.Get("role").Str != "user" {
		return info
	}
	return gjson.Parse(rawjson.Delete(info, "summary"))
}

// isSummary reports whether the item is the outcome of a compaction that succeeded.
func (item *openCodeItem) isSummary() bool {
	switch rawjson.First(item.info, "role", "type").Str {
	case "compaction":
		return item.info.Get("status").Str == "completed"
	case "assistant":
		return item.info.Get("summary").Type == gjson.True && !rawjson.First(item.info, "error").Exists() &&
			item.info.Get("finish").Exists()
	}
	return false
}

// withoutUndone applies the session's note of an undo, whose messages stay stored until the next prompt.
func withoutUndone(items []*openCodeItem, revert gjson.Result) []*openCodeItem {
	if i := indexOfItem(items, revert.Get("messageID")); i >= 0 {
		return append(items[:i:i], items[i].before(revert.Get("partID"))...)
	}
	return items
}

// openCodeLive returns what the model still sees of an export, which holds all that ever happened.
func openCodeLive(items []*openCodeItem) []*openCodeItem {
	for i, item := range slices.Backward(items) {
		if !item.isSummary() {
			continue
		}
		if native := item.info.Get("native.messages"); native.IsArray() {
			return append(openCodeItems(native.Array()), items[i+1:]...)
		}
		// In V1 the summary answers a user message that asks for it. Either version may keep a tail.
		start, tailID := i, item.info.Get("metadata.keepID")
		if i > 0 && hasBlock(items[i-1].content, "compaction") {
			start, tailID = i-1, items[i-1].content.Get(`#(type=="compaction").tail_start_id`)
		}
		var tail []*openCodeItem
		if from := indexOfItem(items[:start], tailID); from >= 0 {
			tail = slices.DeleteFunc(slices.Clone(items[from:start]), (*openCodeItem).isSummary)
		}
		return slices.Concat(items[start:i+1], tail, items[i+1:])
	}
	return items
}

// before returns what an undo leaves of its message: the parts before the one that it names, if it names one.
func (item *openCodeItem) before(partID gjson.Result) []*openCodeItem {
	if partID.Str == "" || !item.content.IsArray() {
		return nil
	}
	undone := false
	content, left := rawjson.Rewrite(item.content, func(_ int, part gjson.Result) string {
		if undone = undone || part.Get("id").Str == partID.Str; undone {
			return ""
		}
		return part.Raw
	})
	if left == 0 {
		return nil
	}
	return []*openCodeItem{{id: item.id, info: item.info, content: gjson.Parse(content), raw: item.raw}}
}

func indexOfItem(items []*openCodeItem, id gjson.Result) int {
	return slices.IndexFunc(items, func(item *openCodeItem) bool { return item.id != "" && item.id == id.Str })
}

// addOpenCodeEvents fills in the whole session from an export. Done are the items that no undo took back.
func addOpenCodeEvents(session *Transcript, info gjson.Result, items, done []*openCodeItem) {
	session.ID, session.Project = info.Get("id").Str, rawjson.First(info, "directory", "location.directory").Str
	session.ParentID = info.Get("parentID").Str
	session.IsSubagent = session.ParentID != ""

	for i, item := range items {
		event := Event{Time: timeOf(item.info.Get("time.created")), Raw: item.raw, Abandoned: i >= len(done)}
		if !event.Abandoned {
			item = done[i] // an undo may have taken some of its parts
		}
		event.Message, event.Summary = orNil(item.message()), item.isSummary()
		if event.Summary && !event.Abandoned {
			kept := openCodeLive(done[:i+1])
			event.Message = nil
			event.Compaction = &Compaction{Kept: messagesOf(kept, (*openCodeItem).message), Manual: item.info.Get("reason").Str == "manual"}
		}
		for step, usage := range items[i].usages(session.IsSubagent) {
			if step > 0 {
				session.Events = append(session.Events, event)
				event = Event{Time: event.Time}
			}
			event.Usage, event.Model = &usage, rawjson.First(item.info, "modelID", "model.id").Str
		}
		if event.Message != nil || event.Usage != nil || event.Compaction != nil {
			session.Events = append(session.Events, event)
		}
	}
}

// usages returns what each request for a message was billed. In V1 a message may
// take several, and then has only the last one's figures itself.
func (item *openCodeItem) usages(isSubagent bool) []Usage {
	steps := item.content.Get(`#(type=="step-finish")#`).Array()
	if len(steps) == 0 {
		steps = []gjson.Result{item.info}
	}
	isVersion2 := !item.info.Get("role").Exists()
	var usages []Usage
	for i, step := range steps {
		figures := step.Get("tokens")
		usage := Usage{ID: item.id, Key: cmp.Or(step.Get("id").Str, item.id), Aside: item.isSummary(), Billed: Billed{
			Input: count(figures, "input"), CacheWrite: count(figures, "cache.write"), CacheRead: count(figures, "cache.read"),
			Output: count(figures, "output"),
		}}
		// A fork gives its copies new ids, and keeps their times and tokens. Sub-agents are not copied, and may run at the same time.
		if created := item.info.Get("time.created"); created.Exists() && !isSubagent {
			usage.Key = fmt.Sprint(created.Raw, "/", i, "/", usage.Billed)
		}
		// Releases of V1 differ in whether the output includes reasoning, which their total shows.
		if isVersion2 || count(figures, "total") > usage.Total() {
			usage.Output += count(figures, "reasoning")
		}
		if usage.Total() > 0 {
			usages = append(usages, usage)
		}
	}
	return usages
}
