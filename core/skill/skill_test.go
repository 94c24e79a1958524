package skill

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

const bom = "\ufeff"

// failer is what the helpers need of a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, src string) *Skill {
	t.Helper()
	s, err := Parse(src)
	if err != nil {
		t.Fatalf("Parse(%q): %v", src, err)
	}
	return s
}

func TestCountIgnoresHowTheFileWasSaved(t *testing.T) {
	const clean = "---\nname: a\nlicense: MIT\n---\n\n# Title\n\nText <|endoftext|>.\n"
	stamped := strings.Replace(clean, "MIT\n", "MIT\nmeasured_tokens: 12345\n", 1)
	for name, src := range map[string]string{
		"clean":   clean,
		"stamped": stamped,
		"CRLF":    strings.ReplaceAll(stamped, "\n", "\r\n"),
		"CR":      strings.ReplaceAll(stamped, "\n", "\r"),
		"mixed":   strings.Replace(stamped, "\n", "\r\n", 2),
		"BOM":     bom + stamped,
	} {
		if s := parse(t, src); s.Counted() != clean || s.Tokens != tokens.Count(clean) {
			t.Errorf("%s: %d tokens in %q, want %d", name, s.Tokens, s.Counted(), tokens.Count(clean))
		}
	}
}

func TestOnlyAKeyOfTheFrontmatterIsAStamp(t *testing.T) {
	for _, src := range []string{
		"measured_tokens: 1\n",
		"---\nname: a\n---\nmeasured_tokens: 1\n",
		"---\nname: a\n---\n---\nmeasured_tokens: 1\n---\n",
		"---\ndescription: |\n  measured_tokens: 1\n---\n",
		"---\nname: a\n# measured_tokens: 1\n---\n",
		"---\nother:\n  measured_tokens: 1\n---\n",
		"---\nmetadata:\n  nested:\n    measured_tokens: 1\n---\n",
		"---\nmeasured_tokens_v2: 1\n---\n",
	} {
		if s := parse(t, src); s.Status() != Missing || s.Counted() != src {
			t.Errorf("%q is %s and counts %q", src, s.Status(), s.Counted())
		}
	}
}

func TestTiers(t *testing.T) {
	const body = "\n# Title\n\nSome text.\n"
	s := parse(t, "---\nname: pdf-forms\ndescription: >\n  Fill in\n  forms.\nwhen_to_use: 'On request'\nlicense: MIT\n---\n"+body)
	if want := tokens.Count("pdf-forms") + tokens.Count("Fill in forms.") + tokens.Count("On request"); s.Always != want {
		t.Errorf("Always = %d, want %d", s.Always, want)
	}
	if want := tokens.Count(body); s.OnUse != want {
		t.Errorf("OnUse = %d, want %d", s.OnUse, want)
	}
}

func TestASkillThatOnlyTheUserCallsIsNotAlwaysLoaded(t *testing.T) {
	for value, want := range map[string]int{"true": 0, "True": 0, "false": 2} {
		if s := parse(t, "---\n"+valid+"disable-model-invocation: "+value+"\n---\n"); s.Always != want {
			t.Errorf("with %s, Always = %d, want %d", value, s.Always, want)
		}
	}
}

func TestPlainFilesHaveNoStampAndOnlyABudget(t *testing.T) {
	for _, src := range []string{
		"# Rules\n" + strings.Repeat("word\n", 3000),
		"---\nmeasured_tokens: 1\nname: A: b\n---\nText\n",
		"---\nA rule, and no frontmatter\n",
		"---\n" + strings.Repeat("word\n", maxFrontmatterSize/4) + "---\n",
	} {
		s, err := ParsePlain(src)
		if err != nil || s.Tokens != tokens.Count(src) || len(s.Check(Rules{})) > 0 {
			t.Fatalf("%.30q: %v, %d tokens, %v", src, err, s.Tokens, s.Check(Rules{}))
		}
		if over := s.Check(Rules{Budget: Budget{File: 3}}); len(over) != 1 || over[0].Code != OverBudget {
			t.Errorf("%.30q: got %v", src, over)
		}
		if _, err := s.Restamp(Top); err == nil {
			t.Errorf("%.30q was stamped", src)
		}
	}
}

func TestFieldOfInvalidYAML(t *testing.T) {
	s := parse(t, "---\ndescription: Use when: asked\n  to.\n---\n")
	if got, want := s.Field("description"), "Use when: asked to."; got != want {
		t.Errorf("description = %q, want %q", got, want)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, tc := range []struct{ src, want string }{
		{"---\nname: caf\xe9\n---\n", "not UTF-8 (byte 0xe9 on line 2)"},
		{"\xff\xfe-\x00", "not UTF-8 but UTF-16"},
		{"-\x00-\x00-\x00", "probably UTF-16"},
		{strings.Repeat(" ", MaxSize+1), "larger than the limit of 8 MiB"},
		{"---\n" + strings.Repeat("\n", maxFrontmatterSize) + "---\n", "larger than the limit of 64 KiB"},
	} {
		if _, err := Parse(tc.src); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("Parse(%.20q) = %v, want %q", tc.src, err, tc.want)
		}
	}
}

