package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// skillsFolderMarket stands for the marketplace in the id of a plugin that lies among the skills.
const skillsFolderMarket = "@skills-dir"

// A plugin is one that is enabled.
type plugin struct {
	catalog.Plugin
	name string
}

// A marketplace is where the settings or known_marketplaces.json say that one is.
type marketplace struct {
	Source struct {
		Kind string `json:"source"`
		Path string `json:"path"`
	} `json:"source"`
	Location string `json:"installLocation"`

	givenBy string // the file of settings that names it; empty if the user has added it
}

type installations struct {
	Plugins map[string][]struct {
		Path    string `json:"installPath"`
		Project string `json:"projectPath"`
	} `json:"plugins"`
}

func (s *launch) findPlugins() []plugin {
	var installed installations
	startup.Decode(s.Scan, startup.Join(s.user, "plugins", "installed_plugins.json"), json.Unmarshal, &installed)
	startup.Decode(s.Scan, startup.Join(s.user, "plugins", "known_marketplaces.json"), json.Unmarshal, &s.settings.Marketplaces)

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
				p.Folder = cmp.Or(p.Folder, copied.Path)
			}
		}
		if !files.Exists(p.Folder) {
			if s.user != "" && !strings.HasSuffix(id, skillsFolderMarket) {
				s.Report(startup.Join(s.user, "plugins"), "does not hold the plugin %s, which the settings enable", id)
			}
		} else if s.readManifest(&p) {
			plugins = append(plugins, p)
		}
	}
	return append(plugins, s.pluginsAmongSkills()...)
}

// pluginsAmongSkills returns the folders in .claude/skills that have a manifest. They need no installing.
func (s *launch) pluginsAmongSkills() []plugin {
	folders := []string{startup.Join(s.user, "skills")}
	if s.Home == "" || s.project.IsTrusted {
		folders = append(folders, startup.Join(s.Folder, ".claude", "skills"))
	}
	var plugins []plugin
	for _, folder := range slices.Compact(folders) {
		for _, child := range s.ReadDir(folder) {
			p := plugin{name: child.Name(), Plugin: catalog.Plugin{Folder: filepath.Join(folder, child.Name())}}
			if files.Exists(p.ManifestFile()) && s.readManifest(&p) && !s.settings.Plugins.isOff(p.name+skillsFolderMarket) {
				plugins = append(plugins, p)
			}
		}
	}
	return plugins
}

// readManifest reports whether Claude Code loads the plugin. It needs no manifest, but refuses a faulty one.
func (s *launch) readManifest(p *plugin) bool {
	path := p.ManifestFile()
	if s.Read(path) == nil {
		return true
	}
	if !startup.Decode(s.Scan, path, json.Unmarshal, &p.Manifest) {
		return false
	}
	if fault := p.Fault(); fault != "" {
		s.Report(path, "keeps Claude Code from loading the plugin: %s", fault)
		return false
	}
	p.name = p.Manifest.Name
	return true
}

// marketEntry returns what a marketplace says of a plugin. One in a local folder is read in place.
func (s *launch) marketEntry(market marketplace, name string) (p plugin, isRefused bool) {
	isLocal := market.Source.Kind == "directory"
	folder := market.Location
	if isLocal {
		folder = market.Source.Path
	}
	if folder != "" {
		folder = s.Follow(market.givenBy, s.Folder, folder)
	}
	var listing catalog.Marketplace
	p.name = name
	path := startup.Join(folder, files.PluginMark, "marketplace.json")
	if !startup.Decode(s.Scan, path, json.Unmarshal, &listing) {
		return p, false
	}
	i := slices.IndexFunc(listing.Plugins, func(entry catalog.Manifest) bool { return entry.Name == name })
	if i < 0 {
		s.Report(path, "does not list the plugin %s, which the settings enable", name)
		return p, true
	}
	p.Entry = listing.Plugins[i]
	if fault := p.Entry.Fault(); fault != "" {
		s.Report(path, "keeps Claude Code from loading the plugin %s: %s", name, fault)
		return p, true
	}
	if source, isPath := listing.FolderOf(p.Entry); isPath && isLocal {
		p.Folder = s.Follow(path, folder, source)
	}
	return p, false
}

// A namedFile is the file of a skill, a command or a sub-agent, with the name that its place gives it.
type namedFile struct {
	*startup.Document
	name string
	// description is a manifest's, which wins over the file's own.
	description string
}

func (s *launch) skillsIn(folder string) []*startup.Document {
	takes := func(name string, level int) bool { return level == 1 && startup.IsSkill(name, level) }
	return startup.SortedBy(s.Find(folder, startup.Search{Depth: 1, Hidden: true, Takes: takes}), (*startup.Document).Folder)
}

