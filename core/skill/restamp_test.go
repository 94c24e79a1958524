package skill

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func TestMain(m *testing.M) {
	// Seeded, unless the command line says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// withCount puts the skill's count in place of each "@".
func withCount(t failer, src string) string {
	count := parse(t, strings.ReplaceAll(src, "@", "0")).Tokens
	return strings.ReplaceAll(src, "@", strconv.Itoa(count))
}

func TestRestamp(t *testing.T) {
	for _, tc := range []struct {
		name          string
		placement     Placement
		before, after string // the frontmatter
	}{
		{"after license", Top, "surface_hash: x\nlicense: MIT\nname: a\n", "surface_hash: x\nlicense: MIT\nmeasured_tokens: @\nname: a\n"},
		{"after all of license", Top, "license: MIT\n  or BSD\n# note\nname: a\n", "license: MIT\n  or BSD\nmeasured_tokens: @\n# note\nname: a\n"},
		{"after a list", Top, "license:\n- MIT\n- BSD\nname: a\n", "license:\n- MIT\n- BSD\nmeasured_tokens: @\nname: a\n"},
		{"after a kept block", Top, "license: |+\n  MIT\n\nname: a\n", "license: |+\n  MIT\n\nmeasured_tokens: @\nname: a\n"},
		{"last", Top, "description: >\n  license: no\n", "description: >\n  license: no\nmeasured_tokens: @\n"},
		{"empty", Top, "", "measured_tokens: @\n"},
		{"indented", Top, "  name: a\n", "  name: a\n  measured_tokens: @\n"},
		{"invalid YAML", Top, "description: a: b\n", "description: a: b\nmeasured_tokens: @\n"},
		{"in place", Top, "measured_tokens:  '1' # note\nlicense: MIT\n", "measured_tokens:  '@' # note\nlicense: MIT\n"},
		{"in place under metadata", Top, "metadata:\n  measured_tokens: \"1\"\n", "metadata:\n  measured_tokens: \"@\"\n"},
		{"no number", Top, "measured_tokens: many # note\n", "measured_tokens: @ # note\n"},
		{"twice", Top, "measured_tokens: 1\nname: a\nmeasured_tokens: 2\n", "measured_tokens: @\nname: a\n"},

		{"new metadata", Metadata, "license: MIT\nname: a\n", "license: MIT\nmetadata:\n  measured_tokens: \"@\"\nname: a\n"},
		{"empty metadata", Metadata, "metadata:\nname: a\n", "metadata:\n  measured_tokens: \"@\"\nname: a\n"},
		{"siblings' indent", Metadata, "metadata:\n    a:\n      b: c\nname: a\n", "metadata:\n    a:\n      b: c\n    measured_tokens: \"@\"\nname: a\n"},
		{"moved", Metadata, "license: MIT\nmeasured_tokens: 1\n", "license: MIT\nmetadata:\n  measured_tokens: \"@\"\n"},
		{"braces", Metadata, "metadata: {a: b}\n", "metadata: {\n  measured_tokens: \"@\",\n  a: b}\n"},
		{"braces on one line", Metadata, "metadata: { measured_tokens: \"1\", a: b }\n", "metadata: { measured_tokens: \"@\", a: b }\n"},
		{"braces, with the placement top", Top, "metadata: {a: it's, measured_tokens: '1'} # c\n", "metadata: {a: it's, measured_tokens: '@'} # c\n"},
		{"twice between braces", Top, "metadata: {measured_tokens: 1, measured_tokens: 2, a: b}\n", "metadata: {measured_tokens: @, a: b}\n"},
		{"no number between braces", Top, "metadata: {measured_tokens: many}\n", "metadata: {measured_tokens: \"@\"}\n"},
		{"quoted or nested between braces", Top, "metadata: {a: 'it''s, measured_tokens: 1, ', b: {measured_tokens: 2}}\n", "metadata: {a: 'it''s, measured_tokens: 1, ', b: {measured_tokens: 2}}\nmeasured_tokens: @\n"},
		{"last between braces", Metadata, "metadata:\n  {\"a\": 1, \"measured_tokens\": 1}\n", "metadata:\n  {\"a\": 1, \"measured_tokens\": @}\n"},
		{"before a closing brace", Metadata, "metadata: {\n  measured_tokens: '1'}\nmeasured_tokens: 2\n", "metadata: {\n  measured_tokens: '@'}\n"},
		{"null for metadata", Metadata, "metadata: null # none\n", "metadata: # none\n  measured_tokens: \"@\"\n"},
		{"tilde for metadata", Metadata, "metadata: ~\nname: a\n", "metadata:\n  measured_tokens: \"@\"\nname: a\n"},
		{"text that begins with null", Metadata, "metadata: null\n  and void\n", "metadata: null\n  and void\nmeasured_tokens: @\n"},
		{"string for metadata", Metadata, "metadata: '{}'\n", "metadata: '{}'\nmeasured_tokens: @\n"},
		{"list for metadata", Metadata, "metadata:\n  - a\n", "metadata:\n  - a\nmeasured_tokens: @\n"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, saved := range []struct{ start, eol, end string }{{"", "\n", "\n\nBody\n"}, {bom, "\r\n", "\n---\nBody"}, {"", "\r", ""}} {
				file := func(front string) string {
					return strings.ReplaceAll(saved.start+"---\n"+front+"---"+saved.end, "\n", saved.eol)
				}
				got, err := restamp(t, file(tc.before), tc.placement)
				if want := withCount(t, file(tc.after)); err != nil || got != want {
					t.Errorf("got %q, %v; want %q", got, err, want)
				}
			}
		})
	}
}

