package startup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// skillsFolderMarket stands for the marketplace in the id of a plugin that lies among the skills.
const skillsFolderMarket = "@skills-dir"

// A plugin is one that is enabled. Its entry in a marketplace adds to what its own manifest lists.
type plugin struct {
	name, folder    string
	manifest, entry manifest
}

// A manifest is a plugin.json, or an entry of a marketplace. Each part is a path or a list of paths.
type manifest struct {
	Name     string          `json:"name"`
	Skills   json.RawMessage `json:"skills"`
	Commands json.RawMessage `json:"commands"` // or an object, by the commands' names
	Agents   json.RawMessage `json:"agents"`

	// Only an entry has these.
	Source   any   `json:"source"` // a path, if the plugin lies in its marketplace
	IsStrict *bool `json:"strict"`
}

func pathsOf(part json.RawMessage) []string {
	var paths []string
	for _, value := range gjson.ParseBytes(part).Array() {
		if value.Type == gjson.String {
			paths = append(paths, value.Str)
		}
	}
	return paths
}

type marketplace struct {
	Source struct {
		Kind string `json:"source"`
		Path string `json:"path"`
	} `json:"source"`
	Location string `json:"installLocation"`
}

type installations struct {
	Plugins map[string][]struct {
		Path    string `json:"installPath"`
		Project string `json:"projectPath"`
	} `json:"plugins"`
}

func (s *session) findPlugins() []plugin {
	var installed installations
	loading.Decode(s.Scan, loading.Join(s.user, "plugins", "installed_plugins.json"), json.Unmarshal, &installed)
	loading.Decode(s.Scan, loading.Join(s.user, "plugins", "known_marketplaces.json"), json.Unmarshal, &s.settings.Marketplaces)

	var plugins []plugin
	for _, id := range s.settings.Plugins.order {
		if !s.settings.Plugins.isOn[id] {
			continue
		}
		name, market, _ := strings.Cut(id, "@")
		p, isRefused := s.marketEntry(s.settings.Marketplaces[market], name)
		if isRefused {
			continue
		}
		for _, copied := range installed.Plugins[id] {
			if copied.Project == "" || files.Within(copied.Project, s.Folder) {
				p.folder = cmp.Or(p.folder, copied.Path)
			}
		}
		if _, err := os.Stat(p.folder); err != nil {
			if s.user != "" && !strings.HasSuffix(id, skillsFolderMarket) {
				s.Report(loading.Join(s.user, "plugins"), "does not hold the plugin %s, which the settings enable", id)
			}
		} else if s.readManifest(&p) {
			plugins = append(plugins, p)
		}
	}
	return append(plugins, s.pluginsAmongSkills()...)
}

// pluginsAmongSkills returns the folders in .claude/skills that have a manifest. They need no installing.
func (s *session) pluginsAmongSkills() []plugin {
	folders := []string{loading.Join(s.user, "skills")}
	if s.Home == "" || s.state.Projects[filepath.ToSlash(s.MainCheckout())].IsTrusted {
		folders = append(folders, loading.Join(s.Folder, ".claude", "skills"))
	}
	var plugins []plugin
	for _, folder := range slices.Compact(folders) {
		children, _ := os.ReadDir(folder) // the search for skills reports a fault
		for _, child := range children {
			p := plugin{name: child.Name(), folder: filepath.Join(folder, child.Name())}
			if _, err := os.Stat(p.manifestPath()); err == nil && s.readManifest(&p) && !s.settings.Plugins.isOff(p.name+skillsFolderMarket) {
				plugins = append(plugins, p)
			}
		}
	}
	return plugins
}

func (p plugin) manifestPath() string {
	return loading.Join(p.folder, files.PluginMark, "plugin.json")
}

// readManifest reports whether Claude Code loads the plugin. It needs no manifest, but refuses a faulty one.
func (s *session) readManifest(p *plugin) bool {
	path := p.manifestPath()
	if s.Read(path) == nil {
		return true
	}
	if !loading.Decode(s.Scan, path, json.Unmarshal, &p.manifest) {
		return false
	}
	if fault := p.fault(); fault != "" {
		s.Report(path, "keeps Claude Code from loading the plugin: %s", fault)
		return false
	}
	p.name = p.manifest.Name
	return true
}

func (p plugin) fault() string {
	entry := p.entry
	if entry.IsStrict != nil && !*entry.IsStrict && (entry.Skills != nil || entry.Commands != nil || entry.Agents != nil) {
		return `its entry in the marketplace lists files too, and has "strict": false`
	}
	return p.manifest.fault()
}

func (m manifest) fault() string {
	if m.Name == "" {
		return "it needs a name"
	}
	for _, path := range slices.Concat(pathsOf(m.Skills), pathsOf(m.Commands), pathsOf(m.Agents)) {
		if path != "." && !strings.HasPrefix(path, "./") {
			return fmt.Sprintf("the path %q must begin with ./", path)
		}
	}
	for _, path := range pathsOf(m.Agents) {
		if !loading.IsMarkdown(path, 0) {
			return fmt.Sprintf("agents must name .md files, and %q is none", path)
		}
	}
	return ""
}

// marketEntry returns what a marketplace says of a plugin. One in a local folder is read in place.
func (s *session) marketEntry(market marketplace, name string) (p plugin, isRefused bool) {
	isLocal := market.Source.Kind == "directory"
	folder := market.Location
	if isLocal {
		folder = s.Resolve(s.Folder, market.Source.Path)
	}
	var listing struct {
		Plugins  []manifest
		Metadata struct{ PluginRoot string }
	}
	p.name = name
	path := loading.Join(folder, files.PluginMark, "marketplace.json")
	if !loading.Decode(s.Scan, path, json.Unmarshal, &listing) {
		return p, false
	}
	i := slices.IndexFunc(listing.Plugins, func(entry manifest) bool { return entry.Name == name })
	if i < 0 {
		s.Report(path, "does not list the plugin %s, which the settings enable", name)
		return p, true
	}
	p.entry = listing.Plugins[i]
	if fault := p.entry.fault(); fault != "" {
		s.Report(path, "keeps Claude Code from loading the plugin %s: %s", name, fault)
		return p, true
	}
	if source, isPath := p.entry.Source.(string); isPath && isLocal {
		if !strings.HasPrefix(source, ".") {
			source = filepath.Join(listing.Metadata.PluginRoot, source)
		}
		p.folder = s.Resolve(folder, source)
	}
	return p, false
}
