package adapters

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

// addClaudeEvents fills in the whole session. Own are those of the records that are not a side chain's.
func addClaudeEvents(session *Transcript, records, own, live []*claudeRecord) {
	abandoned, compactions := claudeSegments(own)
	isOwn, isLive := setOf(own), setOf(live)
	requests := map[string]*Usage{}
	for _, record := range records {
		event := Event{Time: timeOf(gjson.Result{Str: record.timestamp}), Raw: record.line}
		if isOwn[record] {
			event.Message, event.Compaction = record.message(), compactions[record]
			event.Live, event.Abandoned, event.Summary = isLive[record], abandoned[record], record.summary
		}
		// Each block of a response has a record, and the last one knows the whole output.
		if usage, model := record.usage(); usage != nil {
			usage.Aside = !isOwn[record] || record.kind == claudeProgress
			if first := requests[usage.ID]; first == nil {
				requests[usage.ID], event.Usage, event.Model = usage, usage, model
			} else if usage.Output > first.Output {
				*first = *usage
			}
		}
		if event.Usage != nil || isOwn[record] && record.isHistory() {
			session.Events = append(session.Events, event)
		}
	}
	if i := slices.IndexFunc(own, (*claudeRecord).isMessage); i >= 0 {
		describeClaudeSession(session, own[i])
	}
}

func describeClaudeSession(session *Transcript, first *claudeRecord) {
	line := gjson.Parse(first.line)
	session.ID, session.Project = cmp.Or(line.Get("sessionId").Str, line.Get("session_id").Str), line.Get("cwd").Str
	if first.sidechain {
		session.IsSubagent, session.ParentID, session.ID = true, session.ID, line.Get("agentId").Str
	}
}

// claudeSegments goes from one compaction to the next, and finds what was rewound between them and what each kept.
func claudeSegments(records []*claudeRecord) (abandoned map[*claudeRecord]bool, compactions map[*claudeRecord]*Compaction) {
	abandoned, compactions = setOf(records), map[*claudeRecord]*Compaction{}
	var kept []*claudeRecord
	start := 0
	for end := 0; end <= len(records); end++ {
		if end < len(records) && records[end].kind != claudeBoundary {
			continue
		}
		segment := records[start:end]
		for _, record := range withoutRewound(segment) {
			delete(abandoned, record)
		}
		if end < len(records) {
			metadata := gjson.Parse(records[end].body)
			kept, _ = keptBy(metadata, slices.Concat(kept, segment))
			compactions[records[end]] = &Compaction{
				Kept:         messagesOf(kept, (*claudeRecord).message),
				Manual:       metadata.Get("trigger").Str == "manual",
				TokensBefore: count(metadata, "preTokens"),
			}
		}
		start = end
	}
	return abandoned, compactions
}

// usage returns what the response in a record was billed. Older releases log a sub-agent's inside progress records.
func (r *claudeRecord) usage() (usage *Usage, model string) {
	response := gjson.Parse(r.body)
	if r.kind == claudeProgress {
		response = response.Get("message.message")
	} else if r.kind != "assistant" {
		return nil, ""
	}
	figures, model := response.Get("usage"), response.Get("model").Str
	if !figures.IsObject() || model == "<synthetic>" { // which the host wrote itself
		return nil, ""
	}
	return &Usage{
		ID:         cmp.Or(response.Get("id").Str, r.uuid, r.line),
		Input:      count(figures, "input_tokens"),
		CacheWrite: count(figures, "cache_creation_input_tokens"),
		CacheRead:  count(figures, "cache_read_input_tokens"),
		Output:     count(figures, "output_tokens"),
	}, model
}