// markdownIn returns the Markdown files of a folder. The file x/y.md is named x:y.
func (s *launch) markdownIn(folder string) []namedFile {
	return namedIn(folder, s.Find(folder, startup.Search{Hidden: true, Takes: startup.IsMarkdown}))
}

func namedIn(folder string, docs []*startup.Document) []namedFile {
	var named []namedFile
	for _, doc := range docs {
		named = append(named, namedFile{Document: doc, name: strings.ReplaceAll(doc.Relative(folder), "/", ":")})
	}
	return named
}

// commandsIn is markdownIn, but x/SKILL.md is named x and hides the files beside it. In a plugin it hides the folders too.
func (s *launch) commandsIn(folder string, inPlugin bool) []namedFile {
	isSkill := func(file namedFile) bool { return strings.EqualFold(filepath.Base(file.Path), files.SkillFile) }
	named := namedIn(folder, s.Find(folder, startup.Search{Hidden: true, Takes: startup.IsMarkdown, StopsAtSkill: inPlugin}))
	hasSkill := map[string]bool{}
	for i, file := range named {
		if isSkill(file) {
			hasSkill[filepath.Dir(file.Path)] = true
			named[i].name = cmp.Or(file.name[:max(strings.LastIndex(file.name, ":"), 0)], file.Folder())
		}
	}
	return slices.DeleteFunc(named, func(file namedFile) bool { return hasSkill[filepath.Dir(file.Path)] && !isSkill(file) })
}

// pluginFiles returns the commands or the sub-agents that some parts name, each file once.
func (s *launch) pluginFiles(p plugin, parts []json.RawMessage, inFolder func(string) []namedFile) []namedFile {
	var named []namedFile
	for _, part := range parts {
		for _, listed := range catalog.PathsOf(part) {
			if listed = s.Follow(p.Folder, p.Folder, listed); !startup.IsMarkdown(listed, 0) {
				named = append(named, inFolder(listed)...)
			} else if doc := s.Read(listed); doc != nil {
				named = append(named, namedFile{Document: doc, name: doc.Relative(filepath.Dir(listed))})
			}
		}
		for name, command := range gjson.ParseBytes(part).ForEach {
			if source := command.Get("source").Str; source != "" {
				named = append(named, namedFile{s.Read(s.Follow(p.Folder, p.Folder, source)), name.Str, command.Get("description").Str})
			}
		}
	}
	seen := startup.Seen{}
	return slices.DeleteFunc(named, func(file namedFile) bool { return file.Document == nil || !seen.First(file.Document) })
}

var notInName = lazy.Regexp(`[^\w-]`)

func plainName(name string) string { return notInName().ReplaceAllString(name, "-") }

// pluginSkills names each skill by its folder. Only one that has a path of its own goes by its frontmatter.
func (s *launch) pluginSkills(p plugin) []namedFile {
	var skills []namedFile
	for _, listed := range p.SkillPaths() {
		folder := s.Follow(p.Folder, p.Folder, listed)
		if doc := s.Read(startup.Join(folder, files.SkillFile)); doc != nil {
			name := strings.TrimPrefix(dialect.Parse(doc.Text).Text("name"), p.name+":")
			skills = append(skills, namedFile{Document: doc, name: plainName(cmp.Or(name, doc.Folder()))})
			continue
		}
		for _, doc := range s.skillsIn(folder) {
			skills = append(skills, namedFile{Document: doc, name: plainName(doc.Folder())})
		}
	}
	return skills
}

// findServers names the MCP servers of the user, the project and the plugins.
func (s *launch) findServers(plugins []plugin) {
	for _, folder := range s.Downwards("") {
		s.AddServers(s.ReadJSON(filepath.Join(folder, ".mcp.json"), json.Unmarshal).Get("mcpServers"))
	}
	for _, name := range slices.Concat(s.settings.RefusedServers, s.project.RefusedServers) {
		s.RemoveServer(name)
	}
	s.AddServers(gjson.ParseBytes(s.state.Servers))
	s.AddServers(gjson.ParseBytes(s.project.Servers))
	for _, p := range plugins {
		first := len(s.Servers)
		s.AddPluginServers(p.Folder, p.Manifest)
		for i := first; i < len(s.Servers); i++ {
			s.Servers[i] = "plugin:" + p.name + ":" + s.Servers[i]
		}
	}
	for _, name := range s.project.DisabledServers {
		s.RemoveServer(name)
	}
}
