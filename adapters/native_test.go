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

// A turn is one response of the model, and the answers to its calls.
type turn struct {
	thinks, speaks, interrupted bool
	ids, outputs                []string
}

// kept is a member that no format knows, spelled as no encoder would. It must outlive every edit of its object.
const kept = `"x_kept" : [1.50, "\u00e9<\ud83d"]`

func drawTurns(t *rapid.T, textType, image string) []turn {
	long := `"` + strings.Repeat(`a line of \"output\" é\n`, 60) + `"`
	block := fmt.Sprintf(`{"type":%q,"text":%s}`, textType, long)
	outputs := []string{`"ok"`, long, "[" + block + "]", "[" + block + ", " + block + "]", "[" + block + "," + image + "]"}
	turns := make([]turn, rapid.IntRange(1, 6).Draw(t, "turns"))
	for i := range turns {
		turns[i] = turn{
			thinks:      rapid.Bool().Draw(t, "thinks"),
			speaks:      rapid.Bool().Draw(t, "speaks"),
			interrupted: rapid.Bool().Draw(t, "interrupted"),
			outputs:     rapid.SliceOfN(rapid.SampledFrom(outputs), 1, 3).Draw(t, "outputs"),
		}
		for j := range turns[i].outputs {
			turns[i].ids = append(turns[i].ids, fmt.Sprintf("c%d_%d", i, j))
		}
	}
	return turns
}

func when(condition bool, items ...string) []string {
	if condition {
		return items
	}
	return nil
}

// each fills a template with the id, the kept member and the output of each call.
func (u turn) each(template string) []string {
	var items []string
	for i, id := range u.ids {
		items = append(items, strings.NewReplacer("$id", id, "$kept", kept, "$output", u.outputs[i]).Replace(template))
	}
	return items
}

func list(items ...[]string) string {
	return "[ " + strings.Join(slices.Concat(items...), " ,\n  ") + "\n]"
}

// A provider writes turns in its API's format, and says what that API would refuse.
type provider struct {
	format, key, textType, image string
	items                        func(turn) []string
	refuses                      func(items []gjson.Result) string
}

var providers = []provider{
	{"anthropic", "messages", "text", `{"type":"image","source":{"data":"AAAA"}}`, anthropicItems, anthropicRefuses},
	{"openai-chat", "messages", "text", `{"type":"image_url","image_url":{"url":"AAAA"}}`, chatItems, chatRefuses},
	{"openai-responses", "input", "input_text", `{"type":"input_image","image_url":"AAAA"}`, responsesItems, responsesRefuses},
}

func anthropicItems(u turn) []string {
	said := list(when(u.thinks, `{"type":"thinking","signature":"c2ln"}`), when(u.speaks, `{"type":"text","text":"Next."}`),
		u.each(`{"type":"tool_use","id":"$id","name":"run","input":{},$kept}`))
	answered := list(u.each(`{"type":"tool_result","content":$output,"tool_use_id":"$id",$kept}`),
		when(u.interrupted, `{"type":"text","text":"Wait."}`))
	return []string{`{"role":"assistant","content":` + said + `}`, `{"content": ` + answered + `, "role":"user"}`}
}

func strs(list gjson.Result) []string {
	var all []string
	for _, value := range list.Array() {
		all = append(all, value.Str)
	}
	return all
}

func anthropicRefuses(items []gjson.Result) string {
	var open []string
	for _, item := range items {
		types := strs(item.Get("content.#.type"))
		switch {
		case item.Get("content").IsArray() && len(types) == 0:
			return "empty content"
		case len(types) > 0 && types[0] == "thinking" && !slices.Contains(types, "tool_use"):
			return "thinking without its calls"
		case !slices.Equal(open, strs(item.Get("content.#.tool_use_id"))):
			return "results that do not match the calls before"
		case slices.Contains(types[:len(open)], "text"):
			return "text before a result"
		}
		open = strs(item.Get("content.#.id"))
	}
	return strings.Join(open, " ")
}

