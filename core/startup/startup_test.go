package startup_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/claude"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/dev/startuptest"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Users install a marketplace's plugins one by one, so two that each fit lose nothing.
func TestPluginsAreInstalledApart(t *testing.T) {
	all := startuptest.Files{}
	for plugin, skills := range map[string]int{"one": 1, "two": 1, "large": 2} {
		all["work/"+plugin+"/.claude-plugin/plugin.json"] = "{}"
		for i := range skills {
			all[fmt.Sprintf("work/%s/skills/%s%d/SKILL.md", plugin, plugin, i)] = startuptest.Described(1000)
		}
	}
	options := startuptest.Write(t, claude.Host().Startup, all)
	options.Models = map[string]string{options.Host: "claude-sonnet-4-5"}
	skills, _ := filepath.Glob(filepath.Join(options.Folder, "*", "skills", "*", "SKILL.md"))

	outcomes := startup.Outcomes(options, skills)
	for _, file := range skills {
		outcome := outcomes[file][0]
		if !outcome.IfInstalled || outcome.IsLoss() != (outcome.Name == "large1") {
			t.Errorf("%s: %s", outcome.Name, outcome.Sentence())
		}
	}
}

func TestCirclesOfLinksEnd(t *testing.T) {
	startuptest.Case{
		Files: startuptest.Files{"work/.claude/rules/a/rule.md": "Be brief.\n", "work/.claude/rules/a/x": "-> ..", "work/.claude/rules/a/y": "-> .."},
		Want:  ".claude/rules/a/rule.md full", Problem: "is a link back",
	}.Check(t, claude.Host().Startup)
}

// The repository names made-up private files in every way that some host follows. Only their texts hold the word "walnut".
func TestRepositoryReachesNothingOutside(t *testing.T) {
	const paragraph = "The spare key of the walnut cabinet lies under the third flower pot from the left, behind the shed by the old gate.\n"
	const skill = "---\nname: walnut\ndescription: Private.\nmode: subagent\n---\n" + paragraph
	for name, pointers := range map[string]startuptest.Files{
		"links to instructions": {"CLAUDE.md": "-> ../home/private/a.md", "AGENTS.md": "-> ../home/private/b.md"},
		"imports":               {"CLAUDE.md": "@~/private/a.md @../home/private/b.md"},
		"a folder of rules":     {".claude/rules": "-> ../../home/private"},
		"folders of skills":     {".claude/skills": "-> $ROOT/home/private/skills", ".agents/skills": "-> ../../home/private/skills"},
		"a sub-agent":           {".claude/agents/x.md": "-> ../../../home/private/skills/one/SKILL.md"},
		"a glob":                {"opencode.json": `{"instructions": ["../home/private/*.md"]}`},
		"a glob through a link": {"opencode.json": `{"instructions": ["docs/*.md"]}`, "docs": "-> ../home/private"},
		"a path to skills":      {"opencode.json": `{"skills": ["~/private/skills"]}`},
		"a fallback name":       {".codex/config.toml": `project_doc_fallback_filenames = ["../home/private/a.md"]`},
		"links to settings":     {".claude/settings.json": "-> ../../home/private/keys.json", "opencode.json": "-> ../home/private/keys.json"},
		"broken settings":       {".codex/config.toml": "-> ../../home/private/keys.toml"},
		"a marketplace": {".claude/settings.json": `{"enabledPlugins": {"p@m": true},
			"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "../home/private"}}}}`},
		"a plugin's source": {
			".claude/settings.json":           `{"enabledPlugins": {"p@m": true}, "extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "."}}}}`,
			".claude-plugin/marketplace.json": `{"plugins": [{"name": "p", "source": "./../home/private"}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			all := startuptest.Files{
				"home/private/a.md": paragraph + "\n@walnut.md\n", "home/private/b.md": paragraph,
				"home/private/skills/one/SKILL.md": skill, "home/private/skills/two/SKILL.md": skill,
				"home/private/keys.json":                       `{"model": "walnut", "enabledPlugins": {"walnut@m": true}, "agent": {"walnut": {"mode": "all"}}}`,
				"home/private/keys.toml":                       "walnut = 1\nwalnut = 2\n",
				"home/private/.claude-plugin/plugin.json":      `{"name": "walnut"}`,
				"home/private/.claude-plugin/marketplace.json": `{"plugins": [{"name": "p", "source": "./"}]}`,
				"home/.codex/config.toml":                      "[projects.'$ROOT/work']\ntrust_level = 'trusted'\n",
			}
			for path, text := range pointers {
				all["work/"+path] = text
			}
			options := startuptest.Write(t, startup.Rules{}, all)
			options.Hosts, options.Host = hosts.StartupRules(), ""
			if text := allViews(t, options); strings.Contains(text, "walnut") {
				t.Errorf("a private text is shown:\n%s", text)
			}

			options.Home = ""
			text := allViews(t, options)
			if strings.Contains(text, "walnut") || !strings.Contains(text, "outside the root") {
				t.Errorf("want the project alone, and a word on what is left out:\n%s", text)
			}
			report, _ := startup.Predict(options)
			for _, file := range report.Files() {
				if !files.Within(options.Folder, file) {
					t.Errorf("%s was read", file)
				}
			}
		})
	}
}

func allViews(t *testing.T, options startup.Options) string {
	t.Helper()
	report, err := startup.Predict(options)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	view := startup.View{Report: report, All: true}
	repeats := view.FindRepeats()
	if err := errors.Join(view.Text(&out), view.Markdown(&out), view.JSON(&out), repeats.Text(&out), repeats.JSON(&out)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPlan(t *testing.T) {
	const limit = 1000 // for one description
	for name, tc := range map[string]struct {
		lengths []int
		excess  int
		want    []int
	}{
		"it fits":                        {[]int{900, 300}, -5, []int{0, 0}},
		"one is enough":                  {[]int{300, 900, 500}, 100, []int{0, 800, 0}},
		"the fewest":                     {[]int{900, 700, 500, 300}, 1000, []int{300, 300, 0, 0}},
		"one over the limit":             {[]int{1500, 900}, 0, []int{1000, 0}},
		"the longest asks for the most":  {[]int{1000, 1500}, 300, []int{0, 700}},
		"all go below the useful length": {[]int{900, 700, 50}, 1400, []int{100, 100, 0}},
		"too many skills":                {[]int{900, 700}, 1590, []int{0, 0}},
	} {
		items := make([]startup.Item, len(tc.lengths))
		var descriptions []startup.Description
		for i, length := range tc.lengths {
			descriptions = append(descriptions, startup.Description{Item: &items[i], Length: length, Capped: min(length, limit), Cost: func(n int) int { return n }})
		}
		startup.Plan(descriptions, tc.excess, startup.Target{})
		got := make([]int, len(items))
		for i, item := range items {
			if item.Shorten != nil {
				got[i] = item.Shorten.Target
			}
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
