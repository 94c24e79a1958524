package compaction

import "strings"

// IsMark reports whether a text is nothing but a mark that stands where calls stood. See Result.MarkAfter.
func IsMark(text string) bool {
	_, last := cutLastLine(text)
	_, isRemoval := parseMark(last)
	return strings.HasPrefix(text, "[") && (isRemoval || last == "[tool calls removed]")
}
