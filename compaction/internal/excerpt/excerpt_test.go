package excerpt

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// around returns a line in the middle of 200 dull ones.
func around(line string) string {
	var text strings.Builder
	for i := range 200 {
		if i == 100 {
			text.WriteString(line + "\n")
		}
		fmt.Fprintf(&text, "step %d went as it should\n", i)
	}
	return text.String()
}

// each fills a format with the numbers from 10 on.
func each(count int, format string) []string {
	var texts []string
	for i := range count {
		texts = append(texts, strings.ReplaceAll(format, "#", fmt.Sprint(10+i)))
	}
	return texts
}

func numbered(text string) string {
	var out strings.Builder
	for i, line := range strings.Split(text, "\n") {
		fmt.Fprintf(&out, "%d\t%s\n", i+1, line)
	}
	return out.String()
}

func sourceOf(text string, isFile bool) Source {
	return Source{Text: text, Weight: 0.1, WholeCost: tokens.Count(text), IsFile: isFile}
}

func pickOne(text string, isFile bool, room int, said []Said, focus string) string {
	return NewPicker([]Source{sourceOf(text, isFile)}, said, focus).Pick(room)[0].Text
}

const (
	goFunction = "// Sum# adds.\nfunc Sum#(items []Item) int {\n\ttotal# := 0\n\n\tfor _, item := range items {\n\t\ttotal# += item.price_no_#\n\t}\n\n\treturn total#\n}"
	pyMethod   = "    def sum#(self, items):\n        total# = 0\n\n        for item in items:\n            total# += item.price_no_#\n        return total#"
	hunk       = "@@ -#,3 +#,3 @@\n before #\n-price_no_# = 1\n+price_no_# = 2\n\n after #"
)

// Each unit has a name of its own, which must never be shown without the rest of that unit.
func TestUnitsAreWholeOrAbsent(t *testing.T) {
	lineNumber := regexp.MustCompile(`(?m)^\d+\t`)
	for name, test := range map[string]struct {
		head, unit, between string
		isFile, isNumbered  bool
	}{
		"functions":           {"package shop\n\n", goFunction, "\n\n", true, true},
		"without numbers":     {"", goFunction, "\n\n", true, false},
		"with CRLF":           {"", strings.ReplaceAll(goFunction, "\n", "\r\n"), "\r\n\r\n", true, false},
		"methods of a class":  {"class Cart:\n", pyMethod, "\n\n", true, true},
		"paragraphs":          {"", "Order # came late, and the\ncustomer price_no_# wrote to\nus about it twice.", "\n\n", true, false},
		"hunks":               {"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n", hunk, "\n", false, false},
		"records":             {"[\n", "  {\n    \"id\": #,\n    \"name\": \"price_no_#\",\n    \"tags\": [\n      \"late\"\n    ]\n  }", ",\n", false, false},
		"records on one line": {"[", `{"id":#,"name":"price_no_#","note":"came late, and was sent back"}`, ",", false, false},
		"rows with ids":       {"id\tname\n", "50#\tprice_no_#\tpaid", "\n", true, false},
	} {
		units := each(90, test.unit)
		text := test.head + strings.Join(units, test.between)
		if test.isNumbered {
			text = numbered(text)
		}
		// Each excerpt is cut again, as in a long session.
		for _, room := range []int{700, 450} {
			text = pickOne(text, test.isFile, room, []Said{{Text: "Look at price_no_55."}}, "")
			got, kept := text, 0
			if test.isNumbered {
				got = lineNumber.ReplaceAllString(got, "")
			}
			for i, unit := range units {
				if !strings.Contains(got, fmt.Sprint("price_no_", 10+i)) {
					continue
				}
				if kept++; !strings.Contains(got, unit) {
					t.Fatalf("%s: unit %d is not whole:\n%s", name, 10+i, got)
				}
			}
			if kept == 0 || tokens.Count(text) > room+room/10 || test.isFile && !strings.Contains(got, "price_no_55") {
				t.Errorf("%s: %d units in %d of %d tokens:\n%s", name, kept, tokens.Count(text), room, got)
			}
		}
	}
}

func TestKeptLinesStandUnderTheirOwnHeading(t *testing.T) {
	heading, name := regexp.MustCompile(`file(\d+)\.py`), regexp.MustCompile(`load_(\d+)_`)
	rows := func(format string) string {
		return strings.ReplaceAll(strings.Join(each(30, format), "\n"), "FILE", "#")
	}
	for kind, section := range map[string]string{
		"a diff":              "diff --git a/file#.py b/file#.py\n" + rows("@@ -# +# @@\n+load_FILE_# = 1"),
		"a plain diff":        "--- file#.py\n+++ file#.py\n" + rows("@@ -# +# @@\n+load_FILE_# = 1"),
		"matches":             "src/file#.py\n" + rows("#:load_FILE_# = 1") + "\n",
		"without numbers":     "src/file#.py\n" + rows("load_FILE_# = 1") + "\n",
		"without blank lines": "src/file#.py\n" + rows("#:load_FILE_# = 1"),
		"indented matches":    "/src/file#.py:\n" + rows("  Line #: load_FILE_# = 1") + "\n",
		"several files":       "==> file#.py <==\n" + rows("load_FILE_# = 1\n"),
	} {
		text := strings.Join(each(6, section), "\n")
		for _, room := range []int{900, 500, 200} {
			text = pickOne(text, false, room, nil, "")
			file, kept := "", 0
			for line := range strings.Lines(text) {
				if match := heading.FindStringSubmatch(line); match != nil {
					file = match[1]
				} else if match := name.FindStringSubmatch(line); match != nil {
					if kept++; match[1] != file {
						t.Fatalf("%s: %q stands under file %q:\n%s", kind, line, file, text)
					}
				}
			}
			if kept == 0 {
				t.Errorf("%s: nothing is kept in %d tokens", kind, room)
			}
		}
	}
}

