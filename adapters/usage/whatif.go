package usage

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A WhatIf compares what one host's sessions would cost alone, as the host is today, with what they would cost with tokenstamp.
// It leaves out the requests that were not sent a session's own context.
type WhatIf struct {
	Host  string `json:"host"`
	Title string `json:"title"`

	Actual      Outcome `json:"actual"` // as logged
	HostAlone   Outcome `json:"hostAlone"`
	AsInstalled Outcome `json:"asInstalled"`
	AtDefault   Outcome `json:"atDefault"` // with tokenstamp, but only when the host would compact
	// Early is as installed, with the host's limit at LongSessions.Threshold. EarlyAlone is the host alone with that limit.
	Early      Outcome `json:"early"`
	EarlyAlone Outcome `json:"earlyAlone"`
	Setting    string  `json:"setting"` // what sets that limit, or "" if the host compacts that early already

	// Moments has one entry for each compaction as installed.
	Moments []Moment `json:"moments"`
	// Long counts the logs in which something would be compacted, and Replayed those of them that were compacted for real.
	// Only those show recalls, names and edits, and only as installed.
	Long     int `json:"long"`
	Replayed int `json:"replayed"`

	addsToSummary bool
	// missed is the dollars that compacting would have saved in the logs that had tokenstamp and were never compacted.
	missed float64
}

// An Outcome is the input of some sessions, with the requests for summaries and recalls.
type Outcome struct {
	Sent        int     `json:"sent"`
	Cost        int     `json:"cost"` // in tokens at the plain price
	Dollars     float64 `json:"dollars"`
	Compactions int     `json:"compactions"`
	Recalls     int     `json:"recalls"`
	// Names and Edits count what the agent used, and how much of it was still there.
	Names window.Share `json:"names"`
	Edits window.Share `json:"edits"`
}

// A Moment is when a compaction would have happened.
type Moment struct {
	Session string `json:"session"`
	Agent   string `json:"agent,omitempty"` // set for a sub-agent of that session
	Before  string `json:"before"`          // the id of the response whose request is the first to shrink
	Tokens  int    `json:"tokens"`          // of the history then, in cl100k_base
	// Estimated says that the log was played by its sizes alone, so the real moment may be a little earlier or later.
	Estimated bool `json:"estimated,omitzero"`
}

func (o *Outcome) add(p window.Outcome) {
	o.Sent += int(p.Sent)
	o.Cost += int(math.Round(p.Cost))
	o.Dollars += p.Dollars
	o.Compactions += p.Compactions
	o.Recalls += p.Recalls
	o.Names.Add(p.Names)
	o.Edits.Add(p.Edits)
}

// The scenarios that each log is played in.
const (
	hostAlone = iota
	asInstalled
	atDefault
	early
	earlyAlone
	scenarios // how many there are
)

// replayedBytes is how much of the newest long logs is compacted for real. That takes ten
// times as long as reading them, and the sizes of the other logs tell nearly as much.
const replayedBytes = 32 * files.MiB

// A forecast is what would have become of one log.
type forecast struct {
	*digest
	window    int // the size of the model's context
	scenarios [scenarios]window.Scenario
	actual    window.Outcome
	bySizes   [scenarios]window.Outcome
	// replayed is as installed, and nil unless the log was compacted for real. The advice
	// rests on that one scenario, and no other is worth the time that compacting takes.
	replayed *window.Outcome
}

// whatIf plays every log by the sizes of its requests, and with forReal the newest long ones by their text too.
func (l *library) whatIf(ctx context.Context, query Query, forReal bool) ([]WhatIf, error) {
	all := []WhatIf{}
	for _, h := range hosts.All() {
		forecasts, err := l.forecasts(ctx, h, query, forReal)
		if err == nil && forReal {
			err = l.replay(ctx, query, forecasts)
		}
		if err != nil {
			return nil, err
		}
		if len(forecasts) == 0 {
			continue
		}
		w := WhatIf{Host: h.Name, Title: h.Title, addsToSummary: h.AddsToSummary}
		if size := forecasts[len(forecasts)-1].window; query.Threshold < h.Logs.Threshold(size) {
			w.Setting = h.Logs.Setting(query.Threshold, size)
		}
		w.addUp(forecasts, l.installed[h.Name])
		all = append(all, w)
	}
	sortBy(all, func(w WhatIf) (int, string) { return w.Actual.Sent, w.Host })
	return all, nil
}

