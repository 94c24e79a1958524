package claude

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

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
func inspectPolicy(s *install.Status, managed sources) {
	const fix = "ask your administrator to change that, or to deploy tokenstamp as one of the organization's own plugins"
	if isDeployed(managed) {
		return
	}
	if setting, path := blockingSetting(managed); path != "" {
		s.Problem("a policy blocks the plugin: "+setting+" in "+path, fix)
		s.RecallTool = false
	} else if path := guardedBy(managed); path != "" {
		s.Problem("a policy blocks the plugin: with the managed settings in "+path+", Claude Code lets no user's plugin compact", fix)
	}
}

// isDeployed reports whether the administrator has made tokenstamp one of the organization's own plugins.
func isDeployed(managed sources) bool {
	isOurs := func(id gjson.Result) bool { return isOtherCopy(id.Str) }
	return managed.listing(isOurs, "prependPlugins") != "" || managed.listing(isOurs, "appendPlugins") != ""
}

// blockingSetting returns a setting under which Claude Code does not load the plugin, and its file.
func blockingSetting(managed sources) (setting, path string) {
	for _, flag := range [][]string{{"allowManagedHooksOnly"}, {"pluginConfigs", guardID, "options", "allowManagedModsOnly"}} {
		if value, path := managed.get(flag...); value.Bool() {
			return flag[len(flag)-1], path
		}
	}
	if value, path := managed.get("strictPluginOnlyCustomization"); value.Bool() || value.Get("0").Exists() {
		return "strictPluginOnlyCustomization", path
	}
	isSkillsFolder := func(entry gjson.Result) bool { return entry.Get("source").Str == "skills-dir" }
	for _, allowList := range []string{"strictKnownMarketplaces", "allowedMarketplaces"} {
		if value, path := managed.get(allowList); value.IsArray() && managed.listing(isSkillsFolder, allowList) == "" {
			return allowList, path
		}
	}
	return "blockedMarketplaces", managed.listing(isSkillsFolder, "blockedMarketplaces")
}

// guardedBy returns a file that brings in Claude Code's guard, which passes over users' plugins when it compacts.
// Any managed setting does so, unless the administrator lists the first plugins and leaves the guard out.
func guardedBy(managed sources) string {
	if first, _ := managed.get("prependPlugins"); first.IsArray() {
		return managed.listing(func(id gjson.Result) bool { return strings.HasSuffix(id.Str, "sec-default@builtin") }, "prependPlugins")
	}
	if i := slices.IndexFunc(managed, func(file source) bool { return len(file.Get().Map()) > 0 }); i >= 0 {
		return managed[i].path
	}
	return ""
}
