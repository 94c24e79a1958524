package catalog

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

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
	if _, err := os.Stat(filepath.Join(p.Folder, skillsFolder)); err != nil && len(listed) == 0 && isSkillFolder(p.Folder) {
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
