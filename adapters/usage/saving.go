package usage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// What did tokenstamp save? The bills say what the sessions cost with it, rewrites and recalls included.
// What they would have cost without is found by playing them again with the host alone: each request
// grows as it really did, our compactions do not happen, and the requests that only a recall caused fall away.

// A Saving compares the sessions that had tokenstamp with what the host alone would have made of them.
type Saving struct {
	Since time.Time `json:"since,omitzero"` // the install, or the first compaction if that is earlier
	Balance
	Hosts []HostBalance `json:"hosts"`
	// Harm has the signs that an agent missed something.
	Harm []Sign `json:"harm"`
	// The mean cost of a request in the sessions without tokenstamp and with it. The work differs, so they prove nothing.
	CostPerRequestBefore float64 `json:"costPerRequestBefore"`
	CostPerRequestAfter  float64 `json:"costPerRequestAfter"`

	unmatched map[string]int // by the title of a host that keeps no logs, its compactions that no export shows
}

// A Balance is what some sessions cost, and would have cost with the host alone.
type Balance struct {
	Sessions int `json:"sessions"`
	Cost
	HostAlone        float64 `json:"hostAlone"` // in tokens at the plain price
	HostAloneDollars float64 `json:"hostAloneDollars"`
	Share            float64 `json:"share"` // of that which was saved. A loss is negative.

	Compactions int `json:"compactions"` // in which we cut the history, or added to the host's summary by design
	Fallbacks   int `json:"fallbacks"`   // in which the host summarized since we could not
	Recalls     int `json:"recalls"`
}

// A HostBalance is one host's part of a Saving.
type HostBalance struct {
	Host  string `json:"host"`
	Title string `json:"title"`
	Balance

	addsToSummary bool
}

func (b *Balance) add(other Balance) {
	b.Sessions += other.Sessions
	b.Cost.add(other.Cost)
	b.HostAlone += other.HostAlone
	b.HostAloneDollars += other.HostAloneDollars
	b.Compactions += other.Compactions
	b.Fallbacks += other.Fallbacks
	b.Recalls += other.Recalls
	if b.HostAloneDollars > 0 {
		b.Share = 1 - b.Dollars/b.HostAloneDollars
	}
}

// A Sign is how often something happens in 100 requests: soon after one of our compactions, and in long sessions otherwise.
type Sign struct {
	Name  string  `json:"name"`
	Count int     `json:"count"` // soon after
	After float64 `json:"after"`
	Usual float64 `json:"usual"`
}

const (
	// soon is how many requests after a compaction are watched for harm.
	soon = 10
	// settled is the size of context from which a request counts towards the usual rate. Before that, little can be read again.
	settled = 50_000
)

// A run is what the record of a compaction adds to a log.
type run struct {
	at         int64
	isChosen   bool // by the plugin, and not by the host or the user
	wasWarm    bool
	isFallback bool
	restored   int // how many of our tokens were added to the host's summary
	isCut      bool
	threshold  int // the host's own, or 0
}

// saving returns nil if no session of the query had tokenstamp.
func (l *library) saving(ctx context.Context, query Query) (*Saving, error) {
	saving := &Saving{Hosts: []HostBalance{}, unmatched: map[string]int{}}
	l.addRuns(query, saving.unmatched)
	var before, after Day
	var harm harmTally
	for _, h := range hosts.All() {
		since, withUs := l.sessionsWithUs(h)
		var balance Balance
		counted := sessionSet{}
		for _, d := range l.logsOf(h, query) {
			harm.addLog(d, query)
			own, requests := d.balance(query)
			period := &before
			if withUs[d.sessionKey()] && requests > 0 {
				period, counted[d.sessionKey()] = &after, true
				if err := d.addHostAlone(ctx, h, query, &own); err != nil {
					return nil, err
				}
				balance.add(own)
			}
			period.Requests += requests
			period.add(own.Cost)
		}
		if balance.Sessions = len(counted); len(counted) > 0 {
			saving.Hosts = append(saving.Hosts, HostBalance{Host: h.Name, Title: h.Title, Balance: balance, addsToSummary: h.AddsToSummary})
			saving.Since = earlier(saving.Since, since)
			saving.add(balance)
		}
	}
	if len(saving.Hosts) == 0 && len(saving.unmatched) == 0 {
		return nil, nil
	}
	saving.Harm = harm.signs()
	saving.CostPerRequestBefore = before.Tokens / float64(max(before.Requests, 1))
	saving.CostPerRequestAfter = after.Tokens / float64(max(after.Requests, 1))
	return saving, nil
}

