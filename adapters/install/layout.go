package install

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A layout is how a document's author spaces it, so that what is added looks the same.
// Both fields are empty for a document on one line.
type layout struct{ newline, indent string }

func layoutOf(root *hujson.Value) layout {
	l := layout{newline: "\n", indent: "  "}
	if bytes.Contains(root.Pack(), []byte("\r\n")) {
		l.newline = "\r\n"
	}
	entries := entriesOf(root)
	if len(entries) == 0 {
		return l
	}
	before := entries[0].first.BeforeExtra
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	if lineStart == 0 {
		return layout{}
	}
	if indent := before[lineStart:]; len(bytes.Trim(indent, " \t")) == 0 {
		l.indent = string(indent)
	}
	return l
}

// encode returns a value as it is written at a depth.
func (l layout) encode(value any, depth int) (hujson.Value, error) {
	var spacing []jsontext.Options
	if l.indent != "" {
		spacing = append(spacing, jsontext.WithIndentPrefix(strings.Repeat(l.indent, depth)), jsontext.WithIndent(l.indent))
	}
	text, err := rawjson.Marshal(value, spacing...)
	if err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse(bytes.ReplaceAll(text, []byte("\n"), []byte(l.newline)))
}

func (l layout) lineAt(depth int) hujson.Extra {
	return hujson.Extra(l.newline + strings.Repeat(l.indent, depth))
}

// makeRoom prepares parent for a new last entry, and returns what goes before that entry.
// A comment at the end of parent stays on the line that it is about.
func (l layout) makeRoom(parent, fresh *hujson.Value, depth int) hujson.Extra {
	entries, closing := entriesOf(parent), closingOf(parent)
	comments, space := splitSpace(*closing)
	if len(entries) == 0 {
		space = l.lineAt(depth)
	} else if entries[len(entries)-1].last.AfterExtra != nil {
		fresh.AfterExtra = hujson.Extra{} // the author ends lists with a comma
	}
	*closing = space
	return joinSpace(comments, l.lineAt(depth+1))
}

// closeGap prepares parent for losing an entry. Comments around the entry stay.
func closeGap(parent *hujson.Value, i int) {
	entries := entriesOf(parent)
	before, _ := splitSpace(entries[i].first.BeforeExtra)
	after, _ := splitSpace(entries[i].last.AfterExtra)
	next := closingOf(parent)
	if i+1 < len(entries) {
		next = &entries[i+1].first.BeforeExtra
	} else if i > 0 && entries[i].last.AfterExtra != nil && entries[i-1].last.AfterExtra == nil {
		entries[i-1].last.AfterExtra = hujson.Extra{} // the author ends lists with a comma
	}
	*next = joinSpace(before, joinSpace(after, *next))
}

// splitSpace cuts off the white space after the last comment.
func splitSpace(extra hujson.Extra) (comments, space hujson.Extra) {
	end := len(bytes.TrimRight(extra, " \t\r\n"))
	return extra[:end], extra[end:]
}

// joinSpace undoes splitSpace, and sees to it that a line comment still ends.
func joinSpace(comments, rest hujson.Extra) hujson.Extra {
	startsLine := bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r"), []byte("\n"))
	if !comments.IsValid() && !startsLine {
		return slices.Concat(comments, hujson.Extra("\n"), rest)
	}
	return slices.Concat(comments, rest)
}

// An entry is a member, from its name to its value, or an element, which is both first and last.
type entry struct{ first, last *hujson.Value }

func entriesOf(parent *hujson.Value) []entry {
	var entries []entry
	switch parent := parent.Value.(type) {
	case *hujson.Object:
		for i := range parent.Members {
			entries = append(entries, entry{&parent.Members[i].Name, &parent.Members[i].Value})
		}
	case *hujson.Array:
		for i := range parent.Elements {
			entries = append(entries, entry{&parent.Elements[i], &parent.Elements[i]})
		}
	}
	return entries
}

// closingOf returns what stands before the closing bracket of an object or array.
func closingOf(parent *hujson.Value) *hujson.Extra {
	if object, ok := parent.Value.(*hujson.Object); ok {
		return &object.AfterExtra
	}
	return &parent.Value.(*hujson.Array).AfterExtra
}
