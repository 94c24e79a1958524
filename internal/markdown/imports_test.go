package markdown

import (
	"slices"
	"strings"
	"testing"
)

func TestImports(t *testing.T) {
	for source, want := range map[string][]string{
		"See @docs/a_b.md.\n@~/mine.md#part":        {"docs/a_b.md", "~/mine.md"},
		"- @one.md\r\n- **@two.md**\r\n":            {"one.md", "two.md"},
		"@a.md, (see @b.md). @c.md... @. @...":      {"a.md", "b.md", "c.md"},
		`@my\ notes.md and @résumé.md`:              {"my notes.md", "résumé.md"},
		"@a, @./b. (see @c.d/e) @.env, @f.md,":      {"f.md"},
		"me@example.com (@aside.md) `@code.md`":     nil,
		"```\n@fenced.md\n```\n<!-- @hidden.md -->": nil,
	} {
		var got []string
		for _, found := range Imports(source) {
			got = append(got, found.Path)
			if source[found.Start] != '@' || source[found.End-3:found.End] != ".md" {
				t.Errorf("%q: %s is placed on %q", source, found.Path, source[found.Start:found.End])
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

// Each text took the unbounded parser some seconds. What lies past a limit is read as plain text.
func TestImportsPastTheLimits(t *testing.T) {
	const fenced, bold = "~~~ @fenced.md\n", " **@bold.md**"
	for name, tc := range map[string]struct{ source, want string }{
		"bullets":  {strings.Repeat("- ", 1000) + fenced + strings.Repeat("\n", 100_000), "fenced.md"},
		"brackets": {strings.Repeat("[a](", 25_000) + " [@label.md](x) @plain.md", "plain.md"},
		"emphasis": {strings.Repeat("*a_ ", 25_000) + bold + " `@code.md` @plain.md", "plain.md"},
		"the next": {strings.Repeat("*a_ ", 25_000) + "\n\n" + bold, "bold.md"},
	} {
		if got := Imports(tc.source); len(got) != 1 || got[0].Path != tc.want {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

func TestWithoutComments(t *testing.T) {
	for source, want := range map[string]string{
		"# A\n\n<!-- gone\nstill gone -->\n\nText\n": "# A\n\nText\n",
		"<!-- a --> tail\n\nend":                     " tail\n\nend",
		"In <!-- stays --> a line\n":                 "In <!-- stays --> a line\n",
		"```\n<!-- stays -->\n```\n":                 "```\n<!-- stays -->\n```\n",
		"<!-- never closed\n\ntext":                  "<!-- never closed\n\ntext",
	} {
		if got := WithoutComments(source); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}
