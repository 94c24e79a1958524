package codex

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/adapters/plugins"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// The recall tool is an MCP server, which Codex finds in a config.toml, or in a plugin's .mcp.json.
const (
	serverKey        = "mcp_servers." + install.Program
	pluginServerFile = ".mcp.json"
	pluginServerKey  = "mcpServers." + install.Program
)

// pluginServer returns the server as the plugin defines it.
func pluginServer() gjson.Result {
	file, _ := plugins.Files.ReadFile("codex/" + pluginServerFile) // it is embedded
	return gjson.GetBytes(file, pluginServerKey)
}

// Codex starts a server without a shell. Where the PATH must grow, the command is a shell, and its arguments
// begin with "-c", a script that ends in passOn, and a name for the script. Ours come after those.
const (
	serverShell = "/bin/sh"
	passOn      = " exec " + install.Program + ` "$@"`
)

// splitArgs returns the arguments of a server that are the shell's, if any, and those that reach the program.
func splitArgs(server gjson.Result) (shell, own []any) {
	args, _ := server.Get("args").Value().([]any)
	if len(args) > 3 && strings.HasSuffix(server.Get("args.1").Str, passOn) {
		return args[:3], args[3:]
	}
	return nil, args
}

// isOurServer tells ours from another server that the user has given the same name.
func isOurServer(server gjson.Result) bool {
	_, own := splitArgs(server)
	return len(own) > 0 && own[0] == "mcp"
}

// withServer adds the server to a config.toml. What the user has added to an earlier entry stays.
func withServer(p *install.Plan, t install.Target, text string, old gjson.Result, dataDir string) string {
	if old.Exists() && !isOurServer(old) {
		p.Note("Codex gets no recall tool, because %s has another server named %s: rename that, and install again.", configFile(t), install.Program)
		return text
	}
	edited := setValues(text, serverKey, serverChanges(old, t, dataDir))
	if _, err := parseConfig(edited); err != nil {
		p.Note("Codex gets no recall tool yet, because its servers are defined inline: %s", inlineFix(t))
		return text
	}
	p.Note("Codex gets a read-only tool, recall, which runs without asking. Your own settings under [%s] still win.", serverKey)
	return edited
}

// inlineFix says what to add to a config.toml that has `mcp_servers = { … }`, to which TOML lets no table be added.
func inlineFix(t install.Target) string {
	server := map[string]any{}
	for _, change := range serverChanges(gjson.Result{}, t, "") {
		server[change.key] = change.value
	}
	var entry strings.Builder
	_ = toml.NewEncoder(&entry).SetTablesInline(true).Encode(map[string]any{install.Program: server}) // strings always encode
	return fmt.Sprintf("in %s, add this inside the braces of mcp_servers, after a comma: %s", configFile(t), strings.TrimSpace(entry.String()))
}

// isInline reports whether a config.toml defines its servers so that no table can be added.
func isInline(path string) bool {
	text, _ := files.Read(path, install.MaxFileSize) // a missing file is not
	_, before := parseConfig(string(text))
	_, after := parseConfig(string(text) + "\n[" + serverKey + "]\n")
	return before == nil && after != nil
}

// serverChanges returns the values that an entry lacks.
func serverChanges(old gjson.Result, t install.Target, dataDir string) []keyValue {
	shell, own := splitArgs(old)
	if own == nil {
		_, own = splitArgs(pluginServer())
	}
	// The tool must read the store that the hooks write to.
	if dataDir != "" && !namesDataDir(old) {
		own = append(own, "--data-dir", dataDir)
	}
	command, assignment := programFor(t)
	if assignment == "" {
		shell = nil
	} else {
		command = serverShell
		if shell == nil { // or else it stays as another member of the project wrote it
			shell = []any{"-c", assignment + passOn, "sh"}
		}
	}

	var changes []keyValue
	if old.Get("command").Str != command {
		changes = append(changes, keyValue{"command", command})
	}
	if args := slices.Concat(shell, own); !reflect.DeepEqual(old.Get("args").Value(), args) {
		changes = append(changes, keyValue{"args", args})
	}
	if !old.Get("omit_tools_from").Exists() {
		changes = append(changes, keyValue{"omit_tools_from", pluginServer().Get("omit_tools_from").Value()})
	}
	if missing := missingVariables(old); len(missing) > 0 {
		theirs, _ := old.Get("env_vars").Value().([]any)
		changes = append(changes, keyValue{"env_vars", append(theirs, missing...)})
	}
	return changes
}

// missingVariables returns those that locate the store and that a server would not get. Codex passes on only what is named.
func missingVariables(server gjson.Result) []any {
	var missing []any
	for _, name := range pluginServer().Get("env_vars").Array() {
		if !slices.ContainsFunc(server.Get("env_vars").Array(), func(named gjson.Result) bool { return named.Str == name.Str }) {
			missing = append(missing, name.Str)
		}
	}
	return missing
}

func withoutServer(p *install.Plan, t install.Target, text string, server gjson.Result) string {
	if !isOurServer(server) {
		return text
	}
	edited := removeTable(text, serverKey)
	if config, _ := parseConfig(edited); config.Get(serverKey).Exists() {
		p.Note("%s still has the server %s, which is not in a table of its own: remove it there.", configFile(t), install.Program)
	}
	return edited
}

// checkTool finds out whether the model gets the tool, and whether that reads the store that the hooks write to.
// Of several sources of the server, the first is the one that Codex uses.
func checkTool(s *install.Status, t install.Target, sources []source, hooksIn source) {
	i := slices.IndexFunc(sources, func(from source) bool { return isOurServer(from.server) })
	if i < 0 {
		fix := install.Reinstall(name, hooksIn.project)
		if hooksIn.project != "" {
			t.Project, t.ForProject = hooksIn.project, true
		}
		if isInline(configFile(t)) {
			fix = inlineFix(t)
		}
		s.Problem("Codex has no recall tool, so its model may be unable to get back what was cut", fix)
		return
	}
	from, server := sources[i], sources[i].server
	isRecall := func(name gjson.Result) bool { return name.Str == activity.RecallTool }
	if server.Get("enabled").Type == gjson.False || slices.ContainsFunc(server.Get("disabled_tools").Array(), isRecall) {
		return // that is the user's choice
	}
	about, reinstall := "the recall tool in "+from.path, install.Reinstall(name, from.project)
	if command := server.Get("command").Str; filepath.IsAbs(command) && !install.CanRun(command) {
		s.Problem(fmt.Sprintf("%s starts %s, which is gone", about, command), reinstall)
		return
	}
	s.RecallTool = true
	switch hooks := ourHandlers(hooksIn.events, "SessionStart"); {
	case len(missingVariables(server)) > 0:
		s.Problem(about+" does not get the variables that locate the data folder", reinstall)
	case len(hooks) > 0 && hooks[0].command.dataDir() != "" && !namesDataDir(server):
		s.Problem("the hooks in "+hooksIn.path+" have their own data folder, and "+about+" does not", reinstall)
	}
}

func namesDataDir(server gjson.Result) bool {
	text := server.Get("args").Raw + server.Get("env").Raw
	return strings.Contains(text, "--data-dir") || strings.Contains(text, "_DATA_DIR")
}
