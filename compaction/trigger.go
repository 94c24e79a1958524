package compaction

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/internal/parallel"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// defaultTriggerShare is the part of the trigger that the default budget is.
const defaultTriggerShare = 0.6

// A replay goes through a history request by request, and compacts it where a caller that feeds each
// output back would have. Each step sees only what came before it, so a longer history gets the same
// earlier cuts, and the provider's cache holds for a caller that keeps no state too.
//
// With a trigger of 10,000 the budget is 6,000, and a step must save 2,000, which is half of the way:
//
//	request   whole history   sent     what happens
//	   8          9,500        9,500   under the trigger
//	   9         10,400        6,000   over it, so compacted
//	  10         11,500        7,100   the step of request 9 again, and the new messages
//	  11         23,500       19,100   over it, but the huge new result is pinned: too little could go
//	  12         23,600       19,200   not tried, since hardly anything has become old
//	  14         23,900        6,000   that result is old now, so tried again and compacted
type replay struct {
	trigger     int
	leastSaving int
	options     Options // for one compaction
	cutTexts    *pendingArchive

	sent   []*Message   // what the model would be sent by now
	totals []int        // totals[i] is the size of sent[:i] in tokens
	last   triggerState // at the request before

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

// A triggerState decides whether to try again. A history that stays over the trigger is tried
// only when its old part has grown by another step, which keeps the total work linear.
type triggerState struct {
	overTrigger bool
	growthStep  int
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

// request compacts if the history has just passed the trigger. While it stays
// past the trigger, it tries again only when enough more of it has become old.
func (r *replay) request(ctx context.Context) error {
	now := r.state()
	isDue := now.overTrigger && (!r.last.overTrigger || now.growthStep > r.last.growthStep)
	r.last = now
	if !isDue {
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
	r.last = r.state()
	return nil
}

func (r *replay) state() triggerState {
	// Steps are further apart in a longer history, which keeps the cost of all attempts linear.
	const growth = 16
	old, growthStep := r.totals[max(len(r.sent)-r.options.PreserveRecent, 0)], 0
	for height := 0; height < old; height += max(r.leastSaving/4, height/growth, 1) {
		growthStep++
	}
	return triggerState{r.tokens() > r.trigger, growthStep}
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

// result reports all the steps as one compaction of the messages that the replay was given.
func (r *replay) result(messages []*Message, options Options) *Result {
	// A plan that changes nothing has every size, and a decision for every pair.
	archive := options.Archive
	options.Archive = nil
	whole := newPlan(messages, options)
	result := whole.result()
	result.archive = archive
	result.Stats.Scorer, result.Stats.Budget = options.Scorer.Name(), r.options.Budget
	result.Notes = r.notes(result.Notes)
	result.Stats.OverBudget = r.attempt != nil && r.attempt.Stats.OverBudget
	if len(r.steps) == 0 {
		return result
	}

	r.replaceParts(result)
	result.Messages = result.rewrite(messages)
	r.mergeDecisions(result, whole)
	s := &result.Stats
	s.MessagesAfter, s.TokensAfter, s.CharsAfter = len(result.Messages), r.tokens(), s.CharsBefore
	for old, now := range result.replaced {
		if s.CharsAfter -= old.size().chars; now != nil {
			s.CharsAfter += now.size().chars
		}
	}
	for _, mark := range result.marks {
		s.CharsAfter += mark.size().chars
	}
	for _, step := range r.steps {
		result.cited = append(result.cited, step.cited...)
		s.Scorer, s.StateTokens, s.StateStage = step.Stats.Scorer, step.Stats.StateTokens, step.Stats.StateStage
		s.Requests += step.Stats.Requests
	}
	if r.cutTexts != nil {
		result.originals = r.toStore()
	}
	if !r.isFresh && len(result.originals) == 0 {
		result.Repeated = true
	}
	return result
}

// replaceParts follows each part through the steps.
func (r *replay) replaceParts(result *Result) {
	origins := map[*Part]*Part{} // of the parts that a step has changed
	follows := map[*Part]*Part{} // the part of the input that each new mark stands after
	for _, step := range r.steps {
		for old, now := range step.replaced {
			switch after := follows[old]; {
			case after != nil && now == nil:
				delete(result.marks, after)
			case after != nil:
				result.marks[after], follows[now] = now, after
			default:
				origin := cmp.Or(origins[old], old)
				result.replaced[origin] = now
				if now != nil {
					origins[now] = origin
				}
			}
		}
		for part, mark := range step.marks {
			after := cmp.Or(origins[part], part)
			result.marks[after], follows[mark] = mark, after
		}
	}
	for _, part := range r.lateThinking {
		result.replaced[part] = nil
	}
}

// mergeDecisions gives each pair its newest scores, and says what the steps together did to it.
func (r *replay) mergeDecisions(result *Result, whole *plan) {
	type key struct {
		call   *Part
		repeat int
	}
	byCall := map[key]*Decision{}
	for i, c := range whole.pairs {
		byCall[key{c.Call, c.repeat}] = &result.Decisions[i]
	}
	for _, step := range r.steps {
		for i, made := range step.Decisions {
			d := byCall[key{step.pairs[i].Call, step.pairs[i].repeat}]
			if d == nil || made.Reason == reasonPinned {
				continue
			}
			d.KeepCall, d.KeepResult = made.KeepCall, made.KeepResult
			d.SavedTokens, d.SavedChars = d.SavedTokens+made.SavedTokens, d.SavedChars+made.SavedChars
			if made.Action != Keep {
				d.Action, d.Reason, d.RecallID = made.Action, made.Reason, made.RecallID
				d.CallRecallID = made.CallRecallID
			}
		}
	}
	result.Stats.countReasons(result.Decisions)
}

// toStore returns what is cut. Between two steps, a caller that passes the whole history has stored that already.
func (r *replay) toStore() []Original {
	if r.isFresh {
		return r.cutTexts.originals
	}
	archive := r.cutTexts.Archive
	var isOwn map[string]bool
	shared, isShared := archive.(sharedArchive)
	if isShared {
		isOwn = shared.OwnIDs()
	}
	return slices.DeleteFunc(r.cutTexts.originals, func(original Original) bool {
		_, err := archive.Get(original.ID)
		return err == nil && (!isShared || isOwn[original.ID])
	})
}

// A sharedArchive's Get also returns the texts of other conversations, which this one's searches would not find.
type sharedArchive interface {
	OwnIDs() map[string]bool
}

// notes returns those of the newest step. Doubts are the notes on the whole history, which may explain why a step was not worth making.
func (r *replay) notes(doubts []string) []string {
	if r.attempt == nil {
		return nil
	}
	notes, overBudget := doubts, ""
	if len(r.steps) > 0 {
		newest := r.steps[len(r.steps)-1]
		notes, overBudget = slices.Clone(newest.Notes), newest.Stats.overBudgetNote()
	}
	if len(r.lateThinking) > 0 {
		notes = append(notes, "removed "+show.Plural(len(r.lateThinking), "thinking block")+
			" written after an earlier compaction; to keep new thinking, pass the output back in place of the whole history")
	}
	if least := r.attempt.Stats.TokensAfter; least > r.trigger-r.leastSaving {
		notes = slices.DeleteFunc(notes, func(note string) bool { return note == overBudget }) // its figure is older
		notes = append(notes, fmt.Sprintf("the conversation and its newest results, which are never cut, have %s, so the trigger of %s leaves little room; raise it",
			show.Plural(least, "token"), show.Comma(r.trigger)))
	}
	return notes
}
