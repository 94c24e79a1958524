package catalog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

func read(t *testing.T, e *Entry) string {
	t.Helper()
	content, err := os.ReadFile(e.File)
	must(t, err)
	return string(content)
}

func TestWriteKeepsModeAndLeavesCurrentFilesAlone(t *testing.T) {
	c := tree{"skills/a/SKILL.md": unstamped}.load(t, Options{})
	file := c.Entries[0].File
	must(t, os.Chmod(file, 0o750))
	var infos []os.FileInfo
	for range 3 {
		info, err := os.Stat(file)
		must(t, err)
		infos = append(infos, info)
		_, err = c.Write(c.Entries[0])
		must(t, err)
		c, err = c.Reload()
		must(t, err)
	}
	if c.Entries[0].Status() != skill.Current || infos[1].Mode() != infos[0].Mode() {
		t.Errorf("%s with mode %s, was %s", c.Entries[0].Status(), infos[1].Mode(), infos[0].Mode())
	}
	if !os.SameFile(infos[1], infos[2]) {
		t.Error("a current file was replaced")
	}
	if names, _ := os.ReadDir(filepath.Dir(file)); len(names) != 1 {
		t.Errorf("the folder holds %v", names)
	}
}

func TestWriteNeverOverwritesNewerText(t *testing.T) {
	c := tree{"skills/a/SKILL.md": unstamped}.load(t, Options{})
	tree{"skills/a/SKILL.md": "newer"}.writeTo(t, c.Root)
	if _, err := c.Write(c.Entries[0]); err == nil || read(t, c.Entries[0]) != "newer" {
		t.Errorf("got %v and %q", err, read(t, c.Entries[0]))
	}
}

func TestWriteAll(t *testing.T) {
	files := tree{"skills/00/SKILL.md": "\xff"}
	for i := 1; i < 3*parallelWrites; i++ {
		files[fmt.Sprintf("skills/%02d/SKILL.md", i)] = unstamped + strings.Repeat("word\n", i)
	}
	c := files.load(t, Options{})

	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if outcomes := c.WriteAll(interrupted); len(outcomes) > 0 {
		t.Fatalf("wrote %d files after an interrupt", len(outcomes))
	}

	outcomes := c.WriteAll(t.Context())
	if len(outcomes) != len(files) || outcomes[0].Err == nil {
		t.Fatalf("%d outcomes, the first %+v", len(outcomes), outcomes[0])
	}
	for _, o := range outcomes[1:] {
		if want := fmt.Sprintf("measured_tokens: \"%d\"\n", o.Fix.Tokens); !strings.Contains(read(t, o.Entry), want) {
			t.Errorf("%s lacks %q: %v", o.Entry.Path, want, o.Err)
		}
	}
}

func TestNewStampsFollowTheOthers(t *testing.T) {
	const top, metadata = "---\nmeasured_tokens: 2\n---\n", "---\nmetadata:\n  measured_tokens: '2'\n---\n"
	for _, tc := range []struct {
		others []string
		config string
		want   skill.Placement
	}{
		{nil, "", skill.Metadata},
		{[]string{"---\nname: b\nwhen_to_use: Never.\n---\n"}, "", skill.Metadata},
		{[]string{top}, "", skill.Top},
		{[]string{metadata}, "", skill.Metadata},
		{[]string{top, metadata, metadata}, "", skill.Metadata},
		{[]string{top, top, metadata}, "", skill.Top},
		{[]string{metadata}, "placement = 'top'", skill.Top},
	} {
		for _, paths := range [][]string{nil, {"skills/a/SKILL.md"}} {
			files := tree{"skills/a/SKILL.md": unstamped}
			if tc.config != "" {
				files[ConfigName] = tc.config
			}
			for i, other := range tc.others {
				files[fmt.Sprintf("skills/b%d/SKILL.md", i)] = other
			}
			c := files.load(t, Options{Paths: paths})
			for i, o := range c.WriteAll(t.Context()) {
				want := o.Entry.Skill.Placement() // an old stamp stays where it is
				if i == 0 || want == "" {
					want = tc.want
				}
				if got := c.Reread(o.Entry).Skill.Placement(); got != want || o.Err != nil {
					t.Errorf("beside %q, with paths %q: %s has %s, want %s; %v", tc.others, paths, o.Entry.Path, got, want, o.Err)
				}
			}
		}
	}
}

func TestFirstStampsGoToTheTopOnlyIfNoSkillIsValid(t *testing.T) {
	const extended = "---\nname: a\nwhen_to_use: Never.\n---\n"
	c := tree{"skills/a/SKILL.md": extended, "skills/b/SKILL.md": "No frontmatter."}.load(t, Options{})
	if got := c.PlacementFor(nil); got != skill.Top {
		t.Errorf("got %s", got)
	}
	unsaved := c.Edit(filepath.Join(c.Root, "skills/new/SKILL.md"), unstamped)
	if fix, err := c.Restamp(unsaved); err != nil || !strings.Contains(skill.Apply(unstamped, fix.Edits), "metadata:\n  measured") {
		t.Errorf("a valid skill in an editor gets %+v, %v", fix, err)
	}
}
