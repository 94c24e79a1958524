package store

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// This file tells what a stored call did, from its label and its text.

// hereDocument finds one from its << to the line that ends it.
var hereDocument = lazy.Regexp(`(?s)<<-? ?['"]?[A-Z]\w*['"]?[^\n]*\n(.*?\n[A-Z_]+\n|.*)`)

// subjectOf returns the part of a call that says what it is about. That is not the code that an edit
// puts in, nor the prose that a command passes on, such as a commit's message, which names all kinds of things.
func subjectOf(record rawText, call compaction.CallFacts) []byte {
	switch {
	case call.File != "":
		tool, _, _ := bytes.Cut(record.Label, []byte(" "))
		return slices.Concat(tool, []byte(" "), []byte(call.File))
	case call.Kind == activity.Run && call.IsInput: // the label has only the start of a long command
		command, _, _ := bytes.Cut(record.Text, []byte(compaction.ResultHeading))
		if bytes.Contains(command, []byte("<<")) {
			command = hereDocument().ReplaceAll(command, nil)
		}
		return withoutArgumentNames(command)
	}
	label, _, _ := bytes.Cut(record.Label, []byte("<<"))
	return withoutArgumentNames(label)
}

// withoutArgumentNames takes "timeout" out of {"timeout":60} and of a line "timeout: 60", since such a call is not about timeouts.
func withoutArgumentNames(call []byte) []byte {
	rest := make([]byte, 0, len(call))
	for part := range bytes.SplitAfterSeq(call, []byte(":")) {
		beforeName := bytes.TrimRightFunc(bytes.TrimRight(part, `":`), func(r rune) bool { return r == '_' || unicode.IsLetter(r) })
		if bytes.HasSuffix(part, []byte(`":`)) || bytes.HasSuffix(part, []byte(":")) && bytes.HasSuffix(beforeName, []byte("\n")) {
			part = beforeName
		}
		rest = append(rest, part...)
	}
	return rest
}

// isEcho tells an answer of recall, a list of removed calls, and the start of a sub-agent whose report comes later.
func isEcho(label []byte, call compaction.CallFacts) bool {
	tool, _, _ := bytes.Cut(label, []byte(" "))
	return activity.IsRecall(string(tool)) || bytes.Contains(label, []byte(compaction.RecallCommand)) || bytes.HasPrefix(label, []byte("removed tool calls")) ||
		call.Step > 0 && call.Kind == activity.Run && activity.IsReport(string(tool))
}

// commandOf returns the command in a label up to its first pipe or redirection of errors, or "" if the label lacks some of that.
func commandOf(label []byte, call compaction.CallFacts) string {
	if call.Step == 0 || call.Kind != activity.Run {
		return ""
	}
	_, command, _ := strings.Cut(string(label), " ")
	if strings.HasPrefix(command, "{") {
		command = rawjson.First(gjson.Parse(command), "command", "cmd").String()
	}
	command, _, _ = strings.Cut(command, " | ")
	command, _, _ = strings.Cut(command, " 2>")
	if strings.HasSuffix(command, "…") {
		return ""
	}
	return command
}
