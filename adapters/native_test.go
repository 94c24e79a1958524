package adapters_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// scoreFunc is a scorer that judges each pair alone.
type scoreFunc func(*compaction.Pair) compaction.Score

func (scoreFunc) Name() string { return "test" }

func (score scoreFunc) Score(_ context.Context, history *compaction.History) (*compaction.Scores, error) {
	scores := &compaction.Scores{ByID: map[string]compaction.Score{}}
	for _, pair := range history.Pairs {
		scores.ByID[pair.ID] = score(pair)
	}
	return scores, nil
}

func TestNativeIsValidAndExact(t *testing.T) {
	for _, p := range providers {
		t.Run(p.format, func(t *testing.T) {
			actions := map[compaction.Action]int{}
			rapid.Check(t, func(rt *rapid.T) {
				for _, decision := range checkNative(t, rt, p) {
					actions[decision.Action]++
				}
			})
			if len(actions) != 3 {
				t.Errorf("not every action was tried: %v", actions)
			}
		})
	}
}

func checkNative(outer *testing.T, t *rapid.T, p provider) []compaction.Decision {
	items := []string{p.first}
	for _, u := range drawTurns(t, p.outputs) {
		items = append(items, p.items(u)...)
	}
	before, after := "\n ", "\r\n"
	path := "@this"
	if rapid.Bool().Draw(t, "body") {
		before, after, path = fmt.Sprintf(` {"seed": 12345678901234567890, %q : `, p.key), `, "top_p": 1.0}`, p.key
	}
	binds := rapid.Bool().Draw(t, "binds thinking")
	input := before + list(items) + after
	var decisions []compaction.Decision
	for range 2 { // the second pass meets the marks of the first
		output, result := checkPass(outer, t, p, input, path, binds)
		if !strings.HasPrefix(output, before) || !strings.HasSuffix(output, after) {
			t.Fatalf("what surrounds the messages changed in %s", output)
		}
		input, decisions = output, append(decisions, result.Decisions...)
	}
	return decisions
}

// checkPass compacts a request, whose messages are at path.
func checkPass(outer *testing.T, t *rapid.T, p provider, input, path string, binds bool) (string, *compaction.Result) {
	transcript := decode(outer, input, p.format)
	transcript.BindThinking(binds)
	options := compaction.DefaultOptions(scoreFunc(func(*compaction.Pair) compaction.Score {
		return rapid.SampledFrom([]compaction.Score{{}, {Call: 1}, {Call: 1, Result: 1}}).Draw(t, "score")
	}))
	options.PreserveRecent = rapid.IntRange(0, 3).Draw(t, "recent")
	options.Budget = rapid.SampledFrom([]int{0, 0, 1, 1000}).Draw(t, "budget")
	result, err := compaction.Compact(t.Context(), transcript.Messages, options)
	if err != nil {
		t.Fatal(err)
	}
	native, err := transcript.Native(result)
	output := string(native)
	if err != nil || !json.Valid(native) {
		t.Fatalf("Native = %s, %v", output, err)
	}

	if reason := p.refuses(gjson.Get(output, path).Array()); reason != "" {
		t.Fatalf("the API would refuse %s in %s", reason, output)
	}
	if got, want := strings.Count(output, breakpoint), strings.Count(input, breakpoint); got != want {
		t.Fatalf("%d of %d cache breakpoints are left in %s", got, want, output)
	}
	again := decode(outer, output, p.format)
	again.BindThinking(binds)
	checkThinking(t, transcript.Messages, again.Messages, binds)
	if diff := cmp.Diff(linesOf(result.Messages), linesOf(again.Messages)); diff != "" {
		t.Fatalf("the output is not the result (-want +got):\n%s", diff)
	}
	for i, item := range gjson.Get(input, path).Array() {
		takesMark := p.format == "bedrock" && item.Get("role").Str == "user" && result.Stats.CallsDropped > 0
		if slices.Contains(result.Messages, transcript.Messages[i]) && !takesMark && !strings.Contains(output, item.Raw) {
			t.Fatalf("the untouched %s changed in %s", item.Raw, output)
		}
	}
	for i, message := range again.Messages {
		said := func(m *compaction.Message) bool {
			return m.Role == compaction.RoleAssistant && strings.Contains(outline([]*compaction.Message{m}), "Next.")
		}
		if i > 0 && said(message) && said(again.Messages[i-1]) {
			t.Fatalf("nothing shows the calls between the assistant's words in %s", output)
		}
	}
	if got, want := strings.Count(output, kept), strings.Count(input, kept)-2*result.Stats.CallsDropped; got != want {
		t.Fatalf("%d unknown members are left, want %d, in %s", got, want, output)
	}
	return output, result
}