// addRuns puts each recorded compaction on the request that followed it. OpenCode's exports show ours in no other way.
func (l *library) addRuns(query Query, unmatched map[string]int) {
	if l.DataDir == "" {
		return
	}
	byID := map[sessionKey][]*digest{}
	for _, d := range l.digests {
		byID[sessionKey{d.Host, d.ID}] = append(byID[sessionKey{d.Host, d.ID}], d)
	}
	addRun := func(_ int64, record runs.Record) bool {
		h, err := hosts.Find(record.Host)
		if err != nil || record.Imported || record.Skipped() {
			return true
		}
		r := &run{
			at: record.CreatedAt.UnixMilli(), restored: record.Restored.Tokens,
			isChosen: record.Chosen != "", wasWarm: record.Chosen == string(window.Costly),
			isFallback: record.Fallback != "", isCut: record.Fallback == "" && !h.AddsToSummary,
		}
		// On a resume, Claude Code names a higher threshold until it has had a response.
		if record.Chosen != string(window.OnResume) {
			r.threshold = record.Threshold
		}
		logs := byID[sessionKey{record.Host, cmp.Or(record.AgentID, record.SessionID)}]
		isWanted := len(l.Paths) == 0 && (l.Host == "" || l.Host == h.Name) &&
			query.spans(r.at) && query.covers(&digest{Project: record.Project})
		if !slices.ContainsFunc(logs, r.addTo) && h.Logs.Folders == nil && isWanted {
			unmatched[h.Title]++
		}
		return true
	}
	records, err := runs.Files(l.DataDir)
	for _, file := range records {
		err = cmp.Or(err, file.Scan(0, addRun))
	}
	if err != nil {
		l.problems = append(l.problems, Problem{Path: l.DataDir, Message: "the record of compactions: " + err.Error()})
	}
}

// addTo looks at the requests on both sides of the record's time, since a host may date a response from before it asked us.
func (r *run) addTo(d *digest) bool {
	var found, before *step
	for s := range d.requests() {
		hasShrunk := s.wasCompacted() || before != nil && s.Billed.Sent() < before.Billed.Sent()
		if hasShrunk && s.run == nil && !s.IsCopy {
			found = s
		} else if s.Time < r.at {
			found = nil
		}
		if s.Time >= r.at {
			break
		}
		before = s
	}
	if found != nil {
		found.run, found.Shortened = r, found.Shortened || r.isCut
	}
	return found != nil
}

// sessionsWithUs returns when a host first had tokenstamp, and the sessions that went on after that while it had.
func (l *library) sessionsWithUs(h host.Host) (since time.Time, sessions sessionSet) {
	since, isInstalled := l.installed[h.Name]
	logs, sessions := l.logsOf(h, Query{}), sessionSet{}
	var latest int64 // of our compactions
	for _, d := range logs {
		for s := range d.stepsWhere((*step).isOurs) {
			sessions[d.sessionKey()] = true
			since, latest = earlier(since, timeAt(s.Time)), max(latest, s.Time)
		}
	}
	for _, d := range logs {
		for s := range d.requests() {
			if !since.IsZero() && s.Time >= since.UnixMilli() && (isInstalled || s.Time <= latest) {
				sessions[d.sessionKey()] = true
			}
		}
	}
	return since.UTC(), sessions
}

// isOurs reports whether we had a part in a compaction just before a request.
func (s *step) isOurs() bool { return s.isOwnRequest() && (s.Shortened || s.run != nil) }

// balance returns what a log really cost.
func (d *digest) balance(query Query) (b Balance, requests int) {
	for s := range d.bills() {
		if !query.counts(s) {
			continue
		}
		b.Cost.add(s.cost)
		b.Recalls += int(s.Calls.Recalls)
		if !s.IsExtra {
			requests++
		}
		if s.run != nil && s.run.isFallback {
			b.Fallbacks++
		} else if s.isOurs() {
			b.Compactions++
		}
	}
	return b, requests
}

