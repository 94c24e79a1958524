package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	marketplacePath = files.PluginMark + "/marketplace.json"
	manifestPath    = files.PluginMark + "/plugin.json"
	maxManifestSize = 16 * files.MiB
)

// A plugin is one of those in the root's marketplace whose files are under the root.
type plugin struct {
	name    string
	line    int      // of the marketplace
	entries []*Entry // its skills, commands and sub-agents
}

// loadPlugins finds what each plugin adds to a host's lists, whether or not the catalog holds it.
func (c *Catalog) loadPlugins() ([]plugin, []skill.Finding) {
	var market Marketplace
	text, err := c.readManifest(filepath.Join(c.Root, marketplacePath), &market)
	if errors.Is(err, fs.ErrNotExist) {
		line := c.config.lines.of("budget." + pluginBudget)
		return nil, []skill.Finding{ConfigNote(line, "budget."+pluginBudget+" applies to nothing: there is no "+marketplacePath)}
	}
	if err != nil {
		return nil, []skill.Finding{findingAt(marketplacePath, 1, skill.BadFile, files.Cause(err).Error())}
	}
	var plugins []plugin
	var problems []skill.Finding
	line, counted := 1, 0
	listings := gjson.Get(text, "plugins").Array()
	for i, entry := range market.Plugins[:min(len(market.Plugins), len(listings))] {
		start := max(listings[i].Index, counted)
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		folder, isLocal := market.FolderOf(entry)
		if !isLocal {
			continue
		}
		entries, err := c.pluginEntries(Plugin{Folder: filepath.Join(c.Root, folder), Entry: entry})
		if err != nil {
			problems = append(problems, findingAt(marketplacePath, line, skill.BadFile, fmt.Sprintf("plugin %q: %v", entry.Name, err)))
		}
		plugins = append(plugins, plugin{entry.Name, line, entries})
	}
	return plugins, problems
}

// readManifest decodes a file, and returns its text. A value of the wrong type is passed over.
func (c *Catalog) readManifest(file string, into any) (string, error) {
	text, err := readInside(c.Root, file, maxManifestSize)
	if err != nil {
		return "", err
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, into)); ok {
		return "", fmt.Errorf("not valid JSON on line %d: %w", rawjson.ErrorLine(text, fault.Offset), fault)
	}
	return string(text), nil
}

// pluginEntries reads a plugin's own manifest, and measures the files that it and the marketplace name.
func (c *Catalog) pluginEntries(p Plugin) ([]*Entry, error) {
	if !files.Exists(p.Folder) || !files.Within(c.Root, p.Folder) || files.Leaves(c.Root, p.Folder) {
		return nil, fmt.Errorf("its source, %s, is not a folder under the root", c.relative(p.Folder))
	}
	if _, err := c.readManifest(p.ManifestFile(), &p.Manifest); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", manifestPath, files.Cause(err))
	}

	f := c.newFinder(files.Skill)
	places := func(paths []string) (inside []string) {
		for _, path := range paths {
			if place := filepath.Join(p.Folder, path); files.Within(c.Root, place) && !files.Leaves(c.Root, place) {
				inside = append(inside, place)
			} else {
				f.outside = append(f.outside, c.relative(place))
			}
		}
		return inside
	}
	for _, place := range places(p.SkillPaths()) {
		f.start(search{depth: 1, links: 1}, place)
	}
	for kind, parts := range map[files.Kind][]json.RawMessage{files.Command: p.CommandParts(), files.Agent: p.AgentParts()} {
		for _, place := range places(append(PathsOf(parts[0]), PathsOf(parts[1])...)) {
			_ = filepath.WalkDir(place, func(file string, _ fs.DirEntry, err error) error {
				if err == nil && filepath.Ext(file) == ".md" {
					f.addPlain(file, kind)
				}
				return nil
			})
		}
	}
	c.folders = append(c.folders, f.folders...)
	c.problems = append(c.problems, f.outsideNotes()...)
	c.measureOthers(f)
	return f.sorted(), nil
}

func (c *Catalog) pluginSpending(p plugin) spending {
	entries := make([]*Entry, len(p.entries))
	for i, e := range p.entries {
		entries[i] = cmp.Or(c.Entry(e.File), e) // the catalog's may have unsaved edits
	}
	return c.spend(p.name, pluginBudget, alwaysLoaded(entries), c.config.Budget.PluginCatalog)
}

