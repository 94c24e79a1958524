package adapters

import (
	"strings"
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
	Totals     *Totals
	// Reminder is the JSON of a note that the host sends along, such as a list of tasks, and that is not history.
	Reminder string

	// Shortened says that tokenstamp shortened the history here, before any request of this event, and with no summary.
	// If it edited results in place, there is no Compaction.
	Shortened bool
	Abandoned bool // the user rewound or undid it, or the host tried again
	Summary   bool // Message is the host's summary of earlier events
	Inherited bool // it belongs to the log of the thread that this one continues
}

// Billed is tokens as a provider charges for them, in the model's own count.
type Billed struct {
	Input          int `json:"input"` // without the cached tokens
	CacheWrite     int `json:"cacheWrite"`
	CacheWriteHour int `json:"-"` // the part of CacheWrite that is kept for an hour, at a higher price
	CacheRead      int `json:"cacheRead"`
	Output         int `json:"output"` // with reasoning
}

// Sent returns all but the output.
func (b Billed) Sent() int { return b.Input + b.CacheWrite + b.CacheRead }

// Total returns the tokens of all kinds.
func (b Billed) Total() int { return b.Sent() + b.Output }

// Plus returns the sum of each kind.
func (b Billed) Plus(c Billed) Billed { return b.With(c, func(m, n int) int { return m + n }) }

// With combines each kind with that of another bill.
func (b Billed) With(c Billed, combine func(m, n int) int) Billed {
	return Billed{
		Input: combine(b.Input, c.Input), CacheRead: combine(b.CacheRead, c.CacheRead), Output: combine(b.Output, c.Output),
		CacheWrite: combine(b.CacheWrite, c.CacheWrite), CacheWriteHour: combine(b.CacheWriteHour, c.CacheWriteHour),
	}
}

// A Charge is what one model was billed.
type Charge struct {
	Model string
	Billed
}

// Usage is what one request was billed.
type Usage struct {
	Billed
	// Also is what the provider billed within the request, beside reading its context for the answer:
	// an advisor's tokens, or the earlier rounds of a tool that the provider runs.
	Also []Charge

	// ID is the response's, as the log gives it. A relay may give all the same one.
	ID string
	// Key tells requests apart, and is the same for the copies that a fork makes.
	// A copy whose input was zeroed has another key, and is known by its ID.
	Key string

	// Aside marks a request that was not sent this session's context to carry it on,
	// but was a sub-agent's, a summary's, or one that keeps a cache warm.
	Aside bool
	// Unfinished says that the log was written before the response ended, so the output may have been more.
	Unfinished bool
}

// Totals are the host's own running sums, with what the log has no record of, such as the requests for a summary.
type Totals struct {
	Start   time.Time // when the count began, which a resumed or forked session carries over
	Charges []Charge
}

// A Compaction is the host's own, or one that a plugin made for it.
type Compaction struct {
	// Kept is the context that it left, but for messages that follow as events of their own.
	Kept   []*compaction.Message
	Manual bool // the log says that the user asked for it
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

// hasMark reports whether text has the mark that tokenstamp leaves where it cuts.
func hasMark(text string) bool { return strings.Contains(text, compaction.RecallCommand) }

// timeOf reads RFC 3339, or milliseconds since 1970. Anything else is the zero time.
func timeOf(value gjson.Result) time.Time {
	if value.Type == gjson.Number {
		return time.UnixMilli(value.Int()).UTC()
	}
	parsed, _ := time.Parse(time.RFC3339, value.Str)
	return parsed
}

// tokensIn reads a number of tokens, which a damaged log must not make negative.
func tokensIn(value gjson.Result) int { return max(int(value.Int()), 0) }

func count(object gjson.Result, path string) int { return tokensIn(object.Get(path)) }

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
	return &compaction.Message{Role: compaction.RoleUser, Parts: markFromHost(partsOf(content, plainPart))}
}
