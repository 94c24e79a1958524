package compaction

import (
	"bytes"
	"encoding/json"
)

// A Role says who wrote a message.
type Role string

// The roles of messages.
const (
	RoleSystem    Role = "system"
	RoleDeveloper Role = "developer"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
	RoleUnknown   Role = "unknown"
)

// A Message is one entry of a transcript, in the form that every host's format is read into.
type Message struct {
	ID       string          `json:"id,omitempty"`
	Role     Role            `json:"role"`
	Parts    []*Part         `json:"parts"`
	Metadata json.RawMessage `json:"metadata,omitempty,omitzero"`
}

// A PartType says which fields of a Part are in use.
type PartType string

// The types of parts.
const (
	TypeText       PartType = "text"
	TypeToolCall   PartType = "tool_call"
	TypeToolResult PartType = "tool_result"
	TypeOpaque     PartType = "opaque" // thinking, an image, a server tool's block, or anything unknown
)

// A Part is one block of a message.
type Part struct {
	Type PartType `json:"type"`

	Text string `json:"text"` // of a text

	ID    string          `json:"id"` // of a call
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	CallID string `json:"callId"` // of a result
	// Output is any JSON. Of a list of typed blocks only the text is cut, so images
	// stay. Any other value that is not a string is cut as compact JSON, into a string.
	Output  json.RawMessage `json:"output"`
	IsError bool            `json:"isError"`

	Value json.RawMessage `json:"value"` // of an opaque part

	// Layout, if set, says what is inside Output or Value. Package adapters sets it.
	Layout Layout `json:"-"`

	// Pinned, on a call or its result, leaves the pair exactly as it is.
	Pinned bool `json:"-"`
	// Required, on a call or its result, lets the result shrink but never the pair go.
	// A provider may demand that, as for the call that follows a reasoning item.
	Required bool `json:"-"`
	// Bound marks thinking that the provider refuses once anything before it has changed.
	// Compaction removes such parts from its first change on.
	Bound bool `json:"-"`
	// Unsent marks an opaque part that never reaches the model, and so has no tokens:
	// thinking that the provider strips, or a host's own bookkeeping.
	Unsent bool `json:"-"`
	// ExtraTokens, on a call, is what the model is sent along with it and the transcript does not show,
	// such as the thinking that led to it in a host. Those tokens count, and stay or go with the call.
	ExtraTokens int `json:"-"`
	// FromHost marks a text in the user's role that the host wrote, such as a command's output.
	// It is never taken for the goal, and a scorer that asks a service withholds it.
	FromHost bool `json:"-"`
}

// Text returns a part that holds words of the user, the assistant or the host.
func Text(text string) *Part {
	return &Part{Type: TypeText, Text: text}
}

// ToolCall returns a part that calls a tool.
func ToolCall(id, name string, input json.RawMessage) *Part {
	return &Part{Type: TypeToolCall, ID: id, Name: name, Input: input}
}

// ToolResult returns a part that answers a call with text.
func ToolResult(callID, output string) *Part {
	return &Part{Type: TypeToolResult, CallID: callID, Output: quote(output)}
}

// Opaque returns a part that compaction counts and never edits.
func Opaque(value json.RawMessage) *Part {
	return &Part{Type: TypeOpaque, Value: value}
}

// MarshalJSON writes only the fields of the part's type.
func (p *Part) MarshalJSON() ([]byte, error) {
	var buf bytes.Buffer
	err := p.encode(newEncoder(&buf))
	return bytes.TrimSpace(buf.Bytes()), err
}
