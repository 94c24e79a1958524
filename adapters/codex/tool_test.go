package codex

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
)

func TestTheServerGetsEveryVariableThatLocatesTheStore(t *testing.T) {
	if got, want := fmt.Sprint(pluginServer().Get("env_vars").Value()), fmt.Sprint(settings.DataDirVariables()); got != want {
		t.Errorf("the plugin names %s, want %s", got, want)
	}
}

func TestUninstallGivesTheConfigBack(t *testing.T) {
	const config = "# Réglages\nmodel = \"gpt-5.5\" # mine\nnotes = \"\"\"\n[mcp_servers.tokenstamp]\n\"\"\"\n\n[mcp_servers.tokenstamp2]\n  args = [\n    \"a\",\n  ]\n"
	for name, original := range map[string]string{
		"plain":            config,
		"CRLF":             strings.ReplaceAll(config, "\n", "\r\n"),
		"mixed endings":    strings.Replace(config, "\n", "\r\n", 1),
		"BOM":              "\uFEFF" + config,
		"no final newline": strings.TrimSpace(config),
		"blank lines":      "\n" + config + "\n\n",
		"a last comment":   config + "# the end",
	} {
		t.Run(name, func(t *testing.T) {
			wantRoundTrip(t, "config.toml", original, func(s install.Status) bool { return s.RecallTool })
		})
	}
}

func TestReinstallKeepsTheUsersSettingsOfTheServer(t *testing.T) {
	const other = "# Another.\n[mcp_servers.other]\ncommand = 'other'\n"
	u := newUser(t)
	u.Binary = `/new place/it's/tokenstamp`
	u.write("config.toml", `[mcp_servers."tokenstamp"]
command = "/gone/tokenstamp"
args = ["mcp", "--data-dir", "/d"]
env_vars = [
  "MINE",
]

[mcp_servers.tokenstamp.tools.recall]
approval_mode = "prompt"

`+other)
	u.apply(host.Host.Install)
	config, err := parseConfig(u.read("config.toml"))
	u.must(err)
	got := config.Get(serverKey + ".[command,args.2,env_vars.0,env_vars.1,omit_tools_from.0,tools.recall.approval_mode]").Raw
	if want := `["/new place/it's/tokenstamp","/d","MINE","TOKENSTAMP_DATA_DIR","deferred","prompt"]`; got != want {
		t.Errorf("got %s", got)
	}
	u.apply(host.Host.Uninstall)
	if got := u.read("config.toml"); got != other {
		t.Errorf("left %q", got)
	}
}

func TestAConfigThatCannotTakeTheServerIsLeftAlone(t *testing.T) {
	for original, note := range map[string]string{
		"[mcp_servers.tokenstamp]\ncommand = 'mine'\n":     "another server named tokenstamp",
		"mcp_servers = { other = { command = 'mine' } }\n": "servers are defined inline",
	} {
		u := newUser(t)
		u.write("config.toml", original)
		notes := fmt.Sprint(u.apply(host.Host.Install).Notes)
		u.apply(host.Host.Uninstall)
		if got := u.read("config.toml"); got != original || !strings.Contains(notes, note) {
			t.Errorf("left %q, and said %s", got, notes)
		}
	}
}

func TestTheFixForInlineServersWorks(t *testing.T) {
	const inline = "mcp_servers = { other = { command = 'mine' }%s }\n"
	u := newUser(t)
	u.write("config.toml", fmt.Sprintf(inline, ""))
	u.apply(host.Host.Install)
	_, entry, _ := strings.Cut(fmt.Sprint(u.host.Inspect(u.Target).Problems), "after a comma: ")
	u.write("config.toml", fmt.Sprintf(inline, ", "+strings.TrimSuffix(entry, "}]")))
	if s := u.host.Inspect(u.Target); !s.RecallTool || strings.Contains(fmt.Sprint(s.Problems), "recall tool") {
		t.Errorf("with %s: %+v", entry, s)
	}
}

func TestTheToolGetsTheHooksDataFolder(t *testing.T) {
	u := newUser(t)
	u.apply(host.Host.Install)
	u.write("hooks.json", strings.ReplaceAll(u.read("hooks.json"), "--host codex", "--host codex --data-dir '/my data'"))
	u.apply(host.Host.Install)
	config, _ := parseConfig(u.read("config.toml"))
	if got := config.Get(serverKey + ".args").Raw; got != `["mcp","--data-dir","/my data"]` {
		t.Errorf("the server's args are %s", got)
	}
}

func TestAProjectsServerStartsUnderAnotherPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows gives every program the user's PATH")
	}
	u := newUser(t)
	u.must(os.WriteFile(u.binary, []byte("#!/bin/sh\nprintf '<%s>' \"$@\""), 0o755))
	u.ForProject = true
	u.must(os.Mkdir(settingsFolder(u.Target), 0o755))
	u.must(os.WriteFile(configFile(u.Target), []byte("[mcp_servers.tokenstamp]\ncommand = 'tokenstamp'\nargs = ['mcp', '--data-dir', '/my data']\n"), 0o644))
	u.apply(host.Host.Install)

	text, err := os.ReadFile(configFile(u.Target))
	u.must(err)
	config, _ := parseConfig(string(text))
	server := exec.Command(config.Get(serverKey + ".command").Str)
	for _, arg := range config.Get(serverKey + ".args").Array() {
		server.Args = append(server.Args, arg.Str)
	}
	server.Env = []string{"HOME=" + u.Home, "PATH=" + t.TempDir()}
	if got, err := server.Output(); string(got) != "<mcp><--data-dir></my data>" || strings.Contains(string(text), u.Home) {
		t.Errorf("got %q, %v from:\n%s", got, err, text)
	}
	if !u.host.Inspect(u.Target).RecallTool {
		t.Error("doctor does not know the server")
	}
	u.apply(host.Host.Uninstall)
	if _, err := os.Stat(configFile(u.Target)); err == nil {
		t.Error("uninstall left the server")
	}
}

// Codex adds a key after the last one outside the tables, as when the user picks a model.
func TestTheUsersLimitComesBackAfterCodexEditsTheFile(t *testing.T) {
	const theirs, model = limitKey + " = 200_000 # mine\n", "model = 'gpt-5.5'\n"
	u := newUser(t)
	u.write("config.toml", theirs)
	u.CompactAt = 120_000
	u.apply(host.Host.Install)
	u.write("config.toml", strings.Replace(u.read("config.toml"), "\n", "\n"+model, 1))
	u.apply(host.Host.Uninstall)
	if got := u.read("config.toml"); got != theirs+model {
		t.Errorf("left %q", got)
	}
}
