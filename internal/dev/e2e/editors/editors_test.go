//go:build e2e

// Package editors drives the language server from real editors, and under stress.
package editors

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/lsptest"
)

const (
	releaseNotes  = "skills/release-notes/SKILL.md"
	commitMessage = "skills/commit-message/SKILL.md"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newAuthor returns a user whose project holds the example skills, freshly stamped.
func newAuthor(t *testing.T) *harness.User {
	t.Helper()
	u := harness.NewUser(t)
	u.Project = filepath.Join(u.Project, "my skills")
	if err := os.CopyFS(filepath.Join(u.Project, "skills"), os.DirFS(harness.Checkout("docs/example/skills"))); err != nil {
		t.Fatal(err)
	}
	u.Run(harness.Binary(), "--write")
	return u
}

// untimed prepares a command that may take as long as the whole test run allows.
func untimed(ctx context.Context, u *harness.User, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = u.Project, slices.Clone(u.Env)
	return cmd
}

// countOf returns the command line's count of a skill, whether or not its stamp is current.
func countOf(t *testing.T, u *harness.User, path string) string {
	t.Helper()
	output, _ := u.Command(harness.Binary(), "--check", "--format", "json", path).Output()
	var report struct{ Skills []struct{ Tokens int } }
	if err := json.Unmarshal(output, &report); err != nil || len(report.Skills) != 1 {
		t.Fatalf("check printed %s", output)
	}
	return strconv.Itoa(report.Skills[0].Tokens)
}

// expectEdited holds that an editor saved a change to the release notes, and that --check passes.
func expectEdited(t *testing.T, u *harness.User, countBefore string) {
	t.Helper()
	if countOf(t, u, releaseNotes) == countBefore {
		t.Errorf("the editor saved no change to %s", releaseNotes)
	}
	u.Run(harness.Binary(), "--check")
}

// writeSession leaves the log of a session of Claude Code that used a skill a moment ago.
func writeSession(u *harness.User, skill string) {
	u.Write(filepath.Join(u.Home, ".claude/projects/p/session.jsonl"), lsptest.SessionLog(u.Project, skill))
}

const largeSkill = ".claude/skills/large/SKILL.md"

// newTrimmer returns a user with stale stamps, one skill from Windows whose body
// is too large, and more descriptions than Claude Code has room for.
func newTrimmer(t *testing.T) *harness.User {
	t.Helper()
	u := harness.NewUser(t)
	skill := func(name string, sentences int) string {
		return fmt.Sprintf("---\nname: %s\ndescription: %sDone.\nmetadata:\n  measured_tokens: \"1\"\n---\n\n# About %[1]s\n",
			name, strings.Repeat("Reviews one change. ", sentences))
	}
	large := []string{skill("large", 1)}
	for step, lines := range []int{50, 100, 200, 700, 10} {
		large = append(large, fmt.Sprintf("\n## Step %d\n\n%s", step, strings.Repeat("Read the change with care.\n", lines)))
	}
	large[4] += "\n### Details\n" // of step 3, for links to lead to
	u.Write(largeSkill, strings.ReplaceAll(strings.Join(large, ""), "\n", "\r\n"))
	u.Write(".claude/skills/wordy/SKILL.md", skill("wordy", 45))
	for i := range 12 {
		name := fmt.Sprint("other-", i)
		u.Write(".claude/skills/"+name+"/SKILL.md", skill(name, 30)+"\n## plugins/a_long/path/that_cannot_wrap/in_any_window.md\n\nRead it.\n")
	}
	u.Write(".tokenstamp.toml", "[budget]\nalways = 900\nfile = 9000\nother_file = 9000\ncatalog = 9000\n")
	u.Write(".claude/settings.json", `{"model": "claude-haiku-4-5"}`)
	u.Write("CLAUDE.md", "@docs/style.md\n")
	u.Write("docs/style.md", "Be brief.\n")
	u.Write(filepath.Join(u.Home, ".claude/projects/p/session.jsonl"), lsptest.SessionLog(u.Project, "large", "wordy"))
	return u
}
