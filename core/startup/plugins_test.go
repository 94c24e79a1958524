package startup

import (
	"fmt"
	"maps"
	"path"
	"testing"
	"time"
)

func namedSkill(name string) string { return "---\nname: " + name + "\ndescription: Helps.\n---\n" }

// Each case was seen in a request of the real host. The marketplace and its plugin p have the same files.
func TestClaudePlugins(t *testing.T) {
	const inFolder, usual = `"source": "./p"`, "p:c full, p:a full, p:b full, p:sub:aide full"
	for name, tc := range map[string]struct{ entry, manifest, want, problem string }{
		"the usual folders":                {inFolder, "", usual, ""},
		"a source under pluginRoot":        {`"source": "p"`, "", "p:only full", ""},
		"an entry at the root picks":       {`"source": "./", "skills": ["./skills/b"]`, "", "p:c full, p:Two-Words full, p:sub:aide full", ""},
		"an entry in a folder does not":    {inFolder + `, "skills": ["./skills/b"]`, "", usual, ""},
		"a manifest replaces commands":     {inFolder, `{"name": "p", "commands": "./more/x.md", "agents": []}`, "p:x full, p:a full, p:b full", ""},
		"an entry adds to them":            {inFolder + `, "commands": "./more/x.md"`, "", "p:c full, p:x full, p:a full, p:b full, p:sub:aide full", ""},
		"both add skills":                  {inFolder + `, "skills": "./more"`, `{"name": "p", "skills": "./own", "commands": [], "agents": []}`, "p:a full, p:b full, p:mine full, p:y full", ""},
		"a skill among commands hides all": {inFolder, `{"name": "p", "commands": "./more", "agents": []}`, "p:x full, p:y full, p:a full, p:b full", ""},
		"commands by name": {inFolder, `{"name": "p", "commands": {"go": {"source": "./bare.md", "description": "Goes."}}, "agents": []}`,
			"p:go full, p:a full, p:b full", ""},
		"a path without ./":          {inFolder, `{"name": "p", "skills": "own"}`, "", "must begin with ./"},
		"a folder of sub-agents":     {inFolder, `{"name": "p", "agents": "./agents"}`, "", "must name .md files"},
		"a manifest without a name":  {inFolder, `{}`, "", "needs a name"},
		"an entry's path without ./": {inFolder + `, "skills": "own"`, "", "", "must begin with ./"},
		"a broken manifest":          {inFolder, `{,}`, "", "line 1"},
		"two manifests":              {inFolder + `, "strict": false, "skills": "./own"`, `{"name": "p"}`, "", `"strict": false`},
	} {
		t.Run(name, func(t *testing.T) {
			all := tree{
				"work/.claude/settings.json": `{"enabledPlugins": {"p@m": true},
					"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "./m"}}}}`,
				"work/m/.claude-plugin/marketplace.json": `{"metadata": {"pluginRoot": "./all"}, "plugins": [{"name": "p", ` + tc.entry + `}]}`,
				"work/m/all/p/SKILL.md":                  namedSkill("only"),
			}
			for file, text := range (tree{
				"skills/a/SKILL.md": described(5), "skills/b/SKILL.md": namedSkill("Two Words"), "own/SKILL.md": namedSkill("mine"),
				"commands/c.md": described(5), "agents/sub/d.md": namedSkill("aide"), "bare.md": "Go.",
				"more/x.md": described(5), "more/y/SKILL.md": described(5), "more/y/notes/z.md": described(5),
			}) {
				all["work/m/"+file], all["work/m/p/"+file] = text, text
			}
			if tc.manifest != "" {
				all["work/m/p/.claude-plugin/plugin.json"] = tc.manifest
			}
			expect(t, "claude", all, tc.want, tc.problem)
		})
	}
}

