package claude

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func TestWindow(t *testing.T) {
	const categories = `"categories":[{"id":"tools","kind":"used","tokens":30},{"id":"system","kind":"used","tokens":4},
		{"id":"messages","kind":"used","tokens":500},{"id":"free","kind":"free","tokens":600}]`
	tests := map[string]window.Window{
		`{}`:              {Rate: 1.85},
		`{"window":1000}`: {Size: 1000, Rate: 1.85},
		`{"window":1000,"breakdown":{"rawMaxTokens":900,"model":"claude-sonnet-4-5"}}`:     {Size: 900, Rate: 1.4},
		`{"breakdown":{"rawMaxTokens":900,"autoCompactThreshold":800,` + categories + `}}`: {Size: 800, Fixed: 34, Rate: 1.25},
		`{"breakdown":{"autoCompactThreshold":534,"totalTokens":634,` + categories + `}}`:  {Size: 534, Fixed: 34, Rate: 1.5},
		// Most of this bill is thinking, which does not stay.
		`{"breakdown":{"autoCompactThreshold":534,"totalTokens":9000,` + categories + `}}`: {Size: 534, Fixed: 34, Rate: 1.85},
	}
	for usage, want := range tests {
		if got := readWindow(gjson.Parse(usage), 400); got != want {
			t.Errorf("%s: %+v, want %+v", usage, got, want)
		}
	}
}

func TestSubagentWindow(t *testing.T) {
	main := window.Window{Size: 967_000, Fixed: 17_000, Rate: 1}
	got := subagentWindow(main, gjson.Parse(`{"contextWindowSize":200000,"model":"claude-haiku-4-5"}`))
	if want := (window.Window{Size: 167_000, Fixed: 17_000, Rate: 1.4}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}

// sizeAfter returns our count of the words and results in a reply's rows.
func (s *session) sizeAfter(reply gjson.Result) int {
	size := 0
	for _, row := range s.rowsAfter(reply) {
		size += tokens.Count(row.Get("text").Str) + tokens.Count(row.Get("toolResults.0.text").Str)
	}
	return size
}

// fill runs steps until the host, which counts at a scale, has a full window.
func (s *session) fill(window int, scale float64) {
	const fixed = 5000
	size := 0
	for step := 0; fixed+int(scale*float64(size)) < window; step++ {
		id := fmt.Sprint("step", step)
		s.runs(id)
		size += tokens.Count(buildLog(id))
	}
	s.hasWindow(fmt.Sprintf(`{"breakdown":{"autoCompactThreshold":%d,"categories":[
		{"id":"system_tools","kind":"used","tokens":%d},{"id":"messages","kind":"used","tokens":%.0f}]}}`, window, fixed, scale*float64(size)))
}

func TestBudgetNeverOverfillsTheWindow(t *testing.T) {
	const window = 100_000
	for _, scale := range []float64{1, 1.6, 1.85} {
		s := newSession(t)
		s.fill(window, scale)
		if fill := (5000 + scale*float64(s.sizeAfter(s.compact(t, "--budget=500000")))) / window; fill < 0.55 || fill > 0.7 {
			t.Errorf("at a scale of %v the window is %.0f%% full", scale, 100*fill)
		}
	}
}

func TestQuickRefillsLeaveMoreRoom(t *testing.T) {
	s := newSession(t)
	s.fill(100_000, 1.6)
	after := func(responses, refills int) (size, counted int) {
		s.fields["previous"] = map[string]int{"rows": len(s.rows) - 2*responses, "refills": refills}
		reply := s.compact(t, "--budget=500000")
		return s.sizeAfter(reply), int(reply.Get("refills").Int())
	}
	usual, none := after(4, 1)
	smaller, first := after(3, 0)
	smallest, second := after(1, 1)
	if none != 0 || first != 1 || second != 2 || smaller > usual/2 || smallest > usual/3 || smallest == 0 {
		t.Errorf("sizes %d, %d and %d after %d, %d and %d refills", usual, smaller, smallest, none, first, second)
	}
}
