package compaction

import (
	"slices"
	"strconv"
)

// An exchange is the calls with one id, up to the first that follows one of their results.
// It nearly always has one call and one result.
type exchange struct {
	id      string
	calls   []*Pair
	results []placed
}

// A placed is a part with the index of its message.
type placed struct {
	part *Part
	at   int
}

// findPairs matches calls with results, in the order of the calls. A call or a result that is alone
// makes no pair. A pair is pinned if its result may just as well answer another call.
func findPairs(messages []*Message) []*Pair {
	var pairs []*Pair
	var exchanges []*exchange
	open, answered := map[string]*exchange{}, answeredIDs(messages)
	for at, m := range messages {
		for _, part := range m.Parts {
			switch part.Type {
			case TypeToolCall:
				id := part.ID
				if !answered[id] {
					id = "" // some agents do not repeat a call's id in its result
				}
				e := open[id]
				if e == nil || len(e.results) > 0 {
					e = &exchange{id: id}
					open[id], exchanges = e, append(exchanges, e)
				}
				pair := &Pair{Call: part, CallAt: at}
				e.calls, pairs = append(e.calls, pair), append(pairs, pair)
			case TypeToolResult:
				if e := open[part.CallID]; e != nil {
					e.results = append(e.results, placed{part, at})
				}
			}
		}
	}
	for _, e := range exchanges {
		e.match(messages)
	}

	pairs = slices.DeleteFunc(pairs, func(p *Pair) bool { return p.Result == nil })
	for _, e := range exchanges {
		pairs = append(pairs, e.laterResults()...)
	}
	slices.SortStableFunc(pairs, func(a, b *Pair) int { return a.CallAt - b.CallAt })
	for i, p := range pairs {
		p.ID = "t" + strconv.Itoa(i+1)
	}
	return pairs
}

func answeredIDs(messages []*Message) map[string]bool {
	ids := map[string]bool{}
	for _, m := range messages {
		for _, part := range m.Parts {
			if part.Type == TypeToolResult {
				ids[part.CallID] = true
			}
		}
	}
	return ids
}

// match gives the results to the newest calls, in order.
func (e *exchange) match(messages []*Message) {
	isCertain := e.isAsync() || e.isCertain(messages)
	for i, pair := range e.calls[max(len(e.calls)-len(e.results), 0):] {
		pair.Result, pair.ResultAt, pair.Pinned = e.results[i].part, e.results[i].at, !isCertain
	}
}

// isAsync tells one call that was answered several times, as by "running" and later by its output. Its format has required those results.
func (e *exchange) isAsync() bool {
	return len(e.calls) == 1 && len(e.results) > 1 && !slices.ContainsFunc(e.results, func(r placed) bool { return !r.part.Required })
}

// laterResults returns a pair for each further result of an asynchronous call.
func (e *exchange) laterResults() []*Pair {
	if !e.isAsync() {
		return nil
	}
	var pairs []*Pair
	for _, result := range e.results[1:] {
		pairs = append(pairs, &Pair{Call: e.calls[0].Call, CallAt: e.calls[0].CallAt, Result: result.part, ResultAt: result.at, repeat: len(pairs) + 1})
	}
	return pairs
}

// isCertain is true for several calls only if they have no id and were made together. A protocol
// without ids answers in order, whereas one with ids may answer in any.
func (e *exchange) isCertain(messages []*Message) bool {
	if len(e.calls) != len(e.results) {
		return false
	}
	first, last := e.calls[0], e.calls[len(e.calls)-1]
	isOtherTurn := func(m *Message) bool { return m.Role != messages[first.CallAt].Role }
	return first == last || e.id == "" && !slices.ContainsFunc(messages[first.CallAt:last.CallAt+1], isOtherTurn)
}

// pin marks the pairs that must not change, and returns how many are pinned only for doubt.
func pin(pairs []*Pair, messages int, options Options) (doubtful int) {
	for _, p := range pairs {
		atEdge := p.CallAt == 0 || p.ResultAt >= messages-options.PreserveRecent
		if atEdge || p.Call.Pinned || p.Result.Pinned || options.keepsTool(p.Call.Name) {
			p.Pinned = true
		} else if p.Pinned {
			doubtful++
		}
	}
	return doubtful
}
