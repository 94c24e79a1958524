package adapters

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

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
		item := &openCodeItem{raw: message.Raw, info: message}
		message.ForEach(func(name, value gjson.Result) bool {
			switch name.Str {
			case "info":
				item.info = withoutDiffs(value)
			case "parts", "content":
				item.content = value
			}
			return true
		})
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
		if i > 0 && blocks.Has(items[i-1].content, "compaction") {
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
