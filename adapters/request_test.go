package adapters_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
)

// removeAll compacts a request as far as it goes, and returns the native output.
func removeAll(t *testing.T, request string) (string, *compaction.Result) {
	t.Helper()
	options := compaction.DefaultOptions(scoreFunc(func(*compaction.Pair) compaction.Score { return compaction.Score{} }))
	options.PreserveRecent, options.Budget = 0, 1
	return compactWith(t, decode(t, request, ""), options)
}

func vercelExchange(call, output string) string {
	return list([]string{
		start,
		`{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"mine","input":{}` + call + `}]}`,
		`{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","toolName":"mine","output":` + output + `}]}`,
	})
}

func TestOpenAIToolsKeepTheShapeOfTheirOutput(t *testing.T) {
	shell := `[{"stdout":` + long + `,"stderr":"","outcome":{"type":"exit","exitCode":3}},{"stdout":"","stderr":` + long + `,"outcome":{"type":"timeout"}}]`
	responses := func(kind, output string) string {
		return list([]string{start, fmt.Sprintf(`{"type":"%s_call","call_id":"a"},{"type":"%[1]s_call_output","call_id":"a","output":%s}`, kind, output)})
	}
	json := func(value string) string { return vercelExchange("", `{"type":"json","value":`+value+`}`) }
	const value = "2.content.0.output.value."
	for _, test := range []struct{ request, path, want string }{
		{json(`{"output":` + shell + `}`), value + "output.#.outcome.type", `["exit","timeout"]`},
		{json(`{"output":` + long + `}`), value + "@keys", `["output"]`},
		{json(`{"status":"failed","output":` + long + `}`), value + "status", `"failed"`},
		{responses("shell", shell), "2.output.#.outcome.type", `["exit","timeout"]`},
		{responses("local_shell", fmt.Sprintf("%q", `{"output":`+long+`,"metadata":{"exit_code":3}}`)), "2.output.@fromstr.metadata", `{"exit_code":3}`},
	} {
		native, result := cutAll(t, decode(t, test.request, ""))
		if got := gjson.Get(native, test.path).Raw; got != test.want || result.Stats.ResultsTruncated != 1 || len(native) > len(test.request)*3/4 {
			t.Errorf("%s is %s in %s", test.path, got, native)
		}
	}
	screenshot := `{"type":"computer_screenshot","imageUrl":"data:image/png;base64,` + strings.Repeat("QUJD", 9000) + `"}`
	for _, request := range []string{
		json(`{"output":` + screenshot + `}`), responses("computer", screenshot), json(`{"tools":[{"type":"function","description":` + long + `}]}`),
	} {
		if native, result := removeAll(t, request); native != request || result.Stats.TokensBefore > 1600 {
			t.Errorf("%d tokens in %.400s", result.Stats.TokensBefore, native)
		}
	}
}

func TestVercelRecordsAreDataWhateverTheirType(t *testing.T) {
	records := strings.Repeat(`{"type":"file","name":"notes.txt"},`, 100) + "{}"
	native, result := cutAll(t, decode(t, vercelExchange("", `{"type":"json","value":[`+records+`]}`), ""))
	if gjson.Get(native, "2.content.0.output.type").Str != "text" || result.Stats.TokensBefore > 1500 {
		t.Errorf("%d tokens became %s", result.Stats.TokensBefore, native)
	}
}

func TestCallsByCodeAreNeitherCountedNorCut(t *testing.T) {
	for _, request := range []string{
		list([]string{
			start,
			`{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"code_execution","input":{}},` +
				`{"type":"tool_use","id":"a","name":"run","input":{},"caller":{"type":"code_execution_20260120","tool_id":"s"}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":` + long + `}]}`,
		}),
		list([]string{
			start, `{"type":"program","id":"p","call_id":"p","code":"run()","fingerprint":"AAAA"}`,
			`{"type":"function_call","call_id":"a","name":"run","arguments":"{}","caller":{"type":"program","caller_id":"p"}}`,
			`{"type":"function_call_output","call_id":"a","output":` + long + `}`,
		}),
		vercelExchange(`,"providerOptions":{"openai":{"caller":{"type":"program","callerId":"p"}}}`, `{"type":"text","value":`+long+`}`),
	} {
		if native, result := removeAll(t, request); native != request || result.Stats.TokensBefore > 20 {
			t.Errorf("%d tokens in %s", result.Stats.TokensBefore, native)
		}
		direct := strings.NewReplacer(`"code_execution_20260120"`, `"direct"`, `{"type":"program","caller`, `{"type":"direct","caller`).Replace(request)
		if native, _ := removeAll(t, direct); strings.Contains(native, long) {
			t.Errorf("the model's own call stays in %s", native)
		}
	}
}

func asyncResult(status string) string {
	return `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","status":"` + status + `","content":` + long + `}]},{"role":"assistant","content":"Seen."}`
}

