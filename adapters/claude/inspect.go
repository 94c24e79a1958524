package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// maxStateSize is the limit for .claude.json, which grows with every project.
const maxStateSize = 256 * files.MiB

func inspect(s *install.Status, t install.Target) {
	pluginIn(t, "").Inspect(s)
	if pluginIn(t, t.Project).Inspect(s) {
		trusted := isTrusted(t)
		if s.Trusted = &trusted; !trusted {
			s.Problem("Claude Code does not load the project's plugin, because the project is not trusted", trustFix)
		}
	}

	own := readSources(s, settingsFile(t, ""), settingsFile(t, t.Project), filepath.Join(claudeFolder(t, t.Project), "settings.local.json"))
	managed := readSources(s, managedFiles()...)
	all := slices.Concat(own, managed)
	for _, file := range all {
		for id, enabled := range file.Get("enabledPlugins").ForEach {
			if isOtherCopy(id.Str) && enabled.Bool() {
				s.Locations = append(s.Locations, fmt.Sprintf("%s (%s)", file.path, id.Str))
			}
		}
	}
	if len(s.Locations) == 0 {
		return
	}

	if enabled, path := all.get("enabledPlugins", pluginID); enabled.Exists() && !enabled.Bool() {
		s.Problem("the plugin is disabled in "+path, fmt.Sprintf("set %q to true there", pluginID))
	}
	if silenced, path := all.get("disableAllHooks"); silenced.Bool() {
		s.Problem("no hook runs, because of disableAllHooks in "+path, "remove that setting")
	}
	s.RecallTool = len(s.Problems) == 0 && !deniesTool(all)
	inspectPolicy(s, managed)
}

// isOtherCopy reports whether a plugin's id names tokenstamp from a marketplace.
func isOtherCopy(id string) bool { return id != pluginID && strings.HasPrefix(id, install.Program+"@") }

// deniesTool reports whether a setting takes the recall tool away. That is the user's choice, and no problem.
func deniesTool(all sources) bool {
	const server = "mcp__" + install.Program
	covers := func(rule gjson.Result) bool {
		matches, _ := filepath.Match(rule.Str, server+"__recall")
		return matches || rule.Str == server
	}
	names := func(entry gjson.Result) bool { return entry.Get("serverName").Str == install.Program }
	return all.listing(covers, "permissions", "deny") != "" || all.listing(names, "deniedMcpServers") != ""
}

// isTrusted reports whether the user has told Claude Code to trust the project.
func isTrusted(t install.Target) bool {
	dir := t.Home
	if os.Getenv("CLAUDE_CONFIG_DIR") != "" {
		dir = claudeFolder(t, "")
	}
	state, _ := files.Read(filepath.Join(dir, ".claude.json"), maxStateSize) // without it, nothing is trusted
	return slices.ContainsFunc(install.ProjectFolders(t.Project), func(project string) bool {
		return gjson.GetBytes(state, "projects."+gjson.Escape(filepath.ToSlash(project))+".hasTrustDialogAccepted").Bool()
	})
}