func TestClaudePluginStylesAndNames(t *testing.T) {
	expect(t, "claude", tree{
		"work/.claude/settings.json": `{"outputStyle": "p:terse", "enabledPlugins": {"p@m": true, "gone@m": true},
			"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "./m"}}}}`,
		"work/m/.claude-plugin/marketplace.json": `{"plugins": [{"name": "p", "source": "./"}]}`,
		"work/m/output-styles/terse.md":          "Be brief.",
		"work/m/skills/go 1.2/SKILL.md":          "---\ndescription: Does not wait.\npaths: '*.go'\n---\n",
	}, "m/output-styles/terse.md full, p:go-1-2 full", "does not list the plugin gone")
}

func TestCodexWithPluginsTurnedOff(t *testing.T) {
	expect(t, "codex", tree{
		"work/AGENTS.md":          "Be brief.",
		"home/.codex/config.toml": "features.plugins = false\n[plugins.'p@m']\nenabled = true\n",
		"home/.codex/plugins/cache/m/p/1/.codex-plugin/plugin.json": `{"name": "p"}`,
		"home/.codex/plugins/cache/m/p/1/skills/a/SKILL.md":         described(5),
	}, "AGENTS.md full", "")
}

func TestClaudePluginsAmongSkills(t *testing.T) {
	all := tree{"work/.claude/settings.json": `{"enabledPlugins": {"off@skills-dir": false}}`}
	for _, folder := range []string{"home/.claude/skills/on", "home/.claude/skills/off", "work/.claude/skills/untrusted"} {
		maps.Copy(all, tree{
			folder + "/.claude-plugin/plugin.json": fmt.Sprintf(`{"name": %q}`, path.Base(folder)),
			folder + "/SKILL.md":                   described(5), folder + "/skills/a/SKILL.md": described(5),
		})
	}
	expect(t, "claude", all, "on full, untrusted full, on:a full, off omitted", "")
}

func TestCodexPlugins(t *testing.T) {
	for name, tc := range map[string]struct{ manifest, want, problem string }{
		"one path":                  {`{"name": "p", "skills": "./more"}`, "p:c full", ""},
		"a list":                    {`{"name": "p", "skills": ["./more", "./skills/b"]}`, "p:b full, p:c full", ""},
		"paths that are not inside": {`{"name": "p", "skills": ["more", "./", "./../1.9.0"]}`, "p:a full, p:b full", ""},
		"a broken manifest":         {`{,}`, "", "does not load the plugin"},
	} {
		t.Run(name, func(t *testing.T) {
			const cache = "home/.codex/plugins/cache/m/p/"
			expect(t, "codex", tree{
				"home/.codex/config.toml":                  "features.omit_skill_descriptions = false\n[plugins.'p@m']\nenabled = true\n",
				cache + "1.9.0/skills/old/SKILL.md":        described(5),
				cache + "1.10.0/.codex-plugin/plugin.json": tc.manifest,
				cache + "1.10.0/skills/a/SKILL.md":         described(5),
				cache + "1.10.0/skills/b/SKILL.md":         described(5),
				cache + "1.10.0/more/c/SKILL.md":           described(5),
			}, tc.want, tc.problem)
		})
	}
}

// There is room for one description. A count of uses halves in a week, and falls to a tenth at most.
func TestClaudeKeepsTheSkillUsedMost(t *testing.T) {
	for _, tc := range []struct {
		count, daysAgo int
		want           string
	}{
		{39, 14, "a full, b name-only"},
		{41, 14, "a name-only, b full"},
		{99, 365, "a full, b name-only"},
		{101, 365, "a name-only, b full"},
	} {
		now := time.Now().UnixMilli()
		expect(t, "claude", tree{
			"work/.claude/skills/a/SKILL.md": described(1000), "work/.claude/skills/b/SKILL.md": described(1000),
			"work/.claude/settings.json": `{"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "8000"}}`,
			"home/.claude.json": fmt.Sprintf(`{"skillUsage": {"a": {"usageCount": 10, "lastUsedAt": %d}, "b": {"usageCount": %d, "lastUsedAt": %d}}}`,
				now, tc.count, time.Now().AddDate(0, 0, -tc.daysAgo).UnixMilli()),
		}, tc.want, "")
	}
}
