package window

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
)

// What Simulate assumes. docs/performance.md has the method.
const (
	// summaryOutput is what the host has the model write when it compacts.
	summaryOutput Billed = 4000
	// afterSummary is what the host then goes on with, beside the start-up context.
	afterSummary Billed = 15_000
	// recalled is what the agent gets back when it needs something that was cut.
	recalled Billed = 1500
)

// A Request is one request of a logged session, as it really was.
type Request struct {
	ID    string // of its response
	Time  time.Time
	Model string
	Input Input
	// AtPrompt says that the user has spoken since the request before.
	AtPrompt bool
	// AfterCompaction says that the log has a compaction since the request before, and Asked that the user wanted it.
	AfterCompaction, Asked bool
	// Cold says that the cache was cold at that compaction, whatever the times suggest.
	Cold bool
	// IsLeftOut keeps the request out of the sums, as one from before the period of a report.
	IsLeftOut bool

	// Added has the messages since the reply before, and Reply those of this request's own response.
	Added, Reply []*compaction.Message
	// Words and Work are our counts of the words, and of the calls and results, since the request before.
	// Edits counts those calls that change a file. They are only for a Scenario with SizesOnly, which then needs no messages.
	Words, Work, Edits int
}

// A Compactor says who compacts a session.
type Compactor int

// The compactors.
const (
	HostAlone Compactor = iota
	// HostAndHandover is the host's own summary, with what we add to it.
	HostAndHandover
	// AtHostsMoments is us, in place of the host's summary.
	AtHostsMoments
	// AtOwnMoments is that, and whenever a compaction is due.
	AtOwnMoments
)

// A Scenario is one way in which a session could have gone.
type Scenario struct {
	Compactor Compactor
	Threshold Billed // at which the host compacts
	// ComesFirst is for a host in which we compact just before the threshold. See Moment.Limit.
	ComesFirst bool
	// Options are for our compactions. Their scorer and archive are not used.
	Options compaction.Options
	// Model and ReadPrice, if set, stand in for those of each request.
	Model     string
	ReadPrice float64
	// SizesOnly takes what stays to be the size that a compaction aims at. It is much quicker, and sees no recalls.
	SizesOnly bool
}

// An Outcome is the input of a session in one scenario.
type Outcome struct {
	Sent    Billed
	Cost    float64 // in plain tokens
	Dollars float64 // at list prices
	// Compactions counts all of them, and Summaries those for which the model wrote one.
	Compactions, Summaries int
	Recalls                int
	Names, Edits           Share
	Cuts                   []Cut // one for each compaction in which we had a part
}

// A Cut is the moment of a compaction.
type Cut struct {
	Before string // the ID of the first request to shrink
	Tokens int    // our count of the history then
	Reason Reason // empty if the host chose the moment
}

// Simulate plays a session again, request by request. The model is taken to do the same work, so each request
// grows by what it really grew, and misses the cache by the share that it really missed. Only compactions differ.
func Simulate(ctx context.Context, requests []Request, scenario Scenario) (Outcome, error) {
	s := &simulation{Scenario: scenario, whole: NewSeen()}
	s.left = s.whole
	s.Options.Scorer, s.Options.Fallback, s.Options.Archive = local.Scorer{}, nil, marksOnly{}
	for _, r := range requests {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		before := s.Outcome
		s.play(ctx, r)
		if r.IsLeftOut {
			s.Outcome = before
		}
	}
	return s.Outcome, nil
}

// marksOnly is an archive that forgets. With it, marks have their ids and so their real size.
type marksOnly struct{}

func (marksOnly) Put([]compaction.Original) error { return nil }
func (marksOnly) Get(string) (string, error)      { return "", errors.New("nothing is stored") }

type simulation struct {
	Scenario
	Outcome

	last    Request
	model   Model
	written Input // by the newest request that wrote to the cache, which tells the kind of cache in use
	meter   Meter

	startup, size Billed
	limit         Billed // past which the host compacts next
	history       []*compaction.Message
	contents      contents // with work, stands in for the history under SizesOnly
	work          int
	whole, left   *Seen // are the same until something is cut
}

