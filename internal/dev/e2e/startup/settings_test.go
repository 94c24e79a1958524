//go:build e2e

package startup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

type tree = map[string]string

// Each case changes what one host sends. A path that begins with "~/" is in the home folder.
func TestSettings(t *testing.T) {
	const older, mine = "claude-sonnet-4-6", "~/.claude/settings.json"
	instructionFiles := func(value string) string {
		return `{"pluginConfigs": {"cc-plugin-agents-md@builtin": {"options": {"instructionFiles": "` + value + `"}}}}`
	}
	for _, tc := range []struct {
		name, host, model, env string
		files                  tree
	}{
		{"an alias for an older model", "claude", "sonnet", "ANTHROPIC_DEFAULT_SONNET_MODEL=" + older, nil},
		{"the default is opus with the large window", "claude", "default", "ANTHROPIC_DEFAULT_OPUS_MODEL=" + older, nil},
		{"the window of a gateway's model", "claude", "glm-5", "CLAUDE_CODE_MAX_CONTEXT_TOKENS=500000", nil},
		{"a known model keeps its window", "claude", "opus", "CLAUDE_CODE_MAX_CONTEXT_TOKENS=500000 CLAUDE_CODE_DISABLE_BUNDLED_SKILLS=1", nil},
		{"no instructions and a suffix in capitals", "claude", older + "[1M]", "CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", nil},
		{"both kinds of instructions", "claude", "opus", "", tree{mine: instructionFiles("claude-md-and-agents-md")}},
		{"a project cannot ask for both", "claude", "opus", "", tree{".claude/settings.json": instructionFiles("claude-md-and-agents-md")}},
		{"no CLAUDE.md", "claude", "opus", "", tree{"CLAUDE.md": "", "CLAUDE.local.md": ""}},
		{"only managed instructions", "claude", "opus", "", tree{mine: instructionFiles("managed-only")}},
		{"tools that are denied", "claude", "opus", "", tree{".claude/settings.json": `{"permissions": {"deny": ["Skill", "Agent"]}}`}},

		{"a prompt in a file", "codex", "gpt-5.5", "", tree{"~/.codex/config.toml": "model_instructions_file = 'base.md'", "~/.codex/base.md": "FILE-prompt is brief.\n"}},
		{"developer instructions", "codex", "gpt-5.5", "", tree{"~/.codex/config.toml": `developer_instructions = """FILE-prompt is brief.
"""`}},

		{"another file and no skills of Claude Code", "opencode", "mock/m", "OPENCODE_CONFIG=~/other.json OPENCODE_DISABLE_CLAUDE_CODE=1", tree{"~/other.json": `{"instructions": ["CLAUDE.md"]}`}},
		{"settings in a variable", "opencode", "mock/m", `OPENCODE_CONFIG_CONTENT={"instructions":["CLAUDE.md"],"tools":{"skill":false}}`, nil},
		{"nothing of the project", "opencode", "mock/m", "OPENCODE_DISABLE_PROJECT_CONFIG=1", tree{
			"~/.config/opencode/opencode.jsonc": `{"instructions": ["more.md"]}`, "~/.config/opencode/more.md": prose("more", 9),
		}},
		{"the usual agent denies skills", "opencode", "mock/m", "", tree{".opencode/agents/build.md": "---\npermission:\n  skill:\n    'van-1*': deny\n---\n"}},
		{"another agent allows one again", "opencode", "mock/m", "", tree{
			"opencode.json":            `{"default_agent": "lead", "permission": {"skill": {"van-*": "deny"}}}`,
			".opencode/agents/lead.md": "---\nmode: primary\npermission:\n  skill:\n    van-7: allow\n---\nFILE-prompt is brief.\n",
		}},

		{"prompts", "pi", "mock/m", "", tree{".pi/SYSTEM.md": "FILE-prompt is brief.", "~/.pi/agent/SYSTEM.md": "FILE-hidden", "~/.pi/agent/APPEND_SYSTEM.md": "FILE-prompt-more too."}},
		{"a project that is not trusted", "pi", "mock/m", "", tree{"~/.pi/agent/trust.json": "{}", ".pi/SYSTEM.md": "FILE-hidden"}},
	} {
		t.Run(tc.host+"/"+tc.name, func(t *testing.T) {
			t.Parallel()
			s := setups[slices.IndexFunc(setups, func(s setup) bool { return s.name == tc.host })]
			s.model = tc.model
			u := s.newUser(t)
			writeUsualProject(u)
			for path, text := range tc.files {
				u.Write(strings.Replace(path, "~", u.Home, 1), text)
			}
			u.Env = append(u.Env, strings.Fields(strings.ReplaceAll(tc.env, "~", u.Home))...)
			s.compare(t, u)
		})
	}
}

// writeUsualProject has enough skills that each window of Claude Code gives another listing.
func writeUsualProject(u *harness.User) {
	for i := range 40 {
		u.Write(fmt.Sprintf(".claude/skills/van-%d/SKILL.md", i), skillFile("description: "+strings.Repeat("Loads a van. ", 75)+"The end."))
	}
	u.Write(".agents/skills/shared/SKILL.md", skillFile("name: shared", "description: Is for every host."))
	u.Write(".claude/agents/a.md", skillFile("name: reviewer", "description: AGENT-claude reviews."))
	for _, name := range []string{"CLAUDE", "CLAUDE.local", "AGENTS"} {
		u.Write(name+".md", prose(strings.ReplaceAll(name, ".", "-"), 9))
	}
	u.Write(".claude/rules/r.md", prose("rule", 9))
	u.Write(memoryFile(u), prose("memory", 9))
}

// Claude Code itself names the folder, when it saves the log of a first session.
func TestMemoryOfALongPath(t *testing.T) {
	s := setups[0]
	u := s.newUser(t)
	u.Project = filepath.Join(u.Project, strings.Repeat("dépôt-", 20), strings.Repeat("van-", 30))
	u.Write("CLAUDE.md", prose("long", 9))
	u.Run("git", "init", "--quiet")
	s.start(t, u, s.model)
	folders, _ := filepath.Glob(filepath.Join(u.Home, ".claude/projects/*"))
	if len(folders) != 1 {
		t.Fatalf("Claude Code made the folders %q", folders)
	}
	u.Write(filepath.Join(folders[0], "memory/MEMORY.md"), prose("memory", 9))
	s.compare(t, u)
	if !strings.Contains(s.predict(u).Raw, "MEMORY.md") {
		t.Error("the memory is not predicted")
	}
}
