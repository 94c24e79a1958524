package adapters

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

var claudeLog = format{name: "claude-jsonl", isLog: isClaudeLog, read: readClaude}

// isClaudeLog may have to look far, because a log can start with any number of bookkeeping records.
func isClaudeLog(data []byte) bool {
	for line := range bytes.Lines(data) {
		record := rawjson.Parse(line)
		kind := typeOf(record)
		if (kind == "user" || kind == "assistant") && record.Get("message").IsObject() || record.Get("parentUuid").Exists() {
			return true
		}
	}
	return false
}

// Kinds of records.
const (
	claudeBoundary = "compact_boundary" // what a compaction leaves
	claudeProgress = "progress"
	claudeTotals   = "cost-state"
)

// A claudeRecord is a line of the log, with what it takes to place it.
type claudeRecord struct {
	line       string
	kind       string // the type, or the subtype of a system record
	uuid       string
	parentUUID string
	timestamp  string
	isRoot     bool // its parent is null
	sidechain  bool
	meta       bool // the host wrote it in the user's name
	summary    bool
	body       string // the JSON of its message, attachment or compactMetadata
	content    string // the JSON of its message's content
	isResult   bool   // that holds the result of a call

	// Of a response, which has a record for each block:
	responseID, requestID, model string
	usage                        string // as JSON
	isUnfinished                 bool

	parent              *claudeRecord   // an earlier record since the last compaction, or nil
	early               []*claudeRecord // its children that were written before it
	isPlaced            bool            // by parentsFirst
	isOnPath, isRewound bool            // see markRewound

	parsed *compaction.Message // once message has been called
}

// readClaude reads the log of a Claude Code session or sub-agent. Each record of the history is one message.
func readClaude(in input) (*Transcript, error) {
	records, notes, err := readClaudeRecords(in)
	if err != nil {
		return nil, err
	}
	// A sub-agent's own log is a side chain throughout. In any other, side chains are not the model's context.
	own := records
	if slices.ContainsFunc(records, func(r *claudeRecord) bool { return r.isMessage() && !r.sidechain }) {
		own = slices.DeleteFunc(slices.Clone(records), func(r *claudeRecord) bool { return r.sidechain })
	}
	segments := claudeSegments(own)
	for _, segment := range segments {
		markRewound(segment)
	}
	live := claudeLive(own, segments[len(segments)-1])
	session := &Transcript{Notes: notes, Messages: messagesOf(live, (*claudeRecord).message)}
	if in.wantsEvents {
		addClaudeEvents(session, records, own)
	}
	return session, nil
}

// readClaudeRecords returns the records without bookkeeping.
func readClaudeRecords(in input) (records []*claudeRecord, notes []string, err error) {
	var queue claudeQueue
	notes, err = rawjson.Lines(in.data, func(line *rawjson.Record) {
		record := readClaudeRecord(line)
		if in.wantsEvents {
			record.message() // all will be wanted, and now the line is in the processor's cache
		}
		if record.kind == "assistant" && !record.sidechain {
			records = append(records, queue.take()...)
		}
		if record.kind == "queue-operation" {
			queue.move(line.Result)
		} else if record.uuid != "" || record.isHistory() || record.kind == claudeProgress || record.kind == claudeTotals {
			records = append(records, record)
		}
	}, "toolUseResult", "snapshot") // copies for the host's own use, which are a third of a log
	return parentsFirst(withoutRepeats(append(records, queue.take()...))), notes, err
}

