package codex

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/adapters/plugins"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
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

// isOurServer tells ours from another server that the user has given the same name.
func isOurServer(server gjson.Result) bool { return server.Get("args.0").Str == "mcp" }

// planServer adds the server to config.toml. What the user has added to an earlier entry stays.
func planServer(p *install.Plan, t install.Target) error {
	path := filepath.Join(settingsFolder(t), "config.toml")
	// Codex starts a server without the user's shell, and so perhaps without their PATH. But a project's file is shared.
	command := t.Binary
	if found, err := exec.LookPath(command); err == nil && !t.ForProject {
		command = found
	}
	return p.EditText(path, func(text string) (string, error) {
		config, err := parseConfig(text)
		if err != nil {
			return "", fmt.Errorf("it cannot be parsed: %w", err)
		}
		old := config.Get(serverKey)
		if old.Exists() && !isOurServer(old) {
			p.Note("Codex gets no recall tool, because %s has another server named %s: rename that, and install again.", path, install.Program)
			return text, nil
		}
		edited := setValues(text, serverKey, serverChanges(old, command))
		if _, err := parseConfig(edited); err != nil {
			p.Note("Codex gets no recall tool, because %s defines its servers inline: give each a [mcp_servers.NAME] table, and install again.", path)
			return text, nil //nolint:nilerr // the hooks work without the tool
		}
		p.Note("Codex gets a read-only tool, recall, which runs without asking. Your own settings under [%s] still win.", serverKey)
		return edited, nil
	})
}

// serverChanges returns the values that an entry lacks.
func serverChanges(old gjson.Result, command string) []keyValue {
	var changes []keyValue
	if old.Get("command").Str != command {
		changes = append(changes, keyValue{"command", command})
	}
	for _, key := range []string{"args", "omit_tools_from"} {
		if !old.Get(key).Exists() {
			changes = append(changes, keyValue{key, pluginServer().Get(key).Value()})
		}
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

func planNoServer(p *install.Plan, t install.Target) error {
	path := filepath.Join(settingsFolder(t), "config.toml")
	return p.EditText(path, func(text string) (string, error) {
		config, err := parseConfig(text)
		if err != nil {
			return "", fmt.Errorf("it cannot be parsed: %w", err)
		}
		if !isOurServer(config.Get(serverKey)) {
			return text, nil
		}
		edited := removeTable(text, serverKey)
		if config, _ := parseConfig(edited); config.Get(serverKey).Exists() {
			p.Note("%s still has the server %s, which is not in a table of its own: remove it there.", path, install.Program)
		}
		return edited, nil
	})
}

// checkTool finds out whether the model gets the tool, and whether that reads the store that the hooks write to.
// Of several sources of the server, the first is the one that Codex uses.
func checkTool(s *install.Status, sources []source, hooksIn source) {
	i := slices.IndexFunc(sources, func(from source) bool { return isOurServer(from.server) })
	if i < 0 {
		s.Problem("Codex has no recall tool, so its model may be unable to get back what was cut", install.Reinstall(name, hooksIn.project))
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
	case len(hooks) > 0 && namesDataDir(hooks[0].definition.Get("command").Str) && !namesDataDir(server.Get("args").Raw+server.Get("env").Raw):
		s.Problem("the hooks in "+hooksIn.path+" have their own data folder, and "+about+" does not", `add "--data-dir" and that folder to the server's args`)
	}
}

func namesDataDir(text string) bool {
	return strings.Contains(text, "--data-dir") || strings.Contains(text, "_DATA_DIR")
}
