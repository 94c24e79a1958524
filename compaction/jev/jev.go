// Package jev scores a history by asking Jev, TypeSafe's model for yes-or-no questions.
//
// Jev is shown the conversation and the tool calls, with secrets masked. Of a
// tool's result it learns only the size and whether it was an error.
package jev

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/redact"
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

// Jev's own limits, in tokens.
const (
	serviceStateTokens   = 32_000 // with the longest question
	serviceRequestTokens = 64_000
)

// envelopeTokens allows for the model's name and the field names of a request.
const envelopeTokens = 25

// A plan is the requests that score a history.
type plan struct {
	batches []batch

	// The largest state, the largest request and the last stage among them.
	stateTokens, requestTokens int
	stage                      stage
}

// A batch is one request: a state, and the calls that it asks about.
type batch struct {
	state json.RawMessage
	calls []call
}

func newPlan(o outline, maxStateTokens, maxRequestTokens int) (*plan, error) {
	maxRequestTokens = min(maxRequestTokens, serviceRequestTokens)
	questionTokens, longest := measureQuestions(o.entries)
	// Every request pays for the state again, so the questions get at least a sixth of it.
	forQuestions := max(maxRequestTokens/6, envelopeTokens+longest)
	stateTokens := min(maxStateTokens, serviceStateTokens-longest, maxRequestTokens-forQuestions)

	// A byte is at most a token or so, which keeps the goal to a part of the state.
	frame := state{Context: situation, Goal: abridge(o.goal, stateTokens/3)}
	frameTokens := estimate(frame)
	windows := split(o.entries, stateTokens-frameTokens)
	if windows == nil {
		return nil, fmt.Errorf("not one call fits a state of %d and a request of %d tokens; raise --max-state-tokens or --max-request-tokens", maxStateTokens, maxRequestTokens)
	}

	p := &plan{}
	for _, w := range windows {
		frame.History = w.entries
		state, stateTokens := encode(frame), frameTokens+w.tokens
		used := maxRequestTokens // so that the first call opens a batch
		for _, c := range w.asked {
			if used+questionTokens[c.ID] > maxRequestTokens {
				p.batches = append(p.batches, batch{state: state})
				used = envelopeTokens + stateTokens
			}
			last := &p.batches[len(p.batches)-1]
			last.calls = append(last.calls, c)
			used += questionTokens[c.ID]

			p.requestTokens = max(p.requestTokens, used)
			p.stateTokens = max(p.stateTokens, stateTokens)
			p.stage = max(p.stage, w.stage)
		}
	}
	return p, nil
}

// measureQuestions returns the tokens of the two questions about each call, and the most of those.
func measureQuestions(entries []entry) (byID map[string]int, longest int) {
	byID = map[string]int{}
	for _, e := range entries {
		for _, c := range e.Calls {
			if !c.isPinned {
				byID[c.ID] = estimate(c.questions())
				longest = max(longest, byID[c.ID])
			}
		}
	}
	return byID, longest
}

// A question's id is one of these and the id of a pair.
const (
	callPrefix   = "call_"
	resultPrefix = "result_"
)

const questionInputChars = 120

// questions returns the two questions about a call, by id. Jev sees neither the ids nor
// the other questions, and the state may be abridged, so each names its call in full.
func (c call) questions() map[string]Question {
	subject := fmt.Sprintf("The call is %s in `history`: %s %s", c.ID, c.Tool, redact.Clip(c.Input, questionInputChars))
	return map[string]Question{
		callPrefix + c.ID: {
			Type:         "noul",
			Instructions: "To go on with `goal`, does the agent need to remember making this tool call? " + subject,
			Criteria: Criteria{
				True:  "It changed something, showed that an approach fails, or belongs to unfinished work.",
				False: "It was a look around or a detour, or a later call repeats it.",
			},
		},
		resultPrefix + c.ID: {
			Type:         "noul",
			Instructions: "To go on with `goal`, will the agent use details from the output of this tool call? " + subject,
			Criteria: Criteria{
				True:  "It shows code still being worked on, an open error, instructions, or facts that unfinished work rests on.",
				False: "Its step is finished, a later call made it out of date, or it only confirms success.",
			},
		},
	}
}
