package skill

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// versions calls check with a skill before and after each of many random edits.
func versions(t *testing.T, seed uint64, check func(before, after *Skill)) {
	t.Helper()
	pieces := []string{
		"", "a", " word", ".", " ", "    ", "\t", "\n", "\n\n", "\r\n", "\r", "\u00a0", "\u2003", "\u2013", "日本語", "12", "'s",
		"\n# Title\n", "\n## Part [in](title.md)\n", "#", "\n```\n", "\n---\n", "\n===\n", "\n- item", "\n> ", "\n<!--", "-->",
		" [a](a.md) ", " [b] ", "\n\n[b]: b.md\n",
	}
	random := rand.New(rand.NewPCG(seed, 0))
	text := "---\nname: a\n---\n" + strings.Repeat("## Part\n\nSee [notes](notes.md).\n\n", 8)
	snap := func(offset int) int {
		for offset < len(text) && !utf8.RuneStart(text[offset]) {
			offset++
		}
		return offset
	}
	before := parse(t, text)
	for range 40 {
		start := snap(random.IntN(len(text) + 1))
		end := snap(min(start+random.IntN(3), len(text)))
		text = text[:start] + pieces[random.IntN(len(pieces))] + text[end:]
		after := parse(t, text)
		check(before, after)
		before = after
	}
}

func TestOutlinerEqualsParsingAll(t *testing.T) {
	patches := 0
	for seed := range uint64(100) {
		var outliner Outliner
		versions(t, seed, func(before, after *Skill) {
			if _, ok := outliner.patched(after); ok {
				patches++
			}
			if got, want := outliner.Outline(after), after.Outline(); !reflect.DeepEqual(got, want) {
				t.Fatalf("got  %v\nwant %v\nbefore: %q\nafter:  %q", got, want, before.Source, after.Source)
			}
		})
	}
	if patches < 1000 {
		t.Errorf("only %d of 4,000 edits were patched", patches)
	}
}

func TestOutlineOfDeepNesting(t *testing.T) {
	const link, end = "[a](a.md)", "\n# After\n"
	for name, body := range map[string]string{
		"bullets, then blank lines": strings.Repeat("- ", 1000) + link + strings.Repeat("\n", 100_000) + end,
		"quoted bullets":            "> " + strings.Repeat("- ", 1000) + link + strings.Repeat("\n>", 10_000) + end,
		"quotations":                strings.Repeat(">", 2000) + link + "\n" + end,
	} {
		if got := parse(t, body).Outline(); len(got.Sections) != 1 || len(got.Links) != 1 {
			t.Errorf("%s: got %v", name, got)
		}
	}
	// Past the limit a fence is plain text, so the link in it is read.
	for levels, links := range map[int]int{markdown.MaxNesting/2 - 1: 0, markdown.MaxNesting / 2: 1} {
		body := strings.Repeat("- ", levels) + "~~~\n" + strings.Repeat("  ", levels) + link
		if got := parse(t, body).Outline(); len(got.Links) != links {
			t.Errorf("%d levels: got %v", levels, got)
		}
	}
}

func TestOutlineKeepsItsPlacesAfterWhatIsLeftOut(t *testing.T) {
	const link = "[a](a.md)"
	for _, eol := range []string{"\n", "\r\n", "\r"} {
		toTheLimit := strings.Repeat("x", maxOutlineLine-len(link)) + link
		text := strings.ReplaceAll(toTheLimit+" and more\n\n \n\nTitle\n===\n\n\n"+link+"\n", "\n", eol)
		s := parse(t, text)
		got := s.Outline()
		if len(got.Sections) != 1 || s.text(got.Sections[0].Heading) != "Title" {
			t.Errorf("%q: the sections are %v", eol, got.Sections)
		}
		if len(got.Links) != 2 || got.Links[0].End != maxOutlineLine || got.Links[1].End != len(text)-len(eol) {
			t.Errorf("%q: the links are %v", eol, got.Links)
		}
	}
}

func TestReparsingEqualsParsing(t *testing.T) {
	for seed := range uint64(50) {
		versions(t, seed, func(before, after *Skill) {
			got, err := before.Reparse(after.Source)
			if err != nil || got.Tokens != after.Tokens || got.Always != after.Always || !reflect.DeepEqual(got.fields, after.fields) {
				t.Fatalf("%v\nbefore: %q\nafter:  %q", err, before.Source, after.Source)
			}
		})
	}
}
