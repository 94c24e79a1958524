package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A source is one place from which Codex loads hooks or servers. It runs the hooks of them all.
type source struct {
	path    string
	key     string       // what the trust entries of its hooks begin with
	events  gjson.Result // the value of "hooks"
	server  gjson.Result // the MCP server with our name
	project string       // the folder that must be trusted for it to load, if any
}

func readConfig(s *install.Status, path string) gjson.Result {
	text, err := files.Read(path, install.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Unreadable(err)
	}
	config, err := parseConfig(string(text))
	if err != nil {
		s.Unreadable(fmt.Errorf("%s cannot be parsed: %w", path, err))
	}
	return config
}

// findSources returns the project's sources, the nearest first, then the user's, then those of plugins.
func findSources(s *install.Status, t install.Target, config gjson.Result) []source {
	home := codexHome(t)
	userConfig := filepath.Join(home, "config.toml")
	var sources []source
	for _, project := range install.ProjectFolders(t.Project) {
		dir := filepath.Join(project, ".codex")
		if dir == home {
			continue
		}
		file, path := readHooks(s, filepath.Join(dir, "hooks.json")), filepath.Join(dir, "config.toml")
		file.project = project
		sources = append(sources, file, configSource(path, readConfig(s, path), project))
	}
	sources = append(sources, readHooks(s, filepath.Join(home, "hooks.json")), configSource(userConfig, config, ""))
	for id, plugin := range config.Get("plugins").ForEach {
		pluginName, _, _ := strings.Cut(id.Str, "@")
		if pluginName != install.Program || plugin.Get("enabled").Type == gjson.False {
			continue
		}
		if dir, isCached := cachedPlugin(home, id.Str); isCached {
			from := readHooks(s, filepath.Join(dir, "hooks", "hooks.json"))
			from.key = id.Str + ":hooks/hooks.json"
			servers, _ := files.Read(filepath.Join(dir, pluginServerFile), install.MaxFileSize) // the first release has none
			sources = append(sources, from, source{path: filepath.Join(dir, pluginServerFile), server: gjson.GetBytes(servers, pluginServerKey)})
		}
	}
	return sources
}

func configSource(path string, config gjson.Result, project string) source {
	return source{path: path, key: path, events: config.Get("hooks"), server: config.Get(serverKey), project: project}
}

func readHooks(s *install.Status, path string) source {
	doc, err := install.ReadDocument(path, install.StrictJSON)
	if err != nil {
		s.Unreadable(err)
		return source{}
	}
	if problem, ok := refusal(path, doc); ok {
		s.Problems = append(s.Problems, problem)
	}
	return source{path: path, key: path, events: doc.Get("hooks")}
}

// refusal reports why Codex would ignore a hooks.json that is valid JSON.
func refusal(path string, doc *install.Document) (install.Problem, bool) {
	if doc.HasBOM() {
		return install.Problem{What: fmt.Sprintf("Codex ignores %s because it begins with a byte order mark", path), Fix: "save it as UTF-8 without one"}, true
	}
	for key := range doc.Get().ForEach {
		if key.Str != "hooks" && key.Str != "description" {
			return install.Problem{What: fmt.Sprintf("Codex ignores %s because of its key %q", path, key.Str), Fix: "remove that key"}, true
		}
	}
	return install.Problem{}, false
}
