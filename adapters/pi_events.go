package adapters

import (
	"fmt"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// addEvents fills in the whole session.
func (l *piLog) addEvents(session *Transcript, live []int) {
	isLive, onBranch := setOf(live), map[int]bool{}
	for i := len(l.entries) - 1; i >= 0; i = l.entries[i].parent {
		onBranch[i] = true
	}
	answered := -1 // the event of the newest response, if that was billed
	for i, entry := range l.entries {
		record := entry.record
		event := Event{Time: timeOf(record.Get("timestamp")), Raw: record.Raw, Live: isLive[i], Abandoned: !onBranch[i]}
		switch entry.kind {
		case "session":
			session.ID, session.Project = entry.id, record.Get("cwd").Str
			session.ParentID = rawjson.First(record, "parentSession", "branchedFrom").Str
		case piCompaction:
			event.Compaction = &Compaction{Kept: l.messages(l.contextAt(i)), TokensBefore: count(record, "tokensBefore")}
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
