// Package rawjson checks JSON once, and then reads and edits it in place.
// Nothing is unmarshalled, so what is not history costs no memory.
package rawjson

import (
	"encoding/json"
	"iter"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Parse returns the value in data without copying it. Data must not change afterwards.
func Parse(data []byte) gjson.Result {
	return gjson.Parse(View(data))
}

// View returns data as a string without copying it. Data must not change afterwards.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes returns a value as it was written, without copying it. They must not be changed.
func Bytes(value gjson.Result) json.RawMessage {
	if !value.Exists() {
		return nil
	}
	return unsafe.Slice(unsafe.StringData(value.Raw), len(value.Raw))
}

// Text returns the text of a string, and nothing for other values. A lone surrogate becomes U+FFFD.
func Text(value gjson.Result) string {
	if value.Type == gjson.String && value.Str == "" && len(value.Raw) > len(`""`) {
		return unquote(value.Raw) // which Spelled left undecoded
	}
	if !strings.ContainsRune(value.Str, '\uFFFD') {
		return value.Str
	}
	// gjson swallows the escape that follows a lone surrogate.
	text, _ := jsontext.AppendUnquote(nil, value.Raw)
	return string(text)
}

// Quote returns text as a JSON string. A byte that is not UTF-8 becomes U+FFFD.
func Quote(text string) string {
	raw, _ := jsontext.AppendQuote(nil, text)
	return string(raw)
}

// First returns the first of the paths that an object has and that is not null.
func First(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := object.Get(path); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// Elements yields the elements of an array with their indexes, and nothing for other values.
func Elements(array gjson.Result) iter.Seq2[int, gjson.Result] {
	return func(yield func(int, gjson.Result) bool) {
		if !array.IsArray() {
			return
		}
		raw := array.Raw
		for i, at := 0, skipGap(raw, 1); at < len(raw) && raw[at] != ']'; i++ {
			end := max(valueEnd(raw, at), at+1)
			element := gjson.Parse(raw[at:end])
			element.Index = array.Index + at
			if !yield(i, element) {
				return
			}
			at = skipGap(raw, end)
		}
	}
}

// Rewrite returns an array with each element replaced by what edit returns,
// or removed if that is empty. The layout stays. It also returns how many elements are left.
func Rewrite(array gjson.Result, edit func(index int, element gjson.Result) string) (raw string, left int) {
	var out strings.Builder
	out.Grow(len(array.Raw))
	end := len("[")
	out.WriteByte('[')
	for i, element := range Elements(array) {
		start := element.Index - array.Index
		gap := array.Raw[end:start]
		end = start + len(element.Raw)
		edited := edit(i, element)
		if edited == "" {
			continue
		}
		if left == 0 {
			gap = strings.Replace(gap, ",", "", 1)
		}
		out.WriteString(gap)
		out.WriteString(edited)
		left++
	}
	out.WriteString(array.Raw[end:])
	return out.String(), left
}

// Set returns an object with another value for one member.
func Set(object gjson.Result, name, raw string) string {
	edited, _ := sjson.SetRaw(object.Raw, name, raw) // fails only for a malformed name
	return edited
}

// Delete returns an object without one member.
func Delete(object gjson.Result, name string) string {
	edited, _ := sjson.Delete(object.Raw, name) // fails only for a malformed name
	return edited
}
