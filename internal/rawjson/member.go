package rawjson

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// Spelled is First for a member that is only passed on as it is spelled, such as a tool's output.
// It takes names rather than paths, and leaves the Str of a string empty. Decoding that, and
// stepping over long strings byte by byte, would be a third of the time that reading takes.
func Spelled(object gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		if value := member(object, name); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// String returns the text of a member, or "" if that is no string. It is quick to pass over large members.
func String(object gjson.Result, name string) string {
	if value := member(object, name); value.Type == gjson.String {
		return unquote(value.Raw)
	}
	return ""
}

// Has reports whether an object has a member, even a null one.
func Has(object gjson.Result, name string) bool { return member(object, name).Exists() }

func member(object gjson.Result, name string) gjson.Result {
	for other, value := range Members(object) {
		if other == name {
			return value
		}
	}
	return gjson.Result{}
}

// Members yields the names of an object with their values as Spelled gives them, in one pass. The JSON must have been checked.
func Members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if !object.IsObject() {
			return
		}
		raw := object.Raw
		for at := skipGap(raw, 1); at < len(raw) && raw[at] == '"'; {
			nameEnd := stringEnd(raw, at)
			start := skipGap(raw, nameEnd)
			end := valueEnd(raw, start)
			value := gjson.Result{Type: gjson.String, Raw: raw[start:end]}
			if !strings.HasPrefix(value.Raw, `"`) {
				value = gjson.Parse(value.Raw)
			}
			value.Index = object.Index + start
			if !yield(unquote(raw[at:nameEnd]), value) {
				return
			}
			at = skipGap(raw, end)
		}
	}
}

// skipGap returns the offset of the next name or value.
func skipGap(raw string, at int) int {
	for at < len(raw) && (raw[at] <= ' ' || raw[at] == ':' || raw[at] == ',') {
		at++
	}
	return at
}

// valueEnd returns the offset after the member or element that begins at start.
func valueEnd(raw string, start int) int {
	depth := 0
	for at := start; at < len(raw); at++ {
		switch raw[at] {
		case '"':
			at = stringEnd(raw, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return at
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		}
	}
	return len(raw)
}

// stringEnd returns the offset after the string that begins at start.
func stringEnd(raw string, start int) int {
	for at := start + 1; ; {
		quote := strings.IndexByte(raw[at:], '"')
		if quote < 0 {
			return len(raw)
		}
		at += quote + 1
		backslashes := 0
		for raw[at-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
