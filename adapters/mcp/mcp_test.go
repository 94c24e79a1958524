package mcp

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// connect returns the SDK's client, talking to a server that was started in a project.
func connect(t *testing.T, dataDir, project string) *mcp.ClientSession {
	t.Helper()
	t.Setenv("CLAUDE_PROJECT_DIR", "")
	t.Chdir(project)
	requests, toServer := io.Pipe()
	fromServer, answers := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Serve(t.Context(), store.New(dataDir, store.DefaultLimits()), "", requests, answers) }()

	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = client.Close()
		<-ended
	})
	return client
}

func TestOneReadOnlyToolThatCostsLittle(t *testing.T) {
	list, err := connect(t, t.TempDir(), t.TempDir()).ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != 1 {
		t.Fatalf("got %+v and %v", list, err)
	}
	tool := list.Tools[0]
	definition, _ := json.Marshal(tool)
	if count := tokens.Count(string(definition)); count >= 250 || tool.Name != "recall" || !tool.Annotations.ReadOnlyHint {
		t.Errorf("%d tokens: %s", count, definition)
	}
}

func TestCallsKnowTheirProjectAndSession(t *testing.T) {
	dataDir, project := t.TempDir(), t.TempDir()
	for _, origin := range []store.Origin{{Project: project, Session: "first"}, {Project: project, Session: "second"}, {Project: t.TempDir(), Session: "foreign"}} {
		origin.Shared = true
		text := "deploy from " + origin.Session
		if err := store.New(dataDir, store.Limits{}).For(origin).Put([]compaction.Original{{ID: compaction.RecallID(text), Text: text}}); err != nil {
			t.Fatal(err)
		}
	}
	client := connect(t, dataDir, project)
	call := func(meta mcp.Meta, arguments map[string]any) (text string, isError bool) {
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Meta: meta, Name: "recall", Arguments: arguments})
		if err != nil {
			t.Fatal(err)
		}
		return result.Content[0].(*mcp.TextContent).Text, result.IsError
	}

	for _, key := range sessionKeys {
		for _, session := range []string{"first", "second"} {
			text, _ := call(mcp.Meta{key: session}, map[string]any{"query": "deploy"})
			if !strings.HasPrefix(text, compaction.RecallID("deploy from "+session)) || strings.Count(text, "deploy") != 2 {
				t.Errorf("with %s %s:\n%s", key, session, text)
			}
		}
	}
	if text, isError := call(nil, nil); !isError || !strings.Contains(text, "give the id") {
		t.Errorf("with no arguments: %q, %v", text, isError)
	}
}

func TestAnAttachmentComesBackAsWhatItWas(t *testing.T) {
	dataDir := t.TempDir()
	client := connect(t, dataDir, t.TempDir())
	for want, a := range map[string]compaction.Attachment{
		`{"type":"image","mimeType":"image/png","data":"iVBORwA="}`: {Name: "a shot.png", MediaType: "image/png", Data: []byte("\x89PNG\x00")},
		`"mimeType":"application/pdf","blob":"JVBERg=="`:            {Name: "a;b.pdf", MediaType: "application/pdf", Data: []byte("%PDF")},
		`[{"type":"text","text":"a,b\n"}]`:                          {MediaType: "text/csv; charset=utf-8", Data: []byte("a,b\n")},
	} {
		if err := store.New(dataDir, store.DefaultLimits()).Put([]compaction.Original{a.Original()}); err != nil {
			t.Fatal(err)
		}
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "recall", Arguments: map[string]any{"id": a.Original().ID}})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(result.Content); !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s", a, got)
		}
	}
}

func TestTheToolInEachAPIsShape(t *testing.T) {
	for format, schemaPath := range map[string]string{
		"anthropic": "input_schema", "openai-chat": "function.parameters", "openai-responses": "parameters",
		"gemini": "functionDeclarations.0.parametersJsonSchema", "bedrock": "toolSpec.inputSchema.json", "vercel": "inputSchema",
	} {
		var out strings.Builder
		if err := DescribeAs(&out, Shapes[format]); err != nil || gjson.Get(out.String(), schemaPath+".properties.query.type").Str != "string" {
			t.Errorf("%s: got %s and %v", format, &out, err)
		}
	}
}
