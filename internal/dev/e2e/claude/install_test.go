//go:build e2e

package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/harness"
	"github.com/tokenstamp/tokenstamp/internal/dev/e2e/mock"
)

func pluginSource() string { return harness.Checkout("adapters/plugins/claude") }

func (u *user) loadsFromCheckout() { u.flags = []string{"--plugin-dir", pluginSource()} }

func (u *user) installsOffThePath() {
	u.installs()
	u.LosePath()
}

func TestPluginIsValid(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	for _, dir := range []string{pluginSource(), filepath.Join(u.Home, ".claude/skills/tokenstamp")} {
		if report := u.Run(cli(), "plugin", "validate", dir); !strings.Contains(report, "session.compact") {
			t.Errorf("no hook is found in %s:\n%s", dir, report)
		}
	}
	if list := u.Run(cli(), "plugin", "list"); !strings.Contains(list, "tokenstamp@skills-dir") {
		t.Errorf("the plugin is not listed:\n%s", list)
	}
}

func TestWaysToLoad(t *testing.T) {
	t.Parallel()
	installsInProject := func(u *user) {
		u.installs("--project")
		u.Write(filepath.Join(u.Home, ".claude.json"), fmt.Sprintf(`{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, u.Project))
	}
	ways := map[string]func(*user){
		"from the checkout": (*user).loadsFromCheckout,
		"off the PATH":      (*user).installsOffThePath,
		"for a project":     installsInProject,
		"twice": func(u *user) {
			u.installs()
			installsInProject(u)
		},
		"in another folder": func(u *user) {
			u.Env = append(u.Env, "CLAUDE_CONFIG_DIR="+filepath.Join(u.Home, "my config"))
			u.installs()
		},
		"with the binary option": func(u *user) {
			u.loadsFromCheckout()
			u.LosePath()
			option := fmt.Sprintf(`{"pluginConfigs":{"tokenstamp@inline":{"options":{"binary":%q}}}}`, harness.Binary())
			u.Write(filepath.Join(u.Home, ".claude/settings.json"), option)
		},
	}
	for name, load := range ways {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			load(u)
			s := u.start()
			s.work("Build it.", "old")
			s.wantCut(s.compact(), "old")
			s.wantNotice("took the history")
		})
	}
}

func TestNotLoaded(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*user){
		"uninstalled": func(u *user) {
			u.installs()
			u.Tokenstamp("uninstall", "claude")
		},
		"untrusted project": func(u *user) { u.installs("--project") },
	}
	for name, prepare := range cases {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			prepare(u)
			s := u.start()
			s.work("Build it.", "old")
			s.wantOnce(s.compact(), hostSummary)
			if len(s.notices) > 0 {
				t.Errorf("the plugin speaks: %q", s.notices)
			}
		})
	}
}

func TestAgentHearsOfStaleStamp(t *testing.T) {
	t.Parallel()
	ways := map[string]func(*user){"from the checkout": (*user).loadsFromCheckout, "off the PATH": (*user).installsOffThePath}
	for name, load := range ways {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			load(u)
			const skill = "skills/deploy/SKILL.md"
			u.Write(skill, "---\nname: deploy\ndescription: Deploys.\n---\nDeploy.\n")
			u.Tokenstamp("write")
			s := u.start()

			edits := func(id, path, old, next string) mock.Reply {
				return reply(mock.ToolUse(id, "Edit", map[string]any{"file_path": filepath.Join(u.Project, path), "old_string": old, "new_string": next}))
			}
			r := s.say("Change it.", reply(s.reads("read", skill)), edits("edit", skill, "Deploy.\n", "Deploy only on a Tuesday.\n"))
			s.wantOnce(r, "stale-stamp", "run: tokenstamp --write "+skill)

			u.Tokenstamp("write")
			const plain = "skills/plain/SKILL.md"
			u.Write(plain, "---\nname: plain\ndescription: Has no stamp.\n---\nWait.\n")
			r = s.say("And the other.", reply(s.reads("other", plain)), edits("unstamped", plain, "Wait.\n", "Wait a while.\n"))
			s.wantOnce(r, "tokenstamp check:")
		})
	}
}

func TestUsersMarkdownServerStarts(t *testing.T) {
	t.Parallel()
	u := newUserWithPlugin(t)
	theirs := filepath.Join(u.Home, ".claude/skills/writing")
	started := filepath.Join(u.Project, "started")
	u.Write(theirs+"/.claude-plugin/plugin.json", `{"name":"writing","version":"1.0.0","description":"Checks prose."}`)
	u.Write(theirs+"/.lsp.json", fmt.Sprintf(`{"prose":{"command":"sh","args":["-c","touch \"$0\"; exec tokenstamp --lsp",%q],
		"extensionToLanguage":{".md":"markdown"}}}`, started))

	s := u.start()
	s.say("Wait.", reply(bash("start", "sleep 1")))
	s.say("Write.", reply(mock.ToolUse("write", "Write", map[string]any{"file_path": filepath.Join(u.Project, "notes.md"), "content": "Notes.\n"})),
		reply(bash("wait", "for i in $(seq 300); do [ -e started ] || sleep 0.1; done")))
	if _, err := os.Stat(started); err != nil {
		t.Error("the user's server has not started")
	}
}