func (s *simulation) play(ctx context.Context, r Request) {
	if s.size == 0 || r.Model != s.last.Model {
		s.model = ModelNamed(cmp.Or(s.Model, r.Model))
	}
	if s.ReadPrice > 0 {
		s.model.Prices.Read = s.ReadPrice
	}
	if r.Input.Written+r.Input.HourWritten > 0 {
		s.written = r.Input
	}
	s.see(r.Added)
	s.contents.words += r.Words
	s.contents.edits += r.Edits
	s.work += r.Work

	previous := s.size
	cached := s.grow(r)
	if previous == 0 {
		s.startup = max(s.size-s.model.Rate.Of(s.tokens()), 0)
	} else if s.compact(ctx, r, s.due(r, previous), cached) {
		cached = min(cached, s.startup/2) // the host's system prompt has its own mark, and the rest is rewritten
	}
	s.pay(s.split(s.size, min(cached, s.size), r.Input))
	s.recall(r)
	s.see(r.Reply)
	s.last = r
}

func (s *simulation) see(messages []*compaction.Message) {
	if s.SizesOnly {
		return
	}
	s.history = append(s.history, messages...)
	if s.Compactor < AtHostsMoments {
		return
	}
	s.whole.Add(messages...)
	if s.left != s.whole {
		s.left.Add(messages...)
	}
}

// tokens returns our count of the history.
func (s *simulation) tokens() int {
	if s.SizesOnly {
		return s.contents.words + s.work
	}
	return compaction.Tokens(s.history...)
}

// grow adds what a request added, and returns how much of the context is read from the cache.
func (s *simulation) grow(r Request) (cached Billed) {
	before, logged := s.size, s.last.Input.Size()
	growth := r.Input.Size() - logged
	switch {
	case logged == 0:
		s.size = growth
		return r.Input.Read
	case r.AfterCompaction: // the bill does not tell
		added := r.Words + r.Work
		if !s.SizesOnly {
			added = compaction.Tokens(slices.Concat(s.last.Reply, r.Added)...)
		}
		s.size += s.model.Rate.Of(added)
		if r.Cold || r.Model != s.last.Model || r.Time.Sub(s.last.Time) > s.prices().Lifetime {
			return 0
		}
		return before
	case growth < 0: // the host dropped a share of the history, such as thinking
		growth = scaled(growth, before-s.startup, logged-s.startup)
	}
	s.size = max(before+growth, 1)
	return scaled(before, r.Input.Read, logged)
}

// scaled returns n times part over whole, and at most n.
func scaled(n, part, whole Billed) Billed {
	return Billed(float64(n) * min(max(float64(part)/float64(max(whole, 1)), 0), 1))
}

// prices returns the model's prices, with the write price and the lifetime of the cache in use.
func (s *simulation) prices() Prices {
	if s.written.HourWritten > s.written.Written {
		return s.model.Prices.ForLifetime(time.Hour)
	}
	return s.model.Prices
}

// due asks as a plugin does, which knows the size of the request before and not yet that of this one.
func (s *simulation) due(r Request, previous Billed) Reason {
	if s.Compactor != AtOwnMoments {
		return ""
	}
	now := Moment{Model: r.Model, Rate: s.model.Rate, Size: previous, Prices: s.prices(), AtPrompt: r.AtPrompt}
	if !s.last.Time.IsZero() {
		now.Idle = r.Time.Sub(s.last.Time)
	}
	if s.ComesFirst {
		now.Limit = s.Threshold
	}
	return s.meter.Due(now)
}

