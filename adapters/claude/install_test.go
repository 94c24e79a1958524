package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
)

func TestInspect(t *testing.T) {
	const (
		userPlugin = "home/.claude/skills/tokenstamp/"
		off        = `{"enabledPlugins":{"tokenstamp@skills-dir":false}}`
		trusting   = `{"projects":{PROJECT:{"hasTrustDialogAccepted":true}}}`
	)
	tests := []struct {
		name          string
		user, project bool              // where it is installed
		files         map[string]string // written afterwards
		problem       string
		noTool        bool // although there is no problem
	}{
		{name: "not installed", files: map[string]string{"home/.claude/settings.json": `{"disableAllHooks":true}`}},
		{name: "for the user", user: true},
		{name: "trusted project", project: true, files: map[string]string{"home/.claude.json": trusting}},
		{name: "worktree of a trusted checkout", project: true, files: map[string]string{
			"project/.git":      "gitdir: ../main/.git/worktrees/project\n",
			"home/.claude.json": `{"projects":{MAIN:{"hasTrustDialogAccepted":true}}}`,
		}},
		{name: "untrusted project", project: true, problem: "not trusted"},
		{name: "in both", user: true, project: true, files: map[string]string{"home/.claude.json": trusting}, problem: "installed twice"},
		{name: "from a marketplace too", user: true, problem: "installed twice",
			files: map[string]string{"project/.claude/settings.json": `{"enabledPlugins":{"tokenstamp@team":true}}`}},
		{name: "disabled", user: true, files: map[string]string{"project/.claude/settings.local.json": off}, problem: "disabled in"},
		{name: "enabled again", user: true, files: map[string]string{
			"home/.claude/settings.json":    off,
			"project/.claude/settings.json": `{"enabledPlugins":{"tokenstamp@skills-dir":true}}`,
		}},
		{name: "no hooks", user: true, files: map[string]string{"project/.claude/settings.json": `{"disableAllHooks":true}`}, problem: "disableAllHooks"},
		{name: "broken settings", user: true, files: map[string]string{"home/.claude/settings.json": `{`}, problem: "settings.json"},
		{name: "another release", user: true, files: map[string]string{userPlugin + "hooks/register.js": "// old"}, problem: "not the one of this release"},
		{name: "tool denied", user: true, noTool: true, files: map[string]string{"project/.claude/settings.json": `{"permissions":{"deny":["mcp__*"]}}`}},
		{name: "policy", user: true, problem: "allowManagedHooksOnly in",
			files: map[string]string{"managed/managed-settings.d/10-hooks.json": `{"allowManagedHooksOnly":true}`}},
		{name: "deployed by policy", files: map[string]string{"managed/managed-settings.json": `{"allowManagedHooksOnly":true,"appendPlugins":["tokenstamp@team"]}`}, user: true},
		{name: "binary gone", user: true, files: map[string]string{userPlugin + "binary.txt": "/gone/tokenstamp"}, problem: "which is gone"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			root := t.TempDir()
			host, target := claudeIn(t, root)
			for forProject, wanted := range map[bool]bool{false: tt.user, true: tt.project} {
				if target.ForProject = forProject; wanted {
					mustInstall(t, host, target)
				}
			}
			project, _ := json.Marshal(filepath.ToSlash(target.Project))
			main, _ := json.Marshal(filepath.ToSlash(filepath.Join(root, "main")))
			for name, content := range tt.files {
				writeFile(t, filepath.Join(root, name), strings.NewReplacer("PROJECT", string(project), "MAIN", string(main)).Replace(content))
			}

			status := host.Inspect(target)
			if want := tt.user || tt.project; status.Installed != want {
				t.Errorf("installed = %v, want %v", status.Installed, want)
			}
			if want := status.Installed && (tt.problem == "" || tt.name == "another release") && !tt.noTool; tt.problem != "installed twice" && status.RecallTool != want {
				t.Errorf("recall tool = %v, want %v", status.RecallTool, want)
			}
			wantProblem(t, status, tt.problem)
		})
	}
}

// wantProblem checks that the one problem has some words in it, or with no words that there is none.
func wantProblem(t *testing.T, status install.Status, words string) {
	t.Helper()
	isAsWanted := len(status.Problems) == 0
	if words != "" {
		isAsWanted = len(status.Problems) == 1 && strings.Contains(status.Problems[0].What, words)
	}
	if !isAsWanted {
		t.Errorf("problems %q, want %q", status.Problems, words)
	}
}

func TestInspectAcceptsCRLF(t *testing.T) {
	host, target := claudeIn(t, t.TempDir())
	mustInstall(t, host, target)
	path := filepath.Join(target.Home, ".claude/skills/tokenstamp/hooks/register.js")
	code, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, path, strings.ReplaceAll(string(code), "\n", "\r\n"))
	if problems := host.Inspect(target).Problems; len(problems) > 0 {
		t.Errorf("problems %q, want none", problems)
	}
}

func TestInspectFromHome(t *testing.T) {
	host, target := claudeIn(t, t.TempDir())
	mustInstall(t, host, target)
	target.Project = target.Home
	if status := host.Inspect(target); len(status.Locations) != 1 || len(status.Problems) > 0 {
		t.Errorf("the user's plugin was taken for a project's: %+v", status)
	}
}

func TestLanguageServerOfEarlierReleaseGoes(t *testing.T) {
	for _, servers := range []string{"{}\n", `{"tokenstamp":{"command":"tokenstamp","extensionToLanguage":{".md":"markdown"}}}`} {
		host, target := claudeIn(t, t.TempDir())
		mustInstall(t, host, target)
		path := filepath.Join(target.Home, ".claude/skills/tokenstamp/.lsp.json")
		writeFile(t, path, servers)
		mustInstall(t, host, target)
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", servers)
		}
	}
}

func claudeIn(t *testing.T, root string) (host.Host, install.Target) {
	t.Helper()
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("PATH", "") // no host to ask for its version
	system := managedFolder
	managedFolder = func() string { return filepath.Join(root, "managed") }
	t.Cleanup(func() { managedFolder = system })
	host := Host()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return host, install.Target{Home: filepath.Join(root, "home"), Project: filepath.Join(root, "project"), Binary: binary}
}

func mustInstall(t *testing.T, host host.Host, target install.Target) {
	t.Helper()
	plan, err := host.Install(target)
	if err == nil {
		err = plan.Apply()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