// linesOf returns all that the model reads, whatever message it is in: a format may have to join a mark to the part before it.
func linesOf(messages []*compaction.Message) []string {
	var lines []string
	for _, message := range messages {
		for _, part := range message.Parts {
			text := part.Text + part.OutputText() + string(part.Input) + string(part.Value)
			lines = append(lines, part.ID+part.CallID+strings.Repeat(" attachment", len(part.Attachments())))
			lines = append(lines, strings.Split(text, "\n")...)
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" || strings.HasPrefix(line, `{"cachePoint"`) })
}

// A thought is a block of Claude's thinking, and what it depends on.
type thought struct {
	value  string
	before string // all else that precedes it
	calls  int    // of its message
}

func thoughtsIn(messages []*compaction.Message) []thought {
	var thoughts []thought
	var before strings.Builder
	for _, message := range messages {
		for _, part := range message.Parts {
			if strings.Contains(string(part.Value), signed) {
				calls := strings.Count(outline([]*compaction.Message{message}), "\n  call ")
				thoughts = append(thoughts, thought{string(part.Value), before.String(), calls})
			} else {
				fmt.Fprintf(&before, "%s %s %s %s %s\n", part.Text, part.ID, part.CallID, part.Output, part.Value)
			}
		}
	}
	return thoughts
}

// checkThinking holds that a model which binds thinking gets it only after an unchanged
// history, with none missing from the middle. Any other gets all of it, with its calls.
func checkThinking(t *rapid.T, input, output []*compaction.Message, binds bool) {
	was, is := thoughtsIn(input), thoughtsIn(output)
	if !binds && len(is) != len(was) {
		t.Fatalf("%d of %d thinking blocks are left", len(is), len(was))
	}
	for i, thought := range is {
		if thought.value != was[i].value || binds && thought.before != was[i].before || !binds && thought.calls != was[i].calls {
			t.Fatalf("the provider would refuse %s", thought.value)
		}
	}
}

func TestNativeWithNothingToCut(t *testing.T) {
	for _, f := range fixtures(t) {
		transcript := decode(t, string(f.data), "")
		native, err := transcript.Native(&compaction.Result{Messages: transcript.Messages})
		if isHost := f.format == "opencode" || strings.HasSuffix(f.format, "-jsonl"); isHost {
			if err == nil || transcript.CheckNative() == nil {
				t.Errorf("%s has native output", f.path)
			}
		} else if string(native) != string(f.data) {
			t.Errorf("%s became %s, %v", f.path, native, err)
		}
	}
}

func TestNativeKeepsTheCacheBreakpoint(t *testing.T) {
	transcript := decode(t, `[{"role":"user","content":"Start."},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"run","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[
			{"type":"text","text":"`+strings.Repeat(`a line\n`, 500)+`"},{"type":"text","text":"end","cache_control":{"type":"ephemeral"}}]}]}]`, "")
	options := compaction.DefaultOptions(scoreFunc(func(*compaction.Pair) compaction.Score { return compaction.Score{Call: 1} }))
	options.PreserveRecent = 0
	result, err := compaction.Compact(t.Context(), transcript.Messages, options)
	if err != nil {
		t.Fatal(err)
	}
	native, err := transcript.Native(result)
	content := gjson.GetBytes(native, "2.content.0.content")
	if err != nil || content.Get("#").Int() != 1 || content.Get("0.cache_control.type").Str != "ephemeral" || len(content.Raw) > 1000 {
		t.Errorf("the content is %s, %v", content.Raw, err)
	}
}