func TestPosition(t *testing.T) {
	s := parse(t, bom+"a\r\nb\r😀c")
	for text, want := range map[string][2]int{"a": {1, 1}, "b": {2, 1}, "c": {3, 3}} {
		if line, column := s.Position(strings.Index(s.Source, text)); [2]int{line, column} != want {
			t.Errorf("%s is at %d:%d, want %v", text, line, column, want)
		}
	}
}

func TestOutlineLimits(t *testing.T) {
	const linked = "# Title\n\n[a]\n\n"
	for _, tc := range []struct {
		name, body      string
		sections, links int
	}{
		{"a definition", linked + "[a]: a.md\n", 1, 1},
		{"a long paragraph", "[a](a.md)\n" + strings.Repeat("text\n", maxParagraphLines) + "[b](b.md)\n# Title\n", 1, 1},
		{"a long line", "[a](a.md)" + strings.Repeat("[", maxOutlineLine) + "[b](b.md)\n# Title\n", 1, 1},
		{"a large body", linked + strings.Repeat("text ", maxOutlineBody/5), 0, 0},
	} {
		if got := parse(t, tc.body).Outline(); len(got.Sections) != tc.sections || len(got.Links) != tc.links {
			t.Errorf("%s: got %+v, want %d sections and %d links", tc.name, got, tc.sections, tc.links)
		}
	}
}

func TestOutline(t *testing.T) {
	const (
		top    = "# Top\n\nSee [a](ref/a%20b.md#part), [web](https://example.com) and `[no](code.md)`.\n\n"
		nested = "## Nested\n\n```sh\n# a comment\n```\n\n> # Quoted\n\n"
		second = "Second\n======\n\nLast.\n"
	)
	for _, eol := range []string{"\n", "\r\n", "\r"} {
		s := parse(t, strings.ReplaceAll("---\n# comment\nname: a\n---\n"+top+nested+second, "\n", eol))
		spanOf := func(text string) Span {
			start := strings.Index(s.Source, text)
			return Span{start, start + len(text)}
		}
		want := Outline{
			Sections: []Section{
				{spanOf("# Top"), "Top", 1, Count(top + nested), Count(top)},
				{spanOf("## Nested"), "Nested", 2, Count(nested), Count(nested)},
				{spanOf("Second"), "Second", 1, Count(second), Count(second)},
			},
			Links: []Link{{spanOf("#part)").End, "ref/a b.md"}},
		}
		if diff := cmp.Diff(want, s.Outline()); diff != "" {
			t.Errorf("with %q (-want +got):\n%s", eol, diff)
		}
	}
}

func drawText(t *rapid.T, label string) string {
	pieces := []string{"# Title\n", "#", "\n", "\r\n", "\r", " ", "\u00a0", "\u2028", "\x1c", "word.", "語", "12", strings.Repeat("some text. ", 100)}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, label), "")
}

func TestStretchesAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		head, middle, tail := "---\n"+valid+"---\n"+drawText(t, "head"), drawText(t, "middle"), drawText(t, "tail")
		s, err := parse(t, head+tail).Reparse(head + middle + tail)
		if err != nil || s.Tokens != Count(s.Source) || s.OnUse != Count(s.text(s.Body())) {
			t.Fatalf("%v: %d tokens and %d in the body, want %d and %d", err, s.Tokens, s.OnUse, Count(s.Source), Count(s.text(s.Body())))
		}
		for _, span := range []Span{{0, len(head)}, {len(head), len(head + middle)}, {len(head), len(s.Source)}} {
			if got, want := s.count(span), Count(s.text(span)); got != want {
				t.Fatalf("%v has %d tokens, want %d", span, got, want)
			}
		}

		// Without stretches, every line is counted on the way to the one where a budget runs out.
		lineByLine := *s
		lineByLine.stretches = nil
		limit := rapid.IntRange(1, s.Tokens).Draw(t, "limit")
		rules := Rules{Budget: Budget{OnUse: limit, File: limit, Exclude: []Markers{{"語", "12"}}}}
		if got, want := s.Check(rules), lineByLine.Check(rules); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLongLineIsCountedInStretches(t *testing.T) {
	words := []string{"word", "It's", "a.b", "end.", "end...", "x.'s", "3.5", "é.", " ", "  ", ".", "\t", "(call).", "line.\r"}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var long strings.Builder
		for range 4000 {
			long.WriteString(words[random.IntN(len(words))])
		}
		body := "First.\n" + strings.ReplaceAll(long.String(), "\r", " ") + "\n# Title\n" + long.String()
		s := parse(t, "---\nname: a\n---\n"+body)
		if s.OnUse != Count(body) || len(s.stretches) < 10 {
			t.Fatalf("counted %d in %d stretches, want %d", s.OnUse, len(s.stretches), Count(body))
		}
		if line, _ := s.Position(s.runsOut([]Span{s.Body()}, s.OnUse/3).Start); line != 5 {
			t.Fatalf("a third of the tokens runs out on line %d", line)
		}
	}
}
