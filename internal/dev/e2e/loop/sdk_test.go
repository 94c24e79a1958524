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

// compacted returns a fixture as it is written back with its results cut, and with as much removed as may go.
func compacted(t *testing.T, user *harness.User, fixture string) []string {
	t.Helper()
	request := resultWords.ReplaceAllLiteralString(user.Read(harness.Checkout("testdata/transcripts/"+fixture)), rawjson.Quote(fileText(1)))
	// Gemini's JavaScript SDK has only one spelling of its names.
	user.Write("in.json", strings.NewReplacer("function_call", "functionCall", "function_response", "functionResponse",
		"inline_data", "inlineData", "mime_type", "mimeType").Replace(request))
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
		return user.Command(harness.Node(), "validate.cjs", harness.Tool("ai-sdk/node_modules/ai")).Run()
	}
	outputs := compacted(t, user, "vercel.array.json")
	for _, output := range outputs {
		if err := validate(output); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
	if validate(strings.ReplaceAll(outputs[0], `"error-text"`, `"content"`)) == nil {
		t.Error("the validator passes an output of the wrong type")
	}
}

// The SDKs of Gemini and Bedrock have types, but no validator.
func TestGeminiAndBedrockTypesFitTheOutput(t *testing.T) {
	user := harness.NewUser(t)
	var source strings.Builder
	fmt.Fprintf(&source, "import type { Content } from %q;\nimport type { Message } from %q;\n",
		harness.Tool("gemini-sdk/node_modules/@google/genai"), harness.Tool("bedrock-sdk/node_modules/@aws-sdk/client-bedrock-runtime"))
	// JSON spells bytes and enums as strings.
	asCode := strings.NewReplacer(`"bytes": "AAAA"`, `"bytes": new Uint8Array()`, `"PYTHON"`, `"PYTHON" as never`, `"OUTCOME_OK"`, `"OUTCOME_OK" as never`)
	for _, output := range compacted(t, user, "gemini.request.json") {
		fmt.Fprintf(&source, "(%s) satisfies Content[];\n", asCode.Replace(gjson.Get(output, "contents").Raw))
	}
	for _, output := range compacted(t, user, "bedrock.request.json") {
		fmt.Fprintf(&source, "(%s) satisfies Message[];\n", asCode.Replace(gjson.Get(output, "messages").Raw))
	}
	user.Write("output.ts", source.String()+`
		// @ts-expect-error The types are at work if they refuse a response that is a string,
		[{ parts: [{ functionResponse: { response: "cut" } }] }] satisfies Content[];
		// @ts-expect-error and a result that is one.
		[{ role: "user", content: [{ toolResult: { toolUseId: "a", content: "cut" } }] }] satisfies Message[];`)
	user.Run(harness.Node(), harness.Tool("typescript/node_modules/typescript/bin/tsc"),
		"--noEmit", "--strict", "--skipLibCheck", "--target", "es2022", "--module", "preserve", "output.ts")
}