// addHostAlone fills in what a log would have cost without us. A summary that the host
// really wrote would have been written anyway, so the stretches between those are played apart.
func (d *digest) addHostAlone(ctx context.Context, h host.Host, query Query, b *Balance) error {
	steps := slices.Collect(d.requests())
	_, threshold := d.limits(h)
	for _, s := range steps {
		if s.run != nil && s.run.threshold > 0 {
			threshold = s.run.threshold
		}
	}
	for _, s := range steps {
		threshold = max(threshold, s.Billed.Sent()) // the host did not compact that one
	}
	b.HostAlone, b.HostAloneDollars = b.Tokens, b.Dollars
	for len(steps) > 0 {
		end := 1
		for end < len(steps) && (!steps[end].Compacted || steps[end].Shortened) {
			end++
		}
		stretch := steps[:end]
		steps = steps[end:]
		if !slices.ContainsFunc(stretch, func(s *step) bool { return s.isOurs() || s.Calls.Recalls > 0 }) {
			continue
		}
		scenario := window.Scenario{Compactor: window.HostAlone, Threshold: window.Billed(threshold), SizesOnly: true}
		outcome, err := window.Simulate(ctx, d.withoutUs(stretch, query), scenario)
		if err != nil {
			return err
		}
		logged := actual(slices.Values(stretch), query)
		b.HostAlone += outcome.Cost - logged.Cost
		b.HostAloneDollars += outcome.Dollars - logged.Dollars
	}
	return nil
}

// withoutUs returns a stretch of requests without what we added to them: a hand-over, and the texts that were recalled.
func (d *digest) withoutUs(stretch []*step, query Query) []window.Request {
	var requests []window.Request
	var added window.Billed // what each request holds of that, until the next cut
	for i, s := range stretch {
		r := d.request(s, query)
		switch {
		case i == 0:
			if s.run != nil {
				added = s.model.Rate.Of(s.run.restored)
			}
			r.AfterCompaction, r.Asked = false, false
			r.Input = lessFresh(r.Input, added)
		case s.Shortened:
			added = 0
			// If the host chose this moment, it would have written its summary here, unless it had done so before.
			r.Asked = s.Asked || s.run != nil && !s.run.isChosen && !slices.ContainsFunc(stretch[1:i], func(s *step) bool { return s.Shortened })
			// A cut leaves the start of the context as it was, so with a warm cache some of it is read.
			r.Cold = s.Billed.CacheRead == 0 && (s.run == nil || !s.run.wasWarm || stretch[i-1].Billed.CacheRead == 0)
		case s.Calls.Recalls > 0 && s.Calls.Recalls == s.Calls.All:
			added += window.Billed(max(s.Billed.Sent()-stretch[i-1].Billed.Sent(), 0))
			continue
		default:
			read := min(r.Input.Read, added)
			r.Input.Read -= read
			r.Input = lessFresh(r.Input, added-read)
		}
		requests = append(requests, r)
	}
	return requests
}

// lessFresh takes tokens off the part of a request that was not cached.
func lessFresh(in window.Input, tokens window.Billed) window.Input {
	for _, part := range []*window.Billed{&in.HourWritten, &in.Written, &in.Plain} {
		taken := min(*part, tokens, in.Size()-1)
		*part -= taken
		tokens -= taken
	}
	return in
}

// A harmTally counts the calls soon after our compactions, and those far from any.
type harmTally struct{ after, usual callRate }

type callRate struct {
	requests int
	callCounts
}

func (t *harmTally) addLog(d *digest, query Query) {
	sinceCompaction, wasOurs := soon, false
	for s := range d.requests() {
		// A step has the calls of the response before it.
		var rate *callRate
		if sinceCompaction < soon && wasOurs {
			rate = &t.after
		} else if sinceCompaction >= soon && s.Billed.Sent() >= settled {
			rate = &t.usual
		}
		if rate != nil && query.counts(s) {
			rate.requests++
			rate.Recalls += s.Calls.Recalls
			rate.Rereads += s.Calls.Rereads
			rate.FailedEdits += s.Calls.FailedEdits
		}
		sinceCompaction++
		if s.wasCompacted() {
			sinceCompaction, wasOurs = 0, s.isOurs()
		}
	}
}

func (t *harmTally) signs() []Sign {
	if t.after.requests == 0 {
		return []Sign{}
	}
	sign := func(name string, after, usual int32) Sign {
		return Sign{
			Name: name, Count: int(after),
			After: 100 * float64(after) / float64(t.after.requests), Usual: 100 * float64(usual) / float64(max(t.usual.requests, 1)),
		}
	}
	return []Sign{
		sign("recalls", t.after.Recalls, t.usual.Recalls),
		sign("files read again", t.after.Rereads, t.usual.Rereads),
		sign("failed edits", t.after.FailedEdits, t.usual.FailedEdits),
	}
}
