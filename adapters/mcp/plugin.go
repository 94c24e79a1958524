package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	maxCallBytes = files.MiB
	// pastTimeout is how much longer than the timeout a plugin waits. A hook gives up by itself before that.
	pastTimeout = 25 * time.Second
)

// Describe writes the tool's definition as JSON, with the words that tell a model to use it.
// timeout is the setting of that name.
func Describe(out io.Writer, timeout time.Duration) error {
	return rawjson.Write(out, struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
		Guidance    string          `json:"guidance"`
		TimeoutMs   int64           `json:"timeoutMs"` // after which a plugin takes the binary to hang
	}{store.ToolName, store.ToolDescription, json.RawMessage(store.ToolSchema), activity.RecallGuidance, (timeout + pastTimeout).Milliseconds()})
}

// Shapes has the tool as one element of a request's tools, by the name of the API's format.
var Shapes = map[string]string{
	"anthropic":        `{"name":%q,"description":%q,"input_schema":%s}`,
	"openai-chat":      `{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}}`,
	"openai-responses": `{"type":"function","name":%q,"description":%q,"parameters":%s,"strict":false}`, // strict would require every argument
	"gemini":           `{"functionDeclarations":[{"name":%q,"description":%q,"parametersJsonSchema":%s}]}`,
	"bedrock":          `{"toolSpec":{"name":%q,"description":%q,"inputSchema":{"json":%s}}}`,
	"vercel":           `{"name":%q,"description":%q,"inputSchema":%s}`,
}

// DescribeAs writes the tool's definition in one of the Shapes.
func DescribeAs(out io.Writer, shape string) error {
	return rawjson.Write(out, json.RawMessage(fmt.Sprintf(shape, store.ToolName, store.ToolDescription, store.ToolSchema)))
}

// Call reads one call as JSON and writes the reply. It fails only if it cannot do either.
func Call(archive *store.Store, in io.Reader, out io.Writer) error {
	var call struct {
		Arguments json.RawMessage `json:"arguments"`
		Folder    string          `json:"cwd"`
		Session   string          `json:"session"`
	}
	data, err := files.ReadAll(in, maxCallBytes)
	if err == nil {
		data, err = files.Decode(data)
	}
	if err == nil {
		err = json.Unmarshal(data, &call)
	}
	if err != nil {
		return fmt.Errorf(`the input must be JSON such as {"arguments":{"query":"WORDS"}}: %w`, err)
	}
	// A plugin names its folder. An agent's own loop names only its conversation, and must find no other.
	caller := store.Origin{Project: cmp.Or(call.Folder, "."), Session: call.Session, Shared: call.Folder != "" || call.Session == ""}
	return rawjson.WriteLine(out, archive.For(caller).Answer(call.Arguments))
}
