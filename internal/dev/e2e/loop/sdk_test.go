//go:build e2e

package loop_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// The words of the fixtures' results, which the test makes long enough to be cut.
var resultWords = regexp.MustCompile(`"(no rule for parser.o|Makefile|The screen.|deleted: parser.c|all: parser.o)"`)

// fixture returns a request with long results.
func fixture(user *harness.User, name string) string {
	request := resultWords.ReplaceAllLiteralString(user.Read(harness.Checkout("testdata/transcripts/"+name)), rawjson.Quote(fileText(1)))
	// Gemini's JavaScript SDK has only one spelling of its names.
	return strings.NewReplacer("function_call", "functionCall", "function_response", "functionResponse",
		"inline_data", "inlineData", "mime_type", "mimeType").Replace(request)
}

// compacted returns a request as it is written back with its results cut, and with as much removed as may go.
func compacted(t *testing.T, user *harness.User, request string) []string {
	t.Helper()
	user.Write("in.json", request)
	var outputs []string
	for _, budget := range []string{"0", "1"} {
		output := user.Run(harness.Binary(), "compact", "in.json", "--emit", "native", "--preserve-recent", "0", "--budget", budget)
		if !strings.Contains(output, "tokenstamp recall") {
			t.Fatalf("nothing is cut in %s", output)
		}
		outputs = append(outputs, output)
	}
	return outputs
}

