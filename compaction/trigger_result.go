package compaction

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// result reports all the steps as one compaction of the messages that the replay was given.
func (r *replay) result(messages []*Message, options Options) *Result {
	// A plan that changes nothing has every size, and a decision for every pair.
	options.Archive = nil
	whole := newPlan(messages, options)
	result := whole.result()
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
	for _, step := range r.steps {
		s.Scorer, s.StateTokens, s.StateStage = step.Stats.Scorer, step.Stats.StateTokens, step.Stats.StateStage
		s.Requests += step.Stats.Requests
	}
	if r.cutTexts != nil {
		result.archive, result.originals = r.cutTexts.Archive, r.toStore()
	}
	if !r.isFresh && len(result.originals) == 0 {
		result.Repeated = true
	}
	return result
}

// replaceParts follows each part through the steps.
func (r *replay) replaceParts(result *Result) {
	origins := map[*Part]*Part{} // of the parts that a step made
	for _, step := range r.steps {
		for old, now := range step.replaced {
			if origin, ok := origins[old]; ok {
				old = origin
			}
			if result.replaced[old] = now; now != nil {
				origins[now] = old
			}
		}
	}
	for _, part := range r.lateThinking {
		result.replaced[part] = nil
	}
}

// mergeDecisions gives each pair its newest scores, and says what the steps together did to it.
func (r *replay) mergeDecisions(result *Result, whole *plan) {
	byCall := map[*Part]*Decision{}
	for i, c := range whole.pairs {
		byCall[c.Call] = &result.Decisions[i]
	}
	for _, step := range r.steps {
		for i, made := range step.Decisions {
			d := byCall[step.pairs[i].Call]
			if d == nil || made.Reason == "pinned" {
				continue
			}
			d.KeepCall, d.KeepResult = made.KeepCall, made.KeepResult
			d.SavedTokens, d.SavedChars = d.SavedTokens+made.SavedTokens, d.SavedChars+made.SavedChars
			if made.Action != Keep {
				d.Action, d.Reason, d.RecallID = made.Action, made.Reason, made.RecallID
			}
		}
	}
	reasons := map[string]int{}
	for _, d := range result.Decisions {
		reasons[d.Reason]++
	}
	s := &result.Stats
	s.Pinned, s.Kept, s.ResultsTruncated, s.CallsDropped = reasons["pinned"], reasons["kept"], reasons["result_truncated"], reasons["call_dropped"]
}

// toStore returns what is cut. Between two crossings, a caller that passes the whole history has stored that already.
func (r *replay) toStore() []Original {
	if r.isFresh {
		return r.cutTexts.originals
	}
	return slices.DeleteFunc(r.cutTexts.originals, func(original Original) bool {
		_, err := r.cutTexts.Archive.Get(original.ID)
		return err == nil
	})
}

// notes returns those of the newest step. Doubts are the notes on the whole history, which may explain why a step was not worth making.
func (r *replay) notes(doubts []string) []string {
	if r.attempt == nil {
		return nil
	}
	notes := doubts
	if len(r.steps) > 0 {
		notes = slices.Clone(r.steps[len(r.steps)-1].Notes)
	}
	if len(r.lateThinking) > 0 {
		notes = append(notes, "removed "+show.Plural(len(r.lateThinking), "thinking block")+
			" written after an earlier crossing; to keep new thinking, pass the output back in place of the whole history")
	}
	if least := r.attempt.Stats.TokensAfter; least > r.trigger-r.leastSaving {
		notes = slices.DeleteFunc(notes, func(note string) bool { return strings.HasPrefix(note, uncuttableNote) }) // an older figure
		notes = append(notes, fmt.Sprintf(uncuttableNote+"%s, which is near or over the trigger of %s; the history may pass that until %s can go at once",
			show.Plural(least, "token"), show.Comma(r.trigger), show.Plural(r.leastSaving, "token")))
	}
	return notes
}
