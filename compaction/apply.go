package compaction

import (
	"fmt"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// uncuttableNote begins the notes on a size that cannot be met.
const uncuttableNote = "what cannot be cut has "

// result carries out the plan.
func (p *plan) result() *Result {
	r := &Result{Decisions: make([]Decision, len(p.pairs)), Stats: p.stats, Notes: slices.Clone(p.notes), replaced: map[*Part]*Part{}}
	after := p.before
	for i, c := range p.pairs {
		r.Decisions[i] = r.decide(c)
		after = after.minus(size{r.Decisions[i].SavedTokens, r.Decisions[i].SavedChars})
	}
	if stale := p.staleThinking(); len(stale) > 0 {
		for _, t := range stale {
			r.replaced[t.part] = nil
		}
		after = after.minus(sizeOfThoughts(stale))
		r.Notes = append(r.Notes, "removed "+show.Plural(len(stale), "thinking block")+" that the provider would refuse after this edit")
	}
	r.Messages = r.rewrite(p.history.Messages)

	if len(r.replaced) > 0 {
		r.archive, r.originals = p.options.Archive, p.originals()
	}
	for _, removal := range p.removals {
		if removal.carrier == nil {
			r.Notes = append(r.Notes, removal.note.asSentence())
		}
	}

	s := &r.Stats
	s.MessagesBefore, s.MessagesAfter = len(p.history.Messages), len(r.Messages)
	s.TokensBefore, s.TokensAfter = p.before.tokens, after.tokens
	s.CharsBefore, s.CharsAfter = p.before.chars, after.chars
	s.Calls = len(p.pairs)
	if s.OverBudget = s.Budget > 0 && s.TokensAfter > s.Budget; s.OverBudget {
		r.Notes = append(r.Notes, fmt.Sprintf(uncuttableNote+"%d tokens, which exceeds the budget of %d", s.TokensAfter, s.Budget))
	}
	return r
}

// decide records what becomes of one pair.
func (r *Result) decide(c *choice) Decision {
	d := Decision{
		ID: c.ID, CallID: c.Call.ID, Name: c.Call.Name, InputPreview: c.preview, Subject: c.subject,
		ResultChars: c.size.chars, ResultTokens: c.size.tokens,
		KeepCall: c.score.Call, KeepResult: c.score.Result,
	}
	if c.Pinned {
		r.Stats.Pinned++
		d.Action, d.Reason, d.KeepCall, d.KeepResult = Keep, "pinned", 1, 1
		return d
	}
	switch {
	case c.removed:
		r.Stats.CallsDropped++
		d.Action, d.Reason, d.RecallID = DropCall, "call_dropped", c.cutMark.id
	case c.isCut():
		r.Stats.ResultsTruncated++
		d.Action, d.Reason, d.RecallID = TruncateResult, "result_truncated", c.cutMark.id
	default: // it may still gain a note on removed calls
		r.Stats.Kept++
		d.Action, d.Reason = Keep, "kept"
	}
	if c.removed {
		r.replaced[c.Call], r.replaced[c.Result] = nil, nil
	} else if c.isChanged() {
		part := *c.Result
		part.Output = c.output.withText(c.now.String()).raw
		r.replaced[c.Result] = &part
	}
	d.SavedTokens, d.SavedChars = c.saved().tokens, c.saved().chars
	return d
}

// rewrite copies the messages that change, and leaves out those that lose every part.
func (r *Result) rewrite(messages []*Message) []*Message {
	kept := make([]*Message, 0, len(messages))
	for _, m := range messages {
		var parts []*Part
		changed := false
		for _, part := range m.Parts {
			replacement := r.Replacement(part)
			changed = changed || replacement != part
			if replacement != nil {
				parts = append(parts, replacement)
			}
		}
		if !changed {
			kept = append(kept, m)
		} else if len(parts) > 0 {
			rewritten := *m
			rewritten.Parts = parts
			kept = append(kept, &rewritten)
		}
	}
	return kept
}
