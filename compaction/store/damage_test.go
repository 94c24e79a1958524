package store

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// awkward are texts that make the end of a record hard to find.
var awkward = []string{
	"", "\n", "no newline", "a\r\nb\r\n", "\x00\xff",
	"000000000000001 like a head\n000000000000002 and another\n",
	compaction.RecallID("no newline") + " a whole record\nno newline\n",
	"project \"/elsewhere\" session \"x\"",
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o600))
}

// problems returns what doctor would say of a folder.
func problems(t *testing.T, dir string) string {
	t.Helper()
	report, err := New(dir, DefaultLimits()).Check()
	must(t, err)
	var lines []string
	for _, problem := range report.Problems {
		lines = append(lines, problem.What+"; "+problem.Fix)
	}
	return strings.Join(lines, "\n")
}

func TestALostIndexLosesNothing(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"deleted":          nil,
		"emptied":          func([]byte) []byte { return nil },
		"cut in half":      func(index []byte) []byte { return index[:len(index)/2+5] },
		"without its end":  func(index []byte) []byte { return index[:len(index)-1] },
		"zeros inside":     func(index []byte) []byte { clear(index[64:160]); return index },
		"other bytes":      func(index []byte) []byte { return bytes.Repeat([]byte("noise"), len(index)/5) },
		"without its head": func(index []byte) []byte { return index[7:] },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS("../../testdata/stored/format-1")))
			s := New(dir, Limits{}).For(Origin{Project: dir, Session: "a"})
			put(t, s, awkward...)
			put(t, s, "later", "last")
			texts := append([]string{"later", "last"}, awkward...)
			for _, id := range []string{"340734981447231", "770953229542933"} {
				text, err := s.Get(id)
				must(t, err)
				texts = append(texts, text)
			}
			if problems(t, dir) != "" {
				t.Fatalf("before the damage: %q", problems(t, dir))
			}

			if damage == nil {
				must(t, os.Remove(s.folder.indexPath()))
			} else {
				edit(t, s.folder.indexPath(), damage)
			}
			check(t, New(dir, Limits{}), nil, texts...)
			if got := problems(t, dir); !strings.Contains(got, "index is") || !strings.Contains(got, "next compaction rebuilds") {
				t.Errorf("the report is %q", got)
			}
			put(t, New(dir, Limits{}), "after")
			check(t, New(dir, Limits{}), nil, append(texts, "after")...)
			if got := problems(t, dir); got != "" {
				t.Errorf("after a compaction the report is %q", got)
			}
		})
	}
}

func TestAWrongEntryIsReported(t *testing.T) {
	dir := t.TempDir()
	put(t, New(dir, Limits{}), "first", "second")
	edit(t, newFolder(dir).indexPath(), func(index []byte) []byte { index[0] ^= 1; return index })
	if got := problems(t, dir); strings.Contains(got, ".pack") || !strings.Contains(got, "does not list 1 stored text; delete the index") {
		t.Errorf("the report is %q", got)
	}
	must(t, os.Remove(newFolder(dir).indexPath()))
	check(t, New(dir, Limits{}), nil, "first", "second")
}

func TestADamagedPackGivesUpItsIntactTexts(t *testing.T) {
	for name, damaged := range map[string]string{"a text": "second text", "a head": compaction.RecallID("second text") + " "} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			put(t, New(dir, Limits{}), "first", "second text", "third")
			edit(t, newFolder(dir).packPath(1), func(pack []byte) []byte {
				return bytes.Replace(pack, []byte(damaged), make([]byte, len(damaged)), 1)
			})
			if got := problems(t, dir); !strings.Contains(got, "00000001.pack is damaged") {
				t.Errorf("the report is %q", got)
			}
			must(t, os.Remove(newFolder(dir).indexPath()))
			put(t, New(dir, Limits{}), "after")
			check(t, New(dir, Limits{}), nil, "first", "third", "after")
			if got := problems(t, dir); !strings.Contains(got, "bytes cannot be read") || !strings.Contains(got, "2 intact texts") {
				t.Errorf("without the index the report is %q", got)
			}
		})
	}
}

func TestADamagedCopyIsPassedOver(t *testing.T) {
	dir := t.TempDir()
	for session := range 2 {
		put(t, New(dir, Limits{}).For(Origin{Session: fmt.Sprint(session)}), "shared")
	}
	edit(t, newFolder(dir).packPath(2), bytes.ToUpper)
	check(t, New(dir, Limits{}), nil, "shared")
}

func TestNoByteOfTheOriginsHidesAText(t *testing.T) {
	dir := t.TempDir()
	own := Origin{Project: "/srv/app", Session: "own", Shared: true}
	putFrom(t, dir, Origin{Project: "/srv/other", Session: "other", Shared: true}, "zebra of-other")
	putFrom(t, dir, own, "zebra of-own")
	path := newFolder(dir).path(originsName)
	for at := range sizeOf(path) {
		edit(t, path, func(data []byte) []byte { data[at] ^= 1; return data })
		if got := found(dir, Origin{Project: own.Project, Shared: true}); got != "own" {
			t.Fatalf("with byte %d damaged, the query finds %q", at, got)
		}
		edit(t, path, func(data []byte) []byte { data[at] ^= 1; return data })
	}

	edit(t, path, func(data []byte) []byte { return bytes.Replace(data, []byte("app"), []byte("apq"), 1) })
	if got := problems(t, dir); !strings.Contains(got, "origins is damaged") {
		t.Errorf("the report is %q", got)
	}
	putFrom(t, dir, own, "more")
	if got := problems(t, dir); got != "" {
		t.Errorf("after a compaction the report is %q", got)
	}
}
