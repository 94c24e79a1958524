package store

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// call returns the tool's answer, or its error after "error: ".
func call(dir string, caller Origin, arguments string) string {
	text, err := New(dir, Limits{}).For(caller).CallTool(json.RawMessage(arguments))
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func TestArguments(t *testing.T) {
	dir := t.TempDir()
	// Its id begins with a zero, which a number loses.
	text := "one\r\ntwo\nthree "
	for !strings.HasPrefix(compaction.RecallID(text), "0") {
		text += "!"
	}
	putFrom(t, dir, Origin{}, text)
	id := compaction.RecallID(text)
	for arguments, want := range map[string]string{
		`{"id":"ID"}`:                    text,
		`{"id":` + id[1:] + `}`:          text,
		`{"id":"tokenstamp recall ID]"}`: text,
		`{"id":"ID","lines":"","grep":null,"query":"","page":0,"other":1}`: text,
		`{"id":"ID","lines":"1:2"}`:                                        "one\r\ntwo\n",
		`{"id":"ID","lines":2}`:                                            "two\n",
		`{"id":"ID","grep":"^tw"}`:                                         "2:two\n",
		`{"id":"ID","grep":"four"}`:                                        `No line matches "four".`,
		`{"id":"ID","grep":"("}`:                                           "error: grep: error parsing regexp",
		`{"id":"ID","lines":"1-2"}`:                                        `error: lines: "1-2" is not a range`,
		`{"id":"ID","page":2}`:                                             "error: there is no page 2",
		`{"id":"ID","page":-1}`:                                            "error: page must be",
		`{"id":"ID","query":"one"}`:                                        "  1: one\n[Give the id and lines to read around one.]",
		`{"id":"123456789012345"}`:                                         "error: unknown id 123456789012345",
		`{"query":"` + numbered("w%d ", 65) + `"}`:                         "error: a query can have at most 64 words",
		`{}`:     "error: give the id",
		`null`:   "error: give the id",
		`["ID"]`: "error: the arguments must be a JSON object",
	} {
		got := call(dir, Origin{}, strings.ReplaceAll(arguments, "ID", id))
		if got != want && (!strings.HasPrefix(want, "error") || !strings.HasPrefix(got, want)) {
			t.Errorf("%.60s gives %q, want %q", arguments, got, want)
		}
	}
}

func TestPagesFitTheHostsAndAddUp(t *testing.T) {
	footer := regexp.MustCompile(`\[page \d+ of \d+(, which ends inside a line)?(; for more, repeat the call with page=\d+)?\]$`)
	for name, text := range map[string]string{
		"many lines":        numbered("%d\n", 5000),
		"long lines":        numbered(strings.Repeat("word ", 100)+"%d\r\n", 200),
		"one line":          "short\n" + strings.Repeat("消", 30_000) + "\n",
		"what JSON escapes": strings.Repeat("\x1b\"\\", 10_000) + "\n",
	} {
		dir := t.TempDir()
		putFrom(t, dir, Origin{}, text)
		var whole strings.Builder
		for number, hasMore := 1, true; hasMore; number++ {
			page := call(dir, Origin{}, fmt.Sprintf(`{"id":%q,"page":%d}`, compaction.RecallID(text), number))
			encoded, _ := json.Marshal(page)
			end := footer.FindStringSubmatch(page)
			if end == nil || len(encoded) > 32_000 || strings.Count(page, "\n") >= 1500 || !utf8.ValidString(page) {
				t.Fatalf("%s: page %d has %d bytes as JSON and ends in %q", name, number, len(encoded), page[max(len(page)-80, 0):])
			}
			if page, hasMore = strings.TrimSuffix(page, end[0]), end[2] != ""; end[1] != "" {
				page = strings.TrimSuffix(page, "\n")
			}
			whole.WriteString(page)
		}
		if whole.String() != text {
			t.Errorf("%s: the pages do not add up to the text", name)
		}
	}
}

func TestPagesOfASearchListEachTextOnce(t *testing.T) {
	const count = 65
	dir := t.TempDir()
	putFrom(t, dir, Origin{Session: "s"}, strings.Split(numbered("zebra %d,", count), ",")...)
	var all strings.Builder
	for page := 1; page == 1 || strings.HasSuffix(all.String(), fmt.Sprintf("page=%d.]", page)); page++ {
		all.WriteString(call(dir, Origin{Session: "s"}, fmt.Sprintf(`{"query":"zebra","page":%d}`, page)))
	}
	for i := range count {
		if n := strings.Count(all.String(), fmt.Sprintf("zebra %d\n", i)); n != 1 {
			t.Errorf("text %d is listed %d times", i, n)
		}
	}
}
