package rawjson

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// maxInputDepth is how far an input is taken apart. gjson scans it again at each level.
const maxInputDepth = 8

// FormatInput returns each value of an object after its name:
//
//	file_path: a.go
//	content, 2 lines:
//	package a
//	var b int
//
// It returns false if the input is no object or has no line break, and so reads well as it is.
func FormatInput(input json.RawMessage) (text string, ok bool) {
	value := gjson.ParseBytes(input)
	if !value.IsObject() || !strings.Contains(value.Raw, `\n`) {
		return "", false
	}
	return InputText(input), true
}

// InputText is FormatInput for any input, also an object with no line break. A string comes back as its text.
func InputText(input json.RawMessage) string {
	value := gjson.ParseBytes(input)
	if !value.IsObject() {
		return value.String()
	}
	var out strings.Builder
	for name, member := range value.ForEach {
		spell(&out, name.Str, member, 1)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func spell(out *strings.Builder, name string, value gjson.Result, depth int) {
	switch {
	case value.Type == gjson.String && strings.Contains(value.Str, "\n"):
		fmt.Fprintf(out, "%s, %d lines:\n%s\n", name, strings.Count(value.Str, "\n")+1, value.Str)
	case value.Type == gjson.String:
		fmt.Fprintf(out, "%s: %s\n", name, value.Str)
	case value.Type == gjson.JSON && depth < maxInputDepth && strings.Contains(value.Raw, `\n`):
		for key, child := range value.ForEach {
			spell(out, name+"."+key.String(), child, depth+1)
		}
	default:
		fmt.Fprintf(out, "%s: %s\n", name, value.Get("@ugly").Raw)
	}
}

// ParseInput turns what FormatInput wrote into one object of strings. It returns nil for a text of another form.
// The text may lack its last line break.
func ParseInput(text string) json.RawMessage {
	object := []byte("{")
	for lines := strings.Split(text, "\n"); len(lines) > 0; {
		name, value, isShort := strings.Cut(lines[0], ": ")
		lines = lines[1:]
		if !isShort {
			var size string
			name, size, _ = strings.Cut(name, ", ")
			count, err := strconv.Atoi(strings.TrimSuffix(size, " lines:"))
			if err != nil || count < 0 || count > len(lines)+1 {
				return nil
			}
			if count > len(lines) {
				lines = append(lines, "")
			}
			value, lines = strings.Join(lines[:count], "\n"), lines[count:]
		}
		// A byte that is not UTF-8 is the only error, and becomes U+FFFD.
		object, _ = jsontext.AppendQuote(object, name)
		object, _ = jsontext.AppendQuote(append(object, ':'), value)
		object = append(object, ',')
	}
	object[len(object)-1] = '}'
	return object
}
