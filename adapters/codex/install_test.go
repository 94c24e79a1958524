package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
)

// A user has a home and, beside it, a project.
type user struct {
	install.Target
	t      *testing.T
	host   host.Host
	binary string // where the PATH has it
}

func newUser(t *testing.T) *user {
	t.Setenv("CODEX_HOME", "")
	u := &user{Target: install.Target{Home: t.TempDir(), Project: t.TempDir(), Binary: install.Program}, t: t}
	u.host = Host()
	u.binary = filepath.Join(u.Home, "bin", install.Program)
	if runtime.GOOS == "windows" {
		u.binary += ".exe"
	}
	u.must(os.Mkdir(filepath.Dir(u.binary), 0o755))
	u.must(os.WriteFile(u.binary, nil, 0o755))
	t.Setenv("PATH", filepath.Dir(u.binary))
	system := requirementsFile
	requirementsFile = func() string { return u.path("requirements.toml") }
	t.Cleanup(func() { requirementsFile = system })
	return u
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) apply(action func(host.Host, install.Target) (*install.Plan, error)) *install.Plan {
	u.t.Helper()
	plan, err := action(u.host, u.Target)
	u.must(err)
	u.must(plan.Apply())
	return plan
}

func (u *user) path(name string) string { return filepath.Join(u.Home, ".codex", name) }

func (u *user) write(name, content string) {
	u.must(os.MkdirAll(filepath.Dir(u.path(name)), 0o755))
	u.must(os.WriteFile(u.path(name), []byte(content), 0o600))
}

func (u *user) read(name string) string {
	content, err := os.ReadFile(u.path(name))
	u.must(err)
	return string(content)
}

// hook returns the command that install gives the user's hooks.
func (u *user) hook() string {
	if runtime.GOOS == "windows" {
		return "& '" + u.binary + "' --compact --host codex"
	}
	return u.binary + " --compact --host codex"
}

// commands returns the first command of each of an event's groups in the user's hooks.json.
func (u *user) commands(event string) string {
	return fmt.Sprint(gjson.Get(u.read("hooks.json"), "hooks."+event+".#.hooks.0.command").Value())
}

// trust returns the entries that trust the user's hooks.
func (u *user) trust() string {
	var toml strings.Builder
	for _, event := range hookedEvents {
		for _, hook := range ourHandlers(gjson.Get(u.read("hooks.json"), "hooks"), event) {
			fmt.Fprintf(&toml, "[hooks.state.%q]\ntrusted_hash = %q\n", hook.trustKey(u.path("hooks.json")), hook.hash())
		}
	}
	return toml.String()
}

func TestUninstallGivesTheFileBack(t *testing.T) {
	const spaced = "{\n    \"description\": \"Mes crochets \\u00e9 <ü>\",\n    \"hooks\": {\n        \"SessionStart\": [\n" +
		"            { \"hooks\": [{ \"type\": \"command\", \"command\": \"date\", \"timeout\": 1e1 }] }\n        ]\n    }\n}\n"
	for name, original := range map[string]string{
		"spaces":           spaced,
		"tabs":             strings.ReplaceAll(spaced, "    ", "\t"),
		"CRLF":             strings.ReplaceAll(spaced, "\n", "\r\n"),
		"BOM":              "\uFEFF" + spaced,
		"no final newline": strings.TrimSpace(spaced),
		"one line":         gjson.Get(spaced, "@ugly").Raw,
		"no hooks":         `{"description": "none yet"}`,
	} {
		t.Run(name, func(t *testing.T) {
			wantRoundTrip(t, "hooks.json", original, func(s install.Status) bool { return s.Installed })
		})
	}
}

// wantRoundTrip installs twice over a file of the user's, and wants it back unchanged after an uninstall.
func wantRoundTrip(t *testing.T, file, original string, works func(install.Status) bool) {
	t.Helper()
	u := newUser(t)
	u.write(file, original)
	u.apply(host.Host.Install)
	installed := u.read(file)
	bareEndings := func(text string) int { return strings.Count(text, "\n") - strings.Count(text, "\r\n") }
	mixesEndings := strings.Contains(original, "\r\n") && bareEndings(installed) != bareEndings(original)
	if !works(u.host.Inspect(u.Target)) || mixesEndings {
		t.Errorf("install wrote %q", installed)
	}
	if again := u.apply(host.Host.Install); len(again.Changes) > 0 {
		t.Error("a second install changed the file")
	}
	u.apply(host.Host.Uninstall)
	if got := u.read(file); got != original {
		t.Errorf("got %q\nwant %q", got, original)
	}
}

