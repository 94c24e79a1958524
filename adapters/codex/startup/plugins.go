package startup

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

type manifest struct {
	Name   string          `json:"name"`
	Skills json.RawMessage `json:"skills"` // a path, or a list of paths
}

// findPlugins returns the folders of the enabled plugins.
func (s *session) findPlugins() []string {
	if s.user == "" || !s.config.Features.Plugins {
		return nil
	}
	var folders []string
	for _, id := range slices.Sorted(maps.Keys(s.config.Plugins)) {
		if isOn := s.config.Plugins[id].Enabled; isOn != nil && !*isOn {
			continue
		}
		name, market, _ := strings.Cut(id, "@")
		cache := loading.Join(s.user, "plugins", "cache", market, name)
		if versions, _ := os.ReadDir(cache); len(versions) > 0 {
			folders = append(folders, filepath.Join(cache, activeVersion(versions)))
		} else {
			s.Report(cache, "does not hold the plugin %s, which the settings enable", id)
		}
	}
	return folders
}

// activeVersion returns "local", or else the highest.
func activeVersion(versions []os.DirEntry) string {
	if slices.ContainsFunc(versions, func(version os.DirEntry) bool { return version.Name() == "local" }) {
		return "local"
	}
	order := collate.New(language.Und, collate.Numeric)
	return slices.MaxFunc(versions, func(a, b os.DirEntry) int { return order.CompareString(a.Name(), b.Name()) }).Name()
}

// readManifest takes Claude Code's too, as Codex does.
func (s *session) readManifest(folder string) (m manifest, found bool) {
	for _, mark := range []string{".codex-plugin", files.PluginMark} {
		if loading.Decode(s.Scan, filepath.Join(folder, mark, "plugin.json"), json.Unmarshal, &m) {
			return m, true
		}
	}
	return manifest{}, false
}

// skillFolders returns the manifest's paths that begin with ./ and lead into the plugin, or else skills/.
func (m manifest) skillFolders(plugin string) []string {
	var folders []string
	for _, listed := range gjson.ParseBytes(m.Skills).Array() {
		if path, ok := strings.CutPrefix(listed.Str, "./"); ok && filepath.IsLocal(path) {
			folders = append(folders, filepath.Join(plugin, path))
		}
	}
	if len(folders) == 0 {
		return []string{filepath.Join(plugin, "skills")}
	}
	return folders
}

// pluginPrefix returns "NAME:" for a file that lies in a plugin, whether that is installed or only linked to.
func (s *session) pluginPrefix(file string) string {
	for folder := filepath.Dir(file); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if m, found := s.readManifest(folder); found {
			return cmp.Or(m.Name, filepath.Base(folder)) + ":"
		}
		if s.Home == "" && folder == s.folders[0] {
			break
		}
	}
	return ""
}
