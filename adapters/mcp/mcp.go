// Package mcp offers the recall tool to other programs: over the Model Context
// Protocol, or one call at a time to a plugin that registers the tool itself.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/url"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// sessionKeys are where Codex and OpenCode put the session's id in a call's _meta.
var sessionKeys = []string{"sessionId", "ai.opencode/sessionID"}

// Serve answers a client on standard input and output, until the input ends. A query searches
// one session if that is set, and otherwise the project in which the client started the server.
func Serve(ctx context.Context, archive *store.Store, session string, in io.Reader, out io.Writer) error {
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
		caller := store.Origin{Project: project, Session: cmp.Or(session, sessionOf(request.Params.Meta)), Shared: session == ""}
		return resultOf(archive.For(caller).Answer(request.Params.Arguments)), nil
	})
	return server.Run(ctx, newLineConnection(in, out))
}

func resultOf(answer store.Answer) *mcp.CallToolResult {
	content := []mcp.Content{&mcp.TextContent{Text: answer.Text}}
	switch a := answer.Attachment; {
	case a == nil:
	case a.IsImage():
		content = append(content, &mcp.ImageContent{MIMEType: a.MediaType, Data: a.Data})
	default:
		file := &mcp.ResourceContents{URI: "tokenstamp://recall/" + url.PathEscape(a.Name), MIMEType: a.MediaType, Blob: a.Data}
		content = append(content, &mcp.EmbeddedResource{Resource: file})
	}
	return &mcp.CallToolResult{Content: content, IsError: answer.IsError}
}

func sessionOf(meta mcp.Meta) string {
	for _, key := range sessionKeys {
		if id, ok := meta[key].(string); ok {
			return id
		}
	}
	return ""
}
