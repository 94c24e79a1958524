package adapters

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// An api reads each item of a request into one message, and can edit that item.
type api struct {
	// read returns one message for each item, with the flags that the API's own rules call for.
	read  func(items []gjson.Result) []*compaction.Message
	write itemWriter
	// mark is the item that says, in the user's role, which calls were removed. Its %s is that text as JSON.
	mark string
	// joinMark is for an API whose results are in the user's items. It returns such an item with a mark, or "" if the mark is to be an
	// item of its own. If hadResults, the mark stands for results of this item, and so comes before the user's words. Otherwise it follows them.
	joinMark func(item gjson.Result, text string, hadResults bool) string
	isReport bool // which is sent to no provider, so no provider's rules hold
}

// An itemWriter returns the item that gave parts, as result has changed them. At least one part is left.
type itemWriter func(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string

// chatMark is the mark of most APIs.
const chatMark = `{"role":"user","content":%s}`

// A request is the JSON that a transcript was read from, in a format that can be written back.
type request struct {
	*api
	data     []byte
	list     gjson.Result
	messages []*compaction.Message // one for each item of list

	thinking
}

func readRequest(in input, api *api) *Transcript {
	r := &request{api: api, data: in.data, list: in.list, messages: api.read(in.items)}
	if !api.isReport {
		requireForSystemMessages(r.messages)
		requireBreakpoints(in.items, r.messages)
		r.thinking = findThinking(rawjson.Parse(in.data), r.messages)
	}
	transcript := &Transcript{Messages: sinceCompactionBlock(r.messages), request: r}
	if in.wantsEvents {
		for _, message := range r.messages {
			transcript.Events = append(transcript.Events, Event{Message: message})
		}
	}
	return transcript
}

// readBareRequest reads a request that has no list of messages, such as {"input": "Hello."}, or returns nil.
// It has nothing to cut, so its transcript is empty.
func (in input) readBareRequest(auto bool) *Transcript {
	if rawjson.Check(in.data) != nil || findList(in.data).Get("0").IsObject() {
		return nil
	}
	body := rawjson.Parse(in.data)
	for _, f := range formats {
		if (auto || in.format == f.name) && isAnyOf(f.vocabulary.bareRequests, body) {
			return &Transcript{Format: f.name, request: &request{api: f.api, data: in.data}}
		}
	}
	return nil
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
	for _, f := range formats {
		if f.api != nil {
			names = append(names, f.name)
		}
	}
	return fmt.Errorf("the format %s has no native output; that is for %s", t.Format, strings.Join(names, ", "))
}

// Native returns the JSON that t was read from, with the changes of a result that compacted
// t.Messages. Every byte outside the results that were cut and the parts that were removed stays.
// Where calls were removed, a mark in the user's role says so.
func (t *Transcript) Native(result *compaction.Result) ([]byte, error) {
	if err := t.CheckNative(); err != nil {
		return nil, err
	}
	r := t.request
	if !r.list.Exists() {
		return r.data, nil
	}
	edited := make([]string, len(r.messages)) // for each item, those that take its place
	last := -1                                // the newest of them that is not empty
	for i, item := range rawjson.Elements(r.list) {
		if edited[i] = r.writeItem(item, r.messages[i].Parts, result); edited[i] != "" {
			last = i
		}
		for _, part := range r.messages[i].Parts {
			mark := result.MarkAfter(part)
			if mark == nil {
				continue
			}
			var joined string
			if r.joinMark != nil && last >= 0 && r.messages[last].Role == compaction.RoleUser {
				joined = r.joinMark(gjson.Parse(edited[last]), mark.Text, last == i)
			}
			if joined != "" {
				edited[last] = joined
			} else {
				edited[i], last = strings.TrimPrefix(edited[i]+","+fmt.Sprintf(r.mark, rawjson.Quote(mark.Text)), ","), i
			}
		}
	}
	list, _ := rawjson.Rewrite(r.list, func(i int, _ gjson.Result) string { return edited[i] })
	before, after := r.data[:r.list.Index], r.data[r.list.Index+len(r.list.Raw):]
	return append(append(slices.Clip(before), list...), after...), nil
}

// insertBlock returns an item with one more block in its content, at an index.
func insertBlock(item gjson.Result, at int, block string) string {
	content, _ := rawjson.Rewrite(item.Get("content"), func(i int, old gjson.Result) string {
		switch {
		case at == 0 && i == 0:
			return block + "," + old.Raw
		case i == at-1:
			return old.Raw + "," + block
		}
		return old.Raw
	})
	return rawjson.Set(item, "content", content)
}

// writeItem returns "" if nothing is left of an item.
func (r *request) writeItem(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
	changed := slices.ContainsFunc(parts, func(part *compaction.Part) bool { return result.Replacement(part) != part })
	left := slices.ContainsFunc(parts, func(part *compaction.Part) bool { return result.Replacement(part) != nil })
	switch {
	case !changed:
		return item.Raw
	case !left:
		return ""
	case len(parts) == 1 && isText(parts[0]) && rawjson.Spelled(item, "content").Type == gjson.String:
		return rawjson.Set(item, "content", rawjson.Quote(result.Replacement(parts[0]).Text))
	}
	return r.write(item, parts, result)
}

// inBlocks returns the writer for items whose named list has one block for each part.
// Cut returns a result's block with the output of its replacement.
func inBlocks(name string, cut func(block gjson.Result, replacement *compaction.Part) string) itemWriter {
	return func(item gjson.Result, parts []*compaction.Part, result *compaction.Result) string {
		list, _ := rawjson.Rewrite(item.Get(name), func(i int, block gjson.Result) string {
			switch part := result.Replacement(parts[i]); {
			case part == parts[i]:
				return block.Raw
			case part == nil:
				return ""
			case isText(part):
				return rawjson.Set(block, "text", rawjson.Quote(part.Text))
			default:
				return cut(block, part)
			}
		})
		return rawjson.Set(item, name, list)
	}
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

func isText(part *compaction.Part) bool   { return part.Type == compaction.TypeText }
func isCall(part *compaction.Part) bool   { return part.Type == compaction.TypeToolCall }
func isResult(part *compaction.Part) bool { return part.Type == compaction.TypeToolResult }

// hold keeps a call or a result from being removed, and a text, such as an earlier mark, from being changed.
func hold(part *compaction.Part) {
	part.Required = part.Required || isCall(part) || isResult(part)
	part.Pinned = part.Pinned || isText(part)
}

// requireForSystemMessages keeps what stands before a system message, which must not follow an assistant's.
func requireForSystemMessages(messages []*compaction.Message) {
	for i := 1; i < len(messages); i++ {
		parts := messages[i-1].Parts
		if messages[i].Role == compaction.RoleSystem && len(parts) > 0 && !isCall(parts[len(parts)-1]) {
			hold(parts[len(parts)-1])
		}
	}
}

// requireBreakpoints keeps the parts of a message that marks the end of a cached prefix.
func requireBreakpoints(items []gjson.Result, messages []*compaction.Message) {
	for i, message := range messages {
		if hasBreakpoint(items[i].Raw) {
			for _, part := range message.Parts {
				hold(part)
			}
		}
	}
}

// pinJoinedTexts is for the OpenAI formats, where a text can be written back only if it is all of a message, as a string.
func pinJoinedTexts(items []gjson.Result, messages []*compaction.Message) {
	for i, message := range messages {
		for _, part := range message.Parts {
			if isText(part) && (len(message.Parts) > 1 || rawjson.Spelled(items[i], "content").Type != gjson.String) {
				part.Pinned = true
			}
		}
	}
}

// requireForMistral keeps the calls of Mistral's models, which refuse a user's message after a result, and so a mark.
// They are known by their ids, which must have nine letters or digits.
func requireForMistral(messages []*compaction.Message) {
	isOther := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, message := range messages {
		for _, part := range message.Parts {
			if isCall(part) && len(part.ID) == 9 && !strings.ContainsFunc(part.ID, isOther) {
				part.Required = true
			}
		}
	}
}

// requireAlternation is for an API whose roles must alternate. Calls may go if their turn and that of
// their results are then both left or both gone. After the assistant's words, a mark is what is left.
func requireAlternation(messages []*compaction.Message) {
	// Thinking goes with the last call of its turn, if that may go at all. An earlier mark may go too.
	stays := func(part *compaction.Part) bool {
		return !isCall(part) && !isResult(part) && !isClaudeThinking(part) && !compaction.IsMark(part.Text)
	}
	all := turns(messages)
	for i := 1; i < len(all); i++ {
		if !slices.ContainsFunc(all[i-1], isText) && slices.ContainsFunc(all[i-1], stays) != slices.ContainsFunc(all[i], stays) {
			requireCalls(all[i-1])
		}
	}
}
