package startup

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rivo/uniseg"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An entry is a line of the listing before the budget is applied.
type entry struct {
	loading.Item
	label       string // what stays without the description
	width       int    // of the whole line, in columns: a CJK character takes two
	isProtected bool
}

func newEntry(item loading.Item, label string) *entry {
	return &entry{Item: item, label: label, width: uniseg.StringWidth(item.Text)}
}

// A usage is Claude Code's record of one skill.
type usage struct {
	Count  float64 `json:"usageCount"`
	LastAt float64 `json:"lastUsedAt"` // in milliseconds since 1970
}

// score is the count of uses, which fades with the time since the last.
func (u usage) score(now time.Time) float64 {
	days := now.Sub(time.UnixMilli(int64(u.LastAt))).Hours() / 24
	return u.Count * max(math.Pow(0.5, days/usageHalfLifeDays), minUsageWeight)
}

// fit applies the budget. Every name stays. Then each description that still
// fits comes back whole, those of skills that the user has used most first.
func (s *session) fit(entries []*entry) []loading.Item {
	budget := s.listingBudget()
	needed := len(entries) - 1 // the line ends
	room := budget - needed
	extra := map[*entry]int{}
	scores, now := map[*entry]float64{}, time.Now()
	for _, e := range entries {
		if !e.isProtected {
			extra[e] = e.width - uniseg.StringWidth(e.label)
		}
		needed += e.width
		room -= e.width - extra[e]
		scores[e] = s.state.SkillUsage[e.Name].score(now)
	}
	byUse := slices.Clone(entries)
	slices.SortStableFunc(byUse, func(a, b *entry) int { return cmp.Compare(scores[b], scores[a]) })

	cause := s.overBudget(budget, needed, room >= 0)
	for _, e := range byUse {
		if extra[e] == 0 || extra[e] <= room {
			room -= extra[e]
		} else {
			e.Item = e.Cut(loading.NameOnly, e.label+"\n", cause)
		}
	}
	items := make([]loading.Item, len(entries))
	for i, e := range entries {
		items[i] = e.Item
	}
	return items
}

func (s *session) overBudget(budget, needed int, namesFit bool) loading.Cause {
	share := math.Ceil(1000*float64(needed)/float64(s.Window*s.charsPerToken)) / 1000
	remedy := fmt.Sprintf("set skillListingBudgetFraction to %g", share)
	if share > 1 || s.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET") != "" {
		remedy = fmt.Sprint("set SLASH_COMMAND_TOOL_CHAR_BUDGET to ", needed)
	}
	if namesFit { // otherwise no cut in descriptions is enough
		remedy = fmt.Sprintf("cut %s characters of descriptions, or %s", show.Comma(needed-budget), remedy)
	}
	return loading.Cause{Reason: fmt.Sprintf("the listing needs %s characters and has room for %s", show.Comma(needed), show.Comma(budget)), Remedy: remedy}
}
