// Package adapters reads the transcripts of model APIs and agent hosts into the
// messages that package compaction works on, and writes the API formats back.
//
// Decode knows the formats that Formats lists. For another host, implement Adapter.
package adapters

import (
	"github.com/tokenstamp/tokenstamp/compaction"
)

// An Adapter reads one format. Its data is UTF-8 without a byte order mark.
type Adapter interface {
	// Name is what selects the format in Decode.
	Name() string
	// CanDecode reports whether data looks like the format. It need not check all of it.
	CanDecode(data []byte) bool
	// Decode returns the history that the model would be sent next.
	Decode(data []byte) (*Transcript, error)
}

// A Transcript is a decoded history. It shares memory with
// the data that it was read from, so change the bytes of neither.
type Transcript struct {
	Format   string
	Messages []*compaction.Message
	// Notes are for the user, one line each: a torn line of a log was skipped.
	Notes []string

	request *Request // nil unless the format can be written back
}

// Formats returns the names of the built-in formats.
func Formats() []string { return Names() }

// Decode reads a transcript in the named format, or detects the format if the name is "auto" or empty.
// Extra adapters come before the built-in formats. Data is UTF-8, or UTF-16 with a byte order mark,
// and may be compressed with gzip, or with zstd as Codex does with an idle log.
func Decode(data []byte, format string, extra ...Adapter) (*Transcript, error) {
	in := Input{Data: data, Format: format, LiveOnly: true}
	for _, adapter := range extra {
		in.Extra = append(in.Extra, readerOf(adapter))
	}
	return liveView(in.Read())
}

// DecodeFile is Decode for a file. One of more than MaxSize is refused unread.
// A Codex thread that was forked or reverted gets its earlier turns from the files nearby.
func DecodeFile(path, format string) (*Transcript, error) {
	return liveView(Input{Path: path, Format: format, LiveOnly: true}.ReadFile())
}

func liveView(session *Session, err error) (*Transcript, error) {
	if err != nil {
		return nil, err
	}
	return &Transcript{Format: session.Format, Messages: session.Live, Notes: session.Notes, request: session.Request}, nil
}

func readerOf(adapter Adapter) Reader {
	read := func(in Input) (*Session, error) {
		transcript, err := adapter.Decode(in.Data)
		if err != nil {
			return nil, err
		}
		return &Session{Live: transcript.Messages, Notes: transcript.Notes, Request: transcript.request}, nil
	}
	return Reader{Name: adapter.Name(), Fits: adapter.CanDecode, Read: read}
}

// CheckNative returns the error that Native would: nil if the format can be written back.
func (t *Transcript) CheckNative() error {
	if t.request == nil {
		return NoNativeOutput(t.Format)
	}
	return nil
}

// Native returns the JSON that t was read from, with the changes of a result that compacted
// t.Messages. Every byte outside the results that were cut and the parts that were removed stays.
func (t *Transcript) Native(result *compaction.Result) ([]byte, error) {
	if err := t.CheckNative(); err != nil {
		return nil, err
	}
	return t.request.Write(result), nil
}

// BindThinking overrides what the request's model says of its thinking. Newer Claude models bind
// a block of thinking to the messages before it, and refuse it once one of those has changed.
// If binds is true, a compaction of t.Messages removes the thinking after its first edit.
//
// Decode assumes that for such a model and for one that it does not know. With no model named it does not.
func (t *Transcript) BindThinking(binds bool) {
	if t.request != nil {
		t.request.BindThinking(binds)
	}
}

// CheckThinking returns a warning if result leaves thinking after an edit,
// while the request names no model and BindThinking was not called.
func (t *Transcript) CheckThinking(result *compaction.Result) error {
	if t.request == nil {
		return nil
	}
	return t.request.CheckThinking(result)
}
