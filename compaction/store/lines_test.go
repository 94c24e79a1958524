package store

import (
	"math"
	"regexp"
	"strings"
	"testing"
)

var allLines = Range{1, math.MaxInt}

func TestParseRange(t *testing.T) {
	for text, want := range map[string]Range{"2:4": {2, 4}, "3": {3, 3}, "3:": {3, math.MaxInt}, ":3": {1, 3}, ":": allLines} {
		if got, err := parseRange(text); got != want {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"0", "0:3", "4:2", "-1:", "a:b", "1:2:3", "1-3", "1.5"} {
		if got, err := parseRange(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestSelection(t *testing.T) {
	const text = "one\r\ntwo\n\nfour \xff\nfive\nsix\nseven"
	grep := regexp.MustCompile
	for name, c := range map[string]struct {
		selection Selection
		want      string
	}{
		"everything":          {Selection{Range: allLines}, text},
		"endings stay":        {Selection{Range: Range{1, 3}}, "one\r\ntwo\n\n"},
		"past the end":        {Selection{Range: Range{6, 99}, Numbered: true}, "6:six\n7:seven"},
		"$ is before a CRLF":  {Selection{Range: allLines, Pattern: grep(`e$`)}, "one\r\nfive\n"},
		"match in a range":    {Selection{Range: Range{2, 6}, Pattern: grep(`e`), Numbered: true}, "5:five\n"},
		"groups are parted":   {Selection{Range: allLines, Pattern: grep(`one|seven`), Context: 1}, "one\r\ntwo\n--\nsix\nseven"},
		"groups that touch":   {Selection{Range: Range{1, 5}, Pattern: grep(`one|four`), Context: 1}, "one\r\ntwo\n\nfour \xff\nfive\n"},
		"groups that overlap": {Selection{Range: allLines, Pattern: grep(`^s`), Context: math.MaxInt}, text},
		"no match":            {Selection{Range: allLines, Pattern: grep(`eight`)}, ""},
	} {
		var got strings.Builder
		found, err := c.selection.Write(&got, text)
		if err != nil || got.String() != c.want || found != (c.want != "") {
			t.Errorf("%s: got %q, %v and %v, want %q", name, &got, found, err, c.want)
		}
	}
}

func TestATerminalGetsNoControlCodes(t *testing.T) {
	if got, want := ForTerminal("\x1b]0;title\a\u009b2J\tok\r\nover\rwritten"), `\x1b]0;title\x07\x9b2J`+"\tok\nover\\x0dwritten"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
