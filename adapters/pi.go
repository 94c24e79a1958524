package adapters

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

var piSession = format{name: "pi-jsonl", isLog: isPiLog, read: readPi, vocabulary: vocabulary{carried: []selector{".sections"}}}

func isPiLog(data []byte) bool {
	first := firstRecord(data)
	return typeOf(first) == "session" || typeOf(first) == "message" && first.Get("message.role").Exists()
}

const piCompaction = "compaction"

// A piEntry is a line of a session of the pi coding agent, which has a header and then entries.
// Since version 2 each entry names its parent, and the newest one is the tip of the live branch.
type piEntry struct {
	record gjson.Result
	kind   string
	id     string
	parent int // an index, or -1
}

type piLog struct {
	entries []piEntry
	byID    map[string]int
}

func readPi(in input) (*Transcript, error) {
	log := &piLog{byID: map[string]int{}}
	notes, err := rawjson.Lines(in.data, log.add)
	if err != nil {
		return nil, err
	}
	session := &Transcript{Notes: notes, Messages: log.messages(log.contextAt(len(log.entries) - 1))}
	if in.wantsEvents {
		log.addEvents(session)
	}
	return session, nil
}

func (l *piLog) add(record *rawjson.Record) {
	entry := piEntry{record: record.Result, kind: record.Member("type").Str, id: record.Member("id").Str, parent: len(l.entries) - 1}
	if entry.id != "" {
		parentID := record.Member("parentId")
		if parent, ok := l.byID[parentID.Str]; ok {
			entry.parent = parent
		} else if parentID.Raw == "null" {
			entry.parent = -1
		}
		l.byID[entry.id] = len(l.entries)
	}
	l.entries = append(l.entries, entry)
}

// contextAt returns the indexes of the branch that ends at tip. Its last compaction
// comes first, in place of the entries before the first one that it kept.
func (l *piLog) contextAt(tip int) []int {
	var branch []int
	summary, firstKept := -1, 0
	for i := tip; i >= firstKept; i = l.entries[i].parent {
		if l.entries[i].kind != piCompaction {
			branch = append(branch, i)
			continue
		}
		if summary >= 0 {
			continue
		}
		summary, firstKept = i, i
		if kept, ok := l.byID[l.entries[i].record.Get("firstKeptEntryId").Str]; ok {
			firstKept = kept
		} else if kept := l.entries[i].record.Get("firstKeptEntryIndex"); kept.Type == gjson.Number {
			firstKept = max(int(kept.Int()), 0)
		}
	}
	if summary >= 0 {
		branch = append(branch, summary)
	}
	slices.Reverse(branch)
	return branch
}

// messages returns the messages of a branch, as its context_edit entries have replaced or omitted them.
func (l *piLog) messages(branch []int) []*compaction.Message {
	edits := map[string]gjson.Result{}
	for _, i := range branch {
		if entry := l.entries[i]; entry.kind == "context_edit" && entry.record.Get("targetId").Str != "" {
			edits[entry.record.Get("targetId").Str] = entry.record.Get("replacement")
		}
	}
	return messagesOf(branch, func(i int) *compaction.Message {
		entry := l.entries[i]
		if edit, ok := edits[entry.id]; ok {
			if !edit.Get("content").Exists() {
				return nil
			}
			path := "content"
			if entry.kind == "message" {
				path = "message.content"
			}
			entry.record = gjson.Parse(rawjson.Set(entry.record, path, edit.Get("content").Raw))
		}
		return entry.message()
	})
}

func (e piEntry) message() *compaction.Message {
	message := orNil(piMessage(e))
	if message != nil {
		message.ID = e.id
	}
	return message
}

// piMessage returns nil for an entry that the model never sees, such as a label or a change of model.
func piMessage(entry piEntry) *compaction.Message {
	switch entry.kind {
	case "compaction", "branch_summary":
		return hostMessage(entry.record.Get("summary"))
	case "custom_message":
		return hostMessage(entry.record.Get("content"))
	case "message":
		return PiMessage(entry.record.Get("message"))
	}
	return nil
}

