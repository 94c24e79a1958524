package adapters

import (
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// A Session is all that a log or a request holds. Its strings and messages share
// memory with the data that it was read from, so clone what is to outlive that.
type Session struct {
	Format string
	// Live is the history that the model would be sent next, in the order in which it would be sent.
	Live []*compaction.Message
	// Notes are for the user, one line each: a torn line was skipped.
	Notes []string
	// Request writes the changes of a compaction back. It is nil for a host's log.
	Request *Request

	// With Input.LiveOnly the rest may be unset. So is whatever the log does not say.

	ID      string
	Project string // the folder in which the session began
	// ParentID is the session that this one was forked from, or whose sub-agent it is. Pi gives the path of its log.
	ParentID   string
	IsSubagent bool
	Window     int     // the size of the model's context, in its own tokens
	Events     []Event // in the order of the log
}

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
func (s *Session) History() []*compaction.Message {
	var messages []*compaction.Message
	for _, event := range s.Events {
		if event.Message != nil && !event.Abandoned && !event.Summary {
			messages = append(messages, event.Message)
		}
	}
	return messages
}
