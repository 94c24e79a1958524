package adapters

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// addOpenCodeEvents fills in the whole session from an export. Done are the items that no undo took back.
func addOpenCodeEvents(session *Transcript, info gjson.Result, items, done, live []*openCodeItem) {
	session.ID, session.Project = info.Get("id").Str, rawjson.First(info, "directory", "location.directory").Str
	session.ParentID = info.Get("parentID").Str
	session.IsSubagent = session.ParentID != ""

	isLive := setOf(live)
	for i, item := range items {
		event := Event{Time: timeOf(item.info.Get("time.created")), Raw: item.raw, Abandoned: i >= len(done)}
		if !event.Abandoned {
			item = done[i] // an undo may have taken some of its parts
		}
		event.Message, event.Live, event.Summary = orNil(item.message()), isLive[item], item.isSummary()
		if event.Summary && !event.Abandoned {
			kept := openCodeLive(done[:i+1])
			event.Message, event.Live = nil, !slices.ContainsFunc(done[i+1:], (*openCodeItem).isSummary)
			event.Compaction = &Compaction{Kept: messagesOf(kept, (*openCodeItem).message), Manual: item.info.Get("reason").Str == "manual"}
		}
		for step, usage := range items[i].usages(session.IsSubagent) {
			if step > 0 {
				session.Events = append(session.Events, event)
				event = Event{Time: event.Time}
			}
			event.Usage, event.Model = &usage, rawjson.First(item.info, "modelID", "model.id").Str
		}
		if event.Message != nil || event.Usage != nil || event.Compaction != nil {
			session.Events = append(session.Events, event)
		}
	}
}

// usages returns what each request for a message was billed. In V1 a message may
// take several, and then has only the last one's figures itself.
func (item *openCodeItem) usages(isSubagent bool) []Usage {
	steps := item.content.Get(`#(type=="step-finish")#`).Array()
	if len(steps) == 0 {
		steps = []gjson.Result{item.info}
	}
	isVersion2 := !item.info.Get("role").Exists()
	var usages []Usage
	for i, step := range steps {
		figures := step.Get("tokens")
		usage := Usage{ID: item.id, Key: cmp.Or(step.Get("id").Str, item.id), Aside: item.isSummary(), Billed: Billed{
			Input: count(figures, "input"), CacheWrite: count(figures, "cache.write"), CacheRead: count(figures, "cache.read"),
			Output: count(figures, "output"),
		}}
		// A fork gives its copies new ids, and keeps their times and tokens. Sub-agents are not copied, and may run at the same time.
		if created := item.info.Get("time.created"); created.Exists() && !isSubagent {
			usage.Key = fmt.Sprint(created.Raw, "/", i, "/", usage.Billed)
		}
		// Releases of V1 differ in whether the output includes reasoning, which their total shows.
		if isVersion2 || count(figures, "total") > usage.Total() {
			usage.Output += count(figures, "reasoning")
		}
		if usage.Total() > 0 {
			usages = append(usages, usage)
		}
	}
	return usages
}
