package catalog

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

func TestTheStoredBaselineOpensAndIsWrittenBack(t *testing.T) {
	stored, err := os.ReadFile("testdata/baseline-1")
	must(t, err)
	want := Baseline{
		{".", "catalog"}: 4200, {"AGENTS.md", "instructions"}: 3100, {"claude", "startup"}: 12000,
		{"skills/a/SKILL.md", "always"}: 210, {"skills/a/SKILL.md", "on_use"}: 6000, {"skills/a-b/\"語\" x.md", "other_file"}: 900,
	}
	onWindows := "\ufeff" + strings.ReplaceAll(strings.TrimSpace(string(stored)), "\n", "\r\n")
	for _, saved := range []string{string(stored), onWindows, strings.ReplaceAll(string(stored), "\n", "\r")} {
		c := tree{BaselineName: saved}.load(t, Options{})
		expect(t, problemsOf(c))
		if !maps.Equal(c.Baseline, want) {
			t.Errorf("got %v", c.Baseline)
		}
		must(t, c.WriteBaseline(c.Baseline))
		expect(t, []string{read(t, &Entry{File: filepath.Join(c.Root, BaselineName)})}, string(stored))
	}
}

func TestBaselineFaults(t *testing.T) {
	for text, want := range map[string]string{
		"version 2\n":                     ":1: has version 2, and this tokenstamp reads version 1; upgrade it",
		"version 1\n\n<<<<<<< a\n=======": ":3: has a merge conflict",
		"version 1\n\"a\" file 12x\n":     ":2: a line must be",
		"version 1\n\"a\" file -1\n":      ":2: a line must be",
		"version 1\na file 1\n":           ":2: a line must be",
	} {
		if got := problemsOf(tree{BaselineName: text}.load(t, Options{})); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	if err := (tree{BaselineName: "version 2\n"}).load(t, Options{}).WriteBaseline(nil); err == nil {
		t.Error("a baseline of a later version was replaced")
	}
}

func TestEveryBudgetCanBeFrozen(t *testing.T) {
	c := tree{
		"skills/a": "-> ../plugin/skills/a", "plugin/skills/a/SKILL.md": unstamped, "plugin/skills/a/ref.md": "one two", "AGENTS.md": "one two",
		marketplacePath: `{"plugins": [{"name": "p", "source": "./plugin"}]}`,
		ConfigName:      "disable = ['missing-stamp']\nbudget = {always = 1, on_use = 1, on_demand = 1, file = 1, other_file = 1, catalog = 1, instructions = 1, plugin_catalog = 1}",
	}.load(t, Options{})
	failures := func(c *Catalog) int {
		return len(messages(c, skill.OverBudget)) + len(c.Problems())
	}
	if failures(c) != 8 || len(c.Excess()) != 8 {
		t.Fatalf("%d failures, and an excess of %v", failures(c), c.Excess())
	}
	must(t, c.WriteBaseline(c.Excess()))
	c, err := c.Reload()
	must(t, err)
	byRealPath, err := Load(Options{Root: c.Root, Paths: []string{"plugin"}})
	must(t, err)
	if failures(c)+failures(byRealPath) > 0 {
		t.Errorf("%d and %d failures with a baseline", failures(c), failures(byRealPath))
	}

	// An editor sees growth before it is saved.
	longer := strings.Replace(unstamped, "one", "one more", 1) + "More.\n"
	edited := c.Edit(c.Entries[0].File, longer)
	view := c.With(map[string]*Entry{edited.File: edited})
	expect(t, messages(view, skill.OverBudget)[:1], "skills/a/SKILL.md: the always-loaded text has 6 tokens, 1 over its baseline of 5 (the budget is 1)")

	tree{"plugin/skills/a/SKILL.md": longer, "plugin/skills/a/ref.md": "one two three", "AGENTS.md": "one two three"}.writeTo(t, c.Root)
	c, err = c.Reload()
	must(t, err)
	if failures(view) != 5 || failures(c) != 8 {
		t.Errorf("%d failures after typing, and %d after all has grown", failures(view), failures(c))
	}
}
