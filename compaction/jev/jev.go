// Package jev scores a history by asking Jev, TypeSafe's model for yes-or-no questions.
//
// Jev is shown the conversation and the tool calls, with secrets masked. Of a
// tool's result it learns only the size and whether it was an error.
package jev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// maxHalvings is how often requests are made smaller when Jev finds them too long.
const maxHalvings = 4

// A Scorer is a compaction.Scorer that asks Jev. Start from New.
type Scorer struct {
	Transport Transport

	// MaxStateTokens bounds what Jev is shown of the history, and MaxRequestTokens that
	// together with the questions. Neither is used beyond the service's own limit.
	MaxStateTokens   int
	MaxRequestTokens int
	// MaxConcurrentRequests is how many requests are under way at once.
	MaxConcurrentRequests int
	// Timeout is for all requests together, with their retries.
	Timeout time.Duration
}

// New returns a Scorer with the default limits.
func New(transport Transport) *Scorer {
	return &Scorer{
		Transport:             transport,
		MaxStateTokens:        25_000,
		MaxRequestTokens:      30_000,
		MaxConcurrentRequests: 4,
		Timeout:               30 * time.Second,
	}
}

// Name returns "jev".
func (*Scorer) Name() string { return "jev" }

// Score asks two questions about each pair that is not pinned. One missing or malformed answer fails it all.
func (s *Scorer) Score(ctx context.Context, history *compaction.History) (*compaction.Scores, error) {
	if s.Transport == nil || min(s.MaxStateTokens, s.MaxRequestTokens, s.MaxConcurrentRequests) <= 0 || s.Timeout <= 0 {
		return nil, errors.New("a jev.Scorer needs a Transport and limits above 0; start from jev.New")
	}
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}}
	if !slices.ContainsFunc(history.Pairs, func(p *compaction.Pair) bool { return !p.Pinned }) {
		return scores, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("timed out after %v: %w", s.Timeout, context.DeadlineExceeded))
	defer cancel()

	outline := newOutline(history)
	plan, err := newPlan(outline, s.MaxStateTokens, s.MaxRequestTokens)
	if err != nil {
		return nil, err
	}
	err = s.run(ctx, plan, scores)
	for halvings := 0; errors.Is(err, ErrTooLong) && halvings < maxHalvings; halvings++ {
		smaller, planErr := newPlan(outline, s.MaxStateTokens, plan.requestTokens/2)
		if planErr != nil {
			break
		}
		plan = smaller
		err = s.run(ctx, plan, scores)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return scores, nil
}

// run sends the batches of a plan and fills in scores. The first failure stops the rest.
func (s *Scorer) run(ctx context.Context, plan *plan, scores *compaction.Scores) error {
	scores.StateTokens, scores.StateStage = plan.stateTokens, stageNames[plan.stage]
	var mu sync.Mutex // guards scores
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.MaxConcurrentRequests)
	for _, batch := range plan.batches {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			byID, err := s.ask(ctx, batch)
			mu.Lock()
			defer mu.Unlock()
			scores.Requests++
			maps.Copy(scores.ByID, byID)
			return err
		})
	}
	return group.Wait()
}

func (s *Scorer) ask(ctx context.Context, b batch) (map[string]compaction.Score, error) {
	request := Request{State: b.state, Questions: map[string]Question{}}
	for _, call := range b.calls {
		maps.Copy(request.Questions, call.questions())
	}
	answers, err := s.Transport.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(request.Questions)) {
		answer, ok := answers[id]
		if !ok {
			return nil, fmt.Errorf("the answer to %s is missing", id)
		}
		if isProbability := answer >= 0 && answer <= 1; !isProbability {
			return nil, fmt.Errorf("the answer to %s is %v, not from 0 to 1", id, answer)
		}
	}
	byID := map[string]compaction.Score{}
	for _, call := range b.calls {
		byID[call.ID] = compaction.Score{Call: answers[callPrefix+call.ID], Result: answers[resultPrefix+call.ID]}
	}
	return byID, nil
}