func TestVercelValidatesTheOutput(t *testing.T) {
	user := harness.NewUser(t)
	user.Write("validate.cjs", `require(process.argv[2]).modelMessageSchema.array().parse(require("./out.json"));`)
	validate := func(output string) error {
		user.Write("out.json", output)
		return user.Command(harness.Tool("node/bin/node"), "validate.cjs", harness.Tool("ai-sdk/node_modules/ai")).Run()
	}
	outputs := compacted(t, user, fixture(user, "vercel.array.json"))
	for _, output := range outputs {
		if err := validate(output); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
	if validate(strings.ReplaceAll(outputs[0], `"error-text"`, `"content"`)) == nil {
		t.Error("the validator passes an output of the wrong type")
	}
}

// typedRequests have what the fixtures lack, in no other spelling than that of their SDKs' types. TEXT is a long text.
var typedRequests = map[string]string{
	"MessageParam": `[{"role":"user","content":"Go."},
		{"role":"assistant","content":[{"type":"text","text":"First."},{"type":"tool_use","id":"a","name":"read","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","status":"failed","content":TEXT}]},
		{"role":"assistant","content":[{"type":"text","text":"Next."},{"type":"tool_use","id":"b","name":"search","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":[
			{"type":"search_result","source":"s","title":"t","content":[{"type":"text","text":TEXT},{"type":"text","text":TEXT}]}]}]}]`,
	"ResponseInputItem": `[{"role":"user","content":"Go."},{"role":"assistant","content":"First."},
		{"type":"function_call","call_id":"a","name":"read","arguments":"{}"},{"type":"function_call_output","call_id":"a","output":TEXT},
		{"role":"assistant","content":"Next."},{"type":"shell_call","call_id":"b","action":{"commands":["ls"]}},
		{"type":"shell_call_output","call_id":"b","output":[{"stdout":TEXT,"stderr":TEXT,"outcome":{"type":"exit","exit_code":1}}]}]`,
	"ChatCompletionMessageParam": `[{"role":"user","content":"Go."},
		{"role":"assistant","content":"First.","tool_calls":[{"type":"function","id":"a","function":{"name":"read","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"a","content":TEXT},
		{"role":"assistant","content":"Next.","tool_calls":[{"type":"function","id":"b","function":{"name":"read","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"b","content":[{"type":"text","text":TEXT,"prompt_cache_breakpoint":{"mode":"explicit"}},{"type":"text","text":TEXT}]}]`,
}

// openCalls has a call that runs on, one that has ended with its second result, and two sources of which one is cited.
const openCalls = `[{"role":"user","content":"Go."},
	{"role":"assistant","content":[{"type":"tool_use","id":"ended","name":"run","input":{}},{"type":"tool_use","id":"open","name":"run","input":{}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"ended","status":"running","content":TEXT},
		{"type":"tool_result","tool_use_id":"open","status":"running","content":TEXT}]},
	{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"search","input":{}},{"type":"tool_use","id":"b","name":"search","input":{}}]},
	{"role":"user","content":[
		{"type":"tool_result","tool_use_id":"a","content":[{"type":"search_result","source":"a","title":"t","content":[{"type":"text","text":TEXT}]}]},
		{"type":"tool_result","tool_use_id":"b","content":[{"type":"search_result","source":"b","title":"t",
			"content":[{"type":"text","text":"First."},{"type":"text","text":TEXT}]}]},
		{"type":"tool_result","tool_use_id":"ended","status":"completed","content":TEXT}]},
	{"role":"assistant","content":[{"type":"text","text":"So.","citations":[{"type":"search_result_location","source":"b","title":"t",
		"search_result_index":1,"start_block_index":1,"end_block_index":2,"cited_text":TEXT}]}]},
	{"role":"user","content":"Go on."}]`

// typeCheck has TypeScript check a file.
func typeCheck(user *harness.User, source string) {
	user.Write("output.ts", source)
	user.Run(harness.Node(), harness.Tool("typescript/node_modules/typescript/bin/tsc"),
		"--noEmit", "--strict", "--skipLibCheck", "--target", "es2022", "--module", "preserve", "output.ts")
}

// The SDK can make neither a running call nor a citation. Its types hold the input too, and its comments have the rules.
func TestAnthropicsRunningCallsAndCitations(t *testing.T) {
	user := harness.NewUser(t)
	request := strings.ReplaceAll(openCalls, "TEXT", rawjson.Quote(fileText(1)))
	var source strings.Builder
	fmt.Fprintf(&source, "import type { MessageParam } from %q;\n(%s) satisfies MessageParam[];\n", harness.Tool(anthropicTypes), request)
	for _, output := range compacted(t, user, request) {
		fmt.Fprintf(&source, "(%s) satisfies MessageParam[];\n", output)
		blocks := gjson.Get(output, "#.content|@flatten")
		if got := blocks.Get(`[#(type=="tool_use")#.id,#(status)#.status]`).Raw; got != `[["ended","open","a","b"],["running","running","completed"]]` {
			t.Errorf("the calls and their states are %s", got)
		}
		if blocks.Get(`#(tool_use_id=="open").content`).Str != fileText(1) || blocks.Get(`#(status=="completed").content`).Str == fileText(1) {
			t.Errorf("the running call should be whole, and the ended one cut: %s", output)
		}
		if cited := blocks.Get(`#.content|@flatten|#(type=="search_result")#|1.content.1.text`).Str; cited != fileText(1) {
			t.Errorf("the citation points at %q", cited)
		}
	}
	typeCheck(user, source.String())
}

// The files with the SDKs' types.
const (
	anthropicTypes = "anthropic-sdk/node_modules/@anthropic-ai/sdk/resources/messages"
	chatTypes      = "openai-sdk/node_modules/openai/resources/chat/completions"
	responsesTypes = "openai-sdk/node_modules/openai/resources/responses/responses"
	geminiTypes    = "gemini-sdk/node_modules/@google/genai"
	bedrockTypes   = "bedrock-sdk/node_modules/@aws-sdk/client-bedrock-runtime"
)

func TestProvidersTypesFitTheRecallTool(t *testing.T) {
	user := harness.NewUser(t)
	var source strings.Builder
	for format, kind := range map[string]struct{ file, name string }{
		"anthropic": {anthropicTypes, "Tool"}, "openai-chat": {chatTypes, "ChatCompletionTool"}, "openai-responses": {responsesTypes, "FunctionTool"},
		"gemini": {geminiTypes, "Tool"}, "bedrock": {bedrockTypes, "Tool"},
	} {
		typeName := fmt.Sprintf("import(%q).%s", harness.Tool(kind.file), kind.name)
		fmt.Fprintf(&source, "(%s) satisfies %s;\n", user.Tokenstamp("mcp", "describe", "--format", format), typeName)
		fmt.Fprintf(&source, "// @ts-expect-error The type is at work.\n({ tool: 1 }) satisfies %s;\n", typeName)
	}
	typeCheck(user, source.String())
}

// The providers' own SDKs have types, but no validator.
func TestProvidersTypesFitTheOutput(t *testing.T) {
	user := harness.NewUser(t)
	var source strings.Builder
	fmt.Fprintf(&source, "import type { Content } from %q;\nimport type { Message } from %q;\n",
		harness.Tool(geminiTypes), harness.Tool(bedrockTypes))
	// JSON spells bytes and enums as strings.
	asCode := strings.NewReplacer(`"bytes": "AAAA"`, `"bytes": new Uint8Array()`, `"PYTHON"`, `"PYTHON" as never`, `"OUTCOME_OK"`, `"OUTCOME_OK" as never`)
	for _, output := range compacted(t, user, fixture(user, "gemini.request.json")) {
		fmt.Fprintf(&source, "(%s) satisfies Content[];\n", asCode.Replace(gjson.Get(output, "contents").Raw))
	}
	for _, output := range compacted(t, user, fixture(user, "bedrock.request.json")) {
		fmt.Fprintf(&source, "(%s) satisfies Message[];\n", asCode.Replace(gjson.Get(output, "messages").Raw))
	}
	fmt.Fprintf(&source, "import type { MessageParam } from %q;\n", harness.Tool(anthropicTypes))
	fmt.Fprintf(&source, "import type { ResponseInputItem } from %q;\n", harness.Tool(responsesTypes))
	fmt.Fprintf(&source, "import type { ChatCompletionMessageParam } from %q;\n", harness.Tool(chatTypes))
	for typeName, request := range typedRequests {
		for _, output := range compacted(t, user, strings.ReplaceAll(request, "TEXT", rawjson.Quote(fileText(1)))) {
			fmt.Fprintf(&source, "(%s) satisfies %s[];\n", output, typeName)
		}
	}
	typeCheck(user, source.String()+`
		// @ts-expect-error The types are at work if they refuse a response that is a string,
		[{ parts: [{ functionResponse: { response: "cut" } }] }] satisfies Content[];
		// @ts-expect-error and a result that is one.
		[{ role: "user", content: [{ toolResult: { toolUseId: "a", content: "cut" } }] }] satisfies Message[];`)
}
