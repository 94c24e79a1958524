package compaction

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/parallel"
)

// defaultTriggerShare is the part of the trigger that the default budget is.
const defaultTriggerShare = 0.6

// A replay goes through a history request by request, and compacts it where a caller that feeds each
// output back would have. Each step sees only what came before it, so a longer history gets the same
// earlier cuts, and the provider's cache holds for a caller that keeps no state too.
type replay struct {
	trigger     int
	leastSaving int
	options     Options // for one compaction
	cutTexts    *pendingArchive

	sent   []*Message // what the model would be sent by now
	totals []int      // totals[i] is the size of sent[:i] in tokens
	last   standing   // at the request before

	steps        []step  // the compactions that were made
	attempt      *Result // the newest one that was worked out, made or not
	isFresh      bool    // the newest step is at the end of the history
	lateThinking []*Part // bound parts that came after a step
}

// A step is one compaction of a replay.
type step struct {
	*Result
	pairs []*Pair // one for each decision
}

// A standing is where a history is at one request.
type standing struct {
	isOver bool // past the trigger
	rung   int  // rises as the old messages grow
}

func decideOnTrigger(ctx context.Context, messages []*Message, options Options) (*Result, error) {
	start := time.Now()
	r := newReplay(options)
	sizes := tokensOfEach(messages)
	for i, message := range messages {
		r.add(message, sizes[i])
		if !isRequestAfter(messages, i) {
			continue
		}
		if err := r.request(ctx); err != nil {
			return nil, err
		}
	}
	result := r.result(messages, options)
	result.Stats.Milliseconds = time.Since(start).Milliseconds()
	return result, nil
}

func newReplay(options Options) *replay {
	r := &replay{trigger: options.Trigger, options: options, totals: []int{0}}
	r.options.Budget = cmp.Or(options.Budget, max(int(defaultTriggerShare*float64(r.trigger)), 1))
	r.options.Trigger, r.options.MinReduction = 0, 0
	// Every change costs the cache, so it has to get at least half way from the trigger to the budget.
	r.leastSaving = max((r.trigger-r.options.Budget)/2, int(options.MinReduction*float64(r.trigger)), 1)
	if options.Archive != nil {
		r.cutTexts = &pendingArchive{Archive: options.Archive, texts: map[string]string{}}
		r.options.Archive = r.cutTexts
	}
	return r
}

func tokensOfEach(messages []*Message) []int {
	sizes := make([]int, len(messages))
	parallel.Each(len(messages), func(i int) { sizes[i] = Tokens(messages[i]) })
	return sizes
}

// isRequestAfter reports whether the model was called, or is about to be, with the messages up to one.
func isRequestAfter(messages []*Message, i int) bool {
	has := func(kind PartType) bool {
		return slices.ContainsFunc(messages[i].Parts, func(part *Part) bool { return part.Type == kind })
	}
	if i+1 == len(messages) {
		return has(TypeToolResult) || !has(TypeToolCall) // a call must first be answered
	}
	// Reasoning, and a tool that the provider runs, have no role.
	isModel := func(m *Message) bool { return m.Role == RoleAssistant || m.Role == RoleUnknown }
	return isModel(messages[i+1]) && (!isModel(messages[i]) || has(TypeToolResult))
}

// add appends a message. After an edit, it loses its bound thinking: nothing tells whether
// the model wrote that after the edited history or after the whole one, and a guess could be refused.
func (r *replay) add(message *Message, tokens int) {
	r.isFresh = false
	if len(r.steps) > 0 && slices.ContainsFunc(message.Parts, (*Part).isBound) {
		without := *message
		without.Parts = nil
		for _, part := range message.Parts {
			if part.isBound() {
				r.lateThinking, tokens = append(r.lateThinking, part), tokens-part.size().tokens
			} else {
				without.Parts = append(without.Parts, part)
			}
		}
		if message = &without; len(message.Parts) == 0 {
			return
		}
	}
	r.sent, r.totals = append(r.sent, message), append(r.totals, r.tokens()+tokens)
}

func (r *replay) tokens() int { return r.totals[len(r.sent)] }

// request compacts if the history has just crossed the trigger. While it stays
// past the trigger, it tries again only when enough more of it has become old.
func (r *replay) request(ctx context.Context) error {
	now := r.standing()
	isDue := now.isOver && (!r.last.isOver || now.rung > r.last.rung)
	if r.last = now; !isDue {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	result, err := decide(ctx, r.sent, r.options)
	if err != nil {
		return err
	}
	r.attempt = result
	if result.Stats.TokensBefore-result.Stats.TokensAfter < r.leastSaving {
		return nil
	}

	r.steps, r.isFresh = append(r.steps, step{result, findPairs(r.sent)}), true
	if r.cutTexts != nil {
		r.cutTexts.add(result.originals)
	}
	r.sent, r.totals = result.Messages, r.totals[:1]
	for i, tokens := range tokensOfEach(r.sent) {
		r.totals = append(r.totals, r.totals[i]+tokens)
	}
	r.last = r.standing()
	return nil
}

func (r *replay) standing() standing {
	// Rungs are further apart in a longer history, which keeps the cost of all attempts linear.
	const growth = 16
	old, rung := r.totals[max(len(r.sent)-r.options.PreserveRecent, 0)], 0
	for height := 0; height < old; height += max(r.leastSaving/4, height/growth, 1) {
		rung++
	}
	return standing{r.tokens() > r.trigger, rung}
}

// A pendingArchive also knows the texts that earlier steps have cut, which are not stored yet.
type pendingArchive struct {
	Archive
	texts     map[string]string
	originals []Original
}

func (a *pendingArchive) add(originals []Original) {
	for _, original := range originals {
		if _, ok := a.texts[original.ID]; !ok {
			a.texts[original.ID], a.originals = original.Text, append(a.originals, original)
		}
	}
}

func (a *pendingArchive) Get(id string) (string, error) {
	if text, ok := a.texts[id]; ok {
		return text, nil
	}
	return a.Archive.Get(id)
}
