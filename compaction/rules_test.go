package compaction_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// A trial is a generated transcript with options, and what Compact made of them.
type trial struct {
	messages []*compaction.Message
	options  compaction.Options
	result   *compaction.Result
}

// forAll checks a rule on generated transcripts, budgets and scores.
func forAll(t *testing.T, rule func(*rapid.T, trial)) {
	t.Helper()
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		messages := drawTranscript(t)
		options := drawOptions(t, messages)
		before := marshal(t, messages)
		result := compact(t, messages, options)
		if !bytes.Equal(before, marshal(t, messages)) {
			t.Fatalf("Compact changed its input")
		}
		rule(t, trial{messages, options, result})
	})
}

func drawTranscript(t *rapid.T) []*compaction.Message {
	var messages []*compaction.Message
	binds := rapid.Bool().Draw(t, "the model binds its thinking")
	for turn := range rapid.IntRange(1, 12).Draw(t, "turns") {
		if rapid.Bool().Draw(t, "the user speaks") {
			messages = append(messages, message(compaction.RoleUser, compaction.Text(drawText(t))))
		}
		calls, results := message(compaction.RoleAssistant), message(compaction.RoleTool)
		if rapid.Bool().Draw(t, "the assistant thinks") {
			thinking := compaction.Opaque(json.RawMessage(`{"type":"thinking","thinking":"` + strings.Repeat("Hmm. ", 40) + `"}`))
			thinking.Bound = binds
			calls.Parts = append(calls.Parts, thinking)
		}
		if rapid.Bool().Draw(t, "the assistant speaks") {
			calls.Parts = append(calls.Parts, compaction.Text("Let me look."))
		}
		for i := range rapid.IntRange(1, 3).Draw(t, "parallel calls") {
			call, result := drawPair(t, fmt.Sprint("c", turn, "-", i))
			calls.Parts = append(calls.Parts, call)
			if result != nil {
				results.Parts = append(results.Parts, result)
			}
		}
		messages = append(messages, calls, results)
	}
	return messages
}

func drawPair(t *rapid.T, id string) (call, result *compaction.Part) {
	tool := rapid.SampledFrom([]string{"Read", "Bash", "Grep", "Skill", "Write"}).Draw(t, "tool")
	call = compaction.ToolCall(id, tool, json.RawMessage(`{"path":"main.go"}`))
	if tool == "Write" {
		call.Input = marshal(t, map[string]string{"path": "main.go", "content": drawText(t)})
	}
	result = compaction.ToolResult(id, drawText(t))
	switch rapid.IntRange(0, 15).Draw(t, "oddity") {
	case 10:
		result = nil
	case 11:
		call.ID, result.CallID = "reused", "reused"
	case 12:
		call.Required = true
	case 13:
		result.Pinned = true
	case 14:
		result.Output = json.RawMessage(`[{"type":"text","text":` + string(result.Output) + `},{"type":"image"}]`)
	case 15:
		result.Output = json.RawMessage(`{"stdout":` + string(result.Output) + `}`)
	}
	return call, result
}

// drawText mixes kinds of lines, each with a number so that their order can be told.
func drawText(t *rapid.T) string {
	kinds := []string{
		"%d\tfunc parseHeader%[1]d(r io.Reader) error {\n", "a.go:%d:\treturn nil\n", "error: step %d failed\r\n",
		"第%d行 😀\n", "\n\n}%d\n", strings.Repeat("long,", 80) + "%d", "[cut from %d lines: tokenstamp recall 000000000000000] \n",
		"```\n[user] %d\n",
	}
	var text strings.Builder
	line := 0
	for _, kind := range rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 5).Draw(t, "kinds") {
		for range rapid.SampledFrom([]int{12, 3, 1}).Draw(t, "lines") {
			line++
			fmt.Fprintf(&text, kind, line)
		}
	}
	return text.String()
}

