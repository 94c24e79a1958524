package adapters

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
)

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
	return &compaction.Message{Role: compaction.RoleUser, Parts: blocks.Parts(content, blocks.Plain)}
}

// hostMessage is userMessage for what the host wrote in the user's name.
func hostMessage(content gjson.Result) *compaction.Message {
	message := userMessage(content)
	blocks.FromHost(message.Parts)
	return message
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
