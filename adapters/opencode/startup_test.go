package opencode

import (
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/startuptest"
)

func expectLoaded(t *testing.T, all startuptest.Files, want, problem string, env ...string) {
	t.Helper()
	startuptest.Case{Files: all, Want: want, Problem: problem}.Check(t, startupRules(), env...)
}

// Each case was seen in a request of the real host.
func TestStartupRules(t *testing.T) {
	const subagent = "---\ndescription: Helps.\nmode: subagent\n"
	skill := startuptest.Described(5)
	for name, tc := range map[string]struct {
		files         startuptest.Files
		want, problem string
	}{
		"sub-agents of files and of settings": {startuptest.Files{
			"work/.opencode/agents/b.md": subagent + "hidden: true\n---\n", "work/.opencode/agents/c.md": subagent + "---\n",
			"work/opencode.json": `{"agent": {"a": {"mode": "all"}, "build": {}}, "permission": {"task": {"c": "deny"}}}`,
		}, "a full, b omitted, c omitted", ""},
		"a stray SKILL.md hides the skills beside it": {startuptest.Files{
			"work/.opencode/skills/SKILL.md": skill, "work/.opencode/skills/a/SKILL.md": skill,
		}, "skills full", ""},
	} {
		t.Run(name, func(t *testing.T) { expectLoaded(t, tc.files, tc.want, tc.problem) })
	}
}

func TestStartupTakesAnotherUserFolder(t *testing.T) {
	expectLoaded(t, startuptest.Files{"home/.config/opencode/AGENTS.md": "Usual.", "home/other/AGENTS.md": "Other."}, "~/other/AGENTS.md full", "", "OPENCODE_CONFIG_DIR=$ROOT/home/other")
}

func TestStartupFollowsVariablesAndTheMainAgent(t *testing.T) {
	skill := startuptest.Described(5)
	for env, want := range map[string]string{
		"OPENCODE_CONFIG=$ROOT/home/other.json":               "notes.md full, a full, b omitted",
		"OPENCODE_DISABLE_CLAUDE_CODE=1":                      "b omitted",
		"OPENCODE_DISABLE_PROJECT_CONFIG=true":                "",
		`OPENCODE_CONFIG_CONTENT={"default_agent": "plan"}`:   "a full, b full, build omitted",
		`OPENCODE_CONFIG_CONTENT={"tools": {"skill": false}}`: "a omitted, b omitted",
	} {
		expectLoaded(t, startuptest.Files{
			"home/other.json": `{"instructions": ["notes.md"]}`, "work/notes.md": "Be brief.",
			"work/.claude/skills/a/SKILL.md": skill, "work/.agents/skills/b/SKILL.md": skill,
			"work/.opencode/agents/build.md": "---\npermission:\n  skill:\n    'b*': deny\n---\n",
		}, want, "", env)
	}
}
