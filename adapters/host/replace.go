package host

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/local"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// maxRounds limits how often a compaction is decided again because the host would send too much.
const maxRounds = 3

// A Conversation is a history that its host lets us replace.
type Conversation struct {
	Messages []*compaction.Message
	Window   Window
	// Focus is what the user asked to keep in mind, if anything.
	Focus string
	// Size returns our count of what the host would send for a result. That is more than
	// the result's own count if the host keeps thinking, or takes the history as one text.
	Size func(*compaction.Result) int

	// Leaving returns the history as window.NewWork wants it, for when the host writes its summary.
	Leaving func() []*compaction.Message
	// Tail is our count of what the host keeps beside its summary.
	Tail int
	// Repeated has the messages of that tail, if the host keeps them whole and Leaving has them too.
	Repeated []*compaction.Message
}

// An Outcome has a result that replaces the history, or else a hand-over that follows the host's summary.
type Outcome struct {
	Result   *compaction.Result
	Handover *window.Handover
	Reason   string // why the host is to write its summary
}

// Replace compacts a conversation. If the result is not worth having, it hands over to the host's
// summary. Either way it stores what is about to leave, and nothing for a plan that it gives up.
func (r *Run) Replace(ctx context.Context, c Conversation) (Outcome, error) {
	options := r.Options()
	options.Goal = cmp.Or(c.Focus, options.Goal)
	result, err := r.decide(ctx, c, options)
	if ctx.Err() != nil {
		return Outcome{}, context.Cause(ctx) // the host has been told to go on without us
	}
	if err != nil {
		return r.handOver(ctx, c, options, oneLine(err))
	}
	return Outcome{Result: result}, result.Store()
}

// decide fails unless the result is worth having. It stores nothing.
func (r *Run) decide(ctx context.Context, c Conversation, options compaction.Options) (*compaction.Result, error) {
	aim, full := max(c.Window.Room(aimShare), 1), max(c.Window.Room(fullShare), 0)
	if options.Budget > 0 {
		// The user's budget overrides the aim, but keeps a margin to a full window, since our sizes are estimates.
		aim = max((aim+full)/2, 1)
	}
	words := wordTokens(c.Messages)
	if float64(words) > wordsShare*float64(aim) {
		return nil, fmt.Errorf("too little headroom: the words alone have %s, which is over half of the room of %s",
			show.Plural(words, "token"), show.Comma(aim))
	}

	uncuttable := words + pinnedTokens(c.Messages, options.PreserveRecent)
	needed, ok := c.Window.aim(uncuttable)
	if !ok {
		return nil, fmt.Errorf("too little headroom: %s cannot be cut, and the window has room for %s, older work included",
			show.Plural(uncuttable, "token"), show.Comma(full))
	}

	result, size, err := fit(ctx, c, options, max(aim, needed))
	if err != nil {
		return nil, err
	}
	r.Report(result)
	if err := result.Stats.CheckReduction(r.Settings.MinReduction); err != nil {
		return nil, err
	}
	if size > full {
		return nil, fmt.Errorf("too little headroom: %s would stay, and the window has room for %s", show.Plural(size, "token"), show.Comma(full))
	}
	return result, nil
}

// fit decides with a lower ceiling until what the host would send meets the aim, and returns that size.
func fit(ctx context.Context, c Conversation, options compaction.Options, aim int) (result *compaction.Result, size int, err error) {
	options.Scorer, options.Fallback = window.AskedOnce(options.Scorer), window.AskedOnce(options.Fallback)
	options.Ceiling = aim
	for range maxRounds {
		options.Budget = min(options.Budget, options.Ceiling)
		if result, err = compaction.Decide(ctx, c.Messages, options); err != nil {
			return nil, 0, err
		}
		if size = c.Size(result); size <= aim || result.Stats.OverBudget {
			break
		}
		// What the host adds shrinks with the calls, but more slowly. The margin makes up for that.
		const margin = 0.98
		options.Ceiling = max(int(margin*float64(result.Stats.TokensAfter)*float64(aim)/float64(size)), 1)
	}
	return result, size, nil
}

func wordTokens(messages []*compaction.Message) int {
	words := &compaction.Message{}
	for _, m := range messages {
		for _, part := range m.Parts {
			if part.Type == compaction.TypeText {
				words.Parts = append(words.Parts, part)
			}
		}
	}
	return compaction.Tokens(words)
}

// handOver stores all that the host's summary is about to take, and chooses what is to follow that summary.
func (r *Run) handOver(ctx context.Context, c Conversation, options compaction.Options, reason string) (Outcome, error) {
	// The other scorer may be what failed, and has had its time in any case.
	options.Scorer, options.Fallback = local.Scorer{}, nil
	leaving := c.Leaving()
	// A short history must come out smaller too.
	limit := min(c.Window.handOverRoom(c.Tail), compaction.Tokens(leaving...)/2)
	limit = min(limit, cmp.Or(options.Budget, limit))

	work := window.NewWork(leaving, options.Archive)
	if c.Tail > limit/4 {
		// A short tail rounds the text off. A second copy of a long one would push out the work before it.
		work.SetAside(c.Repeated)
	}
	h, err := work.Plan(ctx, options, limit, nil)
	if err != nil {
		h = work.Render(&window.Choice{}, nil) // there is room only to say where it all is
	}
	if err := h.Store(); err != nil {
		return Outcome{}, fmt.Errorf("%s; %w", reason, err)
	}
	r.Amend(func(record *runs.Record) {
		record.Fallback, record.HandedOver = reason, true
		h.Enter(record)
	})
	return Outcome{Handover: h, Reason: reason}, nil
}
