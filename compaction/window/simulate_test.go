package window

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// loggedSession reads one file in each request, and grows by 4,000 billed tokens each time. The cache expires before request pauseAt.
func loggedSession(length, pauseAt int) []Request {
	var requests []Request
	at, size := time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC), Billed(30_000)
	added := []*compaction.Message{message(compaction.RoleUser, compaction.Text("Review the handlers."))}
	for n := range length {
		r := Request{ID: fmt.Sprint("r", n), Model: "claude-opus-5-5", Added: added, Work: compaction.Tokens(added...)}
		r.Input = Input{Read: size, Written: 4000}
		at, size = at.Add(10*time.Second), size+4000
		if n == 0 || n == pauseAt {
			at, r.Input, r.AtPrompt = at.Add(time.Hour), Input{Written: size}, true
		}
		call, result := readStep(n)
		r.Time, r.Reply, added = at, []*compaction.Message{call}, []*compaction.Message{result}
		requests = append(requests, r)
	}
	return requests
}

func simulate(t *testing.T, requests []Request, s Scenario) Outcome {
	t.Helper()
	s.Options = compaction.DefaultOptions(nil)
	if s.Threshold == 0 {
		s.Threshold = 367_000
	}
	outcome, err := Simulate(t.Context(), requests, s)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestWithoutACompactionTheCostIsTheBill(t *testing.T) {
	requests := loggedSession(8, 5)
	bill := 0.0
	for _, r := range requests {
		bill += 1.25*float64(r.Input.Written) + 0.05*float64(r.Input.Read)
	}
	for _, compactor := range []Compactor{HostAlone, AtOwnMoments} {
		if got := simulate(t, requests, Scenario{Compactor: compactor}); math.Abs(got.Cost-bill) > 1 || got.Compactions != 0 {
			t.Errorf("%d: a cost of %.0f with %d compactions, and the bill was %.0f", compactor, got.Cost, got.Compactions, bill)
		}
	}
}

func TestAPauseIsUsed(t *testing.T) {
	requests := loggedSession(35, 30)
	alone := simulate(t, requests, Scenario{})
	for _, sizesOnly := range []bool{false, true} {
		got := simulate(t, requests, Scenario{Compactor: AtOwnMoments, SizesOnly: sizesOnly})
		if len(got.Cuts) != 1 || got.Cuts[0].Before != "r30" || got.Cuts[0].Reason != AfterPause || got.Summaries != 0 || got.Cost > 0.9*alone.Cost {
			t.Errorf("by sizes only = %v: %+v, and the host alone costs %.0f", sizesOnly, got, alone.Cost)
		}
	}
}

func TestTheHostsSummaryIsPaidFor(t *testing.T) {
	requests := loggedSession(35, 0)
	alone := simulate(t, requests, Scenario{Threshold: 120_000})
	added := simulate(t, requests, Scenario{Threshold: 120_000, Compactor: HostAndHandover})
	ours := simulate(t, requests, Scenario{Threshold: 120_000, Compactor: AtHostsMoments})
	if alone.Summaries != 1 || added.Summaries != 1 || added.Cost <= alone.Cost || ours.Summaries != 0 || ours.Compactions != 1 {
		t.Errorf("alone %+v\nwith a hand-over %+v\nin our way %+v", alone, added, ours)
	}
}

func editOf(old string) []*compaction.Message {
	input, _ := json.Marshal(map[string]string{"old_string": old, "new_string": "neverSeenBefore"})
	return []*compaction.Message{message(compaction.RoleAssistant, compaction.ToolCall("edit", "Edit", input))}
}

func TestNeedingWhatWasCutCostsARecall(t *testing.T) {
	requests := loggedSession(32, 30)
	without := simulate(t, requests, Scenario{Compactor: AtOwnMoments})
	_, first := readStep(0)
	requests[31].Reply = editOf(first.Parts[0].OutputText())
	got := simulate(t, requests, Scenario{Compactor: AtOwnMoments})
	if got.Recalls != 1 || got.Edits != (Share{Kept: 0, Of: 1}) || got.Cost <= without.Cost {
		t.Errorf("%+v, and without the edit a cost of %.0f", got, without.Cost)
	}
}

func TestAnEditNeedsItsTextInOnePiece(t *testing.T) {
	seen := func(text string) *Seen {
		return NewSeen(message(compaction.RoleTool, compaction.ToolResult("read", text)))
	}
	whole := seen("     7\tif retry_count > 3 {\n     8\t\tstop()\n     9\t\n    10\t}\n")
	edit := editOf("if retry_count > 3 {\n  stop()\n}")
	for left, want := range map[string][2]Share{
		"7→if retry_count > 3 {\r\n8→stop()\r\n10→}": {{1, 1}, {1, 1}},
		"if retry_count > 3 {\n[…]\n}":               {{1, 1}, {0, 1}},
		"[cut]":                                      {{0, 1}, {0, 1}},
	} {
		if names, edits := Needs(edit, whole, seen(left)); names != want[0] || edits != want[1] {
			t.Errorf("%q: names %v and edits %v, want %v", left, names, edits, want)
		}
	}
}

func TestComingFirstLeavesTheHostNothingToCompact(t *testing.T) {
	for comesFirst, want := range map[bool]Reason{false: "", true: NearlyFull} {
		got := simulate(t, loggedSession(28, 0), Scenario{Threshold: 120_000, Compactor: AtOwnMoments, ComesFirst: comesFirst})
		if len(got.Cuts) != 1 || got.Cuts[0].Reason != want {
			t.Errorf("coming first = %v: %+v", comesFirst, got.Cuts)
		}
	}
}
