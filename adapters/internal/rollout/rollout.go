// Package rollout reads the log that Codex keeps of a thread. The log only
// grows, so what the model sees is found by replaying compactions and rollbacks.
package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// Types of records, and of the events among them.
const (
	MetaRecord      = "session_meta"
	ItemRecord      = "response_item"
	CompactedRecord = "compacted"
	TurnRecord      = "turn_context"
	UsageRecord     = "token_usage_record"
	eventRecord     = "event_msg"

	TurnStartEvent  = "task_started"
	TokenCountEvent = "token_count"
	rollbackEvent   = "thread_rolled_back"
)

// A Log is a thread's history. It shares memory with the data that it was read from.
type Log struct {
	// Window is the size of the model's context in tokens, or 0 if the log does not say.
	Window int
	// Used is how many of them the last request took that did work rather than write a summary, or 0.
	Used int
	// Notes are for the user, one line each: a torn line was skipped.
	Notes []string

	records  []Record
	entries  []entry
	preamble int   // how many of the first entries are known to begin no turn
	gap      error // why the beginning of the thread is missing, if it is
}

// An entry is an item or a compaction. Most are long superseded, so none is looked into until it is needed.
type entry struct {
	record      string
	isCompacted bool
	at          int // its index among the records
	used        int // the last count of tokens before the next entry, or 0
}

func (e entry) get(path string) gjson.Result { return gjson.Get(e.record, path) }
func (e entry) item() Item                   { return Item{rawjson.Spelled(gjson.Parse(e.record), "payload")} }

// Sniff reports whether data begins like a rollout.
func Sniff(data []byte) bool {
	first := firstRecord(data)
	types := []string{MetaRecord, ItemRecord, CompactedRecord, eventRecord, TurnRecord}
	return slices.Contains(types, first.Get("type").Str) && first.Get("payload").IsObject()
}

func firstRecord(data []byte) gjson.Result {
	return rawjson.Parse(rawjson.FirstLine(data))
}

func (l *Log) add(record gjson.Result, inherited bool) {
	kind := record.Get("type").Str
	switch kind {
	case ItemRecord, CompactedRecord:
		l.entries = append(l.entries, entry{record: record.Raw, isCompacted: kind == CompactedRecord, at: len(l.records)})
	case eventRecord:
		switch kind = record.Get("payload.type").Str; kind {
		case TurnStartEvent:
			l.Window = int(record.Get("payload.model_context_window").Int())
		case TokenCountEvent:
			if used := record.Get("payload.info.last_token_usage.total_tokens"); used.Exists() && len(l.entries) > 0 {
				l.entries[len(l.entries)-1].used = int(used.Int())
			}
		case rollbackEvent:
			l.rollBack(record.Get("payload.num_turns").Int())
			return
		default:
			return
		}
	}
	l.records = append(l.records, Record{Raw: record.Raw, Type: kind, Inherited: inherited})
}

// usedByLastWork returns the count for Log.Used.
func (l *Log) usedByLastWork() int {
	used := 0
	for i, e := range slices.Backward(l.entries) {
		if e.isCompacted || l.isSummary(i) {
			used = 0
		} else if used = cmp.Or(used, e.used); used > 0 && e.item().IsWork() {
			break
		}
	}
	return used
}

// rollBack forgets the latest turns, and with them any compaction that happened in one.
func (l *Log) rollBack(turns int64) {
	for i := len(l.entries) - 1; i >= l.preamble && turns > 0; i-- {
		if e := l.entries[i]; !e.isCompacted && e.item().IsTyped() {
			l.entries = l.entries[:i]
			turns--
		}
	}
	if turns > 0 {
		l.preamble = len(l.entries)
	}
}

// Live returns what the model would be sent next. If part of that is in a file that is missing, it returns the rest and an error.
func (l *Log) Live() ([]Item, error) {
	if l.gap != nil && l.Compactions() == 0 {
		return liveAt(l.entries), l.gap
	}
	return liveAt(l.entries), nil
}

// Compactions returns how many compactions the thread has had.
func (l *Log) Compactions() int {
	count := 0
	for _, e := range l.entries {
		if e.isCompacted {
			count++
		}
	}
	return count
}

// LastWork returns the live context as it was when the model last worked, up to any
// compaction since then. WasCompacted says whether there has been one.
func (l *Log) LastWork() (items []Item, wasCompacted bool) {
	end := len(l.entries)
	for i, e := range slices.Backward(l.entries) {
		switch {
		case e.isCompacted:
			end, wasCompacted = i, true
		case l.isSummary(i):
			end = i
		case e.item().IsWork():
			return liveAt(l.entries[:end]), wasCompacted
		}
	}
	return nil, wasCompacted
}

// isSummary reports whether an entry is the model's answer to a request for a summary, which is logged like any other.
func (l *Log) isSummary(i int) bool {
	e := l.entries[i]
	if rawjson.Spelled(gjson.Parse(e.record), "metadata").Get("compaction_output").Bool() {
		return true
	}
	// Older releases do not label it.
	if i+1 == len(l.entries) || !l.entries[i+1].isCompacted || e.get("payload.role").Str != "assistant" {
		return false
	}
	summary, text := l.entries[i+1].get("payload.message").Str, e.item().Text()
	return text != "" && strings.HasSuffix(summary, text)
}

// lastCompaction returns an index, or -1.
func lastCompaction(entries []entry) int {
	last := len(entries) - 1
	for last >= 0 && !entries[last].isCompacted {
		last--
	}
	return last
}

func liveAt(entries []entry) []Item {
	var live []Item
	start := lastCompaction(entries) + 1
	if start > 0 {
		live = keptBy(entries[start-1], entries[:start-1])
	}
	for _, e := range entries[start:] {
		if item := e.item(); item.IsObject() {
			live = append(live, item)
		}
	}
	return live
}

// keptBy returns what a compaction left of the entries before it.
func keptBy(compacted entry, before []entry) []Item {
	var kept []Item
	if history := compacted.get("payload.replacement_history"); history.IsArray() {
		for _, item := range rawjson.Elements(history) {
			kept = append(kept, Item{item})
		}
		return kept
	}
	// Old releases logged only the summary, and put the user's messages before it.
	for _, e := range before {
		if item := e.item(); !e.isCompacted && item.IsTyped() {
			kept = append(kept, item)
		}
	}
	return append(kept, summaryItem(compacted.get("payload.message")))
}
