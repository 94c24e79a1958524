package claude

import (
	"bytes"
	"path/filepath"

	"github.com/tidwall/sjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	// pluginID is what Claude Code calls a plugin in a skills folder. Unlike
	// one from a marketplace, it needs no entry in the files that the host keeps for itself.
	pluginID    = install.Program + "@skills-dir"
	serversFile = ".lsp.json"
	trustFix    = "start Claude Code in the project and answer yes when it asks whether to trust the folder"
	// noServerSwitch is the flag of "install" that leaves out the language server.
	noServerSwitch = "no-lsp"
)

// claudeFolder returns the folder of a project's settings, or with no project the user's.
func claudeFolder(t install.Target, project string) string {
	if project != "" {
		return filepath.Join(project, ".claude")
	}
	return t.Folder("CLAUDE_CONFIG_DIR", ".claude")
}

func pluginIn(t install.Target, project string) install.Plugin {
	return install.Plugin{Host: name, Dir: filepath.Join(claudeFolder(t, project), "skills", install.Program), Entry: "hooks/register.js", Project: project}
}

func settingsFile(t install.Target, project string) string {
	return filepath.Join(claudeFolder(t, project), "settings.json")
}

func planInstall(p *install.Plan, t install.Target) error {
	plugin := pluginIn(t, t.Scope())
	files, err := plugin.FilesFor(t)
	if err != nil {
		return err
	}
	p.Note("The plugin gives the model a read-only tool, recall, which runs without asking. Your own ask or deny rule for mcp__tokenstamp__recall still wins.")
	if files[serversFile], err = planServer(p, t, plugin, files); err != nil {
		return err
	}
	if err := plugin.Write(p, files); err != nil {
		return err
	}
	if t.ForProject && !isTrusted(t) {
		p.Note("Claude Code loads a project's plugins only if you trust the project: %s.", trustFix)
	}
	p.Note("Claude Code loads the plugin when it next starts, or on /reload-plugins.")
	return p.EditJSON(settingsFile(t, t.Scope()), func(doc *install.Document) error {
		return doc.Set(true, "enabledPlugins", pluginID)
	})
}

// planServer returns the plugin's file of language servers. Once the user has turned ours off, it stays off.
func planServer(p *install.Plan, t install.Target, plugin install.Plugin, found map[string][]byte) ([]byte, error) {
	const noServers = "{}\n"
	installed, _ := files.Read(filepath.Join(plugin.Dir, serversFile), install.MaxFileSize) // there may be none yet
	if t.Switches[noServerSwitch] || bytes.Equal(bytes.TrimSpace(installed), []byte("{}")) {
		p.Note("The plugin's language server is off. To turn it on, uninstall and install again.")
		return []byte(noServers), nil
	}
	p.Note("The plugin's language server displaces any other that you have for Markdown. To keep yours, install with --%s.", noServerSwitch)
	// The language server cannot look its path up, and a project's files are shared.
	if t.ForProject {
		return found[serversFile], nil
	}
	return sjson.SetBytes(found[serversFile], install.Program+".command", string(found[install.BinaryNote]))
}

func planUninstall(p *install.Plan, t install.Target) error {
	if err := pluginIn(t, t.Scope()).Remove(p); err != nil {
		return err
	}
	return p.EditJSON(settingsFile(t, t.Scope()), func(doc *install.Document) error {
		doc.Remove("enabledPlugins", pluginID)
		return nil
	})
}
