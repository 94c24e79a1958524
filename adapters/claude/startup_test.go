package claude

import (
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/dev/startuptest"
)

func expectLoaded(t *testing.T, all startuptest.Files, want, problem string, env ...string) startup.Prediction {
	t.Helper()
	return startuptest.Case{Files: all, Want: want, Problem: problem}.Check(t, startupRules(), env...)
}

// Each case was seen in a request of the real host.
func TestStartupRules(t *testing.T) {
	skill := startuptest.Described(5)
	for name, tc := range map[string]struct {
		files         startuptest.Files
		want, problem string
	}{
		"a setting of the wrong type voids its file": {startuptest.Files{
			"work/.claude/skills/a/SKILL.md": skill,
			"work/.claude/settings.json":     `{"skillOverrides": {"a": "off"}, "skillListingBudgetFraction": "0.5"}`,
		}, "a full", "skillListingBudgetFraction has the wrong type (string)"},
		"so does one out of range": {startuptest.Files{
			"work/.claude/skills/a/SKILL.md": skill,
			"work/.claude/settings.json":     `{"skillOverrides": {"a": "off"}, "skillListingBudgetFraction": 5}`,
		}, "a full", "at most 1"},
		"an odd deny rule does not": {startuptest.Files{
			"work/.claude/agents/a.md":   "---\nname: a\ndescription: Helps.\n---\n",
			"work/.claude/settings.json": `{"permissions": {"deny": [5, "Task(a)"]}}`,
		}, "a omitted", ""},
		"a skill among commands hides the tree beside it": {startuptest.Files{
			"work/.claude/commands/a/b/SKILL.md": skill, "work/.claude/commands/a/b/notes.md": skill, "work/.claude/commands/a/b/c/d.md": skill,
		}, "a:b full, a:b:c:d full", ""},
		"a CLAUDE.md without text leaves AGENTS.md": {startuptest.Files{
			"work/CLAUDE.md": "<!-- To do. -->\r\n", "work/AGENTS.md": "Be brief.",
		}, "AGENTS.md full", ""},
		"only text types are imported": {startuptest.Files{
			"work/CLAUDE.md": "@a.mdc @Makefile @.gitignore", "work/a.mdc": "a", "work/Makefile": "b", "work/.gitignore": "c",
		}, "CLAUDE.md full, Makefile full, .gitignore full", "imports a.mdc, a type of file"},
		"paths hold for each file of a rule": {startuptest.Files{
			"work/.claude/rules/r.md": "---\npaths: '*.go'\n---\n@../../a.md @../../b.md",
			"work/a.md":               "a", "work/b.md": "---\npaths: '*.go'\n---\nb",
		}, ".claude/rules/r.md omitted, a.md full, b.md omitted", ""},
		"memory can be moved, and one long line is cut": {startuptest.Files{
			"home/.claude/settings.json": `{"autoMemoryDirectory": "~/notes"}`, "home/notes/MEMORY.md": strings.Repeat("word ", 6000),
		}, "MEMORY.md (auto memory) shortened", ""},
		"a worktree has its main checkout's personal files": {startuptest.Files{
			"work/.git":                        "gitdir: ../main/.git/worktrees/work\n",
			"main/.claude/skills/a/SKILL.md":   skill,
			"main/.claude/settings.local.json": `{"skillOverrides": {"a": "name-only"}}`,
		}, "a name-only", ""},
	} {
		t.Run(name, func(t *testing.T) { expectLoaded(t, tc.files, tc.want, tc.problem) })
	}
}

func namedSkill(name string) string { return "---\nname: " + name + "\ndescription: Helps.\n---\n" }

// Each case was seen in a request of the real host. The marketplace and its plugin p have the same files.
func TestStartupPlugins(t *testing.T) {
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
			all := startuptest.Files{
				"work/.claude/settings.json": `{"enabledPlugins": {"p@m": true},
					"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "./m"}}}}`,
				"work/m/.claude-plugin/marketplace.json": `{"metadata": {"pluginRoot": "./all"}, "plugins": [{"name": "p", ` + tc.entry + `}]}`,
				"work/m/all/p/SKILL.md":                  namedSkill("only"),
			}
			for file, text := range (startuptest.Files{
				"skills/a/SKILL.md": startuptest.Described(5), "skills/b/SKILL.md": namedSkill("Two Words"), "own/SKILL.md": namedSkill("mine"),
				"commands/c.md": startuptest.Described(5), "agents/sub/d.md": namedSkill("aide"), "bare.md": "Go.",
				"more/x.md": startuptest.Described(5), "more/y/SKILL.md": startuptest.Described(5), "more/y/notes/z.md": startuptest.Described(5),
			}) {
				all["work/m/"+file], all["work/m/p/"+file] = text, text
			}
			if tc.manifest != "" {
				all["work/m/p/.claude-plugin/plugin.json"] = tc.manifest
			}
			expectLoaded(t, all, tc.want, tc.problem)
		})
	}
}

