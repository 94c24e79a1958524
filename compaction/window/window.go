// Package window decides how much of a history stays in a host's context, when a compaction
// is due, and what it all costs. The hooks, "usage --what-if" and the evaluation all call it,
// so they cannot disagree. It knows no host, and has no clock and no settings.
//
// There are two kinds of tokens here. An int is our own count, in cl100k_base. A Billed
// is the host's count, and a Rate turns one into the other.
package window

import (
	"cmp"
	"context"
	"errors"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

// Billed is a number of tokens as a host counts them, and as its model's maker bills them.
type Billed int

// A Rate is how many tokens are billed for each of ours.
type Rate float64

// Of returns what some of our tokens are billed as.
func (r Rate) Of(tokens int) Billed { return Billed(float64(tokens) * float64(cmp.Or(r, 1))) }

// Tokens is the reverse of Of.
func (r Rate) Tokens(billed Billed) int { return int(float64(billed) / float64(cmp.Or(r, 1))) }

// How many of our tokens of calls and results stay after a compaction. That does not grow with the window, since each
// of them is paid for in every later request. It grows with the edits: an agent comes back to the places that
// it has changed, and has to quote them exactly. Of what it has only read, it needs little again.
const (
	leastWork   = 12_000
	workPerEdit = 450
	mostWork    = 40_000
)

// How many of our tokens of calls and results follow a summary.
const (
	handOverWork = 20_000
	// addedWork is for a host that always writes a summary, so that all we give back is added to the bill.
	addedWork = 16_000
)

// Shares of a window. They only matter where it is small, or where the words are many.
const (
	// usualShare is how full the context should be at most after a compaction.
	usualShare = 0.6
	// fullShare is how full it may be. Past this the host would soon compact again, and its own summary serves better.
	fullShare = 0.75
)

// A Window is a model's context, up to the size at which the host compacts it.
type Window struct {
	Size Billed // 0 if the host does not say
	// Fixed is what the host sends besides the messages, such as its system prompt and its tools.
	Fixed Billed
	Rate  Rate // 0 stands for 1
}

// With returns the window with more that is fixed, given in our tokens.
func (w Window) With(tokens int) Window {
	w.Fixed += w.Rate.Of(tokens)
	return w
}

// Filled returns the size of the context with a history of so many of our tokens.
func (w Window) Filled(tokens int) Billed { return w.With(tokens).Fixed }

// Divided returns a window that is so many times smaller.
func (w Window) Divided(times int) Window {
	w.Size = w.size() / Billed(times)
	return w
}

func (w Window) size() Billed { return cmp.Or(w.Size, unknownModel.Window) }

// share returns how many of our tokens a share of the window is.
func (w Window) share(share float64) int { return w.Rate.Tokens(Billed(share * float64(w.size()))) }

// room returns how many of our tokens fit beside what is fixed, up to a share of the window. It can be negative.
func (w Window) room(share float64) int {
	return w.share(share) - w.Rate.Tokens(w.Fixed)
}

// ErrNoRoom says that a history cannot be made small enough without shortening what was said.
var ErrNoRoom = errors.New("the conversation itself no longer fits")

// contents is what the size after a compaction depends on. Words and pinned are in our tokens, and are never cut.
type contents struct {
	words  int // what was said
	pinned int // the newest calls and results
	edits  int // the calls that change a file
}

// contentsOf counts a notice of a finished sub-agent as work, since it can be shortened.
func contentsOf(messages []*compaction.Message, recent int) contents {
	var said, stays compaction.Message
	edits := 0
	for i, m := range messages {
		for _, part := range m.Parts {
			if part.Type == compaction.TypeText && !activity.IsNotice(part.Text) {
				said.Parts = append(said.Parts, part)
			} else if part.Pinned || i >= len(messages)-recent {
				stays.Parts = append(stays.Parts, part)
			}
			if part.Type == compaction.TypeToolCall && activity.Of(part.Name, part.Input).Kind.Changes() {
				edits++
			}
		}
	}
	return contents{compaction.Tokens(&said), compaction.Tokens(&stays), edits}
}

// aim returns how many of our tokens a history should have after a compaction. Budget is the user's, or 0.
//
// With 9,000 of words, 2,000 pinned and 50 edits, a window of 367,000 gets the words and 22,500 of work. One
// of 60,000 cannot hold that, and is filled to usualShare. If even that leaves the older work under
// a third of leastWork, the aim rises towards fullShare, and past that there is no room.
func (w Window) aim(c contents, budget int) (int, error) {
	usual, full := w.room(usualShare), w.room(fullShare)
	least := c.words + c.pinned + max(min(leastWork, usual), 0)/3
	if least > full {
		return 0, ErrNoRoom
	}
	if budget > 0 {
		return min(budget, max((usual+full)/2, least)), nil
	}
	work := min(max(c.edits*workPerEdit, leastWork), mostWork)
	wanted := c.words + max(work, c.pinned+work/2)
	return max(min(wanted, usual), least, 1), nil
}

// A Conversation is a history that its host lets us replace.
type Conversation struct {
	Messages []*compaction.Message
	Window   Window
	// Focus is what the user asked to keep in mind, if anything.
	Focus string
	// Size returns our count of what the host would send for a result. That is more than the result's own count
	// if the host keeps thinking, or takes the history as one text. Without Size, it is the result's own count.
	Size func(*compaction.Result) int

	// Leaving returns the history as NewHistory wants it, for when the host writes its summary.
	Leaving func() []*compaction.Message
	// CannotAdd is for an older plugin, which does not add a hand-over to the summary.
	CannotAdd bool
	// Tail is our count of what the host keeps beside its summary.
	Tail int
	// Repeated has the messages of that tail, if the host keeps them whole and Leaving has them too.
	Repeated []*compaction.Message
}

// Shrink decides what stays, and returns the size of the context with that. It stores nothing.
func (c Conversation) Shrink(ctx context.Context, options compaction.Options) (*compaction.Result, Billed, error) {
	aim, err := c.Window.aim(contentsOf(c.Messages, options.PreserveRecent), options.Budget)
	if err != nil {
		return nil, 0, err
	}
	options.Goal = cmp.Or(c.Focus, options.Goal)
	options.Scorer, options.Fallback = askedOnce(options.Scorer), askedOnce(options.Fallback)

	// What the host adds to a result is known only afterwards. The margin is mostly enough for it, and otherwise we decide again.
	const margin, rounds = 0.98, 3
	options.Ceiling = aim
	if c.Size != nil {
		options.Ceiling = max(int(margin*float64(aim)), 1)
	}
	var result *compaction.Result
	var size int
	for range rounds {
		options.Budget = min(options.Budget, options.Ceiling)
		if result, err = compaction.Decide(ctx, c.Messages, options); err != nil {
			return nil, 0, err
		}
		size = result.Stats.TokensAfter
		if c.Size != nil {
			size = c.Size(result)
		}
		if size <= aim || result.Stats.OverBudget {
			break
		}
		options.Ceiling = max(int(margin*float64(result.Stats.TokensAfter)*float64(aim)/float64(size)), 1)
	}
	if size > c.Window.room(fullShare) {
		return nil, 0, ErrNoRoom
	}
	return result, c.Window.Filled(size), nil
}

// summarySize is the room that a hand-over leaves for the host's summary.
const summarySize Billed = 5000

// HandOver chooses what is to follow the host's own summary. It stores nothing.
func (c Conversation) HandOver(ctx context.Context, options compaction.Options) *Handover {
	leaving := c.Leaving()
	history := NewHistory(leaving, options.Archive)
	if c.CannotAdd {
		return &Handover{history: history}
	}
	limit := c.Window.handOverRoom(c.Tail, compaction.Tokens(only(history.messages, isUsers)...))
	limit = min(limit, compaction.Tokens(leaving...)/2) // a short history must come out smaller too
	limit = min(limit, cmp.Or(options.Budget, limit))
	if c.Tail > limit/4 {
		// A short tail rounds the text off. A second copy of a long one would push out the work before it.
		history.SetAside(c.Repeated)
	}
	options.Goal = cmp.Or(c.Focus, options.Goal)
	h, err := history.Plan(ctx, options, limit, nil)
	if err != nil {
		return history.Render(&Choice{}, nil) // there is room only to say where it all is
	}
	return h
}

// leastShare is the part of the window that a hand-over gets even if the host's figures leave it none.
// Those can be far off for a session that is well past its limit, and the user's words must not depend on them.
const leastShare = 0.15

// handOverRoom returns how many of our tokens may follow the host's summary and the tail that it keeps.
func (w Window) handOverRoom(tail, usersWords int) int {
	least := w.share(leastShare)
	w = w.With(tail)
	w.Fixed += summarySize
	return min(usersWords+handOverWork, max(w.room(usualShare), least))
}

// AddedRoom is for a host that always writes its own summary. It returns how many of
// our tokens may be given back after that, beside the tokens that the host has kept.
func (w Window) AddedRoom(kept int) int {
	// The host needs the rest for its summary, the user's messages and the work to come.
	const addedShare = 0.2
	return max(min(addedWork, w.share(addedShare), w.With(kept).room(usualShare)), 0)
}

// A rememberingScorer repeats its first answer, since every round scores the same history and Jev is paid by the request.
type rememberingScorer struct {
	compaction.Scorer
	wasAsked bool
	scores   *compaction.Scores
	err      error
}

// askedOnce returns a scorer for several rounds on one history. It is nil if scorer is.
func askedOnce(scorer compaction.Scorer) compaction.Scorer {
	if scorer == nil {
		return nil
	}
	return &rememberingScorer{Scorer: scorer}
}

func (s *rememberingScorer) Score(ctx context.Context, history *compaction.History) (*compaction.Scores, error) {
	if !s.wasAsked {
		s.wasAsked = true
		s.scores, s.err = s.Scorer.Score(ctx, history)
	}
	return s.scores, s.err
}
