// Package local scores a history without a model, a key or a network.
package local

import (
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

// Scorer ranks results by what their calls did and by what the agent has done since.
type Scorer struct{}

// Name returns "local".
func (Scorer) Name() string { return "local" }

// Score ranks every pair. It never fails.
func (Scorer) Score(_ context.Context, history *compaction.History) (*compaction.Scores, error) {
	// Results stay under the default threshold, so that they compete unit by unit and none is kept whole for its rank.
	const scale = 0.05
	scores := &compaction.Scores{ByID: make(map[string]compaction.Score, len(history.Pairs)), Ranked: true}
	later := newHindsight(history)
	for _, pair := range slices.Backward(history.Pairs) {
		did, age := pair.Activity, pair.Age
		scores.ByID[pair.ID] = compaction.Score{
			Call:   scale * later.needOfCall(pair, did, age),
			Result: scale * later.need(pair, did) * recency(age, fast),
		}
		later.add(pair, did)
	}
	return scores, nil
}

// How steeply need falls with age.
const (
	fast = 2.0
	slow = 0.5
)

// recency falls from 1 with the number of calls since, and never reaches 0.
func recency(age int, steepness float64) float64 {
	const calls = 10
	return math.Pow(calls/(calls+float64(age)), steepness)
}

// hindsight is what happened after a call.
type hindsight struct {
	calls             map[call]bool
	rewritten, reread activity.Paths
	changedNames      map[string]bool // base names, since a change often fails for a slip in its folder
	spokenOf          activity.Paths  // by the newest messages and the focus
	shown             activity.Paths  // in the results that stay

	// What git has taken back before the next commit, and whether a stash came back after that.
	undone                 activity.Paths
	isAllUndone, unstashes bool
}

type call struct{ name, input string }

func newHindsight(history *compaction.History) *hindsight {
	const newest = 20
	h := &hindsight{
		calls: map[call]bool{}, changedNames: map[string]bool{}, rewritten: activity.Paths{}, reread: activity.Paths{},
		spokenOf: activity.Paths{}, shown: activity.Paths{}, undone: activity.Paths{},
	}
	addNamed(h.spokenOf, history.Focus)
	for _, message := range history.Messages[max(0, len(history.Messages)-newest):] {
		for _, part := range message.Parts {
			switch part.Type {
			case compaction.TypeText:
				addNamed(h.spokenOf, part.Text)
			case compaction.TypeToolCall:
				for text := range activity.Strings(part.Input) {
					addNamed(h.spokenOf, text)
				}
			}
		}
	}
	for _, pair := range history.Pairs {
		if pair.Pinned {
			addNamed(h.shown, pair.Text)
		}
	}
	return h
}

// need rates a result against a plain read of the same age.
func (h *hindsight) need(pair *compaction.Pair, did activity.Activity) float64 {
	need := 0.5
	switch did.Kind {
	case activity.Read:
		need = h.needOfRead(did.Files)
	case activity.Search, activity.Guidance:
		need = 1
	case activity.Recall: // the agent has missed it once already
		need = 2
	}
	switch {
	case h.calls[callOf(pair)]: // a newer answer stands
		need *= 0.3
	case pair.Result.IsError && did.Kind == activity.Run: // a failure that was not tried again may still be open
		need *= 2
	}
	return need
}

// needOfCall rates an input against a plain read just now. What a call wrote shows a file nearly as a read would.
// Its need fades more slowly, since reviews and failing tests send an agent back to that place long afterwards.
func (h *hindsight) needOfCall(pair *compaction.Pair, did activity.Activity, age int) float64 {
	switch {
	case did.Kind.Changes() && h.isAbandoned(pair):
		return 0.05 * recency(age, fast)
	case did.Kind == activity.Edit && !pair.Result.IsError:
		return 1.6 * h.needOfRead(did.Files) * recency(age, slow) // it shows just the place that is being worked on
	case did.Kind == activity.Write && !pair.Result.IsError:
		return h.needOfRead(did.Files) * recency(age, slow)
	case h.calls[callOf(pair)]:
		return 0.3 * recency(age, fast)
	}
	return recency(age, fast)
}

// isAbandoned tells a change that shows no file as it is: git has taken it back, or it failed and another was made.
func (h *hindsight) isAbandoned(pair *compaction.Pair) bool {
	if pair.Result.IsError {
		return slices.ContainsFunc(pair.Activity.Files, func(file string) bool { return h.changedNames[path.Base(file)] })
	}
	return h.isAllUndone || h.undone.HasAny(pair.Activity.Files)
}

// needOfRead ignores partial edits: after one, the rest of the file is as it was read, and the next edit tends to quote it.
func (h *hindsight) needOfRead(files []string) float64 {
	need := 1.0
	for _, rule := range []struct {
		files  activity.Paths
		factor float64
	}{{h.rewritten, 0.1}, {h.reread, 0.5}, {h.spokenOf, 2}, {h.shown, 1.5}} {
		if rule.files.HasAny(files) {
			need *= rule.factor
		}
	}
	return need
}

func (h *hindsight) add(pair *compaction.Pair, did activity.Activity) {
	h.calls[callOf(pair)] = true
	if pair.Result.IsError {
		return
	}
	for _, file := range did.Files {
		switch {
		case did.Kind == activity.Write:
			h.rewritten.Add(file)
		case did.Kind == activity.Read && !did.Partial:
			h.reread.Add(file)
		}
		if did.Kind.Changes() {
			h.changedNames[path.Base(file)] = true
		}
	}
	for _, command := range slices.Backward(did.Commands) {
		h.addCommand(command)
	}
}

func (h *hindsight) addCommand(command activity.Command) {
	switch files, takesBack := command.TakesBack(); {
	case command.Name == "git commit":
		h.undone, h.isAllUndone = activity.Paths{}, false
	case command.Unstashes():
		h.unstashes = true
	case takesBack && command.Name == "git stash" && h.unstashes:
		h.unstashes = false
	case takesBack && files == nil:
		h.isAllUndone = true
	case takesBack:
		h.undone.Add(files...)
	}
}

// callOf leaves out the spaces and line ends between the arguments, which differ with how a history was saved.
func callOf(pair *compaction.Pair) call {
	return call{pair.Call.Name, string(pretty.Ugly(pair.Call.Input))}
}

// addNamed enters the words of a text that could be files, by their bare names: a diff or an import has other folders before them.
func addNamed(files activity.Paths, text string) {
	endsName := func(r rune) bool { return r <= ' ' || strings.ContainsRune("/\\\"'`:,;()<>=|*", r) }
	for word := range strings.FieldsFuncSeq(text, endsName) {
		if word = strings.TrimRight(word, ".?!"); strings.Contains(word, ".") {
			files.Add(word)
		}
	}
}
