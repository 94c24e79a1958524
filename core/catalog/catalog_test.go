package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

const unstamped = "---\nname: a\ndescription: Does one thing.\n---\nBody.\n"

// A tree maps paths to contents. A content of "-> target" makes a link.
type tree map[string]string

func (files tree) writeTo(t *testing.T, root string) string {
	t.Helper()
	for path, content := range files {
		file := filepath.Join(root, path)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); !isLink {
			must(t, os.WriteFile(file, []byte(content), 0o644))
		} else if err := os.Symlink(target, file); err != nil {
			t.Skip("cannot make links here:", err)
		}
	}
	return root
}

// load loads the files from a scratch root, which has a parent of its own for links to lead to.
func (files tree) load(t *testing.T, options Options) *Catalog {
	t.Helper()
	options.Root = files.writeTo(t, filepath.Join(t.TempDir(), "root"))
	c, err := Load(options)
	must(t, err)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// messages returns "path: message" for each finding with a code.
func messages(c *Catalog, code skill.Code) []string {
	findings := c.Problems()
	for _, e := range c.Everything {
		findings = append(findings, e.Findings...)
	}
	var list []string
	for _, f := range findings {
		if f.Code == code {
			list = append(list, f.Path+": "+f.Message)
		}
	}
	return list
}

func TestReloadCountsOnlyWhatChanged(t *testing.T) {
	c := tree{"skills/a/SKILL.md": unstamped, "skills/b/SKILL.md": unstamped}.load(t, Options{})
	tree{"skills/b/SKILL.md": unstamped + "More.\n"}.writeTo(t, c.Root)
	next, err := c.Reload()
	must(t, err)
	if next.Entries[0].Skill != c.Entries[0].Skill {
		t.Error("the unchanged skill was measured again")
	}
	if next.Entries[1].Skill.Tokens <= c.Entries[1].Skill.Tokens {
		t.Error("the changed skill kept its count")
	}
}

func TestCatalogBudget(t *testing.T) {
	files := tree{"skills/a/SKILL.md": unstamped, "skills/b/SKILL.md": unstamped, "skills/c/SKILL.md": unstamped}
	files[ConfigName] = "budget.catalog = 9"
	const over = ".tokenstamp.toml: the always-loaded text of all skills has 15 tokens, 6 over the budget of 9"
	expect(t, messages(files.load(t, Options{}), skill.OverCatalogBudget), over)
	expect(t, messages(files.load(t, Options{Paths: []string{"skills/a"}}), skill.OverCatalogBudget), over)

	files[ConfigName] = "budget.catalog = 15"
	c := files.load(t, Options{})
	expect(t, messages(c, skill.OverCatalogBudget))
	edited := c.Edit(c.Entries[0].File, strings.Replace(unstamped, "one", "one more", 1))
	expect(t, messages(c.With(map[string]*Entry{edited.File: edited}), skill.OverCatalogBudget),
		".tokenstamp.toml: the always-loaded text of all skills has 16 tokens, 1 over the budget of 15")
}

func TestAnInvalidEntryHasNoBudgets(t *testing.T) {
	c := tree{"skills/a/SKILL.md": "\xff", ConfigName: "budget.file = 1"}.load(t, Options{})
	if got := c.Budgets(c.Entries[0]); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestEditMeasuresOtherKindsWithoutAStamp(t *testing.T) {
	c := tree{"tool/.claude-plugin/plugin.json": "{}", ConfigName: "budget = {instructions = 3, file = 1}"}.load(t, Options{})
	for path, want := range map[string]int{"sub/AGENTS.md": 1, ".claude/rules/a.md": 1, ".claude/agents/a.md": 0, "tool/commands/a.md": 0} {
		e := c.Edit(filepath.Join(c.Root, path), unstamped)
		e = c.Revise(e, unstamped+"More.\n")
		fix, err := c.Restamp(e)
		if !e.Skill.IsPlain || e.Skill.OnUse != 4 || len(e.Findings) != want || len(fix.Edits) > 0 || err != nil {
			t.Errorf("%s: %v, %v, %v", path, e.Findings, fix, err)
		}
	}
}

func TestFiles(t *testing.T) {
	c := tree{
		"skills/a/SKILL.md":              unstamped,
		"skills/a/ref/guide.md":          "one two\r\n\r\n",
		"skills/a/utf16.txt":             "\xff\xfeh\x00i\x00",
		"skills/a/logo.png":              "\x89PNG\x00",
		"skills/a/.hidden":               "text",
		"skills/a/link.md":               "-> ref/guide.md",
		"skills/a/.tokenstamp-draft-1-A": "left by a killed write",
		"skills/a/node_modules/x.js":     "text",
		"skills/a/nested/SKILL.md":       unstamped,
		"skills/outside.md":              "text",
	}.load(t, Options{})
	var got []string
	for _, f := range c.Files(c.Entries[0]) {
		got = append(got, fmt.Sprint(f.Path, " ", f.Tokens))
	}
	expect(t, got, "ref/guide.md 3", "utf16.txt 1")
	if _, ok := c.File(c.Entries[0], "../outside.md"); ok {
		t.Error("measured a file outside the skill's folder")
	}
}

func TestFolders(t *testing.T) {
	c := tree{"skills/a": "-> ../plugins/a", "plugins/a/SKILL.md": unstamped, "skills/empty/x": "", "src/x": ""}.load(t, Options{})
	var got []string
	for _, folder := range c.Folders() {
		got = append(got, c.relative(folder))
	}
	expect(t, got, ".", "plugins", "plugins/a", "skills", "skills/empty")
}
