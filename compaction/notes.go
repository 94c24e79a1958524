package compaction

import (
	"fmt"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A note is something that the user should know of a compaction. Result.Notes has the words.
type note interface{ words() string }

func (r *Result) setNotes(notes []note) {
	r.notes, r.Notes = notes, nil
	for _, n := range notes {
		r.Notes = append(r.Notes, n.words())
	}
}

type doubtfulPairs struct{ calls int }

func (n doubtfulPairs) words() string {
	return "left " + show.Plural(n.calls, "call") + " uncut, since neither id nor position tells which result answers which"
}

type scorerFailed struct {
	scorer, fallback string
	err              error
}

func (n scorerFailed) words() string {
	return fmt.Sprintf("used the %s scorer, because %s failed: %v", n.fallback, n.scorer, n.err)
}

type staleThinking struct{ blocks int }

func (n staleThinking) words() string {
	return "removed " + show.Plural(n.blocks, "thinking block") + " that the provider would refuse after this edit"
}

type lateThinking struct{ blocks int }

func (n lateThinking) words() string {
	return "removed " + show.Plural(n.blocks, "thinking block") +
		" written after an earlier compaction; to keep new thinking, pass the output back in place of the whole history"
}

type overBudget struct{ tokens, budget int }

func (n overBudget) words() string {
	return fmt.Sprintf("what cannot be cut has %s, which exceeds the budget of %s", show.Plural(n.tokens, "token"), show.Comma(n.budget))
}

type overTrigger struct{ tokens, trigger int }

func (n overTrigger) words() string {
	return fmt.Sprintf("the conversation and its newest results, which are never cut, have %s, so the trigger of %s leaves little room; raise it",
		show.Plural(n.tokens, "token"), show.Comma(n.trigger))
}

type underMinimum struct {
	err      error
	isUndone bool
}

func (n underMinimum) words() string {
	if n.isUndone {
		return n.err.Error() + ", so nothing is cut"
	}
	return n.err.Error()
}
