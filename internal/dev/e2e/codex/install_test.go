//go:build e2e

package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
)

const otherHook = `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}}`

func (u *user) trustProject() {
	u.configure(fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", u.Project))
}

func (u *user) addPlugin() {
	u.Run(codex(), "plugin", "marketplace", "add", harness.Checkout("adapters/plugins"))
	u.Run(codex(), "plugin", "add", "tokenstamp@tokenstamp")
}

func TestWaysToInstall(t *testing.T) {
	t.Parallel()
	forProject := func(u *user) {
		u.Tokenstamp("install", "codex", "--project")
		u.trustProject()
	}
	for name, install := range map[string]func(*user){
		"for a project": forProject,
		"for a project, under another PATH": func(u *user) {
			forProject(u)
			u.Env = append(u.Env, "PATH="+filepath.Dir(os.Getenv("E2E_NODE"))+":/usr/bin:/bin")
		},
		"for a project, in a worktree": func(u *user) {
			u.Run("git", "init")
			forProject(u)
			u.Run("git", "add", ".")
			u.Run("git", "-c", "user.name=Depot", "-c", "user.email=depot@example.com", "commit", "--message", "Start")
			u.Run("git", "worktree", "add", u.Project+"-branch")
			u.Project += "-branch"
		},
		"as a plugin": (*user).addPlugin,
		"twice": func(u *user) {
			u.Tokenstamp("install", "codex")
			forProject(u)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, directTools)
			install(u)
			u.trustHooks()
			u.work("alpha", true)
			u.exec()
			u.checkWork(u.restored(1), "alpha")
			harness.Contains(t, u.model.lastBody, `"name":"recall"`)
			if d := u.Doctor("codex"); !d.Get("trusted").Bool() || !d.Get("recallTool").Bool() || d.Get("installedTwice").Bool() != (name == "twice") {
				t.Errorf("doctor says %s", d)
			}
		})
	}
}

func TestInstallGrantsNoTrust(t *testing.T) {
	t.Parallel()
	u := newUser(t, directTools)
	harness.Contains(t, u.Tokenstamp("install", "codex"), "/hooks")
	u.compactsAlone(u.newThread())
	harness.Contains(t, u.Doctor("codex").Get("problems").Raw, "is not trusted")
}

// Doctor never runs Codex, so it has to work out the same from the files.
func TestDoctorAgreesWithCodex(t *testing.T) {
	t.Parallel()
	edit := func(old, fresh string) func(*user) {
		return func(u *user) { u.Write(u.hooksFile(), strings.Replace(u.Read(u.hooksFile()), old, fresh, 1)) }
	}
	link := func(u *user, path string) {
		moved := filepath.Join(u.t.TempDir(), "moved")
		harness.Must(u.t, os.Rename(path, moved))
		harness.Must(u.t, os.Symlink(moved, path))
	}
	nothing := func(*user) {}
	for _, c := range []struct {
		name                  string
		beforeAll, afterTrust func(*user)
		wantRunning           int
	}{
		{"after another hook", func(u *user) { u.Write(u.hooksFile(), otherHook) }, nothing, 2},
		{"in a linked folder", func(u *user) { link(u, filepath.Dir(u.config())) }, nothing, 2},
		{"in a linked file", func(u *user) {
			u.Write(u.hooksFile(), otherHook)
			link(u, u.hooksFile())
		}, nothing, 2},
		{"in a linked CODEX_HOME", func(u *user) {
			link(u, filepath.Dir(u.config()))
			u.Env = append(u.Env, "CODEX_HOME="+filepath.Dir(u.config()))
		}, nothing, 2},
		{"edited", nothing, edit("120", "121"), 1},
		{"with a byte order mark", nothing, edit("{", "\uFEFF{"), 0},
		{"with an unknown key", nothing, edit("{", `{"version": 1,`), 0},
		{"with hooks switched off", nothing, func(u *user) { u.configure("[features]\nhooks = false\n") }, 0},
		{"uninstalled", nothing, func(u *user) { u.Tokenstamp("uninstall", "codex") }, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := newUser(t, directTools)
			c.beforeAll(u)
			u.Tokenstamp("install", "codex")
			u.trustHooks()
			c.afterTrust(u)

			list := u.server().call("hooks/list", object{"cwds": []string{u.Project}})
			running := list.Get(`data.0.hooks.#(command%"*tokenstamp *")#|#(trustStatus=="trusted")#`).Array()
			if len(running) != c.wantRunning {
				t.Errorf("Codex runs %d of our hooks, want %d: %s", len(running), c.wantRunning, list)
			}
			d := u.Doctor("codex")
			if isFine := d.Get("installed").Bool() && d.Get("problems.#").Int() == 0; isFine != (c.wantRunning == 2) {
				t.Errorf("doctor says %s", d)
			}
		})
	}
}
