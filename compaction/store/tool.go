package store

import (
	"encoding/json"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/store/recall"
)

// The recall tool, as a model is offered it. It is the tool that "tokenstamp mcp" serves.
const (
	ToolName        = activity.RecallTool
	ToolDescription = recall.ToolDescription
	ToolSchema      = recall.ToolSchema // a JSON Schema of the arguments
)

// CallTool answers a model's call of the recall tool, with at most 32,000 bytes.
// The text of an error is written for the model too. A search keeps to the origin that was given to For.
func (s *Store) CallTool(arguments json.RawMessage) (string, error) {
	return recall.Call(s.folder, s.origin, arguments)
}
