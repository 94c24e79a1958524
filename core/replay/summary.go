package replay

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A summary is the calls to one skill in one mode. What only completed calls can give is nil without any.
type summary struct {
	Mode      string   `json:"mode"`
	Skill     string   `json:"skill"`
	Attempts  int      `json:"attempts"`
	Completed int      `json:"completed"`
	Failed    int      `json:"failed"`
	Cases     int      `json:"distinct_cases"`
	P50       *decimal `json:"p50_total_tokens"`
	P90       *decimal `json:"p90_total_tokens"`
	Min       *int     `json:"min_total_tokens"`
	Max       *int     `json:"max_total_tokens"`

	records []record
}

// A decimal keeps its point in JSON, so that a reader always gets the same type.
type decimal float64

func (d decimal) MarshalJSON() ([]byte, error) {
	text := strconv.FormatFloat(float64(d), 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return []byte(text), nil
}

// WriteJSON writes an array with the percentiles of each mode and skill.
func (r *Results) WriteJSON(w io.Writer) error {
	return rawjson.Write(w, summarize(r.document.Records))
}

// summarize sorts by mode, then by skill.
func summarize(records []record) []summary {
	type key struct{ mode, skill string }
	groups := map[key][]record{}
	for _, r := range records {
		k := key{r.Mode, r.Skill}
		groups[k] = append(groups[k], r)
	}
	byName := func(a, b key) int { return cmp.Or(cmp.Compare(a.mode, b.mode), cmp.Compare(a.skill, b.skill)) }
	summaries := []summary{}
	for _, k := range slices.SortedFunc(maps.Keys(groups), byName) {
		summaries = append(summaries, summarizeGroup(groups[k]))
	}
	return summaries
}

func summarizeGroup(records []record) summary {
	var totals []int
	cases := map[string]bool{}
	for _, r := range records {
		if r.completed() {
			totals = append(totals, *r.Usage.Total)
			cases[r.Case] = true
		}
	}
	s := summary{
		Mode: records[0].Mode, Skill: records[0].Skill, records: records,
		Attempts: len(records), Completed: len(totals), Failed: len(records) - len(totals), Cases: len(cases),
	}
	if len(totals) > 0 {
		slices.Sort(totals)
		s.P50, s.P90 = new(percentile(totals, 0.5)), new(percentile(totals, 0.9))
		s.Min, s.Max = &totals[0], &totals[len(totals)-1]
	}
	return s
}

// percentile is Hyndman and Fan's type 7. The conversions around the products keep
// the compiler from fusing operations, so every processor gives the same last digit.
func percentile(sorted []int, fraction float64) decimal {
	index := float64(float64(len(sorted)-1) * fraction)
	below := int(index)
	step := sorted[min(below+1, len(sorted)-1)] - sorted[below]
	return decimal(float64(sorted[below]) + float64(float64(step)*(index-float64(below))))
}