// PiMessage reads one of the messages that pi hands to an extension. It returns nil for one that the model never sees.
func PiMessage(message gjson.Result) *compaction.Message {
	switch message.Get("role").Str {
	case "branchSummary", "compactionSummary":
		return hostMessage(message.Get("summary"))
	case "user":
		return userMessage(message.Get("content"))
	case "custom", "hookMessage":
		return hostMessage(message.Get("content"))
	case "assistant":
		parts := partsOf(message.Get("content"), piPart)
		markUnsentThinking(parts, message, "model")
		return &compaction.Message{Role: compaction.RoleAssistant, Parts: parts}
	case "toolResult":
		result := resultPart(message.Get("toolCallId").String(), rawjson.Spelled(message, "content"), rawjson.Spelled(message, "isError").Bool())
		return &compaction.Message{Role: compaction.RoleTool, Parts: []*compaction.Part{result}}
	case "bashExecution":
		return piShell(message)
	}
	return messageOf(message, opaquePart(message))
}

func piPart(block gjson.Result) *compaction.Part {
	if typeOf(block) == "toolCall" {
		return compaction.ToolCall(block.Get("id").String(), block.Get("name").Str, rawjson.Bytes(block.Get("arguments")))
	}
	return plainPart(block)
}

// piShell maps a command that the user ran. Pi sends it as the user's words.
func piShell(message gjson.Result) *compaction.Message {
	if message.Get("excludeFromContext").Bool() {
		return nil
	}
	text := fmt.Sprintf("$ %s\n%s", rawjson.Text(message.Get("command")), rawjson.Text(message.Get("output")))
	if status := message.Get("exitCode").Int(); status != 0 {
		text += fmt.Sprintf("\n(exit status %d)", status)
	}
	return &compaction.Message{Role: compaction.RoleUser, Parts: markFromHost([]*compaction.Part{compaction.Text(text)})}
}

// addEvents fills in the whole session.
func (l *piLog) addEvents(session *Transcript) {
	onBranch := map[int]bool{}
	for i := len(l.entries) - 1; i >= 0; i = l.entries[i].parent {
		onBranch[i] = true
	}
	answered := -1 // the event of the newest response, if that was billed
	for i, entry := range l.entries {
		record := entry.record
		event := Event{Time: timeOf(record.Get("timestamp")), Raw: record.Raw, Abandoned: !onBranch[i]}
		switch entry.kind {
		case "session":
			session.ID, session.Project = entry.id, record.Get("cwd").Str
			session.ParentID = rawjson.First(record, "parentSession", "branchedFrom").Str
		case piCompaction:
			event.Compaction = &Compaction{Kept: l.messages(l.contextAt(i))}
			event.Shortened = record.Get("fromHook").Bool() && hasMark(record.Raw) && !record.Get("usage").Exists()
		case "context_edit":
			// The plugin stores its edits after the first response that was sent them.
			if answered >= 0 && hasMark(record.Raw) {
				session.Events[answered].Shortened = true
			} else {
				event.Shortened = hasMark(record.Raw)
			}
		default:
			event.Message, event.Summary = entry.message(), entry.kind == "branch_summary"
		}
		event.Usage, event.Model = entry.usage()
		if event.Usage != nil && !event.Usage.Aside {
			answered = len(session.Events)
		} else if event.Message != nil && event.Message.Role == compaction.RoleAssistant {
			answered = -1
		}
		if event.Message != nil || event.Usage != nil || event.Compaction != nil || event.Shortened {
			session.Events = append(session.Events, event)
		}
	}
}

// usage returns what a response was billed, or a request that pi made for itself.
func (e piEntry) usage() (usage *Usage, model string) {
	holder := e.record
	if e.kind == "message" {
		holder = rawjson.Spelled(e.record, "message")
	}
	figures := rawjson.Spelled(holder, "usage")
	usage = &Usage{ID: e.id, Aside: rawjson.String(holder, "role") != "assistant", Billed: Billed{
		Input: count(figures, "input"), CacheRead: count(figures, "cacheRead"), Output: count(figures, "output"),
		CacheWrite: count(figures, "cacheWrite"), CacheWriteHour: count(figures, "cacheWrite1h"),
	}}
	if usage.Total() == 0 {
		return nil, ""
	}
	// An id is short, and unique only within a session. Version 1 has none.
	usage.Key = fmt.Sprint(e.id, "/", e.record.Get("timestamp").String(), "/", usage.Total())
	return usage, rawjson.String(holder, "model")
}