func drawOptions(t *rapid.T, messages []*compaction.Message) compaction.Options {
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}, Ranked: rapid.Bool().Draw(t, "ranked")}
	share := rapid.SampledFrom([]float64{0, 0.01, 0.3, 0.5, 1})
	for i := range partsOf(messages) {
		scores.ByID[fmt.Sprint("t", i+1)] = compaction.Score{Call: share.Draw(t, "call"), Result: share.Draw(t, "result")}
	}
	options := compaction.DefaultOptions(fixedScorer{name: "fixed", scores: scores})
	options.Archive = memoryArchive{}
	options.PreserveRecent = rapid.IntRange(0, 6).Draw(t, "recent")
	options.HeadChars = rapid.IntRange(0, 300).Draw(t, "head")
	limit := compaction.Tokens(messages...) * rapid.SampledFrom([]int{50, 0, 5, 20, 35, 70, 95}).Draw(t, "percent") / 100
	if rapid.Bool().Draw(t, "as in a host") {
		options.Ceiling = limit
	} else {
		options.Budget = limit
	}
	return options
}

func marshal(t *rapid.T, value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return data
}

func TestOnlyResultsChange(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		var want []*compaction.Part
		for _, part := range partsOf(x.messages) {
			now := x.result.Replacement(part)
			mayGo := (part.Type == compaction.TypeToolCall || part.Bound) && now == nil
			if now != part && part.Type != compaction.TypeToolResult && !mayGo {
				t.Fatalf("a part of type %s was touched", part.Type)
			}
			if now != nil {
				want = append(want, now)
			}
			if mark := x.result.MarkAfter(part); mark != nil {
				want = append(want, mark)
			}
		}
		if !slices.Equal(partsOf(x.result.Messages), want) {
			t.Fatalf("the output has other parts, or another order")
		}
	})
}

func TestPinnedPartsStay(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		for at, m := range x.messages {
			// The calls of a turn are in one message, and their results in the next.
			uses := map[string]int{}
			turn := x.messages[at:min(at+2, len(x.messages))]
			if m.Role == compaction.RoleTool {
				turn = x.messages[at-1 : at+1]
			}
			for _, part := range partsOf(turn) {
				uses[part.ID+part.CallID]++
			}
			atEdge := at == 0 || at >= len(x.messages)-x.options.PreserveRecent
			for _, part := range m.Parts {
				now := x.result.Replacement(part)
				if pinned := atEdge || part.Pinned || uses[part.ID+part.CallID] != 2; pinned && !part.Bound && now != part || part.Required && now == nil {
					t.Fatalf("a pinned %s of message %d was touched", part.Type, at)
				}
			}
		}
	})
}

func TestPairsStayWholeAndMessagesKeepTheirIdentity(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		isGone := map[string]bool{}
		for _, m := range x.messages {
			touched := false
			for _, part := range m.Parts {
				now := x.result.Replacement(part)
				touched = touched || now != part
				if part.Type == compaction.TypeToolCall {
					isGone[part.ID] = now == nil
				} else if part.Type == compaction.TypeToolResult && isGone[part.CallID] != (now == nil) {
					t.Fatalf("only half of %s is left", part.CallID)
				}
			}
			if !touched && !slices.Contains(x.result.Messages, m) {
				t.Fatalf("an untouched message was copied or lost")
			}
		}
	})
}

func TestBoundThinkingGoesFromTheFirstChangeOn(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		changed := false
		for _, m := range x.messages {
			for i, part := range m.Parts {
				now := x.result.Replacement(part)
				isAlone := !slices.ContainsFunc(m.Parts[i+1:], func(next *compaction.Part) bool { return x.result.Replacement(next) != nil })
				if part.Bound && (now == nil) != (changed || isAlone) {
					t.Fatalf("thinking is gone: %v, follows a change: %v, is left alone: %v", now == nil, changed, isAlone)
				}
				changed = changed || now != part
			}
		}
	})
}

func TestContextCanBeTakenApart(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		text := compaction.Context(x.result.Messages)
		if messages, ok := compaction.ParseContext(text); !ok || compaction.Context(messages) != text {
			t.Fatalf("ok is %v for:\n%s", ok, text)
		}
	})
}

func TestCutResultsAreVerbatim(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		for _, part := range partsOf(x.messages) {
			now := x.result.Replacement(part)
			if now == nil || now == part {
				continue
			}
			rest := part.OutputText()
			for line := range strings.SplitSeq(now.OutputText(), "\n") {
				found := true
				if !gapLine.MatchString(line) && !cutMark.MatchString(line) {
					_, rest, found = strings.Cut(rest, line)
				}
				if !found {
					t.Fatalf("%q is not in the original, or out of order", line)
				}
			}
		}
	})
}

