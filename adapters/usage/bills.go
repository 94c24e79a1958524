package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// What can only be found by comparing logs: which requests are copies, what no log has a record of, and each model's ratio.

// markCopies leaves one step to stand for each request. A fork copies its parent's, at times with the figures
// zeroed or with its own time, so the fullest stands, and of equals the one in the oldest log.
func markCopies(digests []*digest) {
	steps := 0
	for _, d := range digests {
		steps += len(d.Steps)
	}
	originals, billed := make(map[uint64]*step, steps), make(map[response]bool, steps)
	for _, d := range digests {
		for s := range d.bills() {
			if s.Billed.Sent() > 0 {
				billed[d.response(d.ID, s)] = true
			}
			switch other := originals[s.Request]; {
			case s.IsCopy:
			case other == nil:
				originals[s.Request] = s
			case s.Billed.Total() > other.Billed.Total():
				originals[s.Request], other.IsCopy = s, true
			default:
				s.IsCopy = true
			}
		}
	}
	for _, d := range digests {
		// A thread of Codex may begin with its parent's counts, and nothing but their figures shows it.
		isReplaying := d.Parent != "" && d.Parent != d.ID && d.Host == codex
		for s := range d.bills() {
			isReplaying = isReplaying && billed[d.response(d.Parent, s)]
			isZeroed := s.Billed.Sent() == 0 && s.ID != "" && billed[d.response(d.ID, s)]
			s.IsCopy = s.IsCopy || isReplaying || isZeroed
		}
	}
}

// codex is the host whose logs may give a response no id. Its figures then stand in, which mean something only within a thread.
const codex = "codex"

type response struct{ thread, id string }

func (d *digest) response(thread string, s *step) response {
	if d.Host != codex {
		thread = ""
	}
	return response{thread, s.ID}
}

// unloggedRequests is the key of the steps that addUnlogged makes.
const unloggedRequests = 1

// addUnlogged adds what a host's own totals have beyond the requests in its logs: its summaries, its
// side requests, and output that was logged before the response ended.
//
// A total counts from its start, through resumes and forks, and includes sub-agents. So what is new
// in one is the difference from the total before it, which for a fork is the last one of its parent.
func addUnlogged(digests []*digest) {
	bySession, byStart := map[sessionKey][]*digest{}, map[int64][]*digest{}
	for _, d := range digests {
		bySession[d.sessionKey()] = append(bySession[d.sessionKey()], d)
		for _, t := range d.Totals {
			if logs := byStart[t.Start]; len(logs) == 0 || logs[len(logs)-1] != d {
				byStart[t.Start] = append(logs, d)
			}
		}
	}
	extra, covered := map[*digest][]step{}, map[uint64]bool{}
	for _, d := range digests {
		for _, t := range d.Totals {
			base, from, hasBase := d.baseOf(t, byStart[t.Start])
			if !hasBase && len(byStart[t.Start]) == 1 && d.beginsWithCopy() {
				continue // it may count a parent's requests, and nothing tells how many
			}
			logged := d.loggedBetween(from, t.Before, bySession[d.sessionKey()], covered)
			extra[d] = append(extra[d], d.unlogged(t, base, logged)...)
		}
	}
	for _, d := range digests {
		for s := range d.bills() {
			s.Unfinished = s.Unfinished && !covered[s.Request]
		}
		d.Steps = append(d.Steps, extra[d]...)
	}
}

// loggedBetween returns the charges of a period in this log and the others of its session, and enters their keys in covered.
func (d *digest) loggedBetween(from, before int64, session []*digest, covered map[uint64]bool) (logged []adapters.Charge) {
	for _, other := range session {
		for s := range other.bills() {
			isInTotal := !s.IsCopy || other == d && s.Billed.Sent() > 0
			if isInTotal && s.Time >= from && s.Time < before {
				logged = append(logged, adapters.Charge{Model: other.Models[s.Model], Billed: s.Billed})
				covered[s.Request] = true
			}
		}
	}
	return logged
}

func (d *digest) beginsWithCopy() bool {
	for s := range d.requests() {
		return s.IsCopy
	}
	return true // those that it has are zeroed
}

// baseOf returns the total that another one carries on from, and the time from which requests are new.
// That is the newest earlier total, in any of the related logs, whose last response this log has too.
func (d *digest) baseOf(t total, related []*digest) (base total, from int64, ok bool) {
	// Without a base, all requests since another count ended are taken to be in this one. That can only add too little.
	for _, c := range d.Totals {
		if c.After < t.After {
			from = c.After + 1
		}
	}
	for i, other := range related {
		for _, c := range other.Totals {
			isEarlier := c.After < t.After || c.After == t.After && i < slices.Index(related, d)
			if c.Start != t.Start || !isEarlier || ok && c.After <= base.After {
				continue
			}
			if other == d || slices.ContainsFunc(d.Steps, func(s step) bool { return s.ID == c.LastID }) {
				base, from, ok = c, c.After+1, true
			}
		}
	}
	return base, from, ok
}

