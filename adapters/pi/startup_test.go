package pi

import (
	"cmp"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/startuptest"
)

func TestStartupRules(t *testing.T) {
	skill := startuptest.Described(5)
	for name, tc := range map[string]startuptest.Case{
		"one file in each folder, from the top": {
			Files: startuptest.Files{"home/.pi/agent/AGENTS.md": "Mine.", "work/AGENTS.md": "Ours.", "work/CLAUDE.md": "Theirs."},
			Want:  "~/.pi/agent/AGENTS.md full, AGENTS.md full, CLAUDE.md omitted",
		},
		"the project's prompt wins": {
			Files: startuptest.Files{"work/.pi/SYSTEM.md": "Ours.", "home/.pi/agent/SYSTEM.md": "Mine.", "home/.pi/agent/APPEND_SYSTEM.md": "More."},
			Want:  ".pi/SYSTEM.md full, ~/.pi/agent/APPEND_SYSTEM.md full",
		},
		"the project's skill wins": {
			Files: startuptest.Files{"work/.agents/skills/a/SKILL.md": skill, "home/.pi/agent/skills/a/SKILL.md": skill, "work/.pi/skills/README.md": "None."},
			Want:  "a full, a omitted",
		},
		"settings add skills and turn them off": {
			Files: startuptest.Files{
				"work/.pi/settings.json": `{"skills": ["../more", "![ab]", "+skills/b"]}`,
				"work/more/c/SKILL.md":   skill, "work/.pi/skills/a/SKILL.md": skill, "work/.pi/skills/b/SKILL.md": skill,
			},
			Want: "c full, a omitted, b full",
		},
		"without trust, only the instructions": {
			Files: startuptest.Files{"home/.pi/agent/trust.json": "{}", "work/CLAUDE.md": "Ours.", "work/.agents/skills/a/SKILL.md": skill},
			Want:  "CLAUDE.md full, a omitted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			const trust = "home/.pi/agent/trust.json"
			tc.Files[trust] = cmp.Or(tc.Files[trust], `{"$ROOT": true}`)
			tc.Check(t, startupRules())
		})
	}
}
