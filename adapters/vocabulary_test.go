package adapters_test

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func TestAllTextThatReachesTheModelCounts(t *testing.T) {
	const image = 1500
	text := logOf("a", 400)
	all := tokens.Count(text)
	fill := strings.NewReplacer("TEXT", strconv.Quote(text), "BASE64", base64.StdEncoding.EncodeToString([]byte(text)))
	for block, want := range map[string]int{
		`{"type":"thinking","thinking":TEXT,"signature":"BASE64"}`:                                      all,
		`{"type":"redacted_thinking","data":"BASE64"}`:                                                  0,
		`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"BASE64"}`:                    0,
		`{"type":"mcp_tool_result","tool_use_id":"m1","content":[{"type":"text","text":TEXT}]}`:         all,
		`{"type":"mcp_call","id":"m1","output":TEXT,"cache_control":{"type":"ephemeral","ttl":"1h"}}`:   all,
		`{"type":"tool_search_output","tools":[{"name":"a"}]}`:                                          tokens.Count(`[{"name":"a"}]`),
		`{"type":"web_search_result","encrypted_content":"` + strings.Repeat("QUJD", 1500) + `"}`:       1000,
		`{"type":"document","source":{"type":"text","data":TEXT}}`:                                      all,
		`{"type":"document","source":{"type":"content","content":[{"type":"text","text":TEXT}]}}`:       all,
		`{"type":"input_file","file_data":"data:text/plain;base64,BASE64"}`:                             all,
		`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"BASE64"}}`: image,
		`{"type":"mcp_tool_result","content":[{"type":"image","data":"BASE64"}]}`:                       image,
		`{"inlineData":{"mimeType":"image/png","data":"BASE64"}}`:                                       image,
		`{"document":{"format":"txt","source":{"bytes":"BASE64"}}}`:                                     all,
		`{"codeExecutionResult":{"output":TEXT}}`:                                                       all,
	} {
		messages := decode(t, `[{"role":"user","parts":[{"type":"text","text":""}]},{"role":"assistant","parts":[{"type":"tool_call","id":"a"}]},`+
			`{"role":"tool","parts":[{"type":"tool_result","callId":"a","output":"`+strings.Repeat("ok ", 9000)+`"}]},`+
			`{"role":"assistant","parts":[{"type":"opaque","value":`+fill.Replace(block)+`}]}]`, "generic").Messages[3:]
		if got := compaction.Tokens(messages...); got != want {
			t.Errorf("%.90s: %d tokens, want %d", block, got, want)
		}
		messages[0].Parts[0].Unsent = true
		if got := compaction.Tokens(messages...); got != 0 {
			t.Errorf("%.90s: %d tokens, though it is not sent", block, got)
		}
	}
}

func logOf(name string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%s: line %d of the output\n", name, i)
	}
	return text.String()
}

func TestAttachmentsOfEveryFormat(t *testing.T) {
	png, pdf := compaction.Attachment{MediaType: "image/png", Data: []byte{0, 0, 0}}, compaction.Attachment{Name: "a.pdf", MediaType: "application/pdf", Data: []byte{0, 0, 0}}
	for block, want := range map[string]compaction.Attachment{
		`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}`:                    png,
		`{"type":"image","mimeType":"image/png","data":"AAAA"}`:                                                 png,
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}`:                                 png,
		`{"type":"input_image","image_url":"https://example.com/a.png"}`:                                        {Name: "https://example.com/a.png"},
		`{"image":{"format":"png","source":{"bytes":"AAAA"}}}`:                                                  png,
		`{"type":"media","media":{"source":{"data":"AAAA","mediaType":"image/png"}}}`:                           png,
		`{"inlineData":{"mimeType":"image/png","data":"AAAA"}}`:                                                 png,
		`{"type":"file","filename":"a.pdf","mediaType":"application/pdf","data":{"type":"data","data":"AAAA"}}`: pdf,
		`{"type":"file","filename":"a.pdf","mime":"application/pdf","url":"data:application/pdf;base64,AAAA"}`:  pdf,
		`{"type":"document","title":"a","source":{"type":"text","data":"Some words."}}`:                         {Name: "a", MediaType: "text/plain", Data: []byte("Some words.")},
	} {
		data := `[{"role":"user","parts":[{"type":"opaque","value":` + block + `},{"type":"tool_result","callId":"a","output":[{"type":"text","text":"See."},` + block + `]}]}]`
		for _, part := range decode(t, data, "generic").Messages[0].Parts {
			if got := part.Attachments(); len(got) != 1 || !cmp.Equal(got[0], want) {
				t.Errorf("%s in a part of type %s: %+v", block, part.Type, got)
			}
		}
	}
}

func TestLinesStayWithTheSourceThatTheyCameFrom(t *testing.T) {
	found := func(source string) string {
		return `{"type":"search_result","source":"` + source + `","content":[{"type":"text","text":` + strconv.Quote(logOf(source, 100)) + `}]}`
	}
	request := list([]string{start}, anthropicItems(turn{ids: []string{"a"}, outputs: []string{"[" + found("north") + "," + found("south") + "]"}}))
	options := compaction.DefaultOptions(scoreFunc(func(*compaction.Pair) compaction.Score { return compaction.Score{Call: 1} }))
	options.PreserveRecent, options.Archive = 0, store.New(t.TempDir(), store.DefaultLimits())
	for _, options.Budget = range []int{400, 200} { // the second pass cuts the first one's output
		var result *compaction.Result
		request, result = compactWith(t, decode(t, request, ""), options)
		texts := gjson.Get(request, "2.content.0.content.#.content.0.text").Array()
		if len(texts) != 2 || result.Stats.OverBudget {
			t.Fatalf("%d tokens in %s", result.Stats.TokensAfter, request)
		}
		if north, south := texts[0].Str, texts[1].Str; strings.Contains(north, "south") || strings.Contains(south, "north") || !strings.Contains(south, "tokenstamp recall") {
			t.Errorf("got:\n%s\nand:\n%s", north, south)
		}
		if stored, _ := options.Archive.Get(result.Decisions[0].RecallID); stored != logOf("north", 100)+"\n"+logOf("south", 100) {
			t.Errorf("recall gives %q", stored)
		}
	}
}
