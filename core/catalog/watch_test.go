package catalog

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFoldersWithoutSkills(t *testing.T) {
	files := tree{"src/a/x": "", "docs/x": "", ".claude/projects/p/log": "", "plugins/p/lib/x": ""}
	for config, want := range map[string][]string{
		"":                     {".", ".claude", "plugins", "plugins/p", "skills"},
		"skills = ['**']":      {"."},
		"skills = ['src/*/*']": {".", "src", "src/a"},
	} {
		files[ConfigName] = config
		c := files.load(t, Options{})
		var got []string
		for _, folder := range c.Folders() {
			got = append(got, c.relative(folder))
		}
		expect(t, got, want...)
	}
}

func TestMatters(t *testing.T) {
	c := tree{
		ConfigName:         "skills = ['lib/**']\n[[override]]\nskills = ['lib/x/b']\nbudget.on_demand = 9\n",
		"lib/x/a/SKILL.md": unstamped, "lib/x/b/SKILL.md": unstamped,
		"lib/x/new/.keep": "", "build/out/x": "", "node_modules/m/SKILL.md": "",
	}.load(t, Options{})
	if err := os.CopyFS(filepath.Join(c.Root, "lib/arrived"), os.DirFS(filepath.Join(c.Root, "lib/x"))); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{
		".": true, ConfigName: true, BaselineName: true, "lib/.gitignore": true, "AGENTS.md": true,
		"lib/x/a/SKILL.md": true, "lib/x": true, "lib/x/new": true, "lib/arrived": true, "lib/x/b/ref/notes.md": true,
		"tmp123": false, "build": false, "lib/x/tmp123": false, "lib/x/a/.SKILL.md.swp": false,
		"node_modules/m/SKILL.md": false, "../SKILL.md": false,
	} {
		if got := c.Matters(filepath.Join(c.Root, path)); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