func TestStartupPluginStylesAndNames(t *testing.T) {
	expectLoaded(t, startuptest.Files{
		"work/.claude/settings.json": `{"outputStyle": "p:terse", "enabledPlugins": {"p@m": true, "gone@m": true},
			"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "./m"}}}}`,
		"work/m/.claude-plugin/marketplace.json": `{"plugins": [{"name": "p", "source": "./"}]}`,
		"work/m/output-styles/terse.md":          "Be brief.",
		"work/m/skills/go 1.2/SKILL.md":          "---\ndescription: Does not wait.\npaths: '*.go'\n---\n",
	}, "m/output-styles/terse.md full, p:go-1-2 full", "does not list the plugin gone")
}

func TestStartupPluginsAmongSkills(t *testing.T) {
	all := startuptest.Files{"work/.claude/settings.json": `{"enabledPlugins": {"off@skills-dir": false}}`}
	for _, folder := range []string{"home/.claude/skills/on", "home/.claude/skills/off", "work/.claude/skills/untrusted"} {
		maps.Copy(all, startuptest.Files{
			folder + "/.claude-plugin/plugin.json": fmt.Sprintf(`{"name": %q}`, path.Base(folder)),
			folder + "/SKILL.md":                   startuptest.Described(5), folder + "/skills/a/SKILL.md": startuptest.Described(5),
		})
	}
	expectLoaded(t, all, "on full, untrusted full, on:a full, off omitted", "")
}

// There is room for one description. A count of uses halves in a week, and falls to a tenth at most.
func TestStartupKeepsTheSkillUsedMost(t *testing.T) {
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
		expectLoaded(t, startuptest.Files{
			"work/.claude/skills/a/SKILL.md": startuptest.Described(1000), "work/.claude/skills/b/SKILL.md": startuptest.Described(1000),
			"work/.claude/settings.json": `{"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "8000"}}`,
			"home/.claude.json": fmt.Sprintf(`{"skillUsage": {"a": {"usageCount": 10, "lastUsedAt": %d}, "b": {"usageCount": %d, "lastUsedAt": %d}}}`,
				now, tc.count, time.Now().AddDate(0, 0, -tc.daysAgo).UnixMilli()),
		}, tc.want, "")
	}
}

// Claude Code's own skills leave 1,686 of 8,000 characters. A later, shorter description still gets in.
func TestStartupBudgetGoesByModel(t *testing.T) {
	options := startuptest.Write(t, startupRules(), startuptest.Files{
		"work/.claude/skills/a/SKILL.md": startuptest.Described(1000),
		"work/.claude/skills/b/SKILL.md": startuptest.Described(1000),
		"work/.claude/skills/c/SKILL.md": startuptest.Described(600),
	})
	const tight, roomy = "a full, b name-only, c full", "a full, b full, c full"
	for model, want := range map[string]string{
		"claude-sonnet-4-5": tight, "claude-haiku-4-5-20251001": tight, "claude-opus-4-20250514": tight, "claude-3-7-sonnet": tight,
		"claude-sonnet-4-6[1m]": roomy, "claude-opus-4-7": roomy, "claude-opus-4-10": roomy, "opus": roomy, "": roomy,
	} {
		options.Models = map[string]string{options.Host: model}
		if got := startuptest.States(startuptest.Predict(t, options)); got != want {
			t.Errorf("%s: got %s, want %s", model, got, want)
		}
	}
}

// A fix must be one that works: Claude Code refuses a share over 1, and here the names alone are too many.
func TestRemedyForAHugeCatalog(t *testing.T) {
	all := startuptest.Files{}
	for i := range 600 {
		all[fmt.Sprintf("work/.claude/skills/skill-%d/SKILL.md", i)] = startuptest.Described(1500)
	}
	options := startuptest.Write(t, startupRules(), all)
	options.Models = map[string]string{options.Host: "claude-sonnet-4-5"}
	if got := startuptest.Predict(t, options).Items[0].Remedy; !strings.HasPrefix(got, "set SLASH_COMMAND_TOOL_CHAR_BUDGET to ") {
		t.Errorf("got %s", got)
	}
}

func TestStartupWindowFollowsVariables(t *testing.T) {
	for env, want := range map[string]int{
		"ANTHROPIC_MODEL=sonnet ANTHROPIC_DEFAULT_SONNET_MODEL=claude-sonnet-4-6":     200_000,
		"ANTHROPIC_MODEL=sonnet[1m] ANTHROPIC_DEFAULT_SONNET_MODEL=claude-sonnet-4-6": 1_000_000,
		"ANTHROPIC_DEFAULT_MODEL=claude-sonnet-4-6":                                   200_000,
		"ANTHROPIC_MODEL=claude-sonnet-4-6[1M]":                                       1_000_000,
		"ANTHROPIC_MODEL=glm-5 CLAUDE_CODE_MAX_CONTEXT_TOKENS=500000":                 500_000,
		"CLAUDE_CODE_MAX_CONTEXT_TOKENS=500000":                                       1_000_000,
		"CLAUDE_CODE_MAX_CONTEXT_TOKENS=500000 DISABLE_COMPACT=1":                     500_000,
	} {
		t.Run(env, func(t *testing.T) {
			if p := expectLoaded(t, startuptest.Files{}, "", "", strings.Fields(env)...); p.Window != want || p.Assumption != "" {
				t.Errorf("%s: got %d %s, want %d", env, p.Window, p.Assumption, want)
			}
		})
	}
}

