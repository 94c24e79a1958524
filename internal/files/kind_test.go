package files

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOf(t *testing.T) {
	for want, paths := range map[Kind][]string{
		Skill:        {"SKILL.md", "skills/a/SKILL.md", `C:\p\.claude\skills\a\SKILL.md`, ".claude/commands/a/SKILL.md"},
		Instructions: {"AGENTS.md", "/p/sub/CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md"},
		Rule:         {".claude/rules/go.md", "/home/u/.claude/rules/web/css.md", `.claude\rules\a.md`},
		Command:      {".claude/commands/x/y.md", "plugins/p/commands/a.md", ".opencode/command/a.md", ".claude/rules/p/.claude/commands/a.md"},
		Agent:        {".claude/agents/a.md", "plugins/p/agents/a.md", ".opencode/agents/a.md", "/u/.config/opencode/agent/a.md", ".codex/agents/a.toml"},
		None: {
			"", "README.md", "skill.md", "MY-SKILL.md", "AGENTS.local.md", "docs/commands/a.md", "rules/a.md", ".claude/rules/a.txt",
			".claude/agents/a.toml", ".codex/config.toml", ".claude/worktrees/w/docs/a.md", "plugins/p/skills/s/agents/a.md", "SKILL.md/a",
		},
	} {
		for _, path := range paths {
			if got := KindOf(path); got != want {
				t.Errorf("KindOf(%q) = %q, want %q", path, got, want)
			}
		}
	}
}

func TestOfAnyCase(t *testing.T) {
	for path, want := range map[string]Kind{"a/skill.MD": Skill, "claude.md": Instructions, "readme.md": None} {
		if got := KindOfAnyCase(path); got != want {
			t.Errorf("KindOfAnyCase(%q) = %q, want %q", path, got, want)
		}
	}
}

func TestOfFileKnowsAPluginByItsMark(t *testing.T) {
	root := t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "tool", PluginMark), 0o755); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]Kind{
		"tool/commands/x/a.md": Command, "tool/agents/a.md": Agent, "tool/agents/a.js": None, "tool/docs/agents/a.md": None, "other/commands/a.md": None,
	} {
		if got := KindOfFile(filepath.Join(root, path)); got != want {
			t.Errorf("KindOfFile(%q) = %q, want %q", path, got, want)
		}
	}
}
