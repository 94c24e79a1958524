//go:build e2e

package loop_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/dev/apirules"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// convertScript prints the body that the AI SDK would send to a provider for messages.json.
const convertScript = `
const from = (name) => import(require.resolve(name, { paths: [process.argv[2]] }));
(async () => {
  const [{ generateText }, { createOpenAI }, { createAnthropic }] = await Promise.all(["ai", "@ai-sdk/openai", "@ai-sdk/anthropic"].map(from));
  const fetch = (_url, { body }) => new Promise(() => process.stdout.write(body, () => process.exit(0)));
  const openai = createOpenAI({ apiKey: "dummy", fetch });
  const provider = {
    openai: {
      model: openai.responses("gpt-5.6"),
      providerOptions: { openai: { store: false } },
      tools: { bash: openai.tools.shell({}), local: openai.tools.localShell({}), apply_patch: openai.tools.applyPatch({}) },
    },
    anthropic: { model: createAnthropic({ apiKey: "dummy", fetch })("claude-opus-5-5") },
  }[process.argv[3]];
  await generateText({ ...provider, messages: require("./messages.json"), maxRetries: 0 });
})();`

// convert returns what a provider is sent for some messages as they are, and after each depth of compaction.
func convert(t *testing.T, provider, list string, messages ...string) (before gjson.Result, after []gjson.Result) {
	t.Helper()
	user := harness.NewUser(t)
	user.Write("convert.cjs", convertScript)
	send := func(messages string) gjson.Result {
		user.Write("messages.json", messages)
		return gjson.Get(user.Run(harness.Tool("node/bin/node"), "convert.cjs", harness.Tool("ai-sdk"), provider), list)
	}
	request := `[{"role":"user","content":"Go."},` + strings.Join(messages, ",") + `,{"role":"user","content":"Go on."}]`
	user.Write("in.json", request)
	for _, budget := range []string{"0", "1"} {
		after = append(after, send(user.Tokenstamp("compact", "in.json", "--emit", "native", "--preserve-recent", "0", "--budget", budget)))
	}
	return send(request), after
}

// exchange returns a call, with some words before it, and its result. Options are the providerOptions of the call.
func exchange(id, tool, input, options, output string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":"Next."},
			{"type":"tool-call","toolCallId":%q,"toolName":%q,"input":%s,"providerOptions":{%s}}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":%[1]q,"toolName":%[2]q,"output":%[5]s}]}`, id, tool, input, options, output)
}

func textOutput(n int) string { return `{"type":"text","value":` + rawjson.Quote(fileText(n)) + `}` }

func TestOpenAIToolsAreAnsweredWithTheirOwnItems(t *testing.T) {
	json := func(value string, n int) string {
		return `{"type":"json","value":` + fmt.Sprintf(value, rawjson.Quote(fileText(n))) + `}`
	}
	before, after := convert(t, "openai", "input",
		exchange("a", "bash", `{"action":{"commands":["ls"]}}`, "", json(`{"output":[{"stdout":%s,"stderr":"","outcome":{"type":"exit","exitCode":3}}]}`, 1)),
		exchange("b", "local", `{"action":{"type":"exec","command":["ls"]}}`, "", json(`{"output":%s}`, 2)),
		exchange("c", "apply_patch", `{"callId":"c","operation":{"type":"delete_file","path":"a"}}`, "", json(`{"status":"failed","output":%s}`, 3)),
	)
	const answers = `#(type%"*_output")#.type`
	if got := before.Get(answers).Raw; got != `["shell_call_output","local_shell_call_output","apply_patch_call_output"]` {
		t.Fatalf("before any cut the SDK sends %s", got)
	}
	for _, sent := range after {
		if sent.Get(answers).Raw != before.Get(answers).Raw || len(sent.Raw) > len(before.Raw)/2 || !strings.Contains(sent.Raw, `"exit_code":3`) {
			t.Errorf("the SDK sends %s", sent.Raw)
		}
	}
}

