// Package mcp offers the recall tool to other programs: over the Model Context
// Protocol, or one call at a time to a plugin that registers the tool itself.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// sessionKeys are where Codex and OpenCode put the session's id in a call's _meta.
var sessionKeys = []string{"sessionId", "ai.opencode/sessionID"}

// ServeMCP answers a client on standard input and output, until the input ends.
// The project is the folder in which the client started the server.
func ServeMCP(ctx context.Context, dataDir string, in io.Reader, out io.Writer) error {
	archive := store.New(dataDir, store.Limits{})
	project := cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), ".")

	server := mcp.NewServer(&mcp.Implementation{Name: "tokenstamp", Version: show.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	server.AddTool(&mcp.Tool{
		Name:        store.ToolName,
		Description: store.ToolDescription,
		InputSchema: json.RawMessage(store.ToolSchema),
		// Without this hint Codex asks before each call.
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
		// Without this Claude Code hides the tool behind its tool search.
		Meta: mcp.Meta{"anthropic/alwaysLoad": true},
	}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		r := answer(archive, store.Origin{Project: project, Session: sessionOf(request.Params.Meta)}, request.Params.Arguments)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.Text}}, IsError: r.IsError}, nil
	})
	return server.Run(ctx, patientTransport{&mcp.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}}})
}

func sessionOf(meta mcp.Meta) string {
	for _, key := range sessionKeys {
		if id, ok := meta[key].(string); ok {
			return id
		}
	}
	return ""
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
