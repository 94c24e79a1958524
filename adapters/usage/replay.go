package usage

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/compaction/window"
)

// usualWindows stand in for a window that a log does not name.
var usualWindows = [...]int{200_000, 1_000_000}

// askedShare tells a compaction that the user asked for, in a log that does not say: the context was under this share of the threshold.
const askedShare = 0.8

// A replay goes through one session as if tokenstamp had compacted it. The model is taken to
// do the same work, so each request grows by what it really grew, and only compactions differ.
type replay struct {
	*digest
	query    Query
	ratios   map[string]Ratio
	settings *settings.Settings

	host    host.Host
	turns   []turn
	startup int
}

// A turn is a request as it really was.
type turn struct {
	*step
	messages []*compaction.Message // since the request before
	// compaction is the host's own since the request before, if any, and compactedAt the size of the context then.
	compaction  *adapters.Compaction
	compactedAt int
}

type replayed struct {
	atDefault, early Outcome
	summaries        Outcome // the host's real requests for a summary, which most logs leave out
	window           int
}

func replayLog(ctx context.Context, file logFile, r replay) (result replayed, err error) {
	defer host.RecoverInto(&err)
	session, h, err := readSession(file)
	if err != nil {
		return result, err
	}
	r.host = h
	r.readTurns(session)
	var threshold int
	threshold, result.window = r.threshold(session.Window)
	for _, t := range r.turns {
		if t.compaction != nil && r.query.counts(t.step) {
			result.summaries.add(summaryRequest(t.compactedAt))
			result.summaries.Compactions++
		}
	}
	if result.atDefault, err = r.run(ctx, threshold, threshold); err == nil {
		result.early, err = r.run(ctx, min(r.query.Threshold, threshold), threshold)
	}
	return result, err
}

// summaryRequest returns what it takes for the host to write a summary: the model reads the context once more, from the cache.
func summaryRequest(size int) Outcome { return outcomeOf(Billed{CacheRead: size}) }

// readTurns pairs the digest's requests with their messages. The log may have grown since, and what is new is left out.
func (r *replay) readTurns(session *adapters.Transcript) {
	steps := map[uint64]*step{}
	c := newContents(r.digest)
	for i := range r.Steps {
		s := &r.Steps[i]
		if c.advance(s); s.isOwnRequest() {
			c.scales(s, r.ratios)
			steps[s.Request] = s
		}
	}
	r.startup = int(c.startup)

	preamble := preambleOf(session.Events)
	var next turn
	size := 0
	for _, event := range session.Events {
		if event.Usage != nil && steps[keyOf(r.Host, event.Usage.ID)] != nil {
			next.step = steps[keyOf(r.Host, event.Usage.ID)]
			r.turns, size, next = append(r.turns, next), next.Billed.Sent(), turn{}
		}
		if event.Compaction != nil && size > 0 {
			next.compaction, next.compactedAt = event.Compaction, max(event.Compaction.TokensBefore, size)
		}
		// What follows the host's compaction is its summary and what it kept, which the replay still has.
		if event.Message == nil || event.Abandoned || next.compaction != nil || event.Summary && size > 0 {
			continue
		}
		message := host.TextOnly(event.Message)
		isStartup := message.Role == compaction.RoleSystem || message.Role == compaction.RoleDeveloper
		if len(message.Parts) > 0 && !isStartup && (message.Parts[0].Text == "" || !preamble[message.Parts[0].Text]) {
			next.messages = append(next.messages, message)
		}
	}
}

// threshold returns where the host compacts this session by itself, and its window. Where a log names
// no window, it goes by the host's own compactions, or else by the smallest usual window that the session fits.
func (r *replay) threshold(logged int) (threshold, window int) {
	largest, automatic := 0, 0
	for _, t := range r.turns {
		largest = max(largest, t.Billed.Sent())
		if t.compaction != nil && !t.compaction.Manual {
			automatic = max(automatic, t.compactedAt)
		}
	}
	window = logged
	if window == 0 {
		// The last request before a compaction can be a little past the threshold.
		fits := func(window int) bool { return largest <= r.host.Logs.Threshold(window)+window/50 }
		window = usualWindows[len(usualWindows)-1]
		if i := slices.IndexFunc(usualWindows[:], fits); i >= 0 {
			window = usualWindows[i]
		}
		if automatic > 0 {
			return max(automatic, largest), window
		}
	}
	return max(r.host.Logs.Threshold(window), largest), window
}

// run compacts whenever the context passes a threshold, and where the user asked for it.
func (r *replay) run(ctx context.Context, threshold, hostsThreshold int) (Outcome, error) {
	var total Outcome
	var history []*compaction.Message
	size, logged, limit := 0, 0, threshold // of the context here and in the log, and where it is next compacted
	for _, t := range r.turns {
		history = append(history, t.messages...)
		before, growth := size, r.growth(t, logged)
		if growth < 0 { // the host dropped a share of the history, such as thinking
			growth = int(float64(growth) * min(float64(size-r.startup)/float64(max(logged-r.startup, 1)), 1))
		}
		size += growth
		cached := cachedPart(t, before, logged)

		var spent Outcome
		wasAsked := t.compaction != nil && (t.compaction.Manual || float64(t.compactedAt) < askedShare*float64(hostsThreshold))
		if before > 0 && (size > limit || wasAsked) {
			rate := window.ModelNamed(r.Models[t.Model]).RateFor(window.Billed(size-r.startup), compaction.Tokens(history...))
			w := window.Window{Size: window.Billed(min(size, threshold)), Fixed: window.Billed(r.startup), Rate: rate}
			left, err := r.host.Rehearse(ctx, r.settings, history, w)
			if err != nil {
				return total, err
			}
			if spent.Compactions = 1; left.Summary > 0 {
				spent.add(summaryRequest(size))
			}
			history, cached = left.Messages, min(cached, r.startup)
			size = r.startup + left.Summary + int(rate.Of(compaction.Tokens(history...)))
			limit = max(threshold, size+threshold/10) // a context that cannot shrink is not compacted at each request
		}
		logged = t.Billed.Sent()
		if r.query.counts(t.step) {
			total.add(spent)
			total.add(t.priced(size, min(cached, size)))
		}
	}
	return total, ctx.Err()
}

// growth returns what a request added to the one before. The bill tells, unless the host compacted between them.
func (r *replay) growth(t turn, before int) int {
	if t.compaction == nil {
		return t.Billed.Sent() - before
	}
	return int(cmp.Or(r.ratios[r.Models[t.Model]].Value, 1) * float64(compaction.Tokens(t.messages...)))
}

// cachedPart returns how much of the context before is read from the cache. Where
// the real request missed the cache, as after a pause, ours misses the same share.
func cachedPart(t turn, before, logged int) int {
	switch {
	case t.compaction != nil:
		return before
	case logged == 0:
		return t.Billed.CacheRead
	}
	return int(math.Round(float64(before) * float64(t.Billed.CacheRead) / float64(logged)))
}

// priced returns a request of another size. What is not cached is paid for as in the real one.
func (t turn) priced(size, cached int) Outcome {
	fresh := size - cached
	written := int(math.Round(float64(fresh) * float64(t.Billed.CacheWrite) / float64(max(t.Billed.CacheWrite+t.Billed.Input, 1))))
	return outcomeOf(Billed{Input: fresh - written, CacheWrite: written, CacheRead: cached})
}
