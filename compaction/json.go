package compaction

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// asWritten passes JSON through as a host wrote it, lone surrogates and repeated names included.
var asWritten = jsonv2.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	jsontext.PreserveRawStrings(true),
)

func newEncoder(w io.Writer, options ...jsontext.Options) *jsontext.Encoder {
	return jsontext.NewEncoder(w, append(options, asWritten)...)
}

// WriteJSON writes the report as encoding/json would with an indent of two, but streams it.
func (r *Result) WriteJSON(w io.Writer) error {
	marshalers := jsonv2.JoinMarshalers(
		jsonv2.MarshalToFunc(func(e *jsontext.Encoder, p *Part) error { return p.encode(e) }),
		jsonv2.MarshalToFunc(func(e *jsontext.Encoder, raw json.RawMessage) error { return e.WriteValue(jsontext.Value(raw)) }),
	)
	return jsonv2.MarshalEncode(newEncoder(w, jsontext.WithIndent("  ")), r, jsonv2.WithMarshalers(marshalers))
}

func (p *Part) encode(e *jsontext.Encoder) error {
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