func TestOpenAIGetsItsBreakpointsAndTheResultsOfPrograms(t *testing.T) {
	marked := func(n int) string {
		return `{"type":"text","text":` + rawjson.Quote(fileText(n)) + `,"providerOptions":{"openai":{"promptCacheBreakpoint":{"mode":"explicit"}}}}`
	}
	before, after := convert(t, "openai", "input",
		exchange("a", "read", "{}", "", `{"type":"content","value":[`+marked(1)+","+marked(2)+`]}`),
		exchange("b", "read", "{}", `"openai":{"caller":{"type":"program","callerId":"p"}}`, textOutput(3)),
		exchange("c", "read", "{}", "", textOutput(4)),
	)
	for _, sent := range append(after, before) {
		if reason := apirules.Responses(sent.Array()); reason != "" || strings.Count(sent.Raw, `"prompt_cache_breakpoint"`) != 2 {
			t.Errorf("%s: the SDK sends %s", reason, sent.Raw)
		}
		if !slices.ContainsFunc(sent.Array(), func(item gjson.Result) bool { return item.Get("output").Str == fileText(3) }) {
			t.Errorf("the program's result is not whole in %s", sent.Raw)
		}
	}
	harness.Lacks(t, after[1].Raw, `"call_id":"c"`, rawjson.Quote(fileText(1)))
}

func TestAnthropicAcceptsTheMarksOfRemovedCalls(t *testing.T) {
	_, after := convert(t, "anthropic", "messages",
		exchange("a", "read", "{}", "", textOutput(1)), exchange("b", "read", "{}", "", textOutput(2)), exchange("c", "read", "{}", "", textOutput(3)))
	for _, sent := range after {
		if reason := apirules.Anthropic(sent.Array()); reason != "" {
			t.Errorf("%s in %s", reason, sent.Raw)
		}
	}
	// The SDK would join assistant messages that had nothing between them.
	if said := after[1].Get(`#(role=="assistant")#.content.#.type`).Raw; said != `[["text"],["text"],["text"]]` {
		t.Errorf("the assistant's turns are %s in %s", said, after[1].Raw)
	}
}

// toolScripts have the SDKs that convert a tool send a request with the one in tool.json. Each prints the body.
var toolScripts = map[string]struct{ sdk, script, schema string }{
	"vercel": {"ai-sdk", `
		const [{ generateText, jsonSchema }, { createAnthropic }] = await Promise.all(["ai", "@ai-sdk/anthropic"].map(from));
		const tools = { [tool.name]: { ...tool, inputSchema: jsonSchema(tool.inputSchema) } };
		await generateText({ model: createAnthropic({ apiKey: "dummy", fetch })("claude-opus-5-5"), tools, prompt: "Go." });`,
		"tools.0.input_schema"},
	"gemini": {"gemini-sdk", `
		const { GoogleGenAI } = await from("@google/genai");
		await new GoogleGenAI({ apiKey: "dummy" }).models.generateContent({ model: "gemini", contents: "Go.", config: { tools: [tool] } });`,
		"tools.0.functionDeclarations.0.parametersJsonSchema"},
	"bedrock": {"bedrock-sdk", `
		const { BedrockRuntime } = await from("@aws-sdk/client-bedrock-runtime");
		const credentials = { accessKeyId: "dummy", secretAccessKey: "dummy" };
		const client = new BedrockRuntime({ region: "us-east-1", credentials, requestHandler: { handle: (request) => fetch("", request) } });
		await client.converse({ modelId: "claude", messages: [], toolConfig: { tools: [tool] } });`,
		"toolConfig.tools.0.toolSpec.inputSchema.json"},
}

func TestTheRecallToolReachesTheProviderWhole(t *testing.T) {
	user := harness.NewUser(t)
	described := gjson.Parse(user.Tokenstamp("mcp", "describe"))
	for format, test := range toolScripts {
		user.Write("tool.json", user.Tokenstamp("mcp", "describe", "--format", format))
		user.Write("send.cjs", `
			const from = (name) => import(require.resolve(name, { paths: [process.argv[2]] }));
			const tool = require("./tool.json");
			globalThis.fetch = (_url, { body }) => new Promise(() => process.stdout.write(body, () => process.exit(0)));
			(async () => {`+test.script+`})();`)
		sent := user.Run(harness.Tool("node/bin/node"), "send.cjs", harness.Tool(test.sdk))
		harness.Contains(t, sent, `"name":"recall"`, rawjson.Quote(described.Get("description").Str))
		if got, want := gjson.Get(sent, test.schema).Value(), described.Get("inputSchema").Value(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the schema is %v, want %v", format, got, want)
		}
	}
}
