package claude

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/testdata/e2e/harness"
	"github.com/tokenstamp/tokenstamp/testdata/e2e/mock"
)

func pluginSource() string { return harness.Checkout("adapters/plugins/claude") }

func TestPluginIsValid(t *testing.T) {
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
	installsInProject := func(u *user) {
		u.Run(harness.Binary(), "install", "claude", "--project")
		u.Write(filepath.Join(u.Home, ".claude.json"), fmt.Sprintf(`{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, u.Project))
	}
	// Each returns the flags for Claude Code.
	ways := map[string]func(*user) []string{
		"from the checkout": func(*user) []string { return []string{"--plugin-dir", pluginSource()} },
		"for a project": func(u *user) []string {
			installsInProject(u)
			return nil
		},
		"twice": func(u *user) []string {
			u.Run(harness.Binary(), "install", "claude")
			installsInProject(u)
			return nil
		},
		"in another folder": func(u *user) []string {
			u.Env = append(u.Env, "CLAUDE_CONFIG_DIR="+filepath.Join(u.Home, "my config"))
			u.Run(harness.Binary(), "install", "claude")
			return nil
		},
		"off the PATH": func(u *user) []string {
			u.Run(harness.Binary(), "install", "claude")
			u.losesPath()
			return nil
		},
		"with the binary option": func(u *user) []string {
			u.losesPath()
			option := fmt.Sprintf(`{"pluginConfigs":{"tokenstamp@inline":{"options":{"binary":%q}}}}`, harness.Binary())
			u.Write(filepath.Join(u.Home, ".claude/settings.json"), option)
			return []string{"--plugin-dir", pluginSource()}
		},
	}
	for name, load := range ways {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			s := u.start(load(u)...)
			s.work("Build it.", "old")
			s.wantCut(s.compact(), "old")
			s.wantNotice("tokenstamp took the history")
		})
	}
}

func TestNotLoaded(t *testing.T) {
	cases := map[string]func(*user){
		"uninstalled": func(u *user) {
			u.Run(harness.Binary(), "install", "claude")
			u.Run(harness.Binary(), "uninstall", "claude")
		},
		"untrusted project": func(u *user) { u.Run(harness.Binary(), "install", "claude", "--project") },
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
	for _, scope := range []string{"installed", "from the checkout"} {
		t.Run(scope, func(t *testing.T) {
			u := newUser(t)
			var flags []string
			if scope == "installed" {
				u.Run(harness.Binary(), "install", "claude")
				u.losesPath()
			} else {
				flags = []string{"--plugin-dir", pluginSource()}
			}
			const skill = "skills/deploy/SKILL.md"
			u.Write(skill, "---\nname: deploy\ndescription: Deploys.\n---\nDeploy.\n")
			u.Run(harness.Binary(), "write")
			s := u.start(flags...)

			s.say("Read the skill.", reply(s.reads("read", skill)), reply(bash("start", "sleep 2")))
			r := s.say("Change it.", reply(mock.ToolUse("edit", "Edit", map[string]any{
				"file_path": filepath.Join(u.Project, skill), "old_string": "Deploy.\n", "new_string": "Deploy only on a Tuesday.\n",
			})))
			// Diagnostics come with a later request.
			for i := 0; i < 30 && r.count("stale-stamp") == 0; i++ {
				r = s.say("Wait.", reply(bash(fmt.Sprint("wait", i), "sleep 1")))
			}
			s.wantOnce(r, "stale-stamp")
		})
	}
}