func TestParseOurCommand(t *testing.T) {
	for line, want := range map[string]string{
		"tokenstamp --compact":                                   "NEW --compact",
		"tokenstamp hook codex":                                  "NEW hook codex",
		"A=1 '/my bin/tokenstamp' compact --budget 9 2>>$HOME/x": "A=1 NEW compact --budget 9 2>>$HOME/x",
		"/opt/ts --compact --host codex":                         "NEW --compact --host codex",
		"tokenstamp compact notes.jsonl":                         "",
		`tokenstamp compact --budget 9 "$LOG"`:                   "",
		"tokenstamp compact --input log --output report":         "",
		"tokenstamp compact < log":                               "",
		"tokenstamp --compact > report.json":                     "",
		"tokenstamp compact --emit native":                       "",
		"tokenstamp --compact --host codex event.json":           "",
		"tokenstamp hook codex --output reply.json":              "",
		"tokenstamp hook":                                        "",
		"tokenstamp hook claude":                                 "",
		"tokenstamp compact --host opencode":                     "",
		`tokenstamp compact --budget "$B" --host=codex`:          `NEW compact --budget "$B" --host=codex`,
		`"C:\My Tools\tokenstamp.exe" --compact --host codex`:    "NEW --compact --host codex",
		`& 'C:\My Tools\tokenstamp.exe' hook codex`:              "NEW hook codex",
		`& 'C:\My Tools\tokenstamp.exe' compact log.jsonl`:       "",
		"tokenstamp --check":                                     "",
		`notify "tokenstamp compact done"`:                       "",
		"tokenstamp --compact | tee log":                         "",
		"tokenstamp --compact; backup":                           "",
		"tokenstamp '":                                           "",
	} {
		got := ""
		if command, ok := parseOurCommand(line); ok {
			got = command.before + "NEW" + command.after
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestReinstallKeepsTheUsersFlags(t *testing.T) {
	u := newUser(t)
	u.Binary = "/old place/tokenstamp"
	u.apply(host.Host.Install)
	u.write("hooks.json", strings.ReplaceAll(u.read("hooks.json"), "--host codex", "--host codex --budget 9000"))
	u.Binary = install.Program
	u.apply(host.Host.Install)
	if got := u.commands("SessionStart"); got != "["+u.hook()+" --budget 9000]" {
		t.Errorf("got %s", got)
	}
}

// The hash is one that Codex 0.177.3 gave for this hook.
func TestHash(t *testing.T) {
	events := gjson.Parse(`{"SessionStart":[{"matcher":"compact|resume","hooks":[
		{"type":"command","command":"tokenstamp --compact","timeout":60,"additionalContextLimit":0}]}]}`)
	const want = "sha256:28d3c23a110884627aa07ea5432ca73bf99e28ece33b2b00e40f9390a6563d14"
	if got := ourHandlers(events, "SessionStart")[0].hash(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestInspect(t *testing.T) {
	edit := func(name, old, fresh string) func(*user) {
		return func(u *user) { u.write(name, strings.Replace(u.read(name), old, fresh, 1)) }
	}
	add := func(toml string) func(*user) {
		return func(u *user) { u.write("config.toml", u.read("config.toml")+toml) }
	}
	requires := func(toml string) func(*user) {
		return func(u *user) { u.write("requirements.toml", toml) }
	}
	gone := filepath.Join(t.TempDir(), install.Program)
	for problem, change := range map[string]func(*user){
		"allow_managed_hooks_only":         requires("allow_managed_hooks_only = true\n"),
		"a policy blocks the hooks: they":  requires("[features]\nhooks = false\n"),
		"a policy blocks the recall tool":  requires("[mcp_servers.docs]\nidentity = { command = 'docs' }\n"),
		"":                                 add(""),
		"is not trusted":                   func(u *user) { u.write("config.toml", "") },
		"has changed since it was trusted": edit("hooks.json", "120", "60"),
		"has no recall tool":               edit("config.toml", "mcp_servers.tokenstamp", "mcp_servers.other"),
		"does not get the variables":       edit("config.toml", "XDG_DATA_HOME", "OTHER"),
		gone + ", which is gone":           edit("config.toml", "command = ", "command = '"+gone+"' # "),
		"have their own data folder":       edit("hooks.json", "codex\",\n            \"timeout\": 120,\n            \"add", "codex --data-dir /d\", \"add"),
		"is switched off":                  add("enabled = false\n"),
		"runs no hooks":                    add("[features]\nhooks = false\n"),
		"config.toml cannot be parsed":     add("["),
		"hooks.json cannot be parsed":      edit("hooks.json", "{", ""),
		`has keys besides "hooks"`:         edit("hooks.json", "{", `{"version": 1,`),
		"byte order mark":                  edit("hooks.json", "{", "\uFEFF{"),
		"lets Codex cut":                   edit("hooks.json", `Limit": 0`, `Limit": 2500`),
		"has no SessionStart hook":         edit("hooks.json", "SessionStart", "Stop"),
		"restored twice":                   add("[plugins.\"save-token-jev@local\"]\nenabled = true\n"),
		"installed twice":                  add("[[hooks.SessionStart]]\nhooks = [{type = 'command', command = 'tokenstamp hook codex'}]\n"),
		"the project is not trusted": func(u *user) {
			u.apply(host.Host.Uninstall)
			u.ForProject = true
			u.apply(host.Host.Install)
		},
	} {
		u := newUser(t)
		u.apply(host.Host.Install)
		u.write("config.toml", u.read("config.toml")+u.trust())
		change(u)
		problems := u.host.Inspect(u.Target).Problems
		if (problem == "") != (len(problems) == 0) || !strings.Contains(fmt.Sprint(problems), problem) {
			t.Errorf("want %q, got %q", problem, problems)
		}
	}
}

func TestPowerShellGetsTheCallOperator(t *testing.T) {
	const binary = `C:\Users\O'Neil’s $HOME\tokenstamp.exe`
	old, _ := parseOurCommand(`"C:\old\tokenstamp.exe" --compact --host codex --budget 9`)
	line, _ := old.starting(binary, "windows")
	if want := `& 'C:\Users\O''Neil’’s $HOME\tokenstamp.exe' --compact --host codex --budget 9`; line != want {
		t.Errorf("got %s", line)
	}
	again, ok := parseOurCommand(line)
	if byName, _ := again.starting("tokenstamp", "windows"); !ok || again.program != binary || byName != "tokenstamp --compact --host codex --budget 9" {
		t.Errorf("read back as %+v", again)
	}
}

func TestTheUsersOwnHookStays(t *testing.T) {
	const original = `{"hooks":{"PreCompact":[{"hooks":[{"type":"command","command":"tokenstamp compact notes.jsonl"}]}]}}`
	u := newUser(t)
	u.write("hooks.json", original)
	u.apply(host.Host.Install)
	if got := u.commands("PreCompact"); got != "[tokenstamp compact notes.jsonl "+u.hook()+"]" {
		t.Errorf("installed %s", got)
	}
	u.apply(host.Host.Uninstall)
	if got := u.read("hooks.json"); got != original {
		t.Errorf("left %s", got)
	}
}

func TestHooksDoNotDependOnThePath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows gives every program the user's PATH")
	}
	u := newUser(t)
	u.apply(host.Host.Install)
	if got := gjson.Get(u.read("hooks.json"), "hooks.PreCompact.0.hooks.0.command").Str; got != u.binary+" --compact --host codex" {
		t.Errorf("the user's hook is %s", got)
	}
	u.write("hooks.json", strings.ReplaceAll(u.read("hooks.json"), u.binary, install.Program))
	if problems := fmt.Sprint(u.host.Inspect(u.Target).Problems); !strings.Contains(problems, "without your PATH") {
		t.Errorf("a bare name has the problems %s", problems)
	}

	u.ForProject = true
	u.apply(host.Host.Install)
	shared, _ := os.ReadFile(hooksFile(u.Target))
	if got := gjson.GetBytes(shared, "hooks.PreCompact.0.hooks.0.command").Str; got != `PATH="$PATH:$HOME/"bin tokenstamp --compact --host codex` {
		t.Errorf("the project's hook is %s", got)
	}
	if again := u.apply(host.Host.Install); len(again.Changes) > 0 {
		t.Errorf("a second install changes %v", again.Changes)
	}
}
