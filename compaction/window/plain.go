package window

import "github.com/tokenstamp/tokenstamp/compaction"

// Plain returns a part as far as a text can hold it, or nil for reasoning or an image.
// A call or a result is a copy, without what a provider demanded of the original.
func Plain(part *compaction.Part) *compaction.Part {
	switch part.Type {
	case compaction.TypeText:
		return part
	case compaction.TypeToolCall:
		return compaction.ToolCall(part.ID, part.Name, part.Input)
	case compaction.TypeToolResult:
		result := compaction.ToolResult(part.CallID, part.OutputText())
		result.IsError = part.IsError
		return result
	default:
		return nil
	}
}