const asyncCall = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"run","input":{}}]}`

func TestRunningCallIsLeftAlone(t *testing.T) {
	for _, results := range []string{asyncResult("running"), asyncResult("running") + "," + asyncResult("running")} {
		request := list([]string{start, asyncCall, results})
		if native, _ := removeAll(t, request); native != request {
			t.Errorf("the output is %s", native)
		}
	}
	if failed := decode(t, list([]string{start, asyncCall, asyncResult("failed")}), "").Messages[2].Parts[0]; !failed.IsError {
		t.Error("the status failed is no error")
	}
}

func TestOpenAIBreakpointsStay(t *testing.T) {
	const mark = `"prompt_cache_breakpoint":{"mode":"explicit"}`
	blocks := func(kind, member string) string {
		marked := fmt.Sprintf(`{"type":%q,"text":%s,%s}`, kind, long, member)
		return fmt.Sprintf(`[%s,{"type":%q,"text":%s},%[1]s]`, marked, kind, long)
	}
	for _, request := range []string{
		list([]string{start}, responsesItems(turn{ids: []string{"a"}, outputs: []string{blocks("input_text", mark)}})),
		list([]string{start}, chatItems(turn{ids: []string{"a"}, outputs: []string{blocks("text", mark)}})),
		vercelExchange("", `{"type":"content","value":`+blocks("text", `"providerOptions":{"openai":{"promptCacheBreakpoint":{"mode":"explicit"}}}`)+`}`),
	} {
		if native, _ := removeAll(t, request); strings.Count(native, `"explicit"`) != 2 || strings.Contains(native, long) {
			t.Errorf("the output is %s", native)
		}
	}
}

func TestCitedSourcesStayWhole(t *testing.T) {
	text := `{"type":"text","text":` + long + `}`
	for source, citation := range map[string]string{
		`{"type":"search_result","source":"s","title":"t","content":[` + strings.Repeat(text+",", 4) + text + `]}`: `{"search_result_index":2}`,
		`{"type":"document","source":{"type":"text","media_type":"text/plain","data":` + long + `}}`:               `{"document_index":2}`,
	} {
		found := func(id string) []string {
			return anthropicItems(turn{ids: []string{id}, outputs: []string{"[" + source + "]"}})
		}
		native, _ := removeAll(t, list([]string{`{"role":"user","content":[` + source + `]}`}, found("a"), found("b"),
			[]string{`{"role":"assistant","content":[{"type":"text","text":"So.","citations":[` + citation + `]}]}`}))
		uncited, cited := gjson.Get(native, "2.content.0.content.0"), gjson.Get(native, "4.content.0.content.0")
		if cited.Raw != source || strings.Contains(uncited.Raw, long) || uncited.Get("content.#").Int() != gjson.Get(source, "content.#").Int() {
			t.Errorf("the output is %s", native)
		}
	}
}

func TestRequestWithoutAHistoryComesBackUnchanged(t *testing.T) {
	for request, format := range map[string]string{
		`{"model":"gpt-5.5","input":"hi"}`:                             "openai-responses",
		`{"model":"gpt-5.5","previous_response_id":"resp_1"}`:          "openai-responses",
		`{"prompt":{"id":"pmpt_1","variables":{"a":"b"}}}`:             "openai-responses",
		`{"contents":{"parts":{"text":"hi"}}}`:                         "gemini",
		`{"input":[{"id":"msg_1"}]}`:                                   "openai-responses",
		`{"input":[{"type":"compaction","encrypted_content":"abc"}]}`:  "openai-responses",
		`{"input":[{"type":"mcp_approval_response","approve":true}]}`:  "openai-responses",
		`{"input":[{"type":"tool_search_output","tools":[]}]}`:         "openai-responses",
		`{"contents":[{"parts":[{"executableCode":{"code":"f()"}}]}]}`: "gemini",
		`{"contents":["hi"]}`:                                          "gemini",
		`{"modelId":"arn","promptVariables":{"a":{"text":"b"}}}`:       "bedrock",
		`{"prompt":"hi"}`: "vercel",
	} {
		for _, named := range []string{"auto", format} {
			transcript := decode(t, request, named)
			if native, _ := cutAll(t, transcript); native != request || transcript.Format != format {
				t.Errorf("%s became %s, as %s", request, native, transcript.Format)
			}
		}
	}
	if _, err := adapters.Decode([]byte(`{"input":[{"speaker":"me"}]}`), ""); err == nil {
		t.Error("a list in an unknown format passes for none")
	}
}

func TestCallsStayWhereNoMarkMayFollow(t *testing.T) {
	mistral := list([]string{start}, chatItems(turn{speaks: true, ids: []string{"Ab3dE6gH9"}, outputs: []string{long}}), chatItems(turn{speaks: true, ids: []string{"Zy3xW6vU9"}, outputs: []string{long}}))
	waitingServerTool := list([]string{
		start, strings.Replace(asyncCall, `[{`, `[{"type":"server_tool_use","id":"s","name":"web_search","input":{}},{`, 1), asyncResult("completed"),
	}, anthropicItems(turn{ids: []string{"b"}, outputs: []string{`"ok"`}, cached: true}))
	for _, request := range []string{mistral, waitingServerTool} {
		if native, result := removeAll(t, request); result.Stats.CallsDropped > 0 || strings.Contains(native, long) {
			t.Errorf("the output is %s", native)
		}
	}
}

func TestEveryResultOfAnEndedCallIsCut(t *testing.T) {
	native, _ := removeAll(t, list([]string{start, asyncCall, asyncResult("running"), asyncResult("completed")}))
	if strings.Contains(native, long) || !strings.Contains(native, asyncCall) || strings.Count(native, `"tool_result"`) != 2 {
		t.Errorf("the output is %s", native)
	}
}
