package compaction

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A Scorer judges which old tool calls and results an agent still needs.
type Scorer interface {
	// Name is what a report calls the scorer.
	Name() string
	// Score returns a score for each pair of the history that is not pinned.
	Score(ctx context.Context, history *History) (*Scores, error)
}

// A History is a transcript with its calls and results paired. A Scorer must not change it.
type History struct {
	Messages []*Message
	Pairs    []*Pair // in the order of their calls
	// Goal is what the agent is working on: the newest words that the user typed,
	// or Options.Goal if that is set.
	Goal string
	// Focus is Options.Goal alone: what the user asked this compaction to keep in mind.
	Focus string
}

// A Pair is a tool call and its result.
type Pair struct {
	ID               string // t1, t2 and so on
	Call, Result     *Part
	CallAt, ResultAt int    // the indexes of their messages
	Text             string // what can be cut of the result
	Tokens           int    // of the whole result
	Pinned           bool
	Activity         activity.Activity // what the call does
	Age              int               // how many calls followed it, also ones that an earlier compaction removed

	repeat int // how many results of the same call came before this one
}

// Scores is a Scorer's answer.
type Scores struct {
	ByID map[string]Score // by Pair.ID
	// Ranked says that the scores order the results and are no probabilities.
	// Compaction then always fills a budget, and never removes a pair for its score.
	Ranked bool

	// A scorer that asks a model says here what that took.
	StateTokens int
	StateStage  string
	Requests    int
}

// A Score says how much a call and its result are still needed, each from 0 to 1.
type Score struct{ Call, Result float64 }

// An Archive keeps what a compaction cuts. Package store has one on disk.
type Archive interface {
	// Put stores all the originals durably, or fails. One that is stored already counts as new again.
	Put(originals []Original) error
	// Get returns the text with an id.
	Get(id string) (string, error)
}

// An Original is a text that was cut.
type Original struct {
	ID    string // RecallID(Text)
	Text  string
	Label string    // the call that gave it, on one line, with secrets masked
	Role  Role      // who wrote the text; empty counts as RoleTool
	Call  CallFacts // zero if the text belongs to no call, or they are not known
}

// CallFacts tell a search which of several like texts is wanted, and its reader how far to trust one.
type CallFacts struct {
	Step int // the call's number in its conversation, from 1
	// IsInput says that the text is the removed call itself. ResultHeading may follow, with its result or the mark of that.
	IsInput bool
	// IsList says that the text lists removed calls, each of which is also stored on its own.
	IsList   bool
	Kind     activity.Kind
	File     string // that it read or changed, as it spelled the path
	Failed   bool
	Outdated bool // a later call changed its file
}

// ResultHeading parts a stored call from its result.
const ResultHeading = "\n[result]\n"

// ShortResult is the most bytes of a result that is stored and listed together with its call, which saves asking again.
const ShortResult = 600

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

const (
	goalTexts = 3
	goalChars = 500
	// maskedChars is how much of a text is masked. It reaches well past what is kept, so that a secret at that edge is seen whole.
	maskedChars = 16 << 10
)

// findGoal returns the newest words that the user typed, with secrets masked. A scorer may send them elsewhere.
func findGoal(messages []*Message) string {
	var texts []string
	for _, m := range slices.Backward(messages) {
		for _, part := range slices.Backward(m.Parts) {
			if m.Role != RoleUser || len(texts) == goalTexts {
				break
			}
			if words := typedWords(part); words != "" {
				texts = append(texts, head(redact.Text(head(words, maskedChars)), goalChars))
			}
		}
	}
	slices.Reverse(texts)
	return strings.Join(texts, "\n")
}

// typedWords returns what the user typed of a part in the user's role, without what a host or we have put there.
func typedWords(part *Part) string {
	words := redact.UserWords(part.Text)
	isWrapped := strings.HasPrefix(words, "<") && strings.HasSuffix(words, ">")
	if part.FromHost || isWrapped || strings.HasPrefix(words, "[Request interrupted") || IsMark(words) {
		return ""
	}
	return words
}
