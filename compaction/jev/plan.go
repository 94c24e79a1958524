package jev

import (
	"encoding/json"
	"fmt"
)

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
