package redact

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/pretty"
)

const (
	previewChars = 180
	// bytesPerChar is what a character takes when it is written as \u4e2d.
	bytesPerChar = 6
	// lookAhead is read beyond what is shown, so that a secret at the edge is seen whole.
	lookAhead = 256
)

// Preview returns the start of a tool call's input, on one line and with secrets masked.
func Preview(input json.RawMessage) string {
	return Input(input, previewChars)
}

// Input is Preview for at most chars UTF-16 units. Its cost does not depend on the size of the input.
func Input(input json.RawMessage, chars int) string {
	read := input[:min(len(input), chars*bytesPerChar+lookAhead)]
	line := Line(readable(read))
	if len(read) < len(input) {
		line += "…"
	}
	return Clip(line, chars)
}

// readable returns the start of a JSON value as a person would write it: a string's text, or else compact JSON.
func readable(start []byte) string {
	start = bytes.TrimSpace(start)
	if bytes.HasPrefix(start, []byte(`"`)) {
		text, _ := jsontext.AppendUnquote(nil, start) // a string that was cut gives what there is of it
		return string(text)
	}
	compact := pretty.Ugly(start)
	if bytes.Contains(compact, []byte(`\u`)) {
		compact = escapes().ReplaceAllFunc(compact, respell)
	}
	return strings.ToValidUTF8(string(compact), "\uFFFD")
}

var escapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\\\|(\\u[0-9a-fA-F]{4})+`) })

// respell writes escaped characters as themselves, where JSON allows that.
func respell(escaped []byte) []byte {
	text, _ := jsontext.AppendUnquote(nil, `"`+string(escaped)+`"`)
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted[1 : len(quoted)-1]
}

// Clip returns text within chars UTF-16 units, the last of them "…" if any is left out.
// Mask first: half a secret is no longer recognised.
func Clip(text string, chars int) string {
	used, end := 0, 0
	for at, r := range text {
		if used < chars {
			end = at
		}
		if used += utf16.RuneLen(r); used > chars {
			return text[:end] + "…"
		}
	}
	return text
}