// A Manifest is a plugin.json, or a plugin's entry in a marketplace.json. Each part is a path or a list of paths.
type Manifest struct {
	Name     string          `json:"name"`
	Skills   json.RawMessage `json:"skills"`
	Commands json.RawMessage `json:"commands"` // or an object, by the commands' names
	Agents   json.RawMessage `json:"agents"`
	Servers  json.RawMessage `json:"mcpServers"` // or an object, by the servers' names

	// Only an entry has these.
	Source   any   `json:"source"` // a path, if the plugin lies in its marketplace
	IsStrict *bool `json:"strict"`
}

// A Marketplace is a marketplace.json.
type Marketplace struct {
	Plugins  []Manifest `json:"plugins"`
	Metadata struct {
		PluginRoot string `json:"pluginRoot"`
	} `json:"metadata"`
}

// FolderOf returns where an entry's plugin lies, from the marketplace's folder. It reports false for one that is fetched from elsewhere.
func (m Marketplace) FolderOf(entry Manifest) (string, bool) {
	source, isPath := entry.Source.(string)
	if !strings.HasPrefix(source, ".") {
		source = filepath.Join(m.Metadata.PluginRoot, source)
	}
	return source, isPath
}

// PathsOf returns the paths in a part of a manifest.
func PathsOf(part json.RawMessage) []string {
	var paths []string
	for _, value := range gjson.ParseBytes(part).Array() {
		if value.Type == gjson.String {
			paths = append(paths, value.Str)
		}
	}
	return paths
}

// Fault says why a manifest is refused, or is "".
func (m Manifest) Fault() string {
	if m.Name == "" {
		return "it needs a name"
	}
	for _, listed := range slices.Concat(PathsOf(m.Skills), PathsOf(m.Commands), PathsOf(m.Agents)) {
		if listed != "." && !strings.HasPrefix(listed, "./") {
			return fmt.Sprintf("the path %q must begin with ./", listed)
		}
	}
	for _, listed := range PathsOf(m.Agents) {
		if path.Ext(listed) != ".md" {
			return fmt.Sprintf("agents must name .md files, and %q is none", listed)
		}
	}
	return ""
}

// A Plugin is a folder of skills, commands and sub-agents. Its entry in a marketplace adds to what its own manifest lists.
type Plugin struct {
	Folder          string
	Manifest, Entry Manifest
}

// ManifestFile returns the path of the plugin's own manifest, which it need not have.
func (p Plugin) ManifestFile() string { return filepath.Join(p.Folder, manifestPath) }

// Fault is the Fault of the plugin's own manifest, or its conflict with the entry.
func (p Plugin) Fault() string {
	if e := p.Entry; e.IsStrict != nil && !*e.IsStrict && (e.Skills != nil || e.Commands != nil || e.Agents != nil) {
		return `its entry in the marketplace lists files too, and has "strict": false`
	}
	return p.Manifest.Fault()
}

// SkillPaths returns where the plugin's skills are, from its folder. Each path is one skill, or a folder of them.
func (p Plugin) SkillPaths() []string {
	ofEntry := PathsOf(p.Entry.Skills)
	if source, isPath := p.Entry.Source.(string); isPath && path.Clean(source) == "." && len(ofEntry) > 0 {
		return ofEntry // the marketplace's plugins share its folder, and each picks its own
	}
	listed := append(PathsOf(p.Manifest.Skills), ofEntry...)
	if !files.Exists(filepath.Join(p.Folder, skillsFolder)) && len(listed) == 0 && isSkillFolder(p.Folder) {
		return []string{"."}
	}
	return append([]string{skillsFolder}, listed...)
}

// CommandParts returns the parts that name the plugin's commands. The manifest's replaces the usual folder, and the entry's adds to it.
func (p Plugin) CommandParts() []json.RawMessage {
	return []json.RawMessage{orFolder(p.Manifest.Commands, "commands"), p.Entry.Commands}
}

// AgentParts is CommandParts for sub-agents.
func (p Plugin) AgentParts() []json.RawMessage {
	return []json.RawMessage{orFolder(p.Manifest.Agents, "agents"), p.Entry.Agents}
}

func orFolder(part json.RawMessage, usual string) json.RawMessage {
	if part == nil {
		return json.RawMessage(strconv.Quote(usual))
	}
	return part
}
