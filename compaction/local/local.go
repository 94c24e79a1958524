// Package local scores a history without a model, a key or a network.
package local

import (
	"context"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// Scorer ranks results by what their calls did and by what the agent has done since.
type Scorer struct{}

// Name returns "local".
func (Scorer) Name() string { return "local" }

// Score ranks every pair. It never fails.
func (Scorer) Score(_ context.Context, history *compaction.History) (*compaction.Scores, error) {
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}, Ranked: true}
	for i, pair := range history.Pairs {
		age := float64(len(history.Pairs) - i)
		scores.ByID[pair.ID] = compaction.Score{Call: 1, Result: 0.4 * 20 / (20 + age)}
	}
	return scores, nil
}
