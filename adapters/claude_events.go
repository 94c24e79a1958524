package adapters

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// addClaudeEvents fills in the whole session. Own are those of the records that are not a side chain's.
func addClaudeEvents(session *Transcript, records, own []*claudeRecord) {
	compactions, shortened := claudeCompactions(own)
	bills := claudeBills{newest: map[string]*claudeResponse{}}
	session.Events = make([]Event, 0, len(records))
	for _, record := range records {
		event := Event{Time: timeOf(gjson.Result{Str: record.timestamp}), Raw: record.line, Totals: record.totals()}
		isOwn := !record.sidechain || len(own) == len(records)
		if isOwn {
			event.Message, event.Compaction = record.message(), compactions[record]
			event.Abandoned, event.Summary = record.isRewound, record.summary
			event.Shortened = shortened[record]
			if event.Message == nil {
				event.Reminder = record.reminder()
			}
		}
		if event.Usage, event.Model = bills.add(record); event.Usage != nil {
			event.Usage.Aside = !isOwn || record.kind == claudeProgress
		}
		if event.Usage != nil || event.Totals != nil || isOwn && record.isHistory() {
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

// claudeCompactions returns what each boundary kept, and which of them are tokenstamp's work and not the host's summary.
func claudeCompactions(records []*claudeRecord) (compactions map[*claudeRecord]*Compaction, shortened map[*claudeRecord]bool) {
	compactions, shortened = map[*claudeRecord]*Compaction{}, map[*claudeRecord]bool{}
	var kept []*claudeRecord
	segments := claudeSegments(records)
	for i, after := range segments[1:] {
		before, boundary := segments[i], after[0]
		metadata := gjson.Parse(boundary.body)
		kept, _ = keptBy(metadata, slices.Concat(kept, before))
		compactions[boundary] = &Compaction{Kept: messagesOf(kept, (*claudeRecord).message), Manual: metadata.Get("trigger").Str == "manual"}
		shortened[boundary] = !slices.ContainsFunc(after, func(r *claudeRecord) bool { return r.summary }) &&
			slices.ContainsFunc(after[1:], func(r *claudeRecord) bool { return hasMark(r.body) })
	}
	return compactions, shortened
}

// reminder returns what an attachment sends. Older releases log only what they make that from.
func (r *claudeRecord) reminder() string {
	if r.kind != "attachment" {
		return ""
	}
	switch kind := typeOf(gjson.Parse(r.body)); {
	case kind == "skill_listing", kind == "prompt_snapshot", kind == "command_permissions", strings.HasPrefix(kind, "hook_"):
		return ""
	}
	return cmp.Or(rawjson.Spelled(gjson.Parse(r.line), "rendered").Raw, r.body)
}

// totals reads the record that Claude Code writes as it exits.
func (r *claudeRecord) totals() *Totals {
	if r.kind != claudeTotals {
		return nil
	}
	totals := &Totals{Start: timeOf(gjson.Get(r.line, "startTime"))}
	gjson.Get(r.line, "modelUsage").ForEach(func(model, figures gjson.Result) bool {
		totals.Charges = append(totals.Charges, Charge{model.Str, Billed{
			Input: count(figures, "inputTokens"), CacheRead: count(figures, "cacheReadInputTokens"), Output: count(figures, "outputTokens"),
			CacheWrite: count(figures, "cacheCreationInputTokens"), CacheWriteHour: count(figures, "cacheCreationEphemeral1hInputTokens"),
		}})
		return true
	})
	return totals
}

// claudeBills finds the requests in a log. Each block of a response has a record that repeats the bill so far.
type claudeBills struct {
	newest  map[string]*claudeResponse // by id
	inputs  int                        // how many prompts and results there have been
	prompts int
}

// A claudeResponse is a bill, and where the log stood at its last record.
type claudeResponse struct {
	*Usage
	first           *claudeRecord
	figures         string // as JSON
	inputs, prompts int
}

// add returns the bill of a response that begins with this record. Later records may still raise it.
func (b *claudeBills) add(record *claudeRecord) (usage *Usage, model string) {
	if record.kind == "user" || record.kind == claudeProgress {
		b.inputs++
	}
	if record.isPrompt() {
		b.prompts++
	}
	if !strings.HasPrefix(record.usage, "{") || record.model == "<synthetic>" { // which the host wrote itself
		return nil, ""
	}
	id := cmp.Or(record.responseID, record.uuid, record.line)
	response := b.newest[id]
	var logged Usage
	if response != nil && response.figures == record.usage {
		logged = *response.Usage
	} else {
		logged = claudeUsage(gjson.Parse(record.usage), record.model)
	}
	if response == nil || b.isAnother(response, record, logged) {
		response = &claudeResponse{Usage: new(Usage), first: record}
		b.newest[id], usage, model = response, response.Usage, record.model
	}
	response.inputs, response.prompts = b.inputs, b.prompts
	if usage != nil || logged.Output >= response.Output && (logged.Sent() > 0 || response.Sent() == 0) {
		logged.ID, logged.Key = id, id+"/"+strconv.Itoa(logged.Sent())
		if mayRepeat(id) {
			logged.Key += "/" + response.first.timestamp
		}
		logged.Aside, logged.Unfinished = response.Aside, record.isUnfinished
		*response.Usage, response.figures = logged, record.usage
	}
	return usage, model
}

// isAnother reports whether a record with the id of an earlier response is a new one, as behind a relay that
// repeats ids. The results of parallel calls may stand between the records of one response, but a prompt cannot.
func (b *claudeBills) isAnother(earlier *claudeResponse, record *claudeRecord, logged Usage) bool {
	isSameRequest := record.requestID != "" && record.requestID == earlier.first.requestID && !mayRepeat(earlier.ID)
	isZeroedCopy := (logged.Sent() == 0) != (earlier.Sent() == 0)
	if b.inputs == earlier.inputs || isSameRequest || isZeroedCopy {
		return false
	}
	return logged.Sent() != earlier.Sent() || mayRepeat(earlier.ID) && b.prompts > earlier.prompts
}

// mayRepeat reports whether an id is too short to be a provider's random one.
func mayRepeat(id string) bool { return len(id) < 20 }

// claudeUsage reads a bill. Where it has several iterations, its own figures are the sum of some and leave out the
// others, and the last answering one is the request that was sent the context.
func claudeUsage(figures gjson.Result, model string) Usage {
	usage := Usage{Billed: claudeBilled(figures)}
	if strings.Count(figures.Raw, `"type"`) < 2 { // only an iteration has one
		return usage
	}
	var charges []Charge
	last := -1
	for i, iteration := range rawjson.Elements(figures.Get("iterations")) {
		charges = append(charges, Charge{cmp.Or(iteration.Get("model").Str, model), claudeBilled(iteration)})
		if kind := typeOf(iteration); kind == "message" || kind == "fallback_message" {
			last = i
		}
	}
	if last >= 0 {
		usage.Billed = charges[last].Billed
		charges = slices.Delete(charges, last, last+1)
	}
	usage.Also = charges
	return usage
}

func claudeBilled(figures gjson.Result) (b Billed) {
	for name, value := range rawjson.Members(figures) {
		switch name {
		case "input_tokens":
			b.Input = tokensIn(value)
		case "cache_creation_input_tokens":
			b.CacheWrite = tokensIn(value)
		case "cache_creation":
			b.CacheWriteHour = count(value, "ephemeral_1h_input_tokens")
		case "cache_read_input_tokens":
			b.CacheRead = tokensIn(value)
		case "output_tokens":
			b.Output = tokensIn(value)
		}
	}
	b.CacheWriteHour = min(b.CacheWriteHour, b.CacheWrite)
	return b
}
