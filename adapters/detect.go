package adapters

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A logFormat is one in which a host appends a record per line.
type logFormat struct {
	name string
	// fits reports whether data looks like the format. It need not check all of it.
	fits       func(data []byte) bool
	read       func(in input) (*Transcript, error)
	vocabulary vocabulary
}

// detect reads the input in the format that fits it.
func (in input) detect() (*Transcript, error) {
	// On a log this check ends with the first line.
	err := rawjson.Check(in.data)
	if err == nil {
		list := findList(in.data)
		if format, _ := bestFit(list, documents()); format != nil {
			return in.readDocument(format, list)
		}
		if err := foreignFormat(list.Array()); err != nil {
			return nil, err
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(in.data), []byte("{")) {
		if format, ok := logFormatOf(in.data); ok {
			return in.readLog(format)
		}
	}
	if isLog(in.data) {
		_, err = rawjson.Lines(in.data, func(*rawjson.Record) {})
	}
	return nil, cmp.Or(err, ErrUnknown)
}

// readAs refuses what is plainly in another format than the named one, where it would find nothing to cut.
func (in input) readAs(name string) (*Transcript, error) {
	if i := slices.IndexFunc(documents(), func(format document) bool { return format.name() == name }); i >= 0 {
		return in.readAsDocument(documents()[i])
	}
	format := logs()[slices.IndexFunc(logs(), func(format logFormat) bool { return format.name == name })]
	transcript, err := in.readLog(format)
	if (err == nil && len(transcript.Messages) > 0) || format.fits(in.data) {
		return transcript, err
	}
	// An error is beside the point if another format reads the input.
	if err == nil || in.likeness() != "" {
		return nil, in.notIn(name)
	}
	return nil, err
}

func (in input) readAsDocument(format document) (*Transcript, error) {
	if err := rawjson.Check(in.data); err != nil {
		if isLog(in.data) {
			return nil, in.notIn(format.name())
		}
		return nil, err
	}
	list := findList(in.data)
	if _, own := bestFit(list, []document{format}); own < certain {
		if _, best := bestFit(list, documents()); best == certain || own == unfit {
			return nil, in.notIn(format.name())
		}
	}
	return in.readDocument(format, list)
}

func (in input) readLog(format logFormat) (*Transcript, error) {
	transcript, err := format.read(in)
	if err != nil {
		return nil, err
	}
	if err := checkRead(format.name, transcript.Messages, nil); err != nil {
		return nil, err
	}
	transcript.Format = format.name
	return transcript, nil
}

func (in input) notIn(format string) error {
	if other := in.likeness(); other != "" {
		return fmt.Errorf("the transcript is not in the format %s; it looks like %s", format, other)
	}
	return fmt.Errorf("the transcript is not in the format %s", format)
}

// likeness returns the name of a format that reads the input, or "".
func (in input) likeness() string {
	transcript, err := in.detect()
	if err != nil {
		return ""
	}
	return transcript.Format
}

func logFormatOf(data []byte) (logFormat, bool) {
	for _, format := range logs() {
		if format.fits(data) {
			return format, true
		}
	}
	return logFormat{}, false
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
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return false
	}
	if list := findList(data); list.Exists() {
		format, _ := bestFit(list, documents())
		return format == openCode{} && rawjson.Parse(data).Get("info").IsObject()
	}
	_, fits := logFormatOf(data)
	return fits
}

// A document is a format whose messages are the items of one JSON array, bare or in a larger value.
// Unlike for a log, detecting and reading share one check of the JSON.
type document interface {
	name() string
	vocabulary() vocabulary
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
	for _, path := range known.lists {
		if list := valueAt(body, path); list.IsArray() {
			return list
		}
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

func (in input) readDocument(format document, list gjson.Result) (*Transcript, error) {
	var items []gjson.Result
	for i, item := range rawjson.Elements(list) {
		if !item.IsObject() {
			return nil, fmt.Errorf("message %d is not a JSON object", i+1)
		}
		items = append(items, item)
	}
	var transcript *Transcript
	var err error
	if api, ok := format.(api); ok {
		transcript = readRequest(in, api, list, items)
		err = checkRead(format.name(), transcript.request.messages, items)
	} else {
		transcript = readOpenCode(in, items)
		err = checkRead(format.name(), transcript.Messages, nil)
	}
	if err != nil {
		return nil, err
	}
	transcript.Format = format.name()
	return transcript, nil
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