// unlogged returns what a total has beyond its base and the logged requests.
// A relay may answer under another model's name, so no more is added than is missing over all models.
func (d *digest) unlogged(t, base total, logged []adapters.Charge) (steps []step) {
	var missing Billed
	byModel, loggedAs := map[string]Billed{}, map[string]string{}
	enter := func(model string, b Billed, sign int) {
		add := func(sum, n int) int { return sum + sign*n }
		missing, byModel[plainModel(model)] = missing.With(b, add), byModel[plainModel(model)].With(b, add)
	}
	for _, c := range t.Charges {
		enter(c.Model, c.Billed, +1)
	}
	for _, c := range base.Charges {
		enter(c.Model, c.Billed, -1)
	}
	for _, c := range logged {
		enter(c.Model, c.Billed, -1)
		loggedAs[plainModel(c.Model)] = c.Model
	}
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		share := byModel[model].With(missing, func(own, all int) int { return max(min(own, all, mostTokens), 0) })
		share.CacheWriteHour = min(share.CacheWriteHour, share.CacheWrite)
		missing = missing.With(share, func(all, own int) int { return all - own })
		if share.Total() > 0 {
			steps = append(steps, step{Request: unloggedRequests, Time: t.After, Model: d.modelOf(cmp.Or(loggedAs[model], model)), Billed: share, Aside: true, IsExtra: true})
		}
	}
	return steps
}

// addPrices gives each step its model, and the cost of its input.
func addPrices(digests []*digest) {
	models := map[string]*window.Model{}
	for _, d := range digests {
		for s := range d.bills() {
			name := d.Models[s.Model]
			if models[name] == nil {
				models[name] = new(window.ModelNamed(name))
			}
			prices := models[name].Prices
			if s.Request == unloggedRequests {
				prices.LongAbove = 0 // the sum of many says nothing of their sizes
			}
			tokens := prices.Cost(host.InputOf(s.Billed))
			s.model, s.cost = models[name], Cost{Tokens: tokens, Dollars: tokens * prices.Dollars / 1e6}
		}
	}
}

// plainModel returns a model's name without its date, or a suffix such as [1m].
func plainModel(name string) string {
	name, _, _ = strings.Cut(name, "[")
	if rest := strings.TrimRight(name, "0123456789"); len(name)-len(rest) == len("20260101") {
		return strings.TrimSuffix(rest, "-")
	}
	return name
}

const (
	// sampleTokens is the least tool output that makes a sample. In less, the framing around it would show.
	sampleTokens = 1000
	// leastSamples is how many it takes for a ratio to be reported.
	leastSamples = 3
)

// A Ratio is how many of a model's own tokens were billed for one of cl100k_base.
type Ratio struct {
	Value   float64 // the median of the samples, or 0 if there are none
	Samples int
}

// IsKnown reports whether there are enough samples to quote the value.
func (r Ratio) IsKnown() bool { return r.Samples >= leastSamples }

// measureRatios compares how much a request grew over the one before with our count of the
// tool results between them. The rest of the growth is the earlier answer, which was billed as output.
func measureRatios(digests []*digest) map[string]Ratio {
	samples := map[string][]float64{}
	for _, d := range digests {
		var before *step
		for s := range d.requests() {
			if before != nil && before.Model == s.Model && !s.wasCompacted() && !s.IsCopy {
				results, answer := d.sizesOf(s)
				// Some logs understate the output. A long one blurs the sample, since a host may drop its thinking.
				answer = max(answer, before.Billed.Output)
				growth := s.Billed.Sent() - before.Billed.Sent() - answer
				if results >= max(sampleTokens, 4*answer) && growth > 0 {
					samples[d.Models[s.Model]] = append(samples[d.Models[s.Model]], float64(growth)/float64(results))
				}
			}
			before = s
		}
	}
	ratios := map[string]Ratio{}
	for model, values := range samples {
		slices.Sort(values)
		ratios[model] = Ratio{math.Round(100*values[len(values)/2]) / 100, len(values)}
	}
	return ratios
}

// sizesOf returns the tokens of tool results that a step adds, and those of all else.
func (d *digest) sizesOf(s *step) (results, rest int) {
	for _, a := range s.Added {
		if d.Labels[a.Label].Kind == kindToolResult {
			results += int(a.Tokens)
		} else {
			rest += int(a.Tokens)
		}
	}
	return results, rest
}