// compact reports whether the context was compacted before a request.
func (s *simulation) compact(ctx context.Context, r Request, reason Reason, cached Billed) bool {
	isHosts := r.Asked || s.size > max(s.Threshold, s.limit)
	if !isHosts && reason == "" {
		return false
	}
	cut := Cut{Before: r.ID, Tokens: s.tokens()}
	w := Window{Size: s.Threshold, Fixed: s.startup, Rate: s.model.Rate}
	switch {
	case !isHosts:
		if !s.shrink(ctx, w, s.meter.Confirm) {
			return false
		}
		cut.Reason = reason
	case s.Compactor >= AtHostsMoments && s.shrink(ctx, w, func(left Billed) bool { return left < s.size }):
		s.meter.Compacted(s.size)
	default:
		s.summarize(ctx, w, cached)
		s.meter.Compacted(s.size)
	}
	s.Compactions++
	if s.Compactor != HostAlone {
		s.Cuts = append(s.Cuts, cut)
	}
	s.limit = s.size + s.Threshold/10 // a context that cannot shrink is not compacted at each request
	return true
}

// shrink replaces the history as a hook does, if the size that this leaves is accepted.
func (s *simulation) shrink(ctx context.Context, w Window, accept func(left Billed) bool) bool {
	var result *compaction.Result
	var left Billed
	var err error
	if s.SizesOnly {
		var aim int
		aim, err = w.aim(s.contents, s.Options.Budget)
		left = w.Filled(min(aim, s.tokens()))
	} else {
		result, left, err = Conversation{Messages: s.history, Window: w}.Shrink(ctx, s.Options)
	}
	if err != nil {
		s.meter.Decline()
		return false
	}
	if !accept(left) {
		return false
	}
	s.size, s.work = left, max(w.Rate.Tokens(left-w.Fixed)-s.contents.words, 0)
	s.contents.edits /= 2 // about so many stay
	if result != nil {
		s.history, s.left = result.Messages, NewSeen(result.Messages...)
	}
	return true
}

// summarize has the host write its summary. The model reads the context once more for that.
func (s *simulation) summarize(ctx context.Context, w Window, cached Billed) {
	s.pay(Input{Read: min(cached, s.size), Plain: s.size - min(cached, s.size)})
	s.spend(s.model.Prices.Output * float64(summaryOutput))
	s.Summaries++

	var added int
	var given []*compaction.Message
	switch {
	case s.Compactor == HostAndHandover:
		added = min(w.AddedRoom(w.Rate.Tokens(afterSummary)), s.tokens())
	case s.Compactor != HostAlone && s.SizesOnly:
		added = w.handOverRoom(0, s.contents.words)
	case s.Compactor != HostAlone:
		h := Conversation{Window: w, Leaving: func() []*compaction.Message { return s.history }}.HandOver(ctx, s.Options)
		added, given = h.Tokens, h.Messages
	}
	s.history, s.left = given, NewSeen(given...)
	s.contents, s.work = contents{}, added
	s.size = w.Filled(added) + afterSummary
}

// recall charges one more request if a reply needs something that we have cut.
// What the agent must read again after the host's own summary is not charged, which favours the host.
func (s *simulation) recall(r Request) {
	if s.SizesOnly || s.Compactor < AtHostsMoments {
		return
	}
	names, edits := Needs(r.Reply, s.whole, s.left)
	s.Names.Add(names)
	s.Edits.Add(edits)
	if names.Kept < names.Of || edits.Kept < edits.Of {
		s.Recalls++
		s.pay(s.split(s.size+recalled, s.size, r.Input))
		s.size += recalled
	}
}

// split returns a request of some size. What is not cached is billed as it was in the log.
func (s *simulation) split(size, cached Billed, logged Input) Input {
	if logged.Size() == logged.Read {
		logged = s.written
	}
	fresh, loggedFresh := size-cached, logged.Size()-logged.Read
	in := Input{Read: cached, Written: scaled(fresh, logged.Written, loggedFresh), HourWritten: scaled(fresh, logged.HourWritten, loggedFresh)}
	in.Plain = size - in.Size()
	return in
}

func (s *simulation) pay(in Input) {
	s.Sent += in.Size()
	s.spend(s.model.Prices.Cost(in))
}

func (s *simulation) spend(cost float64) {
	s.Cost += cost
	s.Dollars += cost * s.model.Prices.Dollars / 1e6
}
