package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

func TestInspect(t *testing.T) {
	const user, project = "home/.config/opencode/", "project/"
	const manifest = `{"name": "opencode-tokenstamp"}`
	tests := []struct {
		name      string
		files     map[string]string
		locations int
		problem   string
	}{
		{"other plugins", map[string]string{user + "opencode.json": `{"plugins": ["opencode-tokenstamp-fork", "./none"]}`}, 0, ""},
		{"package", map[string]string{user + "opencode.jsonc": "\uFEFF// mine\r\n{\"plugins\": [\"opencode-tokenstamp@0.1.0\",]}"}, 1, ""},
		{"folder", map[string]string{
			project + "opencode.json": `{"plugins": [{"package": "./ours"}]}`, project + "ours/package.json": manifest,
		}, 1, ""},
		{"twice", map[string]string{
			user + "opencode.json":    `{"plugins": ["opencode-tokenstamp"]}`,
			project + "opencode.json": `{"plugins": ["./ours"]}`, project + "ours/package.json": manifest,
		}, 2, "installed twice"},
		{"disabled", map[string]string{project + ".opencode/opencode.json": `{"plugins": ["-tokenstamp"]}`}, 0, "disabled"},
		{"outdated", map[string]string{user + "plugins/tokenstamp/index.js": "export default {};"}, 1, "not the one of this release"},
		{"broken settings", map[string]string{project + "opencode.json": `{"plugins": [`}, 0, "opencode.json"},
	}
	host := Host()
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("OPENCODE_CONFIG_DIR", "")
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			dir, files := t.TempDir(), fstest.MapFS{}
			for name, text := range test.files {
				files[name] = &fstest.MapFile{Data: []byte(text)}
			}
			if err := os.CopyFS(dir, files); err != nil {
				t.Fatal(err)
			}
			status := host.Inspect(install.Target{Home: filepath.Join(dir, "home"), Project: filepath.Join(dir, project)})
			if len(status.Locations) != test.locations {
				t.Errorf("found in %v, want %d places", status.Locations, test.locations)
			}
			named := slices.ContainsFunc(status.Problems, func(p install.Problem) bool { return strings.Contains(p.What, test.problem) })
			if named != (test.problem != "") {
				t.Errorf("the problems are %q, want %q", status.Problems, test.problem)
			}
		})
	}
}

func TestInspectSeesThatTheToolIsDenied(t *testing.T) {
	for rules, want := range map[string]bool{
		`"permissions": []`: true,
		`"permissions": [{"action": "recall", "resource": "*", "effect": "ask"}]`:  true,
		`"permissions": [{"action": "recall", "resource": "a", "effect": "deny"}]`: true,
		`"permissions": [{"action": "rec*", "resource": "*", "effect": "deny"}]`:   false,
		`"permission": {"recall": "deny"}`:                                         false,
		`"permission": {"*": "deny", "recall": "allow"}`:                           true,
	} {
		dir := t.TempDir()
		t.Setenv("OPENCODE_CONFIG_DIR", dir)
		config := `{"plugins": ["opencode-tokenstamp"], ` + rules + `}`
		if err := os.WriteFile(filepath.Join(dir, "opencode.json"), []byte(config), 0o644); err != nil {
			t.Fatal(err)
		}
		var status install.Status
		inspect(&status, install.Target{Home: dir, Project: t.TempDir()})
		if status.RecallTool != want {
			t.Errorf("%s: has the tool = %v", rules, status.RecallTool)
		}
	}
}
