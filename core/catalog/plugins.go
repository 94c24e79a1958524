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
	market, err := c.readManifest(filepath.Join(c.Root, marketplacePath))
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
	base := gjson.Get(market, "metadata.pluginRoot").Str
	gjson.Get(market, "plugins").ForEach(func(_, listing gjson.Result) bool {
		line, counted = line+strings.Count(market[counted:listing.Index], "\n"), listing.Index
		name, source := listing.Get("name").Str, listing.Get("source")
		if source.Type != gjson.String {
			return true // it is fetched from elsewhere
		}
		folder := source.Str
		if !strings.HasPrefix(folder, ".") {
			folder = filepath.Join(base, folder)
		}
		entries, err := c.pluginEntries(filepath.Join(c.Root, folder), listing)
		if err != nil {
			problems = append(problems, findingAt(marketplacePath, line, skill.BadFile, fmt.Sprintf("plugin %q: %v", name, err)))
		}
		plugins = append(plugins, plugin{name, line, entries})
		return true
	})
	return plugins, problems
}

func (c *Catalog) readManifest(file string) (string, error) {
	text, err := readInside(c.Root, file, maxManifestSize)
	if err != nil {
		return "", err
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(text[:max(fault.Offset-1, 0)], []byte("\n"))
		return "", fmt.Errorf("not valid JSON on line %d: %w", line, fault)
	}
	return string(text), nil
}

// pluginEntries measures the plugin in a folder. Its listing in the marketplace and its manifest can both name paths.
func (c *Catalog) pluginEntries(folder string, listing gjson.Result) ([]*Entry, error) {
	if _, err := os.Stat(folder); err != nil || !files.Within(c.Root, folder) || files.Leaves(c.Root, folder) {
		return nil, fmt.Errorf("its source, %s, is not a folder under the root", c.relative(folder))
	}
	manifest, err := c.readManifest(filepath.Join(folder, manifestPath))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", manifestPath, files.Cause(err))
	}
	places := func(object gjson.Result, key string) []string {
		var paths []string
		for _, value := range object.Get(key).Array() {
			if value.Type == gjson.String {
				paths = append(paths, filepath.Join(folder, value.Str))
			}
		}
		return paths
	}
	own := gjson.Parse(manifest)

	f := c.newFinder(files.Skill)
	isOutside := func(place string) bool {
		if files.Within(c.Root, place) && !files.Leaves(c.Root, place) {
			return false
		}
		f.outside = append(f.outside, c.relative(place))
		return true
	}
	// Plugins whose source is the root share its skills/, and the listing of each says which are its own.
	skills := places(listing, skillsFolder)
	if len(skills) == 0 || folder != c.Root {
		skills = slices.Concat(skills, places(own, skillsFolder), []string{filepath.Join(folder, skillsFolder)})
	}
	for _, place := range slices.DeleteFunc(skills, isOutside) {
		f.start(search{depth: 1, links: 1}, place)
	}
	for kind, key := range map[files.Kind]string{files.Command: "commands", files.Agent: "agents"} {
		// The manifest's paths replace the usual folder, and the listing's add to it.
		usual := places(own, key)
		if !own.Get(key).Exists() {
			usual = []string{filepath.Join(folder, key)}
		}
		for _, place := range slices.DeleteFunc(append(usual, places(listing, key)...), isOutside) {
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
