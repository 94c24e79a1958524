package startup

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/usage"
	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// logPatience is ample for logs that are in the cache. Reading many for the first time is left to the usage command.
const logPatience = 3 * time.Second

// AddUse adds what the user's own logs say: which skills go unused, and how each model bills.
// A report of the project alone stays as it is.
func (r *Report) AddUse(ctx context.Context) {
	if r.options.Home == "" || len(r.Hosts) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	index, err := usage.LoadIndex(ctx)
	if r.lacksUse = err != nil; r.lacksUse {
		return
	}
	for i := range r.Hosts {
		h := &r.Hosts[i]
		if ratio, isKnown := index.Ratio(h.Model); isKnown {
			h.BilledTokens = int(math.Round(ratio * float64(h.Tokens)))
		}
		for j, item := range h.Items {
			if item.Kind == loading.Skill && item.Path != "" && item.State != loading.Omitted {
				state := index.Skill(item.Path, item.Name).State
				h.Items[j].Unused = state == usage.Never || state == usage.Unused
			}
		}
	}
}

// unused says what the skills that nobody uses cost, or is empty.
func (h Host) unused(escape func(string) string) string {
	items := h.sent(func(item loading.Item) bool { return item.Unused })
	if len(items) == 0 {
		return ""
	}
	return fmt.Sprintf("%s offered but not used in %d days, for %s: %s",
		countOf(len(items), loading.Skill), usage.IndexDays, show.Plural(tokensOf(items), "token"), someNames(items, escape, false))
}
