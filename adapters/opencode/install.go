package opencode

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
)

func pluginIn(t install.Target, project string) install.Plugin {
	return install.Plugin{Host: name, Dir: filepath.Join(openCodeFolder(t, project), "plugins", install.Program), Entry: "index.js", Project: project}
}

// planInstall edits no settings: V2 finds the folder by itself, and V1 shares those files but not their keys.
func planInstall(p *install.Plan, t install.Target) error {
	p.Note("The plugin gives the model a read-only tool, recall, which runs without asking. Your own ask or deny rule for it still wins.")
	p.Note("The plugin needs OpenCode V2. If its background service is running, run `opencode service restart`.")
	return pluginIn(t, t.Scope()).Write(p, t)
}

func planUninstall(p *install.Plan, t install.Target) error {
	return pluginIn(t, t.Scope()).Remove(p)
}

func inspect(s *install.Status, t install.Target) {
	pluginIn(t, "").Inspect(s)
	for _, project := range slices.Backward(install.ProjectFolders(t.Project)) {
		pluginIn(t, project).Inspect(s)
	}
	configs := readConfigs(s, t)
	var rules permissions
	for _, c := range configs {
		inspectEntries(s, c)
		rules.add(c.Get())
	}
	s.TimingOff = timingOff(configs)
	// To deny the tool is the user's choice, and no problem.
	s.RecallTool = s.IsLoaded() && !rules.deny(activity.RecallTool, "*")
}

// inspectEntries looks through a file's "plugins" for entries that load the plugin or switch it off.
func inspectEntries(s *install.Status, c install.Source) {
	for _, entry := range c.Get("plugins").Array() {
		name := strings.TrimPrefix(cmp.Or(entry.Get("package").Str, entry.Str), "file://")
		if strings.HasPrefix(name, ".") {
			name = filepath.Join(filepath.Dir(c.Name), name)
		}
		switch {
		case name == "-"+install.Program:
			s.Problem("the plugin is disabled in "+c.Name, `remove "-tokenstamp" from its plugins`)
		case isOurPackage(name) && !slices.Contains(s.Locations, name):
			s.Locations = append(s.Locations, name)
		}
	}
}

// isOurPackage reports whether a package's name or folder is ours.
func isOurPackage(name string) bool {
	const packageName = "opencode-" + install.Program
	if !filepath.IsAbs(name) {
		return name == packageName || strings.HasPrefix(name, packageName+"@")
	}
	manifest, err := install.ReadDocument(filepath.Join(name, "package.json"), install.StrictJSON)
	return err == nil && manifest.Get("name").Str == packageName
}
