package replay

import (
	"encoding/json"
	"strings"
	"testing"
)

const oneModel = `{"inputTokens": 10, "cacheReadInputTokens": 200, "cacheCreationInputTokens": 3000, "outputTokens": 4, "thinkingTokens": 3}`

func result(models string) string {
	return `{"type": "result", "subtype": "success", "is_error": false, "usage": {"input_tokens": 99}, "modelUsage": ` + models + `}`
}

// totalOf reads output the way a call does.
func totalOf(output string) (int, error) {
	answer, err := parseReply([]byte(output))
	if err != nil {
		return 0, err
	}
	if err := answer.failure(); err != nil {
		return 0, err
	}
	var r record
	if err := r.fill(answer); err != nil {
		return 0, err
	}
	return *r.Usage.Total, nil
}

func TestReplyTotals(t *testing.T) {
	good := result(`{"a": ` + oneModel + `}`)
	for output, want := range map[string]int{
		good: 3214,
		`[{"type": "system", "usage": 1}, 7, ` + good + `]`:      3214,
		result(`{"a": ` + oneModel + `, "b": ` + oneModel + `}`): 6428,
	} {
		if got, err := totalOf(output); got != want || err != nil {
			t.Errorf("%s: total %d (%v), want %d", output, got, err, want)
		}
	}
}

func TestReplyFaults(t *testing.T) {
	good := result(`{"a": ` + oneModel + `}`)
	edit := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
	for _, c := range []struct{ output, want string }{
		{"", "no result"},
		{"Segmentation fault", "not JSON: Segmentation fault"},
		{good + good, "not JSON"},
		{"null", "0 terminal results"},
		{`[{"type": "assistant"}]`, "0 terminal results"},
		{"[" + good + "," + good + "]", "2 terminal results"},
		{edit(`"is_error": false,`, ""), "no is_error"},
		{edit(`false`, `"no"`), "is_error must be true or false"},
		{edit(`false`, `true, "result": "API Error: 500"`), "API Error: 500"},
		{edit(`"success"`, `"error_max_turns"`), "error_max_turns"},
		{edit(`"modelUsage"`, `"other"`), "no usage"},
		{result("{}"), "no usage"},
		{result("[]"), "no usage"},
		{result(`{"a": null}`), "no valid inputTokens"},
		{edit(`"outputTokens": 4,`, ""), "no valid outputTokens"},
		{edit("200", "-200"), "no valid cacheReadInputTokens"},
		{edit("200", "2.5"), "no valid cacheReadInputTokens"},
		{edit("200", `"200"`), "no valid cacheReadInputTokens"},
		{edit("200", "null"), "no valid cacheReadInputTokens"},
		{edit("200", "9223372036854775807"), "no valid cacheReadInputTokens"},
	} {
		if _, err := totalOf(c.output); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error %v, want %q", c.output, err, c.want)
		}
	}
}

// FuzzReply holds whatever is accepted to a plain reading of the output.
func FuzzReply(f *testing.F) {
	f.Add(result(`{"a": ` + oneModel + `}`))
	f.Add(`[7, ` + result(`{"a": `+oneModel+`, "b": `+oneModel+`}`) + `]`)
	f.Add(`[{"type": "result", "num_turns": "x"}]`)
	f.Fuzz(func(t *testing.T, output string) {
		total, err := totalOf(output)
		if err != nil {
			return
		}
		answer, _ := parseReply([]byte(output))
		var models map[string]map[string]any
		if err := json.Unmarshal(answer.ModelUsage, &models); err != nil {
			t.Skip("a number that no float holds")
		}
		want := 0.0
		for _, counts := range models {
			for _, key := range []string{"inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"} {
				n, isNumber := counts[key].(float64)
				if !isNumber {
					t.Fatalf("accepted %s without %s", output, key)
				}
				want += n
			}
		}
		if float64(total) != want || len(models) == 0 {
			t.Errorf("%s: total %d, want %v", output, total, want)
		}
	})
}