func TestStartupSettingsThatTakeAwayOrAdd(t *testing.T) {
	const both = `{"pluginConfigs": {"cc-plugin-agents-md@builtin": {"options": {"instructionFiles": "claude-md-and-agents-md"}}}}`
	for settings, want := range map[string]string{
		both:                                   "CLAUDE.md full, AGENTS.md full, a full",
		`{"permissions": {"deny": ["Skill"]}}`: "CLAUDE.md full, AGENTS.md omitted, a omitted",
		`{"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}}`: "CLAUDE.md omitted, AGENTS.md omitted, a full",
	} {
		expectLoaded(t, startuptest.Files{
			"home/.claude/settings.json": settings, "work/CLAUDE.md": "One.", "work/AGENTS.md": "Two.", "work/.claude/skills/a/SKILL.md": startuptest.Described(5),
		}, want, "")
	}
}

// The hash is that of Java's strings: 31 times the hash so far, plus the next UTF-16 unit.
func TestSlugOfALongPath(t *testing.T) {
	if got, want := slug("/"+strings.Repeat("a", 200)), "-"+strings.Repeat("a", 199)+"-b6ymvl"; got != want {
		t.Errorf("got %s", got)
	}
}

// Claude Code sends only what stands before the dashes. The plan makes room for all that was written.
func TestStartupPlanRanksByWhatIsAskedFor(t *testing.T) {
	p := expectLoaded(t, startuptest.Files{
		"work/.claude/skills/a/SKILL.md": startuptest.Described(900),
		"work/.claude/skills/b/SKILL.md": "---\ndescription: Splits at --- " + strings.Repeat("x", 1186) + "\n---\n",
	}, "a full, b shortened", "", "ANTHROPIC_MODEL=claude-sonnet-4-5")
	// Of 8,000 characters, Claude Code's own skills take 6,448, and the two labels and line ends 12.
	if a, b := p.Items[0].Shorten, p.Items[1].Shorten; a != nil || b == nil || b.Length != 1200 || b.Target != 8000-6448-12-900 {
		t.Errorf("got the targets %+v and %+v", a, b)
	}
}

func TestStartupTakesANumberAsAVariable(t *testing.T) {
	all := startuptest.Files{"work/.claude/settings.json": `{"model": "glm-5", "env": {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": 2000000}}`}
	if p := expectLoaded(t, all, "", ""); p.Window != 2_000_000 {
		t.Errorf("got a window of %d", p.Window)
	}
}

// A marketplace outside the project is foreign only if the project is what names it.
func TestStartupKnowsWhoNamesEachMarketplace(t *testing.T) {
	all := startuptest.Files{}
	for name, folder := range map[string]string{"own": "home", "other": "work"} {
		all[folder+"/.claude/settings.json"] = fmt.Sprintf(`{"enabledPlugins": {"%s@%[1]s": true},
			"extraKnownMarketplaces": {"%[1]s": {"source": {"source": "directory", "path": "$ROOT/%[1]s"}}}}`, name)
		all[name+"/.claude-plugin/marketplace.json"] = fmt.Sprintf(`{"plugins": [{"name": %q, "source": "./"}]}`, name)
		all[name+"/skills/a/SKILL.md"] = startuptest.Described(5)
	}
	if p := expectLoaded(t, all, "own:a full, other:a full", ""); p.Items[0].IsForeign || !p.Items[1].IsForeign {
		t.Errorf("got %+v", p.Items[:2])
	}
}

// Many people keep ~/.claude among their dotfiles, behind a link.
func TestStartupPlanLeavesInstalledPluginsAlone(t *testing.T) {
	p := expectLoaded(t, startuptest.Files{
		"home/.claude":                            "-> ../dotfiles",
		"dotfiles/settings.json":                  `{"enabledPlugins": {"p@m": true}}`,
		"dotfiles/plugins/installed_plugins.json": `{"plugins": {"p@m": [{"installPath": "$ROOT/home/.claude/plugins/p"}]}}`,
		"dotfiles/plugins/p/skills/a/SKILL.md":    startuptest.Described(2000),
	}, "p:a shortened", "")
	if target := p.Items[0].Shorten; target != nil {
		t.Errorf("got the target %+v", target)
	}
}