func readClaudeRecord(line *rawjson.Record) *claudeRecord {
	parent := line.Member("parentUuid")
	record := &claudeRecord{
		line: line.Raw, kind: line.Member("type").Str, uuid: line.Member("uuid").Str, timestamp: line.Member("timestamp").Str,
		parentUUID: parent.Str, isRoot: parent.Raw == "null",
		// The output of claude -p marks a sub-agent's rows by their parent's call.
		sidechain: line.Member("isSidechain").Bool() || line.Member("parent_tool_use_id").Str != "",
	}
	switch record.kind {
	case "user":
		record.body, record.content = line.Member("message").Raw, line.Member("message", "content").Raw
		record.isResult = strings.HasPrefix(record.content, `[{"tool_use_id":`) || // as Claude Code writes it, which spares a pass
			strings.HasPrefix(record.content, "[") && hasBlock(gjson.Parse(record.content), "tool_result")
		record.summary, record.meta = line.Member("isCompactSummary").Bool(), line.Member("isMeta").Bool()
	case "assistant":
		record.body, record.content = line.Member("message").Raw, line.Member("message", "content").Raw
		record.requestID = line.Member("requestId").Str
		for _, name := range [...]string{"id", "model", "usage", "stop_reason"} {
			record.readResponse(name, line.Member("message", name))
		}
	case claudeProgress: // older releases log a sub-agent's responses in these
		for name, value := range rawjson.Members(line.Member("data", "message")) {
			switch name {
			case "requestId":
				record.requestID = rawjson.Text(value)
			case "message":
				for name, value := range rawjson.Members(value) {
					record.readResponse(name, value)
				}
			}
		}
	case "attachment":
		record.body = line.Member("attachment").Raw
	case "system":
		record.kind, record.body = line.Member("subtype").Str, line.Member("compactMetadata").Raw
	}
	return record
}

// readResponse takes one member of the model's message.
func (r *claudeRecord) readResponse(name string, value gjson.Result) {
	switch name {
	case "id":
		r.responseID = rawjson.Text(value)
	case "model":
		r.model = rawjson.Text(value)
	case "usage":
		r.usage = value.Raw
	case "stop_reason":
		r.isUnfinished = value.Raw == "null"
	}
}

func (r *claudeRecord) isMessage() bool { return r.kind == "user" || r.kind == "assistant" }

func (r *claudeRecord) isHistory() bool {
	return r.isMessage() || r.kind == "attachment" || r.kind == claudeBoundary || r.kind == claudeQueued
}

// message returns nil for a record that is not history, or that the host writes afresh for each request.
func (r *claudeRecord) message() *compaction.Message {
	if r.parsed == nil {
		if r.parsed = orNil(r.parse()); r.parsed != nil {
			r.parsed.ID = r.uuid
		}
	}
	return r.parsed
}