// forecasts returns one for each of a host's logs that the query covers, the oldest first.
func (l *library) forecasts(ctx context.Context, h host.Host, query Query, forReal bool) ([]*forecast, error) {
	// A bad setting should not keep a user from the plain report, which then goes by the defaults.
	options := compaction.DefaultOptions(nil)
	if configured, err := settings.LoadFor(h.Name, nil); err == nil {
		configured.Scorer, configured.NoArchive = settings.ScorerLocal, true
		options = configured.Options()
	} else if forReal {
		return nil, err
	}
	played := scenarios
	if !forReal && !h.AddsToSummary {
		played = asInstalled + 1 // the advice needs no more
	}
	var forecasts []*forecast
	for _, d := range l.logsOf(h, query) {
		f := &forecast{digest: d, actual: actual(d.requests(), query)}
		if f.actual.Sent == 0 {
			continue
		}
		f.plan(h, query, options)
		requests := f.sizes(query)
		for i, scenario := range f.scenarios[:played] {
			var err error
			if f.bySizes[i], err = f.play(ctx, requests, scenario); err != nil {
				return nil, err
			}
		}
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

// actual adds up those of some requests that a query covers.
func actual(requests iter.Seq[*step], query Query) (sum window.Outcome) {
	for s := range requests {
		if query.counts(s) {
			sum.Sent += window.Billed(s.Billed.Sent())
			sum.Cost += s.cost.Tokens
			sum.Dollars += s.cost.Dollars
			if s.wasCompacted() {
				sum.Compactions++
			}
		}
	}
	return sum
}

// limits returns the size of the model's context in a log, and where the host would compact it today.
func (d *digest) limits(h host.Host) (size, threshold int) {
	const largestWindow = 1_000_000
	before, automatic := 0, 0
	for s := range d.requests() {
		size = max(size, int(s.model.Window))
		if s.Billed.Sent() > size {
			size = largestWindow // the user has chosen the model's larger one
		}
		if s.Compacted && !s.Asked && !s.Shortened {
			automatic = max(automatic, before)
		}
		before = s.Billed.Sent()
	}
	if d.Window > 0 {
		return d.Window, h.Logs.Threshold(d.Window)
	}
	// A summary well under the default shows that the user has a smaller window, or has set a limit.
	threshold = h.Logs.Threshold(size)
	if automatic < LeastThreshold || !isEarly(automatic, threshold) {
		return size, threshold
	}
	return size, automatic
}

// isEarly reports whether a context of some size is too small for the host to have compacted it unasked.
func isEarly(size, threshold int) bool { return size < threshold*8/10 }

func (f *forecast) plan(h host.Host, query Query, options compaction.Options) {
	var threshold int
	f.window, threshold = f.limits(h)
	installed, whenHostDoes := window.AtOwnMoments, window.AtHostsMoments
	if h.AddsToSummary {
		installed, whenHostDoes = window.HostAndHandover, window.HostAndHandover
	}
	scenario := func(compactor window.Compactor, threshold int) window.Scenario {
		return window.Scenario{Compactor: compactor, Threshold: window.Billed(threshold), ComesFirst: h.Logs.ComesFirst, Options: options, SizesOnly: true}
	}
	lower := min(query.Threshold, threshold)
	f.scenarios = [scenarios]window.Scenario{
		hostAlone:   scenario(window.HostAlone, threshold),
		asInstalled: scenario(installed, threshold),
		atDefault:   scenario(whenHostDoes, threshold),
		early:       scenario(installed, lower),
		earlyAlone:  scenario(window.HostAlone, lower),
	}
}

// sizes returns the log's requests without their text.
func (f *forecast) sizes(query Query) []window.Request {
	requests := make([]window.Request, 0, len(f.Steps))
	before := 0
	for s := range f.requests() {
		r := f.request(s, query)
		r.Asked = r.Asked || s.Compacted && !s.Shortened && before > 0 && isEarly(before, int(f.scenarios[hostAlone].Threshold))
		requests, before = append(requests, r), s.Billed.Sent()
	}
	return requests
}

func (d *digest) request(s *step, query Query) window.Request {
	return window.Request{
		ID: s.ID, Time: timeAt(s.Time), Model: d.Models[s.Model], Input: host.InputOf(s.Billed), Words: int(s.Words), Work: int(s.Work), Edits: int(s.Calls.Edits),
		AtPrompt: s.AtPrompt, AfterCompaction: s.wasCompacted(), Asked: s.Asked, IsLeftOut: !query.counts(s),
	}
}

// play returns the outcome of a scenario. Where nothing is compacted, or was, that is the log itself.
func (f *forecast) play(ctx context.Context, requests []window.Request, scenario window.Scenario) (window.Outcome, error) {
	outcome, err := window.Simulate(ctx, requests, scenario)
	if outcome.Compactions == 0 && f.actual.Compactions == 0 {
		outcome.Sent, outcome.Cost, outcome.Dollars = f.actual.Sent, f.actual.Cost, f.actual.Dollars
	}
	return outcome, err
}

func (f *forecast) isLong() bool { return f.bySizes[asInstalled].Compactions > 0 }

// replay reads the newest long logs again, since compacting needs their text.
func (l *library) replay(ctx context.Context, query Query, forecasts []*forecast) error {
	var chosen []logFile
	byPath := map[string]*forecast{}
	room := int64(replayedBytes)
	for _, f := range slices.Backward(forecasts) {
		if file := (logFile{path: f.Path, state: f.File}); f.isLong() && f.File.Size > 0 && (room > 0 || query.ReplayAll) {
			chosen, byPath[f.Path] = append(chosen, file), f
			room -= file.unpackedSize()
		}
	}
	var mu sync.Mutex // guards l.problems
	return l.eachLog(ctx, "Replaying", chosen, func(file logFile) {
		err := withSession(file, func(session *adapters.Transcript, _ host.Host) error {
			return byPath[file.path].replay(ctx, session, query)
		})
		if err != nil && ctx.Err() == nil {
			mu.Lock()
			defer mu.Unlock()
			l.problems = append(l.problems, Problem{Path: file.path, Message: "it is replayed by its sizes alone: " + err.Error()})
		}
	})
}

func (f *forecast) replay(ctx context.Context, session *adapters.Transcript, query Query) error {
	// The log may have grown since its digest was made, and what is new is left out.
	requests, withText := f.sizes(query), host.Requests(session)
	if len(withText) < len(requests) {
		return errors.New("the log has changed")
	}
	for i := range requests {
		requests[i].Added, requests[i].Reply = withText[i].Added, withText[i].Reply
	}
	scenario := f.scenarios[asInstalled]
	scenario.SizesOnly = false
	outcome, err := f.play(ctx, requests, scenario)
	if err == nil {
		f.replayed = &outcome
	}
	return err
}

// outcome returns the best that is known of a scenario. Sizes alone show no recalls, so a cost with cuts
// that rests on them is corrected: by how far the sizes were off in the logs that were replayed.
func (f *forecast) outcome(scenario int, correction float64) window.Outcome {
	if a, b := f.scenarios[scenario], f.scenarios[asInstalled]; f.replayed != nil && a.Compactor == b.Compactor && a.Threshold == b.Threshold {
		return *f.replayed
	}
	outcome := f.bySizes[scenario]
	if len(outcome.Cuts) > 0 {
		outcome.Cost *= correction
		outcome.Dollars *= correction
	}
	return outcome
}

// addUp sums the forecasts. Installed is since when the host has had tokenstamp, or zero.
func (w *WhatIf) addUp(forecasts []*forecast, installed time.Time) {
	var replayed, guessed float64
	for _, f := range forecasts {
		if f.replayed != nil {
			replayed += f.replayed.Dollars
			guessed += f.bySizes[asInstalled].Dollars
			w.Replayed++
		}
	}
	correction := 1.0
	if guessed > 0 {
		correction = replayed / guessed
	}
	sums := [scenarios]*Outcome{hostAlone: &w.HostAlone, asInstalled: &w.AsInstalled, atDefault: &w.AtDefault, early: &w.Early, earlyAlone: &w.EarlyAlone}
	w.Moments = []Moment{}
	for _, f := range forecasts {
		w.Actual.add(f.actual)
		for scenario, sum := range sums {
			sum.add(f.outcome(scenario, correction))
		}
		if f.isLong() {
			w.Long++
		}
		withUs := f.outcome(asInstalled, correction)
		if !installed.IsZero() && f.Steps[0].Time > installed.UnixMilli() && f.actual.Compactions == 0 {
			w.missed += f.actual.Dollars - withUs.Dollars
		}
		for _, cut := range withUs.Cuts {
			moment := Moment{Session: f.session(), Before: cut.Before, Tokens: cut.Tokens, Estimated: f.replayed == nil}
			if f.IsSubagent {
				moment.Agent = f.ID
			}
			w.Moments = append(w.Moments, moment)
		}
	}
}
