package adapters

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
)

// claudeQueued is the kind of a record made from the queue. Its body is the content that was typed.
const claudeQueued = "queued"

// A claudeQueue follows what the user types while the agent works. Newer versions log an
// attachment when they hand such words to the model. Older ones log only the moves of the queue.
type claudeQueue struct {
	waiting []string        // contents as JSON, oldest first
	handed  []*claudeRecord // taken off the queue, for the next request
}

// move applies a queue-operation record.
func (q *claudeQueue) move(line gjson.Result) {
	operation, content := line.Get("operation").Str, line.Get("content")
	switch {
	case operation == "enqueue":
		q.waiting = append(q.waiting, content.Raw)
	case operation == "popAll": // back into the editor
		q.waiting = nil
	case len(q.waiting) > 0:
		// What is dequeued becomes a prompt, and a version that says what it removes also logs the attachment.
		if operation == "remove" && !content.Exists() {
			q.handed = append(q.handed, &claudeRecord{kind: claudeQueued, body: q.waiting[0]})
		}
		q.waiting = q.waiting[1:]
	}
}

// take returns the words that were handed to the model since it was last called.
func (q *claudeQueue) take() []*claudeRecord {
	handed := q.handed
	q.handed = nil
	return handed
}

// withoutRepeats leaves out each record made from the queue whose words an attachment holds too.
func withoutRepeats(records []*claudeRecord) []*claudeRecord {
	attached := map[string]int{}
	for _, record := range records {
		if body := gjson.Parse(record.body); record.kind == "attachment" && blocks.Type(body) == "queued_command" {
			attached[body.Get("prompt").Raw]++
		}
	}
	return slices.DeleteFunc(records, func(record *claudeRecord) bool {
		if record.kind != claudeQueued {
			return false
		}
		attached[record.body]--
		return attached[record.body] >= 0
	})
}
