package adapters

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// An Event is one record of a log. Bookkeeping that neither the model nor the bill shows makes none.
//
// To follow what each request was sent, start from nothing, add each Message
// that is not Abandoned, and at each Compaction start again from what it kept.
type Event struct {
	Time  time.Time
	Model string // the model that answered, on an event with Usage
	Raw   string // the record's JSON

	Message *compaction.Message // or nil
	// Usage is set on the first event of a response, so the request was sent the events before it.
	Usage      *Usage
	Compaction *Compaction

	Live      bool // the model would be sent it next
	Abandoned bool // the user rewound or undid it, or the host tried again
	Summary   bool // Message is the host's summary of earlier events
	Inherited bool // it belongs to the log of the thread that this one continues
}

// Usage is what one request was billed, in the model's own tokens.
type Usage struct {
	// ID occurs once in a session, and is the same for the copies that a fork makes.
	// Some copies have their figures zeroed, so keep the largest.
	ID string

	Input      int // without the cached tokens
	CacheWrite int
	CacheRead  int
	Output     int // with reasoning

	// Aside marks a request that was not sent this session's context to carry it on,
	// but was a sub-agent's, a summary's, or one that keeps a cache warm.
	Aside bool
}

// Total returns the tokens of all kinds.
func (u Usage) Total() int { return u.Input + u.CacheWrite + u.CacheRead + u.Output }

// A Compaction is the host's own, or one that a plugin made for it.
type Compaction struct {
	// Kept is the context that it left, but for messages that follow as events of their own.
	Kept         []*compaction.Message
	Manual       bool // the log says that the user asked for it
	TokensBefore int  // by the host's count, or 0
}

// History returns all that was said and done, as if the host had never compacted.
func (t *Transcript) History() []*compaction.Message {
	var messages []*compaction.Message
	for _, event := range t.Events {
		if event.Message != nil && !event.Abandoned && !event.Summary {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

// What the readers of hosts' logs share.

// timeOf reads RFC 3339, or milliseconds since 1970. Anything else is the zero time.
func timeOf(value gjson.Result) time.Time {
	if value.Type == gjson.Number {
		return time.UnixMilli(value.Int()).UTC()
	}
	parsed, _ := time.Parse(time.RFC3339, value.Str)
	return parsed
}

// count reads a number of tokens, which a damaged log must not make negative.
func count(object gjson.Result, path string) int { return max(int(object.Get(path).Int()), 0) }

// orNil returns nil for a message with nothing in it.
func orNil(message *compaction.Message) *compaction.Message {
	if message == nil || len(message.Parts) == 0 {
		return nil
	}
	return message
}

// messagesOf returns the messages of those records that have one.
func messagesOf[R any](records []R, message func(R) *compaction.Message) []*compaction.Message {
	var messages []*compaction.Message
	for _, record := range records {
		if m := orNil(message(record)); m != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

func userMessage(content gjson.Result) *compaction.Message {
	return &compaction.Message{Role: compaction.RoleUser, Parts: partsOf(content, plainPart)}
}

// hostMessage is userMessage for what the host wrote in the user's name.
func hostMessage(content gjson.Result) *compaction.Message {
	message := userMessage(content)
	markFromHost(message.Parts)
	return message
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
