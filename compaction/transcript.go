package compaction

import (
	"bytes"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"sync/atomic"
	"unicode/utf16"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/parallel"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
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

	// Pinned, on a call or its result, leaves the pair exactly as it is. On a text, it does so for a notice or a mark.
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
	return rawjson.Marshal(p)
}

// A size is in tokens, and in the UTF-16 units that save-token-jev reports.
type size struct{ tokens, chars int }

func (s size) plus(t size) size  { return size{s.tokens + t.tokens, s.chars + t.chars} }
func (s size) minus(t size) size { return size{s.tokens - t.tokens, s.chars - t.chars} }

// Tokens counts messages as a report does: all text that reaches the model, in cl100k_base. A string
// counts as it is and an input or an output of another type as compact JSON. An image has a flat allowance.
func Tokens(messages ...*Message) int {
	var parts []*Part
	for _, m := range messages {
		parts = append(parts, m.Parts...)
	}
	var total atomic.Int64
	parallel.Each(len(parts), func(i int) { total.Add(int64(parts[i].size().tokens)) })
	return int(total.Load())
}

func (p *Part) size() size {
	switch p.Type {
	case TypeText:
		return sizeOfText(p.Text)
	case TypeToolCall:
		return sizeOfText(valueText(p.Input)).plus(size{tokens: max(p.ExtraTokens, 0)})
	case TypeToolResult:
		return p.readOutput().size()
	}
	s := size{chars: utf16Len(valueText(p.Value))}
	if !p.Unsent {
		s.tokens = p.layout().Tokens(rawjson.Parse(p.Value))
	}
	return s
}

// measured has the sizes of recent texts, by their hash. A new one takes the place of an old one. One compaction
// counts a history several times: to learn the host's rate, to set the aim, and for each try at reaching that.
var (
	measured     [1 << 13]atomic.Pointer[measurement]
	measuredSeed = maphash.MakeSeed()
)

type measurement struct {
	hash uint64
	size size
}

func sizeOfText(text string) size {
	hash := maphash.String(measuredSeed, text)
	slot := &measured[hash%uint64(len(measured))]
	m := slot.Load()
	if m == nil || m.hash != hash {
		m = &measurement{hash, size{tokens.Count(text), utf16Len(text)}}
		slot.Store(m)
	}
	return m.size
}

func utf16Len(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// head returns at most the first n UTF-16 units of text, and never part of a character.
func head(text string, n int) string {
	for i, r := range text {
		if n -= utf16.RuneLen(r); n < 0 {
			return text[:i]
		}
	}
	return text
}

// asWritten passes JSON through as a host wrote it, lone surrogates and repeated names included.
var asWritten = jsonv2.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	jsontext.PreserveRawStrings(true),
)

// WriteJSON writes the report as encoding/json would with an indent of two, but streams it.
func (r *Result) WriteJSON(w io.Writer) error { return rawjson.Write(w, r) }

// MarshalJSONTo is MarshalJSON for a streaming encoder.
func (p *Part) MarshalJSONTo(e *jsontext.Encoder) error {
	err := e.WriteToken(jsontext.BeginObject)
	token := func(name string, value jsontext.Token) {
		err = errors.Join(err, e.WriteToken(jsontext.String(name)), e.WriteToken(value))
	}
	value := func(name string, raw json.RawMessage) {
		if len(raw) == 0 {
			raw = json.RawMessage("null")
		}
		err = errors.Join(err, e.WriteToken(jsontext.String(name)), e.WriteValue(jsontext.Value(raw)))
	}

	token("type", jsontext.String(string(p.Type)))
	switch p.Type {
	case TypeText:
		token("text", jsontext.String(p.Text))
	case TypeToolCall:
		token("id", jsontext.String(p.ID))
		token("name", jsontext.String(p.Name))
		value("input", p.Input)
	case TypeToolResult:
		token("callId", jsontext.String(p.CallID))
		value("output", p.Output)
		if p.IsError {
			token("isError", jsontext.True)
		}
	default:
		value("value", p.Value)
	}
	return errors.Join(err, e.WriteToken(jsontext.EndObject))
}

// quote returns text as a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func quote(text string) json.RawMessage {
	raw, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/8+2), text)
	return raw
}

// unquote returns the text of a JSON string. A lone surrogate becomes U+FFFD.
func unquote(raw []byte) string {
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw)
	return string(text)
}

// valueText returns a string as it is, and any other value as compact JSON.
func valueText(raw json.RawMessage) string {
	raw = bytes.TrimSpace(raw)
	if bytes.HasPrefix(raw, []byte(`"`)) {
		return unquote(raw)
	}
	compact, err := jsontext.AppendFormat(nil, []byte(raw), asWritten, jsontext.PreserveRawStrings(false))
	if err != nil {
		return string(raw)
	}
	return string(compact)
}

// inputText returns a call's input for reading: as valueText does, unless it holds a text of several lines.
func inputText(raw json.RawMessage) string {
	if text, ok := rawjson.FormatInput(raw); ok {
		return text
	}
	return valueText(raw)
}
