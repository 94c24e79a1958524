package activity

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

const (
	subjectChars = 120
	// subjectBytes is how much of a command is read, so that a secret at the edge is masked whole.
	subjectBytes = 1000
)

// Subject returns what a call is about: its command, pattern, path or address, or "" if it has none.
// That is one short line, with secrets masked. A long path loses its start, and anything else its end.
func Subject(input []byte) string {
	text, isPath := subjectOf(gjson.ParseBytes(input))
	text = strings.ToValidUTF8(text[:min(len(text), subjectBytes)], "")
	text = redact.Line(text)
	if runes := []rune(text); isPath && len(runes) > subjectChars {
		return "…" + string(runes[len(runes)-subjectChars+1:])
	}
	return redact.Clip(text, subjectChars)
}

func subjectOf(input gjson.Result) (text string, isPath bool) {
	if pattern := rawjson.First(input, "pattern", "query", "url").Str; pattern != "" {
		return pattern, false
	}
	if file := pathOf(input); file != "" {
		return file, true
	}
	script := input
	if input.IsObject() {
		script = rawjson.First(input, "command", "cmd", "code", "input", "patch", "patchText", "skill", "description", "name", "id")
	}
	text = strings.Join(slices.Collect(stringsIn(script)), " ")
	if files := patchedFiles(text); files != nil {
		return strings.Join(files, " "), true
	}
	if isScript := input.Type == gjson.String || input.Get("code").Exists(); isScript {
		if commands := scriptCommands(text); commands != nil {
			return strings.Join(commands, "; "), false
		}
	}
	return text, false
}

// NewStrings is Strings without the text that an edit replaces, which is in the file no more.
func NewStrings(input []byte) iter.Seq[string] {
	return walkStrings(gjson.ParseBytes(input), func(key string) bool { return strings.HasPrefix(key, "old") })
}
