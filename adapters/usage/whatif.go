package usage

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

// Prices of an input token, in plain ones. A provider that charges nothing for writing its cache logs no writes.
const (
	cacheReadPrice  = 0.1
	cacheWritePrice = 1.25
)

// A WhatIf compares what one host's sessions sent with what they would have sent with tokenstamp.
type WhatIf struct {
	Host      string  `json:"host"`
	Title     string  `json:"title"`
	Actual    Outcome `json:"actual"`
	AtDefault Outcome `json:"atDefault"` // compacting where the host does
	Early     Outcome `json:"early"`     // compacting at LongSessions.Threshold
	Setting   string  `json:"setting"`   // what makes the host compact that early, or "" if it does so already
}

// An Outcome is the input of some sessions, with the requests for the host's summaries.
type Outcome struct {
	Sent        int `json:"sent"`
	Cost        int `json:"cost"` // in plain tokens, with cache prices applied
	Compactions int `json:"compactions"`
}

func (o *Outcome) add(p Outcome) {
	*o = Outcome{o.Sent + p.Sent, o.Cost + p.Cost, o.Compactions + p.Compactions}
}

func outcomeOf(b Billed) Outcome {
	cost := float64(b.Input) + cacheWritePrice*float64(b.CacheWrite) + cacheReadPrice*float64(b.CacheRead)
	return Outcome{Sent: b.Sent(), Cost: int(math.Round(cost))}
}

// whatIf reads the long logs again, since compaction needs their text. The others would have sent what they did.
func (l *library) whatIf(ctx context.Context, source Source, query Query) ([]WhatIf, error) {
	configured, err := settings.Load(nil)
	if err != nil {
		return nil, err
	}
	configured.Scorer, configured.NoArchive = settings.ScorerLocal, true

	byHost, windows := map[string]*WhatIf{}, map[string]int{}
	add := func(host string, actual, atDefault, early Outcome) {
		w := entry(byHost, host)
		w.Actual.add(actual)
		w.AtDefault.add(atDefault)
		w.Early.add(early)
	}
	var long []logFile
	byPath := map[string]*digest{}
	for _, d := range l.digests {
		switch actual, isLong := d.outcome(query); {
		case actual.Sent == 0:
		case isLong:
			long, byPath[d.Path] = append(long, logFile{path: d.Path, state: d.File}), d
		default:
			add(d.Host, actual, actual, actual)
		}
	}

	var mu sync.Mutex // guards byHost, windows and l.problems
	err = source.eachLog(ctx, "Replaying", long, func(file logFile) {
		d := byPath[file.path]
		actual, _ := d.outcome(query)
		r, err := replayLog(ctx, file, replay{digest: d, query: query, ratios: l.ratios, settings: configured})
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			l.problems = append(l.problems, Problem{d.Path, "it is not in the replay: " + err.Error(), false})
			return
		}
		actual.add(r.summaries)
		add(d.Host, actual, r.atDefault, r.early)
		windows[d.Host] = max(windows[d.Host], r.window)
	})

	var all []WhatIf
	for _, h := range hosts.All() {
		w := byHost[h.Name]
		if w == nil {
			continue
		}
		w.Host, w.Title = h.Name, h.Title
		if window := cmp.Or(windows[h.Name], usualWindows[0]); query.Threshold < h.Logs.Threshold(window) {
			w.Setting = h.Logs.Setting(query.Threshold, window)
		}
		all = append(all, *w)
	}
	sortBy(all, func(w WhatIf) (int, string) { return w.Actual.Sent, w.Host })
	return all, err
}

// outcome adds up the requests of a log's own context that a query covers, and reports whether a compaction would bear on them.
func (d *digest) outcome(query Query) (actual Outcome, isLong bool) {
	if !query.covers(d) {
		return actual, false
	}
	for s := range d.requests() {
		isLong = isLong || s.Compacted || s.Billed.Sent() > query.Threshold
		if query.counts(s) {
			actual.add(outcomeOf(s.Billed))
		}
	}
	return actual, isLong
}
