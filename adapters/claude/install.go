package claude

import (
	"path/filepath"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

const (
	// pluginID is what Claude Code calls a plugin in a skills folder. Unlike
	// one from a marketplace, it needs no entry in the files that the host keeps for itself.
	pluginID = install.Program + "@skills-dir"
	trustFix = "start Claude Code in the project and answer yes when it asks whether to trust the folder"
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
	if err := removeServer(p, plugin); err != nil {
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

// removeServer takes out the language server that earlier releases installed, which displaced any other for Markdown.
func removeServer(p *install.Plan, plugin install.Plugin) error {
	return p.EditText(filepath.Join(plugin.Dir, ".lsp.json"), func(text string) (string, error) {
		servers := gjson.Parse(text).Map()
		delete(servers, install.Program)
		if gjson.Valid(text) && len(servers) == 0 {
			return "", nil
		}
		return sjson.Delete(text, install.Program)
	})
}

func planUninstall(p *install.Plan, t install.Target) error {
	plugin := pluginIn(t, t.Scope())
	if err := removeServer(p, plugin); err != nil {
		return err
	}
	if err := plugin.Remove(p); err != nil {
		return err
	}
	return p.EditJSON(settingsFile(t, t.Scope()), func(doc *install.Document) error {
		doc.Remove("enabledPlugins", pluginID)
		return nil
	})
}
