package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
		line := 1 + bytes.Count(text[:max(fault.Offset-1, 0)], []byte("\n"))
		return "", fmt.Errorf("not valid JSON on line %d: %w", line, fault)
	}
	return string(text), nil
}

// pluginEntries reads a plugin's own manifest, and measures the files that it and the marketplace name.
func (c *Catalog) pluginEntries(p Plugin) ([]*Entry, error) {
	if _, err := os.Stat(p.Folder); err != nil || !files.Within(c.Root, p.Folder) || files.Leaves(c.Root, p.Folder) {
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

func (c *Catalog) checkPlugins() []skill.Finding {
	var problems []skill.Finding
	for _, p := range c.plugins {
		if s := c.pluginSpending(p); s.isOver() && !slices.Contains(c.config.Disable, skill.OverCatalogBudget) {
			message := s.limit.Excess(fmt.Sprintf("the always-loaded text of plugin %q", p.name), s.used)
			problems = append(problems, findingAt(marketplacePath, p.line, skill.OverCatalogBudget, message))
		}
	}
	return problems
}
