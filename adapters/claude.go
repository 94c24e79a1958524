package adapters

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/blocks"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// isClaudeLog may have to look far, because a log can start with any number of bookkeeping records.
func isClaudeLog(data []byte) bool {
	for line := range bytes.Lines(data) {
		record := rawjson.Parse(line)
		kind := blocks.Type(record)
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
	body       string // the JSON of its message, attachment, compactMetadata or data

	parsed *compaction.Message // once message has been called
}

// readClaude reads the log of a Claude Code session or sub-agent. Each record of the history is one message.
func readClaude(in Input) (*Session, error) {
	records, notes, err := readClaudeRecords(in.Data)
	if err != nil {
		return nil, err
	}
	// A sub-agent's own log is a side chain throughout. In any other, side chains are not the model's context.
	own := records
	if slices.ContainsFunc(records, func(r *claudeRecord) bool { return r.isMessage() && !r.sidechain }) {
		own = slices.DeleteFunc(slices.Clone(records), func(r *claudeRecord) bool { return r.sidechain })
	}
	live := claudeLive(own)
	session := &Session{Notes: notes, Live: messagesOf(live, (*claudeRecord).message)}
	if !in.LiveOnly {
		addClaudeEvents(session, records, own, live)
	}
	return session, nil
}

// readClaudeRecords returns the records without bookkeeping.
func readClaudeRecords(data []byte) (records []*claudeRecord, notes []string, err error) {
	var queue claudeQueue
	notes, err = rawjson.Lines(data, func(line gjson.Result) {
		record := readClaudeRecord(line)
		if record.kind == "assistant" && !record.sidechain {
			records = append(records, queue.take()...)
		}
		if record.kind == "queue-operation" {
			queue.move(line)
		} else if record.uuid != "" || record.isHistory() || record.kind == claudeProgress {
			records = append(records, record)
		}
	})
	return withoutRepeats(append(records, queue.take()...)), notes, err
}

// readClaudeRecord passes over the line once, because most of a log is copies that the model never saw.
func readClaudeRecord(line gjson.Result) *claudeRecord {
	record := &claudeRecord{line: line.Raw}
	var subtype string
	line.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "type":
			record.kind = value.Str
		case "subtype":
			subtype = value.Str
		case "uuid":
			record.uuid = value.Str
		case "parentUuid":
			record.parentUUID, record.isRoot = value.Str, value.Type == gjson.Null
		case "isSidechain":
			record.sidechain = record.sidechain || value.Bool()
		case "parent_tool_use_id": // how the output of claude -p marks a sub-agent's rows
			record.sidechain = record.sidechain || value.Str != ""
		case "timestamp":
			record.timestamp = value.Str
		case "isCompactSummary":
			record.summary = value.Bool()
		case "isMeta":
			record.meta = value.Bool()
		case "message", "attachment", "compactMetadata", "data":
			record.body = value.Raw
		}
		return true
	})
	if record.kind == "system" {
		record.kind = subtype
	}
	return record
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
		content := body.Get("content")
		parts := blocks.Parts(content, anthropicPart)
		if !content.Exists() { // as in the logs of other agents that borrowed this layout
			parts = blocks.Parts(body, blocks.Opaque)
		}
		markUnsentThinking(parts, body, "model")
		if r.meta {
			blocks.FromHost(parts)
		}
		return &compaction.Message{Role: compaction.Role(r.kind), Parts: parts}
	}
	if r.kind == claudeQueued {
		return userMessage(body)
	}
	if r.kind != "attachment" {
		return nil
	}
	switch blocks.Type(body) {
	case "queued_command": // typed while the agent was working
		if body.Get("commandMode").Str == "task-notification" {
			return hostMessage(body.Get("prompt"))
		}
		return userMessage(body.Get("prompt"))
	case "hook_additional_context":
		text := func(content gjson.Result) *compaction.Part { return compaction.Text(rawjson.Text(content)) }
		return &compaction.Message{Role: compaction.RoleSystem, Parts: blocks.Parts(body.Get("content"), text)}
	}
	return nil
}