func chatItems(u turn) []string {
	members := slices.Concat([]string{`"tool_calls":` + list(u.each(`{"id":"$id",$kept,"function":{"name":"run","arguments":"{}"}}`))},
		when(u.thinks, `"reasoning_content":"Hm."`), when(u.speaks, `"content":"Next."`), when(!u.speaks, `"content":null`))
	if u.interrupted {
		slices.Reverse(members)
	}
	return slices.Concat([]string{`{"role":"assistant", ` + strings.Join(members, ", ") + `}`},
		u.each(`{"role":"tool","tool_call_id":"$id","content":$output,$kept}`), when(u.interrupted, `{"role":"user","content":"Wait."}`))
}

func chatRefuses(items []gjson.Result) string {
	var open []string
	for _, item := range items {
		calls := strs(item.Get("tool_calls.#.id"))
		switch {
		case len(open) > 0 && item.Get("tool_call_id").Str == open[0]:
			open = open[1:]
			continue
		case len(open) > 0 || item.Get("role").Str == "tool":
			return "results that do not match the calls before"
		case len(calls) == 0 && (item.Get("tool_calls").Exists() || item.Get("content").Str == ""):
			return "an empty message or list of calls"
		case len(calls) == 0 && item.Get("reasoning_content").Exists():
			return "reasoning without its calls"
		}
		open = calls
	}
	return strings.Join(open, " ")
}

func responsesItems(u turn) []string {
	return slices.Concat(when(u.thinks, fmt.Sprintf(`{"type":"reasoning","id":"rs","x_calls":%d}`, len(u.ids))),
		when(u.speaks, `{"type":"message","role":"assistant","content":"Next."}`),
		u.each(`{"type":"function_call","call_id":"$id","name":"run","arguments":"{}",$kept}`),
		u.each(`{"output":$output,"type":"function_call_output","call_id":"$id",$kept}`),
		when(u.interrupted, `{"role":"user","content":"Wait."}`))
}

func responsesRefuses(items []gjson.Result) string {
	var open []string
	owed := int64(0) // calls that came with the last reasoning item
	for _, item := range items {
		switch item.Get("type").Str {
		case "reasoning":
			owed += item.Get("x_calls").Int()
		case "function_call":
			open, owed = append(open, item.Get("call_id").Str), max(owed-1, 0)
		case "function_call_output":
			if owed > 0 || len(open) == 0 || open[0] != item.Get("call_id").Str {
				return "an output without its call, or reasoning without its calls"
			}
			open = open[1:]
		}
	}
	return strings.Join(append(open, when(owed > 0, "reasoning without its calls")...), " ")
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
	items := []string{`{"role":"user","content":"Start."}`}
	for _, u := range drawTurns(t, p.textType, p.image) {
		items = append(items, p.items(u)...)
	}
	before, after := "\n ", "\r\n"
	path := "@this"
	if rapid.Bool().Draw(t, "body") {
		before, after, path = fmt.Sprintf(` {"seed": 12345678901234567890, %q : `, p.key), `, "top_p": 1.0}`, p.key
	}
	input := before + list(items) + after

	transcript := decode(outer, input, "")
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
	if err != nil || !json.Valid(native) || !strings.HasPrefix(output, before) || !strings.HasSuffix(output, after) {
		t.Fatalf("Native = %s, %v", output, err)
	}

	if reason := p.refuses(gjson.Get(output, path).Array()); reason != "" {
		t.Fatalf("the API would refuse %s in %s", reason, output)
	}
	if diff := cmp.Diff(outline(result.Messages), outline(decode(outer, output, p.format).Messages)); diff != "" {
		t.Fatalf("the output is not the result (-want +got):\n%s", diff)
	}
	for i, message := range transcript.Messages {
		if slices.Contains(result.Messages, message) && !strings.Contains(output, items[i]) {
			t.Fatalf("the untouched %s changed in %s", items[i], output)
		}
	}
	if got, want := strings.Count(output, kept), strings.Count(input, kept)-2*result.Stats.CallsDropped; got != want {
		t.Fatalf("%d unknown members are left, want %d, in %s", got, want, output)
	}
	return result.Decisions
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
