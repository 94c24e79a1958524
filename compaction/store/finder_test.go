package store

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFinderAgreesWithComparingEverywhere(t *testing.T) {
	// Letters with cases in one and in two bytes, and pairs of other bytes that differ in the bit that a case does.
	letters := rapid.SampledFrom([]rune("aAbB@`!\x01 яЯσςΣ消"))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(letters, 1, 5, -1).Draw(t, "text")
		data := []byte(rapid.StringOfN(letters, 30, 150, -1).Draw(t, "data"))
		f := newFinder(text)
		want := -1
		for from := len(data); from >= 0; from-- {
			if end := from + len(text); end <= len(data) && bytes.EqualFold(data[from:end], []byte(text)) {
				want = from
			}
			if got, want := f.skip(data[from:], data[from:]), f.skipByWords(data[from:], data[from:]); got != want {
				t.Fatalf("from %d: this processor's way skips %d, and the portable way %d", from, got, want)
			}
			if got := f.index(data, from); got != want {
				t.Fatalf("from %d: got %d, want %d", from, got, want)
			}
		}
	})
}

func FuzzWord(f *testing.F) {
	f.Add("src/a.go", `diff a/src/a.go ..\src\\a.go …rc/a.go`)
	f.Add("\xff/\x80.go", "//\x80.go")
	f.Fuzz(func(t *testing.T, text, around string) {
		q, err := parseQuery(text)
		if err != nil {
			return
		}
		for _, w := range q.words {
			var found tally
			if w.count([]byte(around+" - "+strings.Join(append(w.folders, ""), "/")+string(w.spellings[0].text)+" "+around), &found); !found.isFound {
				t.Errorf("%q is not found in itself", text)
			}
		}
	})
}