func (r *claudeRecord) parse() *compaction.Message {
	body := gjson.Parse(r.body)
	if r.isMessage() {
		content := gjson.Parse(r.content)
		parts := partsOf(content, anthropicPart)
		if !content.Exists() { // as in the logs of other agents that borrowed this layout
			parts = partsOf(body, opaquePart)
		}
		markUnsentThinking(parts, body, "model")
		if r.meta {
			markFromHost(parts)
		}
		return &compaction.Message{Role: compaction.Role(r.kind), Parts: parts}
	}
	if r.kind == claudeQueued {
		return userMessage(body)
	}
	if r.kind != "attachment" {
		return nil
	}
	switch typeOf(body) {
	case "queued_command": // typed while the agent was working
		if body.Get("commandMode").Str == "task-notification" {
			return hostMessage(body.Get("prompt"))
		}
		return userMessage(body.Get("prompt"))
	case "hook_additional_context":
		text := func(content gjson.Result) *compaction.Part { return compaction.Text(rawjson.Text(content)) }
		return &compaction.Message{Role: compaction.RoleSystem, Parts: partsOf(body.Get("content"), text)}
	}
	return nil
}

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
		if record.kind == "attachment" && typeOf(gjson.Parse(record.body)) == "queued_command" {
			attached[gjson.Get(record.body, "prompt").Raw]++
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

// claudeSegments divides records before each compaction's boundary. There is always a first segment, which has none.
func claudeSegments(records []*claudeRecord) (segments [][]*claudeRecord) {
	start := 0
	for i, record := range records {
		if record.kind == claudeBoundary {
			segments, start = append(segments, records[start:i]), i
		}
	}
	return append(segments, records[start:])
}

// claudeLive returns the records that the model still sees of a log that is only ever appended to, given its last segment.
func claudeLive(records, last []*claudeRecord) []*claudeRecord {
	live := slices.DeleteFunc(slices.Clone(last), func(r *claudeRecord) bool { return r.isRewound })
	if len(last) == 0 || last[0].kind != claudeBoundary {
		return live
	}
	kept, anchor := keptBy(gjson.Parse(last[0].body), records[:len(records)-len(last)])
	return slices.Insert(live, indexOfRecord(live, anchor)+1, kept...)
}

// keptBy returns the earlier records that a compaction kept without writing them again,
// and the uuid of the record that they follow. Its metadata lists them, or gives a range.
func keptBy(metadata gjson.Result, earlier []*claudeRecord) (kept []*claudeRecord, anchor string) {
	if list := metadata.Get("preservedMessages"); list.Exists() {
		wanted := map[string]bool{}
		for _, uuid := range rawjson.Elements(list.Get("uuids")) {
			wanted[uuid.Str] = true
		}
		for _, record := range earlier {
			// Words that only the queue holds have no uuid to be listed by.
			if wanted[record.uuid] || record.kind == claudeQueued && len(kept) > 0 {
				kept = append(kept, record)
				delete(wanted, record.uuid)
			}
		}
		return kept, list.Get("anchorUuid").Str
	}
	segment := metadata.Get("preservedSegment")
	head, tail := indexOfRecord(earlier, segment.Get("headUuid").Str), indexOfRecord(earlier, segment.Get("tailUuid").Str)
	if head < 0 || tail < head {
		return nil, ""
	}
	return earlier[head : tail+1], segment.Get("anchorUuid").Str
}

func indexOfRecord(records []*claudeRecord, uuid string) int {
	return slices.IndexFunc(records, func(record *claudeRecord) bool { return uuid != "" && record.uuid == uuid })
}

// parentsFirst moves each record that was written before its parent to just after it. Claude Code
// logs a response a little late, so the result of a quick tool can stand before its call.
// Nothing moves past a compaction, which may write an old record again.
func parentsFirst(records []*claudeRecord) []*claudeRecord {
	for _, segment := range claudeSegments(records) {
		findParents(segment)
	}
	ordered := make([]*claudeRecord, 0, len(records))
	var place func(record *claudeRecord)
	place = func(record *claudeRecord) {
		ordered, record.isPlaced = append(ordered, record), true
		for _, child := range record.early {
			place(child)
		}
	}
	for _, record := range records {
		if parent := record.parent; parent != nil && !parent.isPlaced {
			parent.early = append(parent.early, record)
		} else {
			place(record)
		}
	}
	if len(ordered) < len(records) { // in a damaged log, parents can form a circle
		for _, record := range records {
			record.parent = nil
		}
		return records
	}
	return ordered
}

// findParents gives each record the one that it names: the newest such before it, or else one after it.
func findParents(segment []*claudeRecord) {
	byUUID := make(map[string]*claudeRecord, len(segment))
	for _, record := range segment {
		record.parent = byUUID[record.parentUUID]
		if record.uuid != "" {
			byUUID[record.uuid] = record
		}
	}
	for _, record := range segment {
		if record.parent == nil && record.kind != claudeBoundary {
			record.parent = byUUID[record.parentUUID]
		}
	}
}

// markRewound finds the branches that a rewind or a retry abandoned.
//
// The path from the newest message to the root is not the history, because it misses parallel results.
// So the order of the records holds, and the path only tells which prompts and responses were abandoned.
func markRewound(segment []*claudeRecord) {
	var before, tip *claudeRecord
	isLinked := false // whether the log names parents at all
	for _, record := range segment {
		// Where the log names a parent that it never wrote, as real ones do, that is the record before.
		hasParent := record.parent != nil && record.parent.sidechain == record.sidechain
		beginsAgain := record.isRoot && isLinked && record.isPrompt()
		if !beginsAgain && (!hasParent || !record.canBranch()) {
			record.parent = before
		}
		before, isLinked = record, isLinked || hasParent
		if record.isMessage() {
			tip = record
		}
	}
	responses := map[string]bool{}
	for record := tip; record != nil; record = record.parent {
		record.isOnPath = true
		if record.kind == "assistant" {
			responses[record.responseID] = true
		}
	}
	for _, record := range segment {
		switch {
		case record.isOnPath:
		case record.isPrompt(), record.kind == "assistant" && !responses[record.responseID]:
			record.isRewound = true
		case record.parent != nil:
			record.isRewound = record.parent.isRewound
		}
	}
}

// isPrompt reports whether the record starts a turn, which is where a rewind can lead.
func (r *claudeRecord) isPrompt() bool { return r.kind == "user" && !r.meta && !r.isResult }

// canBranch is false for the records that name their call as parent, wherever that stands.
func (r *claudeRecord) canBranch() bool { return r.kind != claudeProgress && !r.isResult }
