// Package redact masks secrets in text that is shown, stored as a label or sent to a scorer.
//
// A secret is known by its own shape, by the name before it, or by its place in a command. The text is
// read once, word by word, and may be JSON inside JSON, so escapes count as what they stand for.
package redact

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/pretty"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// A span is the bytes in [start, end). An empty one means that nothing was found.
type span struct{ start, end int }

func (s span) found() bool { return s.end > s.start }

func (s span) in(text string) string { return text[s.start:s.end] }

// Text returns text with its secrets masked.
func Text(text string) string {
	var masked strings.Builder
	var c command
	copied := 0
	for word := nextWord(text, 0); word.found(); {
		next := word.end
		c.advance(text, word)
		secret := byShape(text, word)
		if !secret.found() {
			secret = c.byFlag(text, word)
		}
		if !secret.found() {
			secret = c.byOperand(text)
		}
		if !secret.found() {
			secret = byPipe(text, word)
		}
		if !secret.found() {
			secret = byName(text, word, &c)
		}
		// What was masked before stays as it is, though a value would end short of its bracket.
		if secret.found() && strings.HasSuffix(secret.in(text)+"]", Mask) && strings.HasPrefix(text[secret.end:], "]") {
			secret.end++
		}
		if secret.found() {
			masked.WriteString(text[copied:secret.start])
			masked.WriteString(Mask)
			copied, next = secret.end, secret.end
			c.current, c.end = secret.in(text), secret.end
		}
		word = nextWord(text, next)
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// Line is Text on one line, with one space for each run of white space.
func Line(text string) string {
	return strings.Join(strings.Fields(Text(text)), " ")
}

// nextWord returns the first run of letters, digits, dashes and underscores from an offset on.
func nextWord(text string, at int) span {
	for at < len(text) && !isWordByte(text[at]) {
		if isEscapedSpace(text[at:]) {
			at++
		}
		at++
	}
	return span{at, skip(text, at, isWordByte)}
}

// skip returns the offset of the first byte from at on that is not in a class.
func skip(text string, at int, inClass func(byte) bool) int {
	for at < len(text) && inClass(text[at]) {
		at++
	}
	return at
}

func isEscapedSpace(text string) bool {
	return len(text) > 1 && text[0] == '\\' && (text[1] == 'n' || text[1] == 'r' || text[1] == 't')
}

func isWordByte(c byte) bool  { return isLower(c) || isUpper(c) || isDigit(c) || c == '_' || c == '-' }
func isLower(c byte) bool     { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool     { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isBlank(c byte) bool     { return c == ' ' || c == '\t' }
func isBackslash(c byte) bool { return c == '\\' }
func isQuote(c byte) bool     { return c == '"' || c == '\'' || c == '`' }

// noneOf returns the class of the bytes that are no white space and not in stops.
func noneOf(stops string) func(byte) bool {
	return func(c byte) bool { return c > ' ' && strings.IndexByte(stops, c) < 0 }
}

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

var escapes = lazy.Regexp(`\\\\|(\\u[0-9a-fA-F]{4})+`)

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
