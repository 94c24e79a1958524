package adapters

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
)

var codexLog = format{
	name: "codex-jsonl", isLog: isRollout, read: readCodex,
	vocabulary: vocabulary{carried: []selector{"agent_message", "context_compaction"}, unsent: []selector{"ghost_snapshot"}},
}

// readCodex reads a rollout, the log that Codex keeps of a thread.
func readCodex(in input) (*Transcript, error) {
	log, err := parseRollout(in.data, in.path)
	if err != nil {
		return nil, err
	}
	session := &Transcript{Notes: log.Notes, Window: log.Window}
	if !in.wantsEvents {
		live, err := log.Live()
		session.Messages = messagesOf(live, RolloutItem.Message)
		return session, err
	}
	if err := log.checkWhole(); err != nil {
		session.Notes = append(session.Notes, err.Error()) // what this file holds was still billed
	}
	thread := &codexThread{Transcript: session, log: log, response: -1, billed: map[string]bool{}}
	for _, record := range log.records {
		thread.add(record)
	}
	// Following the events spares reading the live items a second time.
	for _, event := range session.Events {
		switch {
		case event.Abandoned:
		case event.Compaction != nil:
			session.Messages = slices.Clone(event.Compaction.Kept)
		case event.Message != nil:
			session.Messages = append(session.Messages, event.Message)
		}
	}
	return session, nil
}

// A codexThread turns a rollout's records into events.
type codexThread struct {
	*Transcript
	log      *Rollout
	next     int // the index of the first of the log's entries that is yet to come
	model    string
	response int // the first event of the response whose usage is yet to be logged, or -1

	threads []string // the ids of the headers so far. A fork repeats its parent's.
	author  string   // the one of them in which the current turn took place

	billed     map[string]bool
	total      int  // the running total of tokens
	hasRecords bool // this release logs each request, so the running totals are not needed
}

func (t *codexThread) add(record *rolloutRecord) {
	line := gjson.Parse(record.raw)
	event := Event{Raw: record.raw, Inherited: record.isInherited || t.author != t.ID, Time: timeOf(line.Get("timestamp"))}
	switch record.kind {
	case metaRecord:
		t.addHeader(line.Get("payload"), record.isInherited)
	case turnRecord:
		t.model = line.Get("payload.model").Str
	case turnStartEvent:
		t.startTurn(line.Get("payload.turn_id").Str)
	case itemRecord, compactedRecord:
		t.addEntry(event, record)
	case usageRecord:
		payload := line.Get("payload")
		t.hasRecords, event.Model = true, payload.Get("model").Str
		request := cmp.Or(payload.Get("response_id").Str, payload.Get("thread_token_usage").Raw, record.raw)
		t.bill(event, cmp.Or(payload.Get("thread_id").Str, t.author), request, payload.Get("usage"))
	case tokenCountEvent:
		// The event is repeated without a new request, and then the running total stands still.
		info := line.Get("payload.info")
		if total := codexBilled(info.Get("total_token_usage")).Total(); !t.hasRecords && info.IsObject() && total != t.total {
			t.total = total
			t.bill(event, t.author, fmt.Sprint(total, "-", codexBilled(info.Get("last_token_usage")).Total()), info.Get("last_token_usage"))
		}
	}
}

func (t *codexThread) addHeader(header gjson.Result, inherited bool) {
	id := header.Get("id").Str
	t.threads = append(t.threads, id)
	switch {
	case inherited:
		t.author = id
	case t.ID == "":
		spawner := cmp.Or(header.Get("parent_thread_id").Str, header.Get("source.subagent.thread_spawn.parent_thread_id").Str)
		t.ID, t.author, t.Project = id, id, header.Get("cwd").Str
		t.ParentID = cmp.Or(spawner, header.Get("forked_from_id").Str)
		t.IsSubagent = spawner != "" || header.Get("source.subagent").Exists()
	default:
		t.author = id // the turns that an older fork copies follow its parent's header
	}
}

// startTurn tells a copied turn from the thread's own. Older forks give their copies a new time,
// but ids begin with the time when they were made, so a turn is of the newest thread that is older than it.
func (t *codexThread) startTurn(turn string) {
	author := ""
	for _, thread := range t.threads {
		if isTimeOrdered(thread) && isTimeOrdered(turn) && thread <= turn {
			author = max(author, thread)
		}
	}
	const timeDigits = 13
	if author == "" && isTimeOrdered(t.ID) && isTimeOrdered(turn) && turn[:timeDigits] < t.ID[:timeDigits] {
		author = t.ParentID // some releases copy the turns without the header
	}
	t.author, t.response = cmp.Or(author, t.ID), -1
}

// isTimeOrdered reports whether id is a UUID of version 7.
func isTimeOrdered(id string) bool { return len(id) == 36 && id[14] == '7' }

func (t *codexThread) addEntry(event Event, record *rolloutRecord) {
	i, entries := t.next, t.log.entries
	event.Abandoned = i == len(entries) || entries[i] != record // it was rolled back
	if !event.Abandoned {
		t.next++
	}
	if record.isCompacted() {
		event.Compaction = &Compaction{}
		if !event.Abandoned {
			event.Compaction.Kept = messagesOf(itemsKeptBy(record, entries[:i]), RolloutItem.Message)
		}
		t.Events, t.response = append(t.Events, event), -1
		return
	}
	item := record.item()
	if !item.IsObject() {
		return
	}
	event.Summary = !event.Abandoned && t.log.isSummary(i)
	message := item.Message()
	if t.response < 0 && isFromModel(message) {
		t.response = len(t.Events)
	}
	event.Message = orNil(message)
	t.Events = append(t.Events, event)
}

// isFromModel is also true for reasoning and for the tools that a provider runs, whose role is unknown.
func isFromModel(message *compaction.Message) bool {
	return message.Role == compaction.RoleAssistant || message.Role == compaction.RoleUnknown
}

// bill puts usage, which is logged after its response, on the first event of that.
func (t *codexThread) bill(event Event, thread, id string, figures gjson.Result) {
	usage := Usage{Billed: codexBilled(figures), ID: id, Key: thread + "/" + id}
	if t.billed[usage.Key] || usage.Total() == 0 {
		return
	}
	t.billed[usage.Key] = true
	if t.response < 0 {
		t.response, t.Events = len(t.Events), append(t.Events, event)
	}
	first := &t.Events[t.response]
	usage.Aside = first.Summary
	first.Usage, first.Model, t.response = &usage, cmp.Or(event.Model, t.model), -1
}

// codexBilled takes the cached tokens out of the input, which includes them.
func codexBilled(figures gjson.Result) Billed {
	b := Billed{CacheWrite: count(figures, "cache_write_input_tokens"), CacheRead: count(figures, "cached_input_tokens"), Output: count(figures, "output_tokens")}
	b.Input = max(count(figures, "input_tokens")-b.CacheWrite-b.CacheRead, 0)
	return b
}
