package adapters

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A document is a format whose messages are the items of one JSON array, bare or in a larger value.
// Documents are no Readers, so that detecting and reading can share one check of the JSON.
type document interface {
	name() string
	// fit says how well one item fits the format.
	fit(item gjson.Result) fit
}

// A fit grades the evidence for a format. The formats overlap, and only tool calls tell them apart for sure.
type fit int

const (
	unfit fit = iota
	possible
	likely
	certain
)

// findList returns the array of messages in a JSON value, if there is one.
func findList(data []byte) gjson.Result {
	body := rawjson.Parse(data)
	if body.IsArray() {
		return body
	}
	for _, name := range []string{"messages", "input", "contents"} {
		if list := rawjson.Spelled(body, name); list.IsArray() {
			return list
		}
	}
	if list := body.Get("output.messages"); list.IsArray() {
		return list
	}
	return gjson.Result{}
}

// bestFit returns the format with the best evidence in list, or nil. An empty list fits the first.
func bestFit(list gjson.Result, formats []document) (best document, evidence fit) {
	if list.IsArray() && strings.HasPrefix(strings.TrimSpace(list.Raw[1:]), "]") {
		return formats[0], possible
	}
	for _, item := range rawjson.Elements(list) {
		for _, format := range formats {
			if fit := format.fit(item); fit > evidence {
				best, evidence = format, fit
			}
			if evidence == certain {
				return best, evidence
			}
		}
	}
	return best, evidence
}

func (in Input) readDocument(format document, list gjson.Result) (*Session, error) {
	var items []gjson.Result
	for i, item := range rawjson.Elements(list) {
		if !item.IsObject() {
			return nil, fmt.Errorf("message %d is not a JSON object", i+1)
		}
		items = append(items, item)
	}
	var session *Session
	var err error
	if api, ok := format.(api); ok {
		session = readRequest(in, api, list, items)
		err = checkRead(format.name(), session.Request.messages, items)
	} else {
		session = readOpenCode(in, items)
		err = checkRead(format.name(), session.Live, nil)
	}
	if err != nil {
		return nil, err
	}
	session.Format = format.name()
	return session, nil
}

// readEach returns one message for each item.
func readEach(items []gjson.Result, read func(item gjson.Result) *compaction.Message) []*compaction.Message {
	messages := make([]*compaction.Message, len(items))
	for i, item := range items {
		messages[i] = read(item)
	}
	return messages
}

// fitOfChat is the fit of an item that shows nothing but a role and content, as every API has them.
func fitOfChat(item gjson.Result) fit {
	if rawjson.Spelled(item, "role").Type == gjson.String && rawjson.Has(item, "content") {
		return possible
	}
	return unfit
}
