package codex

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/dev/startuptest"
)

func expectLoaded(t *testing.T, all startuptest.Files, want, problem string) {
	t.Helper()
	all["home/.codex/config.toml"] += "[projects.'$ROOT/work']\ntrust_level = 'trusted'\n"
	startuptest.Case{Files: all, Want: want, Problem: problem}.Check(t, startupRules())
}

// Each case was seen in a request of the real host.
func TestStartupRules(t *testing.T) {
	skill := startuptest.Described(5)
	for name, tc := range map[string]struct {
		files         startuptest.Files
		want, problem string
	}{
		"broken settings are placed": {startuptest.Files{
			"work/AGENTS.md":          "Be brief.",
			"work/.codex/config.toml": "project_doc_max_bytes = 1\nmodel = 5\n",
		}, "AGENTS.md full", "apply: line 2: cannot decode TOML integer"},
		"only the user turns a skill off": {startuptest.Files{
			"work/.agents/skills/a/SKILL.md": skill, "work/.agents/skills/b/SKILL.md": skill,
			"home/.codex/config.toml": "[[skills.config]]\npath = '../../work/.agents/skills/a/SKILL.md'\nenabled = false\n",
			"work/.codex/config.toml": "[[skills.config]]\nname = 'b'\nenabled = false\n",
		}, "b name-only, a omitted", ""},
		"a skill in another encoding": {startuptest.Files{
			"work/.agents/skills/a/SKILL.md": skill + "caf\xe9",
		}, "a omitted", "is not saved as UTF-8"},
	} {
		t.Run(name, func(t *testing.T) { expectLoaded(t, tc.files, tc.want, tc.problem) })
	}
}

func TestStartupWithPluginsTurnedOff(t *testing.T) {
	expectLoaded(t, startuptest.Files{
		"work/AGENTS.md":          "Be brief.",
		"home/.codex/config.toml": "features.plugins = false\n[plugins.'p@m']\nenabled = true\n",
		"home/.codex/plugins/cache/m/p/1/.codex-plugin/plugin.json": `{"name": "p"}`,
		"home/.codex/plugins/cache/m/p/1/skills/a/SKILL.md":         startuptest.Described(5),
	}, "AGENTS.md full", "")
}

func TestStartupPlugins(t *testing.T) {
	for name, tc := range map[string]struct{ manifest, want, problem string }{
		"one path":                  {`{"name": "p", "skills": "./more"}`, "p:c full", ""},
		"a list":                    {`{"name": "p", "skills": ["./more", "./skills/b"]}`, "p:b full, p:c full", ""},
		"paths that are not inside": {`{"name": "p", "skills": ["more", "./", "./../1.9.0"]}`, "p:a full, p:b full", ""},
		"a broken manifest":         {`{,}`, "", "does not load the plugin"},
	} {
		t.Run(name, func(t *testing.T) {
			const cache = "home/.codex/plugins/cache/m/p/"
			expectLoaded(t, startuptest.Files{
				"home/.codex/config.toml":                  "features.omit_skill_descriptions = false\n[plugins.'p@m']\nenabled = true\n",
				cache + "1.9.0/skills/old/SKILL.md":        startuptest.Described(5),
				cache + "1.10.0/.codex-plugin/plugin.json": tc.manifest,
				cache + "1.10.0/skills/a/SKILL.md":         startuptest.Described(5),
				cache + "1.10.0/skills/b/SKILL.md":         startuptest.Described(5),
				cache + "1.10.0/more/c/SKILL.md":           startuptest.Described(5),
			}, tc.want, tc.problem)
		})
	}
}

func TestStartupStopsInTheNearestFile(t *testing.T) {
	line := strings.Repeat("x", 99) + "\n"
	options := startuptest.Write(t, startupRules(), startuptest.Files{
		"work/AGENTS.md":     strings.Repeat(line, 300),
		"work/a/AGENTS.md":   strings.Repeat(line, 50),
		"work/a/b/AGENTS.md": line,
	})
	cut := filepath.Join(options.Folder, "a", "AGENTS.md")
	options.Folder = filepath.Join(options.Folder, "a", "b")
	if got, want := startuptest.States(startuptest.Predict(t, options)), "../../AGENTS.md full, ../AGENTS.md shortened, AGENTS.md omitted"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := startup.Outcomes(options, nil)[cut][0].Sentence(); !strings.HasPrefix(got, "The host stops reading this at line 28: ") {
		t.Errorf("got %s", got)
	}

	options.Files = &startup.Files{Unsaved: map[string]string{cut: line}}
	if outcome := startup.Outcomes(options, nil)[cut][0]; outcome.State != startup.Full {
		t.Errorf("the unsaved text is short, yet %s", outcome.Sentence())
	}
}

func TestStartupInstructionsInSettings(t *testing.T) {
	expectLoaded(t, startuptest.Files{
		"home/.codex/config.toml": "developer_instructions = 'Be brief.'\ninstructions = 'Loses to the file.'\n",
		"work/.codex/config.toml": "model_instructions_file = 'base.md'\n", "work/.codex/base.md": "You load vans.",
	}, ".codex/base.md full, developer_instructions in ~/.codex/config.toml full", "")
}

// Many people keep ~/.codex among their dotfiles, behind a link.
func TestStartupPlanLeavesInstalledPluginsAlone(t *testing.T) {
	p := startuptest.Case{Want: "p:a shortened", Files: startuptest.Files{
		"home/.codex":          "-> ../dotfiles",
		"dotfiles/config.toml": "features.omit_skill_descriptions = false\n[plugins.'p@m']\n",
		"dotfiles/plugins/cache/m/p/1/.codex-plugin/plugin.json": `{"name": "p"}`,
		"dotfiles/plugins/cache/m/p/1/skills/a/SKILL.md":         startuptest.Described(2000),
	}}.Check(t, startupRules())
	if target := p.Items[len(p.Items)-1].Shorten; target != nil {
		t.Errorf("got the target %+v", target)
	}
}
