package adapters

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// detect reads the input in the format that fits it.
func (in input) detect() (*Transcript, error) {
	// On a log this check ends with the first line.
	err := rawjson.Check(in.data)
	if err == nil {
		in.list = findList(in.data)
		if f, _ := bestFit(in.list, formats...); f != nil {
			return in.readAs(f)
		}
		if err := foreignFormat(in.list.Array()); err != nil {
			return nil, err
		}
		if in.list.Exists() && rawjson.Parse(in.data).IsObject() {
			err = ErrUnreadRequest
		}
	}
	if f := logFormatOf(in.data); f != nil {
		return in.readAs(f)
	}
	if isLog(in.data) {
		_, err = rawjson.Lines(in.data, func(*rawjson.Record) {})
	}
	return nil, cmp.Or(err, ErrUnknown)
}

// readNamed refuses what is plainly in another format than the named one, where it would find nothing to cut.
func (in input) readNamed(f *format) (*Transcript, error) {
	if f.isLog != nil {
		transcript, err := in.readAs(f)
		if err == nil && len(transcript.Messages) > 0 || f.isLog(in.data) {
			return transcript, err
		}
		return nil, in.notIn(f, err)
	}
	if err := rawjson.Check(in.data); err != nil && isLog(in.data) {
		return nil, in.notIn(f, nil)
	} else if err != nil {
		return nil, err
	}
	in.list = findList(in.data)
	if _, own := bestFit(in.list, f); own < certain {
		if _, best := bestFit(in.list, formats...); best == certain || own == unfit {
			return nil, in.notIn(f, nil)
		}
	}
	return in.readAs(f)
}

// notIn says that the input is not in a format. Its fault there, if any, is beside the point if another format reads it.
func (in input) notIn(f *format, fault error) error {
	if other, err := in.detect(); err == nil {
		return fmt.Errorf("the transcript is not in the format %s; it looks like %s", f.name, other.Format)
	}
	return cmp.Or(fault, fmt.Errorf("the transcript is not in the format %s", f.name))
}

// readAs reads the input in a format, and refuses it if most of it went unread.
func (in input) readAs(f *format) (transcript *Transcript, err error) {
	for i, item := range rawjson.Elements(in.list) {
		if f.isLog == nil && !item.IsObject() {
			return nil, fmt.Errorf("message %d is not a JSON object", i+1)
		}
		in.items = append(in.items, item)
	}
	if f.api != nil {
		transcript = readRequest(in, f.api)
		err = checkRead(f.name, transcript.request.messages, in.items)
	} else if transcript, err = f.read(in); err == nil {
		err = checkRead(f.name, transcript.Messages, nil)
	}
	if err != nil {
		return nil, err
	}
	transcript.Format = f.name
	return transcript, nil
}

// logFormatOf returns nil if data is no host's log.
func logFormatOf(data []byte) *format {
	for _, f := range formats {
		if f.isLog != nil && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) && f.isLog(data) {
			return f
		}
	}
	return nil
}

// isLog reports whether the first line is a whole object that holds no list of messages.
func isLog(data []byte) bool {
	line := rawjson.FirstLine(data)
	return bytes.HasPrefix(line, []byte("{")) && rawjson.Check(line) == nil && !findList(line).Exists()
}

// IsHostLog reports whether data is a host's own record of a session, even a damaged one.
func IsHostLog(data []byte) bool {
	if bytes.HasPrefix(data, []byte("SQLite format 3\x00")) { // where OpenCode keeps its sessions
		return true
	}
	data, err := unpack(data, MaxSize)
	if err != nil {
		return false
	}
	if list := findList(data); list.Exists() {
		f, _ := bestFit(list, formats...)
		return f == &openCode && rawjson.Parse(data).Get("info").IsObject()
	}
	return logFormatOf(data) != nil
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
	for _, path := range known.lists {
		if list := valueAt(body, path); list.IsArray() {
			return list
		}
	}
	return gjson.Result{}
}

// bestFit returns the format with the best evidence in list, or nil. An empty list fits the first.
func bestFit(list gjson.Result, among ...*format) (best *format, evidence fit) {
	if list.IsArray() && strings.HasPrefix(strings.TrimSpace(list.Raw[1:]), "]") {
		return among[0], possible
	}
	for _, item := range rawjson.Elements(list) {
		for _, f := range among {
			if f.fit == nil {
				continue
			}
			if fit := f.fit(item); fit > evidence {
				best, evidence = f, fit
			}
			if evidence == certain {
				return best, evidence
			}
		}
	}
	return best, evidence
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
