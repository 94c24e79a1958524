package adapters

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// unreadPerRead is how much of an input may go unread. A request may hold much that is new to us, and still be worth compacting.
const unreadPerRead = 3

// ErrUnreadRequest is the ErrUnknown of a request that has the form of an API's, and is mostly in blocks that are not known.
var ErrUnreadRequest = fmt.Errorf("%w", ErrUnknown)

// A tally weighs what a reader understood of its input against what it did not. Formats
// resemble each other, and one that is read as another comes out nearly empty, with no error.
type tally struct {
	read, unread       int // bytes of words, inputs and outputs
	calls, unreadCalls int
	example            string // what the largest unread piece is
	exampleSize        int
}

// checkRead refuses input of which most words or most calls were not read.
// Items are the JSON of the messages, or nil if those do not match one to one.
func checkRead(format string, messages []*compaction.Message, items []gjson.Result) error {
	var t tally
	for i, message := range messages {
		var item gjson.Result
		if items != nil {
			item = items[i]
		}
		t.add(message, item)
	}
	if t.unread <= unreadPerRead*t.read && t.unreadCalls <= t.calls {
		return nil
	}
	if foreign := foreignFormat(items); foreign != nil {
		return foreign
	}
	kind := ErrUnknown
	if items != nil {
		kind = ErrUnreadRequest
	}
	return fmt.Errorf("%w: it resembles %s, but much of it is in %s, which that format does not have", kind, format, t.example)
}

func (t *tally) add(message *compaction.Message, item gjson.Result) {
	hasTools := slices.ContainsFunc(message.Parts, isCall) || slices.ContainsFunc(message.Parts, isResult)
	if item.Exists() && !hasTools {
		item.ForEach(func(name, value gjson.Result) bool {
			if namesCalls(name.Str) && value.Get("0").IsObject() {
				t.miss(proseIn(value), fmt.Sprintf("members named %q", name.Str), true)
			}
			return true
		})
		if len(message.Parts) == 0 {
			t.miss(proseIn(item), "members other than a message's content", false)
		}
	}
	if item.Exists() && hasTools {
		t.addUnreadOutput(message, item)
	}
	for _, part := range message.Parts {
		switch {
		case part.Type == compaction.TypeOpaque:
			if block := rawjson.Parse(part.Value); !part.Unsent && !isKnownBlock(block) {
				t.miss(proseIn(block), describeBlock(block), isCallLike(block))
			}
		case message.Role == compaction.RoleUnknown && item.Exists() && !item.Get("role").Exists():
			t.miss(proseIn(item), "messages without a role", false)
			return
		case isCall(part):
			t.calls++
			fallthrough
		default:
			t.read += len(part.Text) + len(part.Input) + len(part.Output)
		}
	}
}

// addUnreadOutput is for a format that names its calls and results as one of ours does, but has their output in another member.
func (t *tally) addUnreadOutput(message *compaction.Message, item gjson.Result) {
	read := 0
	for _, part := range message.Parts {
		if len(part.Output) > len(`null`) {
			return
		}
		read += len(part.Text) + len(part.Input) + len(part.Value)
	}
	if len(item.Raw) > unreadPerRead*read {
		t.miss(max(proseIn(item)-read, 0), "other members of calls and results", false)
	}
}

func (t *tally) miss(size int, what string, isCall bool) {
	t.unread += size
	if isCall {
		t.unreadCalls++
	}
	if size > t.exampleSize || isCall && t.example == "" {
		t.example, t.exampleSize = what, size
	}
}

// proseIn returns the bytes of the strings in a value that are words, rather than ids, links or base64.
func proseIn(value gjson.Result) int {
	if value.Type == gjson.String && strings.ContainsFunc(value.Str, func(r rune) bool { return r <= ' ' || r >= utf8.RuneSelf }) {
		return len(value.Str)
	}
	size := 0
	if value.Type == gjson.JSON {
		value.ForEach(func(_, child gjson.Result) bool {
			size += proseIn(child)
			return true
		})
	}
	return size
}

// isCallLike reports whether an unknown block names a tool or a function in its type or its members.
func isCallLike(block gjson.Result) bool {
	found := namesCalls(typeOf(block))
	block.ForEach(func(name, value gjson.Result) bool {
		found = found || namesCalls(name.Str) && value.Type != gjson.Null
		return !found
	})
	return found
}

func namesCalls(name string) bool {
	name = strings.ToLower(name)
	return name != "tools" && (strings.Contains(name, "tool") || strings.Contains(name, "function"))
}

func describeBlock(block gjson.Result) string {
	if kind := typeOf(block); kind != "" {
		return fmt.Sprintf("blocks of type %.40q", kind)
	}
	return fmt.Sprintf("values like %.60s", cmp.Or(block.Get("@keys").Raw, "text"))
}

// foreignFormat returns an error that names a well-known format which is not read, and the way out. Otherwise it returns nil.
func foreignFormat(items []gjson.Result) error {
	for _, item := range items {
		var name, remedy string
		switch kind := typeOf(item); {
		case kind == "human", kind == "ai", item.Get("lc").Exists() && item.Get("kwargs").Exists():
			name, remedy = "LangChain messages", "convert_to_openai_messages"
		case item.Get("toolInvocations").IsArray(), item.Get("parts.#(toolCallId).state").Exists(), hasBlock(item.Get("parts"), "tool-invocation"):
			name, remedy = "the UIMessage of Vercel's AI SDK", "convertToModelMessages"
		default:
			continue
		}
		return fmt.Errorf("%w: it looks like %s, which %s turns into one that is read", ErrUnknown, name, remedy)
	}
	return nil
}
