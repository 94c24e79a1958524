// Package compaction shrinks the old tool results of an agent's transcript, and
// leaves every other word as it is. These always hold:
//
//  1. Texts, opaque parts and the inputs of calls never change.
//  2. The first and the newest messages are pinned. So are unanswered calls and reused ids.
//  3. A call and its result stay or go together, and what is untouched keeps its identity.
//  4. A cut result holds verbatim pieces of the original, in order, with marks for the gaps.
//  5. What is cut is archived first, and its mark says how to recall it.
//  6. The same input and scores give the same output. One bad score fails the scorer's attempt.
//
// Package adapters reads hosts' formats, packages local and jev score, and package store archives.
package compaction

import (
	"context"
	"fmt"
	"time"
)

// Compact returns a smaller transcript. It does not change messages.
func Compact(ctx context.Context, messages []*Message, options Options) (*Result, error) {
	start := time.Now()
	if err := options.validate(); err != nil {
		return nil, err
	}
	if err := validate(messages); err != nil {
		return nil, err
	}

	p := newPlan(messages, options)
	scores, err := p.score(ctx)
	if err != nil {
		return nil, err
	}
	if budget, ok := p.budget(scores.Ranked); ok {
		p.fill(budget)
	} else {
		p.applyThreshold()
	}
	p.noteRemovals()

	if originals := p.originals(); options.Archive != nil && len(originals) > 0 {
		if err := options.Archive.Put(originals); err != nil {
			return nil, fmt.Errorf("storing what is cut: %w", err)
		}
	}
	result := p.result()
	result.Stats.Milliseconds = time.Since(start).Milliseconds()
	return result, nil
}

func validate(messages []*Message) error {
	for i, m := range messages {
		if m == nil {
			return fmt.Errorf("message %d is nil", i)
		}
		for j, part := range m.Parts {
			if part == nil {
				return fmt.Errorf("part %d of message %d is nil", j, i)
			}
		}
	}
	return nil
}

// score asks the scorer, and the fallback if that fails.
func (p *plan) score(ctx context.Context) (*Scores, error) {
	scorer := p.options.Scorer
	scores, err := p.ask(ctx, scorer)
	if fallback := p.options.Fallback; err != nil && fallback != nil {
		p.notes = append(p.notes, fmt.Sprintf("used the %s scorer, because %s failed: %v", fallback.Name(), scorer.Name(), err))
		scorer = fallback
		scores, err = p.ask(ctx, scorer)
	}
	if err != nil {
		return nil, fmt.Errorf("%s scorer: %w", scorer.Name(), err)
	}
	for _, old := range p.old {
		old.score = scores.ByID[old.ID]
	}
	p.stats.Scorer = scorer.Name()
	p.stats.StateTokens, p.stats.StateStage, p.stats.Requests = scores.StateTokens, scores.StateStage, scores.Requests
	return scores, nil
}

func (p *plan) ask(ctx context.Context, scorer Scorer) (*Scores, error) {
	if len(p.old) == 0 {
		return &Scores{}, nil
	}
	scores, err := scorer.Score(ctx, p.history)
	if err != nil {
		return nil, err
	}
	if scores == nil {
		scores = &Scores{}
	}
	for _, old := range p.old {
		score, ok := scores.ByID[old.ID]
		if !ok {
			return nil, fmt.Errorf("no score for %s", old.ID)
		}
		if !isShare(score.Call) || !isShare(score.Result) {
			return nil, fmt.Errorf("the scores for %s are %v and %v, not from 0 to 1", old.ID, score.Call, score.Result)
		}
	}
	return scores, nil
}
