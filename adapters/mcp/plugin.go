package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const maxCallBytes = files.MiB

// Describe writes the tool's definition as JSON, with the words that tell a model to use it.
func Describe(out io.Writer) error {
	return rawjson.Write(out, struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
		Guidance    string          `json:"guidance"`
	}{store.ToolName, store.ToolDescription, json.RawMessage(store.ToolSchema), activity.RecallGuidance})
}

// A reply is for the model, also when it is an error.
type reply struct {
	Text    string `json:"text"`
	IsError bool   `json:"isError"`
}

// Call reads one call as JSON and writes the reply. It fails only if it cannot do either.
func Call(dataDir string, in io.Reader, out io.Writer) error {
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
	caller := store.Origin{Project: cmp.Or(call.Folder, "."), Session: call.Session}
	return rawjson.WriteLine(out, answer(store.New(dataDir, store.Limits{}), caller, call.Arguments))
}

func answer(archive *store.Store, caller store.Origin, arguments json.RawMessage) reply {
	text, err := archive.For(caller).CallTool(arguments)
	if err != nil {
		return reply{Text: err.Error(), IsError: true}
	}
	return reply{Text: text}
}