func TestRestampRefuses(t *testing.T) {
	for src, want := range map[string]string{
		"# Title\n":                                   "no frontmatter to stamp;",
		"\n---\nname: a\n---\n":                       "not on the first line",
		" ---\nname: a\n---\n":                        "is indented",
		"---\nname: a\n":                              "never closed",
		"---\nmeasured_tokens:\n  - 1\n---\n":         "goes on below its line",
		"---\n{name: a}\n---\n":                       "would change what the frontmatter means",
		"---\n---\n" + strings.Repeat("a", MaxSize-8): "with a stamp it would be larger than the limit",
	} {
		if _, err := parse(t, src).Restamp(Top); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", src, err, want)
		}
	}
}

// restamp applies a skill's fix, and checks what must hold for any.
func restamp(t failer, src string, placement Placement) (string, error) {
	t.Helper()
	before := parse(t, src)
	if want := tokens.Count(before.Counted()); before.Tokens != want {
		t.Fatalf("%q: %d tokens in parts, %d at once", src, before.Tokens, want)
	}
	fix, err := before.Restamp(placement)
	if err != nil {
		return "", err
	}
	after := parse(t, Apply(src, fix.Edits))
	again, err := after.Restamp(placement)
	switch {
	case after.Status() != Current || after.Tokens != fix.Tokens:
		t.Fatalf("%q became %q, which is %s at %d tokens", src, after.Source, after.Status(), after.Tokens)
	case err != nil || len(again.Edits) > 0:
		t.Fatalf("%q became %q, then %+v, %v", src, after.Source, again, err)
	case after.text(after.Body()) != before.text(before.Body()) || !sameData(before, after):
		t.Fatalf("%q became %q, which means something else", src, after.Source)
	case placement == Top && after.Counted() != before.Counted():
		t.Fatalf("%q became %q, which differs in more than the stamp", src, after.Source)
	}
	return after.Source, nil
}

func TestAnyMappingTakesAStamp(t *testing.T) {
	entries := []string{
		"name: a\n", "description: >-\n  Two\n\n  lines\n", "when_to_use: \"a --- b\"\n", "# comment\n", "\n",
		"license: MIT\n", "license: |\n  # text\n", "license:\n  - MIT\n", "tags:\n- a: b\n", "url: https://example.com\n",
		"metadata:\n", "metadata: {}\n", "metadata: text\n", "metadata:\n   a: |\n     b\n", "metadata:\n  {\n    \"a\": 1\n  }\n",
		"metadata:\n  measured_tokens: \"7\"\n", "measured_tokens: 7\n", "measured_tokens: x\n",
		"metadata: ~\n", "metadata: {a: b, measured_tokens: \"7\"}\n",
	}
	key := func(entry string) string { return strings.Split(entry, ":")[0] }
	rapid.Check(t, func(t *rapid.T) {
		front := strings.Join(rapid.SliceOfDistinct(rapid.SampledFrom(entries), key).Draw(t, "entries"), "")
		body := rapid.StringOf(rapid.RuneFrom([]rune("a1- \t\n\u00a0語"))).Draw(t, "body")
		eol := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "eol")
		src := strings.ReplaceAll("---\n"+front+"---\n"+body, "\n", eol)
		for _, placement := range []Placement{Top, Metadata} {
			if _, err := restamp(t, src, placement); err != nil {
				t.Fatalf("%q: %v", src, err)
			}
		}
	})
}

func FuzzFrontmatter(f *testing.F) {
	f.Add("---\nname: a\nlicense: >\n  MIT\nmeasured_tokens: 3\n---\n\n# A\n[b](c)\n")
	f.Add(bom + "---\r\nmetadata: {a: b,\r\n  measured_tokens: \"1\",\r\n}\r\ndescription: x: y\r\n---")
	f.Add("---\rmetadata:\r  measured_tokens: x\rmeasured_tokens:\r---\r<!--\r-->")
	f.Add("---\n<<<<<<< a\nmeasured_tokens: 1\n||||||| b\n=======\nmetadata:\n  measured_tokens: 2\n>>>>>>> c\n---\n")
	f.Fuzz(func(t *testing.T, src string) {
		s, err := Parse(src)
		if err != nil {
			return
		}
		for _, placement := range []Placement{Top, Metadata} {
			_, _ = restamp(t, src, placement) // a refusal is allowed, a wrong fix is not
		}
		spans := []Span{s.Body()}
		for _, finding := range s.Check(Rules{Placement: Metadata, Budget: Budget{1, 2, 3, []Markers{{"<!--", "-->"}}}}) {
			spans = append(spans, finding.Span)
		}
		for _, section := range s.Outline().Sections {
			spans = append(spans, section.Heading)
		}
		for _, span := range spans {
			if span.Start < 0 || span.Start > span.End || span.End > len(src) {
				t.Fatalf("span %v is outside %q", span, src)
			}
		}
	})
}
