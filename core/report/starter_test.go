package report

import (
	"fmt"
	"strings"
	"testing"
)

func TestGlobsFor(t *testing.T) {
	var scattered []string
	for i := range maxGlobs + 1 {
		scattered = append(scattered, fmt.Sprintf("f%d/a", i))
	}
	for folders, want := range map[string]string{
		"skills/a skills/b":                       "skills/*",
		". a":                                     "* SKILL.md",
		".claude/skills/a .agents/skills/a":       ".agents/skills/* .claude/skills/*",
		"plugins/p/skills/a plugins/q/skills/b":   "plugins/*/skills/*",
		"skills/a skills/g/b skills/h/c":          "skills/* skills/*/*",
		"x/a/y/c/s x/a/y/d/s x/b/y/c/s x/b/y/d/s": "x/*/y/*/*",
		"[id]/a !b/c":                             "?b/* ?id?/*",
		strings.Join(scattered, " "):              "**",
	} {
		var files []string
		for folder := range strings.FieldsSeq(folders) {
			files = append(files, strings.TrimPrefix(folder+"/SKILL.md", "./"))
		}
		if got := strings.Join(globsFor(files), " "); got != want {
			t.Errorf("%s: got %s, want %s", folders, got, want)
		}
	}
}