func TestSmallResultIsWholeOrAbsent(t *testing.T) {
	status := strings.Join(each(12, "\tmodified:   internal/file_no_#.go"), "\n")
	size := tokens.Count(status)
	if got := pickOne(status, false, size/2, nil, ""); got != "" {
		t.Errorf("got:\n%s", got)
	}
	if got := pickOne(status, false, size+5, nil, ""); got != status {
		t.Errorf("got:\n%s", got)
	}
}

func TestOutlineGivesSignaturesAndTheirLines(t *testing.T) {
	body := strings.Repeat("\tif err := step(); err != nil {\n\t\treturn err\n\t}\n", 20)
	got := pickOne(numbered(strings.Join(each(2, "// Run# runs.\nfunc Run#() error {\n"+body+"}"), "\n\n")), true, 60, nil, "")
	if want := "[…]\n2\tfunc Run10() error {\n[… to line 63]\n66\tfunc Run11() error {\n[… to line 127]"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestWhatIsPicked(t *testing.T) {
	for name, test := range map[string]struct {
		line, focus string
		want        bool
	}{
		"a dull line":              {line: "nothing much happened here"},
		"names":                    {line: "made job_48213 and job_48214 today", want: true},
		"the focus":                {line: "Migrations ran twice", focus: "the migration", want: true},
		"a focus in other letters": {line: "Ошибка: миграция повторилась", focus: "Миграция", want: true},
	} {
		got := pickOne(around(test.line), false, 250, nil, test.focus)
		if strings.Contains(got, test.line) != test.want || !strings.HasSuffix(got, "step 199 went as it should") {
			t.Errorf("%s: want it kept: %v, and the last line. Got:\n%s", name, test.want, got)
		}
	}
}

func TestWhatTwoReadsShareIsKeptOnce(t *testing.T) {
	text := strings.Join(each(20, goFunction), "\n\n")
	excerpts := NewPicker([]Source{sourceOf(text, true), sourceOf(text, true)}, nil, "").Pick(600)
	for _, name := range each(20, "price_no_#") {
		if strings.Contains(excerpts[0].Text, name) && strings.Contains(excerpts[1].Text, name) {
			t.Errorf("both have %s", name)
		}
	}
}

func TestSplitCoversTheTextInFewValidPieces(t *testing.T) {
	for _, text := range []string{strings.Repeat("語", 5000), strings.Repeat("a,b ", 5000), strings.Repeat("y\n", 50000), strings.Repeat("\n", 50000)} {
		var whole strings.Builder
		lines := split(text)
		for _, l := range lines {
			piece := text[l.start:l.end]
			if !utf8.ValidString(piece) || len(piece) > maxLine {
				t.Fatalf("bad piece %q", piece)
			}
			whole.WriteString(piece)
		}
		if whole.String() != text || len(lines) > len(text)/50 {
			t.Errorf("%d pieces of %q… give %d of %d bytes", len(lines), text[:6], whole.Len(), len(text))
		}
	}
}

func TestIsOfRefusesOtherText(t *testing.T) {
	for _, excerpt := range []string{"b\na", "a\nx", "a\na"} {
		if IsOf(excerpt, "a\nb\n") {
			t.Errorf("%q passed", excerpt)
		}
	}
}

func FuzzExcerptIsVerbatim(f *testing.F) {
	f.Add(numbered(goFunction+"\n"), uint8(30), true)
	f.Add("diff --git a b\n"+hunk+"\n", uint8(99), false)
	f.Add("@@ a\n"+strings.Repeat("+\tx := 1\n", 400), uint8(1), false)
	f.Add("a.go\n[…]\n", uint8(200), false)
	f.Fuzz(func(t *testing.T, text string, times uint8, isFile bool) {
		text = strings.Repeat(text, int(times))
		source := sourceOf(text, isFile)
		source.Failure, source.IsUnresolved = FindFailure(text, false, !isFile), true
		if got := NewPicker([]Source{source}, nil, "").Pick(source.WholeCost / 2)[0].Text; !IsOf(got, text) {
			t.Errorf("got:\n%s", got)
		}
	})
}

func TestCommandKeepsItsLastParagraphBeforeAnyOther(t *testing.T) {
	tests := strings.Join(each(60, "tests/test_cart.py::test_price_no_# PASSED"), "\n")
	for _, test := range []struct{ before, verdict, after string }{
		{
			before:  strings.Join(each(20, goFunction), "\n\n") + "\n\n",
			verdict: "The review is over.\nNothing that it found stands in the way of a merge, and all of the tests pass as well.",
		},
		{before: tests + "\n\n", verdict: "60 passed in 0.29s"},
		{before: tests + "\n\n", verdict: "====== 60 passed in 0.29s ======", after: "\n"},
		{before: "====== test session starts ======\n" + tests + "\n", verdict: "====== 60 passed in 0.29s ======", after: "\r\n\r\n"},
	} {
		// Each excerpt is cut again, as in a long session.
		text := test.before + test.verdict + test.after
		for _, room := range []int{500, 120, 60} {
			source := sourceOf(text, false)
			source.IsCommand, source.WholeCost = true, max(source.WholeCost, smallResult+1)
			if text = NewPicker([]Source{source}, nil, "").Pick(room)[0].Text; !strings.Contains(text, test.verdict) {
				t.Errorf("%d tokens hold no %q:\n%s", room, test.verdict, text)
				break
			}
		}
	}
}
