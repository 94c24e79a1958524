package adapters_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
)

// cutAll cuts every result, and returns the native output.
func cutAll(t *testing.T, transcript *adapters.Transcript) (string, *compaction.Result) {
	t.Helper()
	options := compaction.DefaultOptions(scoreFunc(func(*compaction.Pair) compaction.Score { return compaction.Score{Call: 1} }))
	options.PreserveRecent = 0
	return compactWith(t, transcript, options)
}

func compactWith(t *testing.T, transcript *adapters.Transcript, options compaction.Options) (string, *compaction.Result) {
	t.Helper()
	result, err := compaction.Compact(t.Context(), transcript.Messages, options)
	if err != nil {
		t.Fatal(err)
	}
	native, err := transcript.Native(result)
	if err != nil {
		t.Fatal(err)
	}
	return string(native), result
}

func thinkingRequest(model string) string {
	first, second := turn{thinks: true, ids: []string{"a"}, outputs: []string{long}}, turn{thinks: true, ids: []string{"b"}, outputs: []string{`"ok"`}}
	return fmt.Sprintf(`{"model":%q,"messages":%s}`, model, list([]string{start}, anthropicItems(first), anthropicItems(second)))
}

func TestWhichModelsLoseStaleThinking(t *testing.T) {
	for model, binds := range map[string]bool{
		"claude-opus-5-5": true, "claude-fable-5-1": true, "anthropic/claude-sonnet-5.5": true, "claude-haiku-5-5@20261001": true,
		"claude-opus-6": true, "claude-saga-7-10": true, "claude-next": true, "our-gateway-alias": true,
		"arn:aws:bedrock:us-east-1:1:application-inference-profile/x": true,

		"claude-opus-5": false, "claude-fable-5-20260601": false, "claude-opus-4-8": false, "claude-sonnet-4-20250514": false,
		"claude-3-7-sonnet-latest": false, "us.anthropic.claude-opus-4-5-20251101-v1:0": false, "kimi-k2-thinking": false, "qwen3-max": false,
	} {
		transcript := decode(t, thinkingRequest(model), "")
		native, result := cutAll(t, transcript)
		if !strings.Contains(native, signed+"a") || strings.Contains(native, signed+"b") == binds || (len(result.Notes) == 1) != binds {
			t.Errorf("%s: the thinking left is %s, and the notes are %q", model, gjson.Get(native, "messages.#.content.0.signature"), result.Notes)
		}
		if err := transcript.CheckThinking(result); err != nil {
			t.Errorf("%s: %v", model, err)
		}
	}
}

func TestThinkingWithNoModelNamed(t *testing.T) {
	transcript := decode(t, thinkingRequest(""), "")
	if native, result := cutAll(t, transcript); strings.Count(native, signed) != 2 || transcript.CheckThinking(result) == nil {
		t.Error("the thinking should stay, with a warning")
	}
	if err := transcript.CheckThinking(&compaction.Result{}); err != nil {
		t.Errorf("with no edit: %v", err)
	}
	for binds, want := range map[bool]int{true: 1, false: 2} {
		transcript.BindThinking(binds)
		if native, result := cutAll(t, transcript); strings.Count(native, signed) != want || transcript.CheckThinking(result) != nil {
			t.Errorf("after BindThinking(%t), %d blocks are left", binds, strings.Count(native, signed))
		}
	}
}

func TestThinkingCountsWhereItIsSent(t *testing.T) {
	const thought = `"one two three four five"`
	claude := func(model string) string {
		return fmt.Sprintf(`{"model":%q,"role":"assistant","content":[{"type":"thinking","thinking":%s,"signature":"c2ln"}]}`, model, thought)
	}
	request := func(model string) string { return fmt.Sprintf(`{"model":%q,"messages":[%s]}`, model, claude("")) }
	for data, want := range map[string]int{
		request("claude-opus-4-5"): 5, request("claude-sonnet-4-6"): 5, request(""): 5,
		request("claude-opus-4-1"): 0, request("claude-sonnet-4-5"): 0, request("claude-haiku-4-5"): 0,
		`{"type":"assistant","message":` + claude("claude-opus-4-7") + `}`:                                    5,
		`{"type":"assistant","message":` + claude("claude-sonnet-4-5") + `}`:                                  0,
		`{"type":"message","message":` + claude("gpt-5") + `}`:                                                0,
		`[{"type":"reasoning","summary":[{"type":"summary_text","text":` + thought + `}]}]`:                   0,
		`[{"role":"model","parts":[{"thought":true,"text":` + thought + `}]}]`:                                0,
		`[{"role":"assistant","content":"","reasoning":` + thought + `,"reasoning_content":` + thought + `}]`: 5,
		`[{"info":{"role":"assistant"},"parts":[{"type":"patch","files":[` + thought + `]}]}]`:                0,
	} {
		if got := compaction.Tokens(decode(t, data, "").Messages...); got != want {
			t.Errorf("%s counts %d, want %d", data, got, want)
		}
	}
}

