package window

import (
	"context"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// A rememberingScorer repeats its first answer, since every round scores the same history and Jev is paid by the request.
type rememberingScorer struct {
	compaction.Scorer
	wasAsked bool
	scores   *compaction.Scores
	err      error
}

// AskedOnce returns a scorer for several rounds on one history. It is nil if scorer is.
func AskedOnce(scorer compaction.Scorer) compaction.Scorer {
	if scorer == nil {
		return nil
	}
	return &rememberingScorer{Scorer: scorer}
}

func (s *rememberingScorer) Score(ctx context.Context, history *compaction.History) (*compaction.Scores, error) {
	if !s.wasAsked {
		s.wasAsked = true
		s.scores, s.err = s.Scorer.Score(ctx, history)
	}
	return s.scores, s.err
}
