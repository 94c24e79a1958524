// Package adapters reads the transcripts of model APIs and agent hosts into the
// messages that package compaction works on, and writes the API formats back.
//
// Decode knows the formats that Formats lists. For another host, implement Adapter.
package adapters

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// MaxSize is the size in bytes of the largest transcript that is read.
const MaxSize = 512 * files.MiB

// ErrUnknown is wrapped by the error for input that is in none of the formats.
var ErrUnknown = errors.New("the transcript is in an unknown format")

// A format is a document, whose messages are the items of one JSON array, or a log, to which a host appends a record per line.
type format struct {
	name       string
	vocabulary vocabulary

	// A document has fit, which says how well one item fits it. A log has isLog, which need not check all of the data.
	fit   func(item gjson.Result) fit
	isLog func(data []byte) bool

	// A request has an api, and can be written back. What a host keeps has read.
	api  *api
	read func(in input) (*Transcript, error)
}

// formats are the built-in ones. Of two that fit equally well, the earlier one is chosen.
var formats = []*format{&generic, &openAIChat, &anthropic, &openAIResponses, &gemini, &bedrock, &vercel, &openCode, &codexLog, &claudeLog, &piSession}

// Formats returns the names of the built-in formats.
func Formats() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// An Adapter reads one format. Its data is UTF-8 without a byte order mark.
type Adapter interface {
	// Name is what selects the format in Decode.
	Name() string
	// CanDecode reports whether data looks like the format. It need not check all of it.
	CanDecode(data []byte) bool
	// Decode returns the history that the model would be sent next.
	Decode(data []byte) (*Transcript, error)
}

// A Transcript is a decoded request or log. Its strings and messages share memory with the
// data that it was read from, so change the bytes of neither, and clone what is to outlive that.
type Transcript struct {
	Format string
	// Messages are the history that the model would be sent next, in the order in which it would be sent.
	Messages []*compaction.Message
	// Notes are for the user, one line each: a torn line of a log was skipped.
	Notes []string

	// Only Read is sure to fill in the rest, as far as the log tells it.

	ID      string
	Project string // the folder in which the session began
	// ParentID is the session that this one was forked from, or whose sub-agent it is. Pi gives the path of its log.
	ParentID   string
	IsSubagent bool
	Window     int     // the size of the model's context, in its own tokens
	Events     []Event // in the order of the log

	request *request // nil unless the format can be written back
}

// Decode reads a transcript in the named format, or detects the format if the name is "auto" or empty.
// Extra adapters come before the built-in formats. Data is UTF-8, or UTF-16 with a byte order mark,
// and may be compressed with gzip, or with zstd as Codex does with an idle log.
func Decode(data []byte, format string, extra ...Adapter) (*Transcript, error) {
	return input{data: data, format: format, extra: extra}.read()
}

// DecodeFrom is Decode for data that came from the file at path, if that is not empty.
// A Codex thread that was forked or reverted gets its earlier turns from the files nearby.
func DecodeFrom(data []byte, path, format string) (*Transcript, error) {
	return input{data: data, path: path, format: format}.read()
}

// Read is DecodeFrom with all the events of a session, which are most of the work on a long log.
func Read(data []byte, path, format string) (*Transcript, error) {
	return input{data: data, path: path, format: format, wantsEvents: true}.read()
}

// An input is a transcript, and how to read it.
type input struct {
	data        []byte
	path        string // the file that data came from, if any
	format      string
	extra       []Adapter
	wantsEvents bool

	// list and items are the messages of a document, once those have been found.
	list  gjson.Result
	items []gjson.Result
}

func (in input) read() (*Transcript, error) {
	known := Formats()
	for _, adapter := range in.extra {
		known = append(known, adapter.Name())
	}
	auto := in.format == "" || in.format == "auto"
	if !auto && !slices.Contains(known, in.format) {
		return nil, fmt.Errorf("unknown format %q; the formats are %s", in.format, strings.Join(known, ", "))
	}
	if len(in.data) > MaxSize {
		return nil, fmt.Errorf("the transcript is %w of %d MiB", files.ErrTooLarge, MaxSize/files.MiB)
	}
	var err error
	if in.data, err = unpack(in.data, MaxSize); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(in.data)) == 0 {
		return nil, errors.New("the transcript is empty")
	}
	for _, adapter := range in.extra {
		if adapter.Name() == in.format || auto && adapter.CanDecode(in.data) {
			return in.readWith(adapter)
		}
	}
	var transcript *Transcript
	if auto {
		transcript, err = in.detect()
	} else {
		transcript, err = in.readNamed(formats[slices.Index(known, in.format)])
	}
	if err != nil {
		if bare := in.readBareRequest(auto); bare != nil {
			return bare, nil
		}
	}
	if auto && errors.Is(err, ErrUnknown) {
		return nil, fmt.Errorf("%w; the formats are %s", err, strings.Join(known, ", "))
	}
	return transcript, err
}

func (in input) readWith(adapter Adapter) (*Transcript, error) {
	transcript, err := adapter.Decode(in.data)
	if err != nil {
		return nil, err
	}
	transcript.Format = adapter.Name()
	// An adapter may pass on the blocks of a provider.
	for _, message := range transcript.Messages {
		for _, part := range message.Parts {
			if part.Layout == nil {
				part.Layout = blockLayout{InResult: isResult(part)}
			}
		}
	}
	return transcript, nil
}
