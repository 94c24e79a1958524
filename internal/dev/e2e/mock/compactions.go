//go:build e2e

package mock

import (
	"slices"
	"testing"
)

// maxFill is how full a compaction may leave the window, in percent of the size at which the host compacts.
const maxFill = 75

// WantRoomAfterCompactions checks that no request has bounced, and that there have been at least so many
// compactions, each of which left room below the host's threshold. It returns the request after each.
func (a *Anthropic) WantRoomAfterCompactions(t *testing.T, least, threshold int, asksForSummary func(Request) bool) []Request {
	t.Helper()
	if refusals := a.Refusals(); len(refusals) > 0 {
		t.Errorf("the provider refused %q", refusals)
	}
	var after []Request
	var fills []int
	previous := 0
	for _, request := range slices.DeleteFunc(a.Requests(), asksForSummary) {
		if len(request.Body) < previous {
			after, fills = append(after, request), append(fills, 100*Billed(request.Body)/threshold)
		}
		previous = len(request.Body)
	}
	t.Logf("the compactions left the window this full, in percent: %v", fills)
	if len(fills) < least || slices.Max(fills) > maxFill {
		t.Errorf("want %d compactions or more, and none over %d%%", least, maxFill)
	}
	return after
}
