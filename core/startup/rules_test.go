package startup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

type tree = map[string]string

// Each case was seen in a request of the real host. The session starts in the folder "work", which is a checkout.
func TestRules(t *testing.T) {
	const subagent = "---\ndescription: Helps.\nmode: subagent\n"
	skill := described(5)
	for name, tc := range map[string]struct {
		host          string
		tree         tree
		want, problem string
	}{
		"a setting of the wrong type voids its file": {"claude", tree{
			"work/.claude/skills/a/SKILL.md": skill,
			"work/.claude/settings.json":     `{"skillOverrides": {"a": "off"}, "skillListingBudgetFraction": "0.5"}`,
		}, "a full", "skillListingBudgetFraction has the wrong type (string)"},
		"so does one out of range": {"claude", tree{
			"work/.claude/skills/a/SKILL.md": skill,
			"work/.claude/settings.json":     `{"skillOverrides": {"a": "off"}, "skillListingBudgetFraction": 5}`,
		}, "a full", "at most 1"},
		"an odd deny rule does not": {"claude", tree{
			"work/.claude/agents/a.md":   "---\nname: a\ndescription: Helps.\n---\n",
			"work/.claude/settings.json": `{"permissions": {"deny": [5, "Task(a)"]}}`,
		}, "a omitted", ""},
		"a skill among commands hides the tree beside it": {"claude", tree{
			"work/.claude/commands/a/b/SKILL.md": skill, "work/.claude/commands/a/b/notes.md": skill, "work/.claude/commands/a/b/c/d.md": skill,
		}, "a:b full, a:b:c:d full", ""},
		"broken settings are placed": {"codex", tree{
			"work/AGENTS.md":          "Be brief.",
			"work/.codex/config.toml": "project_doc_max_bytes = 1\nmodel = 5\n",
		}, "AGENTS.md full", "apply: line 2: cannot decode TOML integer"},
		"a CLAUDE.md without text leaves AGENTS.md": {"claude", tree{
			"work/CLAUDE.md": "<!-- To do. -->\r\n", "work/AGENTS.md": "Be brief.",
		}, "AGENTS.md full", ""},
		"only text types are imported": {"claude", tree{
			"work/CLAUDE.md": "@a.mdc @Makefile @.gitignore", "work/a.mdc": "a", "work/Makefile": "b", "work/.gitignore": "c",
		}, "CLAUDE.md full, Makefile full, .gitignore full", "imports a.mdc, a type of file"},
		"paths hold for each file of a rule": {"claude", tree{
			"work/.claude/rules/r.md": "---\npaths: '*.go'\n---\n@../../a.md @../../b.md",
			"work/a.md":               "a", "work/b.md": "---\npaths: '*.go'\n---\nb",
		}, ".claude/rules/r.md omitted, a.md full, b.md omitted", ""},
		"memory can be moved, and one long line is cut": {"claude", tree{
			"home/.claude/settings.json": `{"autoMemoryDirectory": "~/notes"}`, "home/notes/MEMORY.md": strings.Repeat("word ", 6000),
		}, "MEMORY.md (auto memory) shortened", ""},
		"a worktree has its main checkout's personal files": {"claude", tree{
			"work/.git":                        "gitdir: ../main/.git/worktrees/work\n",
			"main/.claude/skills/a/SKILL.md":   skill,
			"main/.claude/settings.local.json": `{"skillOverrides": {"a": "name-only"}}`,
		}, "a name-only", ""},
		"only the user turns a skill off": {"codex", tree{
			"work/.agents/skills/a/SKILL.md": skill, "work/.agents/skills/b/SKILL.md": skill,
			"home/.codex/config.toml": "[[skills.config]]\npath = '../../work/.agents/skills/a/SKILL.md'\nenabled = false\n",
			"work/.codex/config.toml": "[[skills.config]]\nname = 'b'\nenabled = false\n",
		}, "b name-only, a omitted", ""},
		"a skill in another encoding": {"codex", tree{
			"work/.agents/skills/a/SKILL.md": skill + "caf\xe9",
		}, "a omitted", "is not saved as UTF-8"},
		"sub-agents of tree and of settings": {"opencode", tree{
			"work/.opencode/agents/b.md": subagent + "hidden: true\n---\n", "work/.opencode/agents/c.md": subagent + "---\n",
			"work/opencode.json": `{"agent": {"a": {"mode": "all"}, "build": {}}, "permission": {"task": {"c": "deny"}}}`,
		}, "a full, b omitted, c omitted", ""},
		"a stray SKILL.md hides the skills beside it": {"opencode", tree{
			"work/.opencode/skills/SKILL.md": skill, "work/.opencode/skills/a/SKILL.md": skill,
		}, "skills full", ""},
	} {
		t.Run(name, func(t *testing.T) { expect(t, tc.host, tc.tree, tc.want, tc.problem) })
	}
}

// expect checks the states and the problems for a session in the checkout "work".
func expect(t *testing.T, host string, all tree, want, problem string) {
	t.Helper()
	if all["work/.git"] == "" {
		all["work/.git/HEAD"] = ""
	}
	options := withHome(t, newProject(t, all).Folder, host)
	if got := statesOf(t, options); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	report, _ := Predict(options)
	if got := strings.Join(report.problems(), "\n"); !strings.Contains(got, problem) || problem == "" && got != "" {
		t.Errorf("got the problems %q, want %q", got, problem)
	}
}

// withHome returns the options for root/work, of a user who trusts it and whose home is root/home.
func withHome(t *testing.T, root, host string) Options {
	for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_DISABLE_AUTO_MEMORY", "SLASH_COMMAND_TOOL_CHAR_BUDGET", "CODEX_HOME", "XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR"} {
		t.Setenv(variable, "")
	}
	options := Options{Folder: filepath.Join(root, "work"), Home: filepath.Join(root, "home"), Host: host}
	config := filepath.Join(options.Home, ".codex", "config.toml")
	text, _ := os.ReadFile(config)
	options.Files = &loading.Files{Unsaved: tree{config: fmt.Sprintf("%s[projects.%q]\ntrust_level = 'trusted'\n", text, options.Folder)}}
	return options
}

func TestOpenCodeTakesAnotherUserFolder(t *testing.T) {
	root := newProject(t, tree{"work/.git/HEAD": "", "home/.config/opencode/AGENTS.md": "Usual.", "home/other/AGENTS.md": "Other."}).Folder
	options := withHome(t, root, "opencode")
	t.Setenv("OPENCODE_CONFIG_DIR", filepath.Join(options.Home, "other"))
	if got := statesOf(t, options); got != "~/other/AGENTS.md full" {
		t.Errorf("got %s", got)
	}
}

// A fix must be one that works: Claude Code refuses a share over 1, and here the names alone are too many.
func TestRemedyForAHugeCatalog(t *testing.T) {
	all := tree{}
	for i := range 600 {
		all[fmt.Sprintf(".claude/skills/skill-%d/SKILL.md", i)] = described(1500)
	}
	options := newProject(t, all)
	options.Host, options.Models = "claude", map[string]string{"claude": "claude-sonnet-4-5"}
	report, _ := Predict(options)
	if got := report.Hosts[0].Items[0].Remedy; !strings.HasPrefix(got, "set SLASH_COMMAND_TOOL_CHAR_BUDGET to ") {
		t.Errorf("got %s", got)
	}
}
