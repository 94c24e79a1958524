//go:build e2e

package editors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

// nvim plays a scenario of nvim.lua on a file, with the plugin installed and no other configuration.
func nvim(t *testing.T, u *harness.User, scenario, path string, args ...string) {
	t.Helper()
	plugin := filepath.Join(u.Home, ".local/share/nvim/site/pack/tokenstamp/start/tokenstamp")
	if err := os.CopyFS(plugin, os.DirFS(harness.Checkout("editors/nvim"))); err != nil {
		t.Fatal(err)
	}
	u.Run(harness.Tool("nvim/bin/nvim"), append([]string{
		"--headless", "-u", "NORC", "-l", harness.Checkout("internal/dev/e2e/editors/nvim.lua"), scenario, path,
	}, args...)...)
}

func TestNeovimQuickFix(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":            strings.Clone,
		"windows":          func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline": func(text string) string { return text + "The end" },
	} {
		t.Run(name, func(t *testing.T) {
			u := newAuthor(t)
			u.Write(releaseNotes, save(u.Read(releaseNotes)))
			u.Run(harness.Binary(), "--write")
			before := countOf(t, u, releaseNotes)
			nvim(t, u, "quick_fix", releaseNotes, before)
			expectEdited(t, u, before)
		})
	}
}

func TestNeovimRestampOnSave(t *testing.T) {
	u := newAuthor(t)
	before := countOf(t, u, releaseNotes)
	nvim(t, u, "on_save", releaseNotes)
	expectEdited(t, u, before)
}

func TestNeovimCommands(t *testing.T) {
	u := newAuthor(t)
	u.Write(commitMessage, u.Read(commitMessage)+"Sign nothing.\n")
	before := countOf(t, u, releaseNotes)
	nvim(t, u, "commands", releaseNotes)
	expectEdited(t, u, before)
}

func TestNeovimHealthAndHelp(t *testing.T) {
	nvim(t, newAuthor(t), "health", "skills/release-notes/style.md")
}

func TestNeovimInstructionFile(t *testing.T) {
	u := newAuthor(t)
	u.Write("style.md", "one two three")
	u.Write("CLAUDE.md", "# Rules\n\nFollow @style.md here.\n")
	nvim(t, u, "instructions", "CLAUDE.md")
}

func TestNeovimContextWithNothingOpen(t *testing.T) {
	nvim(t, newAuthor(t), "nothing_open", releaseNotes)
}

func TestNeovimUsage(t *testing.T) {
	u := newAuthor(t)
	writeSession(u, "release-notes")
	nvim(t, u, "usage", releaseNotes)
}

func TestNeovimMovesASection(t *testing.T) {
	u := newTrimmer(t)
	u.Write(filepath.Join(filepath.Dir(largeSkill), "notes.md"), "See [it](SKILL.md#details).\n")
	nvim(t, u, "move", largeSkill)
	want := "## Step 3\r\n\r\n" + strings.Repeat("Read the change with care.\r\n", 700) + "\r\n### Details\r\n"
	if got := u.Read(filepath.Join(filepath.Dir(largeSkill), "references/step-3.md")); got != want {
		t.Errorf("the new file has %.99q", got)
	}
	u.Run(harness.Binary(), "--check", "--strict", largeSkill)
}

func TestNeovimMovesTheLinksOfOtherFiles(t *testing.T) {
	u := newTrimmer(t)
	const before, after = "[it](/.claude/skills/large/SKILL.md#details)\n", "[it](/.claude/skills/large/references/step-3.md#details)\n"
	u.Write("README.md", before)
	u.Write("docs/closed.md", before)
	nvim(t, u, "move_with_unsaved_link", largeSkill)
	for file, want := range map[string]string{"README.md": "Not saved yet.\n" + after, "docs/closed.md": after} {
		if got := u.Read(file); got != want {
			t.Errorf("%s has %q", file, got)
		}
	}
}

func TestNeovimCountsDownToATarget(t *testing.T) {
	nvim(t, newTrimmer(t), "target", ".claude/skills/wordy/SKILL.md")
}