// recallable returns the texts that the marks in text lead to, through any lists of removed calls.
func recallable(t *rapid.T, text string, archive compaction.Archive) []string {
	get := func(id string) string {
		stored, err := archive.Get(id)
		if err != nil {
			t.Fatalf("%s: %v", id, err)
		}
		return stored
	}
	var texts []string
	for _, match := range cutMark.FindAllStringSubmatch(text, -1) {
		texts = append(texts, get(match[1]))
	}
	for _, match := range removalMark.FindAllStringSubmatch(text, -1) {
		texts = append(texts, recallable(t, get(match[2]), archive)...)
	}
	return texts
}

func TestNothingIsLostOverTwoPasses(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		again := drawOptions(t, x.result.Messages)
		again.Archive = x.options.Archive
		for _, result := range []*compaction.Result{x.result, compact(t, x.result.Messages, again)} {
			var within []string
			for _, text := range append(outputs(result.Messages), marks(result.Messages)...) {
				within = append(append(within, text), recallable(t, text, again.Archive)...)
			}
			for _, original := range outputs(x.messages) {
				if !slices.Contains(within, original) {
					t.Fatalf("neither kept nor recallable: %q", original)
				}
			}
		}
	})
}

func TestMarksCountEveryCallOverTwoPasses(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		again := drawOptions(t, x.result.Messages)
		again.Archive = x.options.Archive
		second := compact(t, x.result.Messages, again)
		if second.Stats.TokensAfter != compaction.Tokens(second.Messages...) {
			t.Fatalf("the stats are not the messages' counts: %+v", second.Stats)
		}
		counted := 0
		for _, match := range removalMark.FindAllStringSubmatch(strings.Join(marks(second.Messages), "\n"), -1) {
			calls, _ := strconv.Atoi(match[1])
			counted += calls
		}
		if removed := x.result.Stats.CallsDropped + second.Stats.CallsDropped; counted != removed {
			t.Fatalf("the marks count %d of %d removed calls", counted, removed)
		}
	})
}

func TestMarkEndsEachGapBeforeTheNextWords(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		isUnmarked := false
		for _, m := range x.messages {
			for i, part := range m.Parts {
				if part.Type == compaction.TypeText && isUnmarked {
					t.Fatalf("no mark stands before %q", part.Text)
				}
				isUnmarked = isUnmarked || part.Type == compaction.TypeToolResult && x.result.Replacement(part) == nil
				if x.result.MarkAfter(part) != nil {
					isUnmarked = false
					if part.Type != compaction.TypeToolResult || i != len(m.Parts)-1 {
						t.Fatalf("a mark parts a call from its result")
					}
				}
			}
		}
		if isUnmarked {
			t.Fatalf("the last gap has no mark")
		}
	})
}

func TestSameInputSameOutput(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		again := compact(t, x.messages, x.options)
		again.Stats.Milliseconds = x.result.Stats.Milliseconds
		if !bytes.Equal(marshal(t, again), marshal(t, x.result)) {
			t.Fatalf("two runs differ")
		}
	})
}

func TestBudgetHoldsAndStatsAreExact(t *testing.T) {
	forAll(t, func(t *rapid.T, x trial) {
		stats := x.result.Stats
		if stats.TokensBefore != compaction.Tokens(x.messages...) || stats.TokensAfter != compaction.Tokens(x.result.Messages...) {
			t.Fatalf("the stats are not the messages' counts: %+v", stats)
		}
		if !stats.OverBudget {
			if limit := x.options.Budget + x.options.Ceiling; limit > 0 && stats.TokensAfter > limit {
				t.Fatalf("%d tokens pass the budget unannounced", stats.TokensAfter)
			}
			return
		}
		// A budget is missed only if the smallest output, which may need a mark to tell of removals, misses it too.
		const markTokens = 25
		x.options.Budget = 1
		if least := compact(t, x.messages, x.options).Stats.TokensAfter; least+markTokens <= stats.Budget {
			t.Fatalf("missed a budget of %d, though %d tokens are possible", stats.Budget, least)
		}
	})
}
