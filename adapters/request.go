package adapters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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

// A request is the JSON that a transcript was read from, in a format that can be written back.
type request struct {
	format   api
	data     []byte
	list     gjson.Result
	messages []*compaction.Message // one for each item of list

	thinking
}

func readRequest(in input, format api, list gjson.Result, items []gjson.Result) *Transcript {
	messages := format.read(items)
	r := &request{format: format, data: in.data, list: list, messages: messages}
	// A report is sent to no provider.
	if _, isReport := format.(generic); !isReport {
		requireForSystemMessages(messages)
		requireBreakpoints(items, messages)
		r.thinking = findThinking(rawjson.Parse(in.data), messages)
	}
	transcript := &Transcript{Messages: sinceCompactionBlock(messages), request: r}
	if !in.liveOnly {
		for i, message := range messages {
			transcript.Events = append(transcript.Events, Event{Raw: items[i].Raw, Message: message, Live: i >= len(messages)-len(transcript.Messages)})
		}
	}
	return transcript
}

// sinceCompactionBlock leaves out what the Messages API has summarized itself, and no longer shows to the model.
func sinceCompactionBlock(messages []*compaction.Message) []*compaction.Message {
	for i, message := range slices.Backward(messages) {
		for j, part := range slices.Backward(message.Parts) {
			// A block without content stands for a compaction that failed.
			if block := rawjson.Parse(part.Value); typeOf(block) == "compaction" && block.Get("content").Type == gjson.String {
				first := *message
				first.Parts = message.Parts[j:]
				return append([]*compaction.Message{&first}, messages[i+1:]...)
			}
		}
	}
	return slices.Clone(messages)
}

// CheckNative returns the error that Native would: nil if the format can be written back.
func (t *Transcript) CheckNative() error {
	if t.request != nil {
		return nil
	}
	var names []string
	for _, format := range documents() {
		if _, ok := format.(api); ok {
			names = append(names, format.name())
		}
	}
	return fmt.Errorf("the format %s has no native output; that is for %s", t.Format, strings.Join(names, ", "))
}

// Native returns the JSON that t was read from, with the changes of a result that compacted
// t.Messages. Every byte outside the results that were cut and the parts that were removed stays.
func (t *Transcript) Native(result *compaction.Result) ([]byte, error) {
	if err := t.CheckNative(); err != nil {
		return nil, err
	}
	r := t.request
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
	return append(append(slices.Clip(before), list...), after...), nil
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

// Removing a call and its result can break a provider's rules. The functions
// here mark such pairs as required, so that their results are cut but they stay.

// turns joins the parts of neighbouring messages of one role, as providers do.
func turns(messages []*compaction.Message) [][]*compaction.Part {
	var all [][]*compaction.Part
	for i, message := range messages {
		if i == 0 || message.Role != messages[i-1].Role {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], message.Parts...)
	}
	return all
}

func isCall(part *compaction.Part) bool   { return part.Type == compaction.TypeToolCall }
func isResult(part *compaction.Part) bool { return part.Type == compaction.TypeToolResult }

// requireForSystemMessages keeps the results that stand before a system message, which must not follow an assistant's.
func requireForSystemMessages(messages []*compaction.Message) {
	for i := 1; i < len(messages); i++ {
		parts := messages[i-1].Parts
		if messages[i].Role == compaction.RoleSystem && len(parts) > 0 && isResult(parts[len(parts)-1]) {
			parts[len(parts)-1].Required = true
		}
	}
}

// requireBreakpoints keeps the calls and results of a message that marks the end of a cached prefix.
func requireBreakpoints(items []gjson.Result, messages []*compaction.Message) {
	for i, message := range messages {
		isTool := func(part *compaction.Part) bool { return isCall(part) || isResult(part) }
		if slices.ContainsFunc(message.Parts, isTool) && hasBreakpoint(items[i].Raw) {
			for _, part := range message.Parts {
				part.Required = part.Required || isTool(part)
			}
		}
	}
}

// requireAlternation is for an API whose roles must alternate. A turn of calls
// and the turn of their results must then both be left, or both be gone.
func requireAlternation(messages []*compaction.Message) {
	// Thinking goes with the last call of its turn, if that may go at all.
	stays := func(part *compaction.Part) bool { return !isCall(part) && !isResult(part) && !isClaudeThinking(part) }
	all := turns(messages)
	for i := 1; i < len(all); i++ {
		if slices.ContainsFunc(all[i-1], stays) != slices.ContainsFunc(all[i], stays) {
			requireCalls(all[i-1])
		}
	}
}
