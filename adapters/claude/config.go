package claude

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// claudeFolder returns the folder of a project's settings, or with no project the user's.
func claudeFolder(t install.Target, project string) string {
	if project != "" {
		return filepath.Join(project, ".claude")
	}
	return t.Folder("CLAUDE_CONFIG_DIR", ".claude")
}

func settingsFile(t install.Target, project string) string {
	return filepath.Join(claudeFolder(t, project), "settings.json")
}

// settingsFiles returns the user's and the project's files. A later one wins.
func settingsFiles(t install.Target) []string {
	return []string{settingsFile(t, ""), settingsFile(t, t.Project), localSettingsFile(t.Project)}
}

// localSettingsFile is one user's own, though it lies in the project.
func localSettingsFile(project string) string {
	return filepath.Join(project, ".claude", "settings.local.json")
}

// variableIn prefers the settings to the environment, as Claude Code does. The path is empty for the environment.
func variableIn(all install.Sources, getenv func(string) string, name string) (value, path string) {
	if set, path := all.Get("env", name); set.String() != "" {
		return set.String(), path
	}
	return getenv(name), ""
}

// stateFile is in the home folder itself, unless the user's settings were moved.
func stateFile(t install.Target) string {
	return filepath.Join(t.Folder("CLAUDE_CONFIG_DIR"), ".claude.json")
}

func readState(t install.Target) gjson.Result {
	const maxSize = 256 * files.MiB               // it grows with every project
	state, _ := files.Read(stateFile(t), maxSize) // without it, all is as by default
	return gjson.ParseBytes(state)
}

// isTrusted reports whether the user has told Claude Code to trust the project.
func isTrusted(t install.Target) bool {
	projects := readState(t).Get("projects").Map()
	return slices.ContainsFunc(install.TrustFolders(t.Project), func(project string) bool {
		return projects[filepath.ToSlash(project)].Get("hasTrustDialogAccepted").Bool()
	})
}

// guardID is the plugin that Claude Code puts before all others when an organization manages it.
const guardID = "cc-plugin-sec-default@builtin"

// managedFolder is where an administrator puts the settings that users cannot override. Tests change it.
var managedFolder = func() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/ClaudeCode"
	case "windows":
		return `C:\Program Files\ClaudeCode`
	default:
		return "/etc/claude-code"
	}
}

func managedFiles() []string {
	dropIns, _ := filepath.Glob(filepath.Join(managedFolder(), "managed-settings.d", "*.json")) // the pattern is valid
	return append([]string{filepath.Join(managedFolder(), "managed-settings.json")}, dropIns...)
}

// inspectPolicy reports the managed settings that keep the plugin from working.
func inspectPolicy(s *install.Status, managed install.Sources) {
	const fix = "ask your administrator to change that, or to deploy tokenstamp as one of the organization's own plugins"
	if isDeployed(managed) {
		return
	}
	if setting, path := blockingSetting(managed); path != "" {
		s.Problem("a policy blocks the plugin: "+setting+" in "+path, fix)
		s.RecallTool, s.TimingOff = false, "a policy blocks the plugin"
	} else if path := guardedBy(managed); path != "" {
		s.Problem("a policy blocks the plugin: with the managed settings in "+path+", Claude Code lets no user's plugin compact", fix)
		s.TimingOff = "a policy blocks the plugin"
	}
}

// isDeployed reports whether the administrator has made tokenstamp one of the organization's own plugins.
func isDeployed(managed install.Sources) bool {
	isOurs := func(id gjson.Result) bool { return isOtherCopy(id.Str) }
	return managed.Listing(isOurs, "prependPlugins") != "" || managed.Listing(isOurs, "appendPlugins") != ""
}

// blockingSetting returns a setting under which Claude Code does not load the plugin, and its file.
func blockingSetting(managed install.Sources) (setting, path string) {
	for _, flag := range [][]string{{"allowManagedHooksOnly"}, {"pluginConfigs", guardID, "options", "allowManagedModsOnly"}} {
		if value, path := managed.Get(flag...); value.Bool() {
			return flag[len(flag)-1], path
		}
	}
	if value, path := managed.Get("strictPluginOnlyCustomization"); value.Bool() || value.Get("0").Exists() {
		return "strictPluginOnlyCustomization", path
	}
	isSkillsFolder := func(entry gjson.Result) bool { return entry.Get("source").Str == "skills-dir" }
	for _, allowList := range []string{"strictKnownMarketplaces", "allowedMarketplaces"} {
		if value, path := managed.Get(allowList); value.IsArray() && managed.Listing(isSkillsFolder, allowList) == "" {
			return allowList, path
		}
	}
	return "blockedMarketplaces", managed.Listing(isSkillsFolder, "blockedMarketplaces")
}

// guardedBy returns a file that brings in Claude Code's guard, which passes over users' plugins when it compacts.
// Any managed setting does so, unless the administrator lists the first plugins and leaves the guard out.
func guardedBy(managed install.Sources) string {
	if first, _ := managed.Get("prependPlugins"); first.IsArray() {
		return managed.Listing(func(id gjson.Result) bool { return strings.HasSuffix(id.Str, "sec-default@builtin") }, "prependPlugins")
	}
	if i := slices.IndexFunc(managed, func(file install.Source) bool { return len(file.Get().Map()) > 0 }); i >= 0 {
		return managed[i].Name
	}
	return ""
}
