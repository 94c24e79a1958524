package catalog

import (
	"maps"
	"path/filepath"
	"testing"
)

func TestDiscover(t *testing.T) {
	mixed := tree{
		"skills/a/SKILL.md": "", "skills/a-b/SKILL.md": "", "skills/a/inner/SKILL.md": "", "skills/redirect/source.md": "",
		".claude/skills/a": "-> ../../skills/a", ".claude/skills/c/SKILL.md": "", "relay/SKILL.md": "-> ../skills/a/SKILL.md",
		".git/x/SKILL.md": "", "node_modules/x/SKILL.md": "", "notes.md": "",
	}
	configured := maps.Clone(mixed)
	configured[ConfigName] = `skills = [".claude/skills/*", "**/inner/SKILL.md"]`

	for _, tc := range []struct {
		name    string
		files   tree
		options Options
		want    []string // a leading "!" marks an invalid one
	}{
		{"usual layout", mixed, Options{}, []string{"skills/a/SKILL.md", "skills/a-b/SKILL.md"}},
		{"all", mixed, Options{All: true}, []string{".claude/skills/c/SKILL.md", "skills/a/SKILL.md", "skills/a/inner/SKILL.md", "skills/a-b/SKILL.md"}},
		{"globs", configured, Options{All: true}, []string{".claude/skills/a/SKILL.md", ".claude/skills/c/SKILL.md", "skills/a/inner/SKILL.md"}},
		{"paths", configured, Options{Paths: []string{"notes.md", "skills/a-b", "gone"}}, []string{"!gone", "notes.md", "skills/a-b/SKILL.md"}},
		{"one file by two paths", mixed, Options{Paths: []string{".claude/skills/a/SKILL.md", "skills/a/SKILL.md"}}, []string{"skills/a/SKILL.md"}},
		{"other layout", tree{"SKILL.md": "", "x/y/SKILL.md": "", "x/loop": "-> .."}, Options{}, []string{"SKILL.md", "x/y/SKILL.md"}},
		{"linked folder", tree{"skills/a": "-> ../plugins/p", "skills/gone": "-> nowhere", "plugins/p/SKILL.md": ""}, Options{}, []string{"skills/a/SKILL.md"}},
		{"linked file", tree{"skills/a/SKILL.md": "-> ../../real.md", "real.md": ""}, Options{}, []string{"!skills/a/SKILL.md"}},
		{"link out of the root", tree{"skills/a": "-> ../../away", "../away/SKILL.md": ""}, Options{}, []string{"!skills/a/SKILL.md"}},
		{"wrong letter case", tree{"skills/a/skill.md": "", "docs/skill.md": ""}, Options{All: true}, []string{"!skills/a/skill.md"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			for _, e := range tc.files.load(t, tc.options).Entries {
				if e.Err != nil {
					got = append(got, "!"+e.Path)
				} else {
					got = append(got, e.Path)
				}
			}
			expect(t, got, tc.want...)
		})
	}
}

func TestFindRoot(t *testing.T) {
	root := tree{ConfigName: "", "a/b/x": "", "checkout/.git": "", "checkout/c/x": ""}.writeTo(t, t.TempDir())
	for from, want := range map[string]string{".": ".", "a/b": ".", "checkout/c": "checkout/c"} {
		if got := FindRoot(filepath.Join(root, from)); got != filepath.Join(root, want) {
			t.Errorf("FindRoot(%s) = %s, want %s", from, got, want)
		}
	}
}
