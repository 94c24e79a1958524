package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// putFrom stores texts as one compaction. A text may begin with its label and " => ".
func putFrom(t *testing.T, dir string, origin Origin, texts ...string) {
	t.Helper()
	var originals []compaction.Original
	for _, text := range texts {
		label, rest, ok := strings.Cut(text, " => ")
		if !ok {
			label, rest = "Bash make", text
		}
		originals = append(originals, compaction.Original{ID: compaction.RecallID(rest), Text: rest, Label: label})
	}
	must(t, New(dir, Limits{}).For(origin).Put(originals))
}

func search(t *testing.T, dir string, s Search) *Results {
	t.Helper()
	if s.Limit == 0 {
		s.Limit = 20
	}
	results, err := New(dir, Limits{}).Search(s)
	must(t, err)
	return results
}

func textsOf(results *Results) []string {
	var texts []string
	for _, m := range results.Matches {
		texts = append(texts, m.Text)
	}
	return texts
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestMatchingLines(t *testing.T) {
	repeat := strings.Repeat
	for name, c := range map[string]struct{ query, text, want string }{
		"any case":             {"ОШИБКА", "ok\r\nошибка 5\r\n", "  2: ошибка 5\n"},
		"no spaces":            {"消費税", "FAIL 軽減消費税率", "  1: FAIL 軽減消費税率\n"},
		"words with no spaces": {"烤箱校准失败", "ok\n夜班的烤箱温度传感器校准失败", "  2: 夜班的烤箱温度传感器校准失败\n"},
		"JSON escapes":         {"冷藏室", `{"at": "\u51b7\u85CF\u5ba4"}`, `  1: {"at": "冷藏室"}` + "\n"},
		"an escape in a word":  {"größe", `"Gr\u00f6\u00dfe"`, `  1: "Größe"` + "\n"},
		"another ending":       {"retrying", "one\nthe retry", "  2: the retry\n"},
		"no pattern":           {"a.c", "abc\na.c", "  2: a.c\n"},
		"in the call":          {"make", "one", ""},
		"part of a word":       {"quantit", "a\ndef parse_quantity():", "  2: def parse_quantity():\n"},
		"several lines":        {"b\r\nc", "a\r\nb\r\nc", "  2: b\n  3: c\n"},
		"the best line":        {`"refused connection?"`, "connection one\nconnection was refused\nconnection two", "  2: connection was refused\n"},
		"terminal codes":       {"red", "\x1b[31mred\a", "  1: [31mred\n"},
		"many lines":           {"x", repeat("x\n", 7), "  1: x\n  2: x\n  3: x\n  4: x\n  5: x\n  and 2 more lines\n"},
		"a long line":          {"x", repeat("İ", 500) + "x" + repeat("é", 500), "  1: …" + repeat("İ", 60) + "x" + repeat("é", 139) + "…\n"},
	} {
		dir := t.TempDir()
		putFrom(t, dir, Origin{}, c.text)
		head, got, _ := strings.Cut(Listing(search(t, dir, Search{Query: c.query}).Matches, FullOrigin), "\n")
		if got != c.want || !strings.HasPrefix(head, compaction.RecallID(c.text)+"  Bash make  (") {
			t.Errorf("%s: got %q and %q, want %q", name, head, got, c.want)
		}
	}
}

func TestRanking(t *testing.T) {
	file, other := numbered("let a%d = 1\n", 200), numbered("let b%d = 1\n", 150)
	for name, c := range map[string]struct {
		query string
		want  []string // in order
		noise []string // that is not listed
	}{
		"every word, in any order": {"refused connection", []string{"connection was refused", "refused refused"}, []string{"all is well"}},
		"the words as typed":       {"port open", []string{"is the port open", "open the port is"}, nil},
		"the words on one line":    {"port open", []string{"open port\nother", "open other\nport"}, nil},
		"one line before many":     {"parse def", []string{"def parse(text)\nreturn it", "def a\nparse\ndef b\nparse"}, nil},
		"a rare word":              {"error zebra unheard", []string{"one zebra"}, strings.Split(numbered("error %d,", 20), ",")},
		"a filler alone":           {"the", []string{"the end"}, nil},
		"a filler with a word":     {"the zebra", []string{"the zebra", "zebra one"}, []string{"the end"}},
		"a name in its own case":   {"maxRows", []string{"the maxRows flag", "MaxRows = MaxRows"}, nil},
		"a whole word":             {"port", []string{"the port", "an import"}, nil},
		"a part of one of several": {"port unheard", nil, []string{"an import"}},
		"a sentence before a file": {"staging", []string{"use staging", file + "staging"}, nil},
		"the original of an echo":  {"zebra", []string{"a zebra here", "recall {} => zebra zebra"}, nil},
		"a file, however spelled":  {"/home/ann/app/src/a.go", []string{"cat src/a.go => " + file, "edited /home/ann/app/src/a.go", "cat lib/a.go => " + other}, []string{"cat data.go => x"}},
		"more of a file":           {"a.go", []string{"Read a.go => " + file, "Edit a.go => done"}, nil},
	} {
		dir := t.TempDir()
		// Of equals the last stored comes first, so each has to earn its place.
		putFrom(t, dir, Origin{}, slices.Concat(c.want, c.noise)...)
		var want []string
		for _, text := range c.want {
			parts := strings.Split(text, " => ")
			want = append(want, parts[len(parts)-1])
		}
		if got := textsOf(search(t, dir, Search{Query: c.query})); !slices.Equal(got, want) {
			t.Errorf("%s: got %.30q, want %.30q", name, got, want)
		}
	}
}

func TestOwnSessionThenTheNewest(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		for _, session := range []string{"own", "old", "new"} {
			putFrom(t, dir, Origin{Project: dir, Session: session}, "zebra "+session, "zebra all")
			time.Sleep(time.Hour)
		}
	})
	packs, err := newFolder(dir).listPacks(nil)
	must(t, err)
	ownFirst, err := newFolder(dir).search(packs, "zebra", "own", 10)
	must(t, err)
	got := textsOf(ownFirst)
	if want := []string{"zebra all", "zebra own", "zebra new", "zebra old"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	results := search(t, dir, Search{Query: "old", Project: dir, Session: "old"})
	when := time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC).Local().Format("2006-01-02 15:04")
	want := fmt.Sprintf("%s  Bash make  (%s, %s, session old)\n  1: zebra old\n", compaction.RecallID("zebra old"), when, results.Matches[0].Project)
	if got := Listing(results.Matches, FullOrigin); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWordsAreFoundByWhoSaidThem(t *testing.T) {
	dir := t.TempDir()
	said, collected := "Use port 5433.", "[user]\nUse port 5433."
	must(t, New(dir, Limits{}).Put([]compaction.Original{
		{ID: compaction.RecallID(said), Text: said, Role: compaction.RoleUser},
		{ID: compaction.RecallID(collected), Text: collected, Role: compaction.RoleSystem, Label: "all that the user has said"},
	}))
	got := Listing(search(t, dir, Search{Query: "which port"}).Matches, FullOrigin)
	if !strings.Contains(got, "  user message  (") || strings.Count(got, said) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestSearchSaysWhatItLeavesOut(t *testing.T) {
	dir := t.TempDir()
	putFrom(t, dir, Origin{}, "x one", "x two", "y", "x three")
	path := newFolder(dir).packPath(1)
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(data), "x two", "x tw0", 1)), 0o600))

	results := search(t, dir, Search{Query: "x", Limit: 1})
	if len(results.Matches) != 1 || results.Total != 2 || len(results.Problems) != 1 || !strings.Contains(results.Problems[0].Error(), "damaged") {
		t.Errorf("got %+v", results)
	}
}

func TestOnlyThePacksAreNeeded(t *testing.T) {
	dir := t.TempDir()
	putFrom(t, dir, Origin{Project: dir, Session: "other"}, "that zebra")
	putFrom(t, dir, Origin{Project: dir, Session: "own"}, "a zebra", "a horse")
	for _, name := range []string{"origins", "index"} {
		path := filepath.Join(dir, "recall", name)
		data, err := os.ReadFile(path)
		must(t, err)
		for length := len(data); length >= 0; length-- {
			must(t, os.Truncate(path, int64(length)))
			if got := textsOf(search(t, dir, Search{Query: "zebra", Project: dir, Session: "own"})); !slices.Equal(got, []string{"a zebra"}) {
				t.Fatalf("with %d bytes of %s: got %q", length, name, got)
			}
		}
	}
}
