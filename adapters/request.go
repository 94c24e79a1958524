package adapters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// An api is the format of a request. It reads each item into one message, and can edit that item.
type api interface {
	document
	// read returns one message for each item, with the marks that the API's own rules call for.
	read(items []gjson.Result) []*compaction.Message
	// write returns the item that gave parts, as result has changed them. At least one part is left.
	write(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string
}

// A Request is the JSON that a session was read from, in a format that can be written back.
type Request struct {
	format   api
	data     []byte
	list     gjson.Result
	messages []*compaction.Message // one for each item of list

	thinking
}

func readRequest(in Input, format api, list gjson.Result, items []gjson.Result) *Session {
	messages := format.read(items)
	request := &Request{format: format, data: in.Data, list: list, messages: messages}
	// A report is sent to no provider.
	if _, isReport := format.(generic); !isReport {
		requireForSystemMessages(messages)
		requireBreakpoints(items, messages)
		request.thinking = findThinking(rawjson.Parse(in.Data), messages)
	}
	session := &Session{Live: sinceCompactionBlock(messages), Request: request}
	if !in.LiveOnly {
		for i, message := range messages {
			session.Events = append(session.Events, Event{Raw: items[i].Raw, Message: message, Live: i >= len(messages)-len(session.Live)})
		}
	}
	return session
}

// sinceCompactionBlock leaves out what the Messages API has summarized itself, and no longer shows to the model.
func sinceCompactionBlock(messages []*compaction.Message) []*compaction.Message {
	for i, message := range slices.Backward(messages) {
		for j, part := range slices.Backward(message.Parts) {
			// A block without content stands for a compaction that failed.
			if block := rawjson.Parse(part.Value); blocks.Type(block) == "compaction" && block.Get("content").Type == gjson.String {
				first := *message
				first.Parts = message.Parts[j:]
				return append([]*compaction.Message{&first}, messages[i+1:]...)
			}
		}
	}
	return slices.Clone(messages)
}

// NoNativeOutput returns the error for a format that cannot be written back.
func NoNativeOutput(format string) error {
	var names []string
	for _, format := range documents() {
		if _, ok := format.(api); ok {
			names = append(names, format.name())
		}
	}
	return fmt.Errorf("the format %s has no native output; that is for %s", format, strings.Join(names, ", "))
}

// Write returns the request with the changes of a result that compacted its session's live messages.
func (r *Request) Write(result *compaction.Result) []byte {
	list, _ := rawjson.Rewrite(r.list, func(i int, item gjson.Result) string {
		parts := r.messages[i].Parts
		changed := slices.ContainsFunc(parts, func(part *compaction.Part) bool { return result.Replacement(part) != part })
		left := slices.ContainsFunc(parts, func(part *compaction.Part) bool { return result.Replacement(part) != nil })
		switch {
		case !changed:
			return item.Raw
		case !left:
			return ""
		}
		return r.format.write(item, parts, result)
	})
	before, after := r.data[:r.list.Index], r.data[r.list.Index+len(r.list.Raw):]
	return append(append(slices.Clip(before), list...), after...)
}

// writeBlocks edits an item whose named list has one block for each part.
// Cut returns a result's block with the output of its replacement.
func writeBlocks(item gjson.Result, name string, parts []*compaction.Part, result *compaction.Result,
	cut func(block gjson.Result, replacement *compaction.Part) string,
) string {
	list, _ := rawjson.Rewrite(item.Get(name), func(i int, block gjson.Result) string {
		switch part := result.Replacement(parts[i]); part {
		case parts[i]:
			return block.Raw
		case nil:
			return ""
		default:
			return cut(block, part)
		}
	})
	return rawjson.Set(item, name, list)
}
