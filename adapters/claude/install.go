package claude

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/core/startup"
)

const (
	// pluginID is what Claude Code calls a plugin in a skills folder. Unlike
	// one from a marketplace, it needs no entry in the files that the host keeps for itself.
	pluginID = install.Program + "@skills-dir"
	trustFix = "start Claude Code in the project and answer yes when it asks whether to trust the folder"
)

func pluginIn(t install.Target, project string) install.Plugin {
	return install.Plugin{Host: name, Dir: filepath.Join(claudeFolder(t, project), "skills", install.Program), Entry: "hooks/register.js", Project: project}
}

func planInstall(p *install.Plan, t install.Target) error {
	plugin := pluginIn(t, t.Scope())
	p.Note("The plugin gives the model a read-only tool, recall, which runs without asking. Your own ask or deny rule for mcp__tokenstamp__recall still wins.")
	if err := removeServer(p, plugin); err != nil {
		return err
	}
	if err := plugin.Write(p, t); err != nil {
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

func inspect(s *install.Status, t install.Target) {
	pluginIn(t, "").Inspect(s)
	if pluginIn(t, t.Project).Inspect(s) {
		trusted := isTrusted(t)
		if s.Trusted = &trusted; !trusted {
			s.Problem("Claude Code does not load the project's plugin, because the project is not trusted", trustFix)
		}
	}

	own := s.Read(install.StrictJSON, settingsFiles(t)...)
	managed := s.Read(install.StrictJSON, managedFiles()...)
	all := slices.Concat(own, managed)
	for _, file := range all {
		for id, enabled := range file.Get("enabledPlugins").ForEach {
			if isOtherCopy(id.Str) && enabled.Bool() {
				s.Locations = append(s.Locations, fmt.Sprintf("%s (%s)", file.Name, id.Str))
			}
		}
	}
	if len(s.Locations) == 0 {
		return
	}

	if enabled, path := all.Get("enabledPlugins", pluginID); enabled.Exists() && !enabled.Bool() {
		s.Problem("the plugin is disabled in "+path, fmt.Sprintf("set %q to true there", pluginID))
	}
	if silenced, path := all.Get("disableAllHooks"); silenced.Bool() {
		s.Problem("no hook runs, because of disableAllHooks in "+path, "remove that setting")
	}
	s.RecallTool = s.IsLoaded() && !deniesTool(all)
	if timing, path := all.Get("env", "TOKENSTAMP_TIMING"); timing.Str == "host" {
		s.TimingOff = "TOKENSTAMP_TIMING is host in " + path
	}
	if off := autoCompactOff(t, all); off != "" {
		s.TimingOff = "Claude Code's automatic compaction is off, because of " + off
	}
	inspectPolicy(s, managed)
}

// autoCompactOff returns the setting that turns Claude Code's automatic compaction off, or "".
func autoCompactOff(t install.Target, all install.Sources) string {
	for _, variable := range []string{"DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"} {
		if value, path := variableIn(all, os.Getenv, variable); startup.IsYes(value) {
			return variable + " in " + cmp.Or(path, "the environment")
		}
	}
	const setting = "autoCompactEnabled"
	enabled, path := all.Get(setting)
	if !enabled.Exists() {
		enabled, path = readState(t).Get(setting), stateFile(t)
	}
	if enabled.Type == gjson.False {
		return setting + " in " + path
	}
	return ""
}

// isOtherCopy reports whether a plugin's id names tokenstamp from a marketplace.
func isOtherCopy(id string) bool { return id != pluginID && strings.HasPrefix(id, install.Program+"@") }

// deniesTool reports whether a setting takes the recall tool away. That is the user's choice, and no problem.
func deniesTool(all install.Sources) bool {
	const server = "mcp__" + install.Program
	covers := func(rule gjson.Result) bool {
		matches, _ := filepath.Match(rule.Str, server+"__recall")
		return matches || rule.Str == server
	}
	names := func(entry gjson.Result) bool { return entry.Get("serverName").Str == install.Program }
	return all.Listing(covers, "permissions", "deny") != "" || all.Listing(names, "deniedMcpServers") != ""
}