func TestWhatPrecedesACompactionBlockIsNotLive(t *testing.T) {
	before := list([]string{start}, anthropicItems(turn{ids: []string{"a"}, outputs: []string{long}}))
	request := func(content string) string {
		block := `{"role":"assistant","content":[{"type":"text","text":"Hidden."},{"type":"compaction","content":` + content + `},{"type":"text","text":"On."}]}`
		return strings.TrimSuffix(before, "]") + "," + list([]string{block, start}, anthropicItems(turn{ids: []string{"b"}, outputs: []string{long}}))[1:]
	}
	checkLive(t, "opaque On. Start. b b", request(`"A summary."`))
	checkLive(t, "Start. a a Hidden. opaque On. Start. b b", request("null"))

	native, _ := cutAll(t, decode(t, request(`"A summary."`), ""))
	if !strings.HasPrefix(native, strings.TrimSuffix(before, "]")) || !strings.Contains(native, "Hidden.") || strings.Count(native, long) != 1 {
		t.Errorf("only the result after the block should change in %s", native)
	}
}

func TestBreakpointInsideACutResultStays(t *testing.T) {
	marked, plain := `{"type":"text","text":`+long+`,`+cacheControl+`}`, `{"type":"text","text":`+long+`}`
	for _, output := range []string{"[" + marked + "," + plain + "]", "[" + plain + `,{"type":"image"},` + marked + "]"} {
		native, _ := cutAll(t, decode(t, list([]string{start}, anthropicItems(turn{ids: []string{"a"}, outputs: []string{output}})), ""))
		if strings.Contains(native, long) || strings.Count(native, cacheControl) != 1 {
			t.Errorf("the output is %s", native)
		}
	}
}

func TestFunctionCallIsPairedByPosition(t *testing.T) {
	const call = `{"role":"assistant","content":null,"function_call":{"name":"run","arguments":"{}"}}`
	native, result := cutAll(t, decode(t, list([]string{start, call, `{"role":"function","name":"run","content":` + long + `}`}), ""))
	if result.Stats.ResultsTruncated != 1 || !strings.Contains(native, call) || !strings.Contains(gjson.Get(native, "2.content").Str, "[cut from 60 lines") {
		t.Errorf("the output is %s", native)
	}
}

func TestMostlyUnreadInputIsRefused(t *testing.T) {
	const words = `"several words of a result"`
	for data, want := range map[string]string{
		`[{"type":"human","content":"Go."},{"type":"ai","content":"","tool_calls":[{"name":"run","args":{}}]}]`:                 "LangChain",
		`[{"lc":1,"type":"constructor","kwargs":{"content":"Go."}}]`:                                                            "LangChain",
		`[{"role":"assistant","parts":[{"type":"text","text":` + long + `},{"type":"tool-run","toolCallId":"a","state":"x"}]}]`: "UIMessage",
		`[{"role":"assistant","content":` + long + `,"toolInvocations":[{"toolName":"run"}]}]`:                                  "UIMessage",
		`[{"role":"assistant","content":"","toolCalls":[{"id":"a"}]},{"role":"tool","toolCallId":"a","content":"ok"}]`:          `members named "toolCalls"`,
		`[` + start + `,{"role":"assistant","content":[{"type":"prose","body":` + words + `}]}]`:                                `blocks of type "prose"`,
		`[` + start + `,{"role":"assistant","content":[{"type":"text","content":` + words + `}]}]`:                              `blocks of type "text"`,
		`[` + start + `,{"role":"assistant","message":` + words + `}]`:                                                          "other than a message's content",
		`[` + start + `,{"author":"bot","content":` + words + `}]`:                                                              "without a role",
		`{"type":"user","uuid":"a","parentUuid":null,"message":{"parts":[{"text":` + words + `}]}}`:                             "resembles claude-jsonl",
	} {
		if _, err := adapters.Decode([]byte(data), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: %v, want %q", data, err, want)
		}
	}
	for _, block := range []string{
		`{"type":"tool_result","id":"a","output":` + long + `}`,
		`{"type":"tool-call","toolCallId":"a","toolName":"run","args":{},"result":` + long + `}`,
	} {
		data := list([]string{start, `{"role":"assistant","content":[` + block + `]}`})
		if _, err := adapters.Decode([]byte(data), ""); err == nil || !strings.Contains(err.Error(), "other members of calls and results") {
			t.Errorf("%.60s: %v", block, err)
		}
	}
	if _, err := adapters.Decode([]byte(`[{"role":"user","parts":[{"type":"prose","body":`+words+`}]}]`), "generic"); err == nil {
		t.Error("naming the format let unread input pass")
	}
}

func TestWhatIsCarriedAlongOnPurposeIsNotRefused(t *testing.T) {
	for _, message := range []string{
		`{"role":"assistant","content":[{"type":"web_search_tool_result","content":[{"title":` + long + `}]}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":` + long + `}]}`,
		`{"role":"user","content":[{"type":"document","source":{"type":"text","data":` + long + `}}]}`,
		`{"role":"user","content":[{"type":"hologram","data":"` + strings.Repeat("QUFB", 1000) + `"}]}`,
		`{"role":"assistant","content":"Yes.","tool_calls":[],"x_debug":` + long + `}`,
		`{"role":"assistant","content":null,"function_call":{"name":"run","arguments":` + long + `}}`,
	} {
		decode(t, list([]string{start, message}), "")
	}
}
