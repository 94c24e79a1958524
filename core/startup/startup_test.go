package startup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// newProject writes files into a checkout, and returns the options for it alone.
func newProject(t *testing.T, tree map[string]string) Options {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	tree[".git/HEAD"] = ""
	for path, text := range tree {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return Options{Folder: root}
}

func described(chars int) string {
	return "---\ndescription: " + strings.Repeat("x", chars) + "\n---\n"
}

func statesOf(t *testing.T, options Options) string {
	t.Helper()
	report, err := Predict(options)
	if err != nil {
		t.Fatal(err)
	}
	var states []string
	for _, item := range report.Hosts[0].Items {
		if item.Path != "" {
			states = append(states, item.Name+" "+string(item.State))
		}
	}
	return strings.Join(states, ", ")
}

// Claude Code's own skills leave 1,686 of 8,000 characters. A later, shorter description still gets in.
func TestClaudeBudgetGoesByModel(t *testing.T) {
	options := newProject(t, map[string]string{
		".claude/skills/a/SKILL.md": described(1000),
		".claude/skills/b/SKILL.md": described(1000),
		".claude/skills/c/SKILL.md": described(600),
	})
	const tight, roomy = "a full, b name-only, c full", "a full, b full, c full"
	for model, want := range map[string]string{
		"claude-sonnet-4-5": tight, "claude-haiku-4-5-20251001": tight, "claude-opus-4-20250514": tight, "claude-3-7-sonnet": tight,
		"claude-sonnet-4-6[1m]": roomy, "claude-opus-4-7": roomy, "claude-opus-4-10": roomy, "opus": roomy, "": roomy,
	} {
		options.Host, options.Models = "claude", map[string]string{"claude": model}
		if got := statesOf(t, options); got != want {
			t.Errorf("%s: got %s, want %s", model, got, want)
		}
	}
}

func TestCodexStopsInTheNearestFile(t *testing.T) {
	line := strings.Repeat("x", 99) + "\n"
	options := newProject(t, map[string]string{
		"AGENTS.md":     strings.Repeat(line, 300),
		"a/AGENTS.md":   strings.Repeat(line, 50),
		"a/b/AGENTS.md": line,
	})
	cut := filepath.Join(options.Folder, "a", "AGENTS.md")
	options.Host, options.Folder = "codex", filepath.Join(options.Folder, "a", "b")
	if got, want := statesOf(t, options), "../../AGENTS.md full, ../AGENTS.md shortened, AGENTS.md omitted"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := Fates(options, nil)[cut][0].Sentence(); !strings.HasPrefix(got, "Codex stops reading this at line 28: ") {
		t.Errorf("got %s", got)
	}

	options.Files = &loading.Files{Unsaved: map[string]string{cut: line}}
	if fate := Fates(options, nil)[cut][0]; fate.State != loading.Full {
		t.Errorf("the unsaved text is short, yet %s", fate.Sentence())
	}
}

// Users install a marketplace's plugins one by one, so two that each fit lose nothing.
func TestPluginsAreInstalledApart(t *testing.T) {
	tree := map[string]string{}
	for plugin, skills := range map[string]int{"one": 1, "two": 1, "large": 2} {
		tree[plugin+"/.claude-plugin/plugin.json"] = "{}"
		for i := range skills {
			tree[fmt.Sprintf("%s/skills/%s%d/SKILL.md", plugin, plugin, i)] = described(1000)
		}
	}
	options := newProject(t, tree)
	options.Host, options.Models = "claude", map[string]string{"claude": "claude-sonnet-4-5"}
	skills, _ := filepath.Glob(filepath.Join(options.Folder, "*", "skills", "*", "SKILL.md"))

	fates := Fates(options, skills)
	for _, file := range skills {
		fate := fates[file][0]
		if !fate.IfInstalled || fate.IsLoss() != (fate.Name == "large1") {
			t.Errorf("%s: %s", fate.Name, fate.Sentence())
		}
	}
}

func TestCirclesOfLinksEnd(t *testing.T) {
	options := newProject(t, map[string]string{".claude/rules/a/rule.md": "Be brief.\n"})
	for _, name := range []string{"x", "y"} {
		if err := os.Symlink("..", filepath.Join(options.Folder, ".claude/rules/a", name)); err != nil {
			t.Skip(err)
		}
	}
	report, _ := Predict(options)
	if problems := report.problems(); len(problems) != 2 || !strings.Contains(problems[0], "is a link back") {
		t.Errorf("got %q", problems)
	}
	if got := statesOf(t, options); got != ".claude/rules/a/rule.md full" {
		t.Errorf("got %s", got)
	}
}
