// Package startup predicts what OpenCode loads at the start of a session. It has no budget and no cap.
package startup

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/opencode/permission"
	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// The numbers of one release. The end-to-end tests compare them with its requests.
const (
	version       = "2.2.5"
	maxSkillDepth = 6
)

// A builtIn is a skill of OpenCode's own. Its size is that of its whole entry.
type builtIn struct {
	id     string
	tokens int
}

var builtIns = [...]builtIn{{"opencode", 138}, {"report", 62}}

// Rules returns OpenCode's. They are the same for every model.
func Rules() loading.Rules {
	knows := func(model string) bool { return strings.Contains(model, "/") }
	return loading.Rules{Version: version, Knows: knows, Load: load, IsBuiltIn: isBuiltIn}
}

func isBuiltIn(name string) bool {
	return slices.ContainsFunc(builtIns[:], func(b builtIn) bool { return b.id == name })
}

// A session is OpenCode as it starts.
type session struct {
	*loading.Scan
	user string // the user's own opencode folder

	// These come from the configuration files, and add up.
	instructions []string // globs
	skillFolders []string
	permissions  permission.Rules
	agents       []agent // the nearest first
}

func load(scan *loading.Scan) {
	s := &session{Scan: scan, user: loading.Join(scan.UserFolder("XDG_CONFIG_HOME", ".config"), "opencode")}
	if named := s.Getenv("OPENCODE_CONFIG_DIR"); named != "" {
		s.user = s.Resolve(s.Folder, named)
	}
	asked := s.Model
	s.readConfig(s.user)
	for _, folder := range s.Downwards("") {
		s.readConfig(folder)
		s.readConfig(filepath.Join(folder, ".opencode"))
	}
	s.Model = cmp.Or(asked, s.Model, "any")
	s.loadInstructions()
	s.listSkills()
	s.listAgents()
}

func (s *session) readConfig(folder string) {
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		var raw json.RawMessage
		if !loading.Decode(s.Scan, loading.Join(folder, name), unmarshalWithComments, &raw) {
			continue
		}
		config := gjson.ParseBytes(raw)
		s.Model = cmp.Or(config.Get("model").Str, s.Model)
		if globs := config.Get("instructions"); globs.IsArray() {
			for _, glob := range globs.Array() {
				s.instructions = append(s.instructions, glob.Str)
			}
		}
		// The first version of OpenCode has the list under "paths".
		for _, path := range rawjson.First(config, "skills.paths", "skills").Array() {
			if path.Str != "" && !isURL(path.Str) {
				s.skillFolders = append(s.skillFolders, s.Resolve(s.Folder, path.Str))
			}
		}
		s.permissions.Add(config)
		s.agents = append(readAgents(s.Read(loading.Join(folder, name)), config), s.agents...)
	}
}

func unmarshalWithComments(data []byte, into any) error {
	data, err := hujson.Standardize(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func isURL(path string) bool { return strings.Contains(path, "://") }

func (s *session) loadInstructions() {
	top := s.Repository()
	if s.Home != "" && files.Within(s.Home, s.Folder) {
		top = s.Home
	}
	paths := []string{loading.Join(s.user, "AGENTS.md")}
	for _, folder := range s.Upwards(top) {
		paths = append(paths, filepath.Join(folder, "AGENTS.md"))
	}
	for _, glob := range s.instructions {
		for _, folder := range s.Upwards(s.Repository()) {
			paths = append(paths, s.match(folder, glob)...)
		}
	}
	seen := loading.Seen{}
	for _, path := range paths {
		if doc := s.Read(path); doc != nil && doc.Text != "" && seen.First(doc) {
			_, text := files.CutMark(doc.Text)
			s.Add(doc.Item(loading.Instructions, s.Short(doc.Path)).Whole(text))
		}
	}
}

// match returns the files that a glob names from a folder, whose own name is no pattern.
func (s *session) match(folder, glob string) []string {
	base, pattern := doublestar.SplitPattern(glob)
	if base = s.Resolve(folder, base+"/"); base == "" || isURL(glob) {
		return nil
	}
	paths, _ := doublestar.Glob(os.DirFS(base), pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	slices.Sort(paths)
	for i, path := range paths {
		paths[i] = filepath.Join(base, path)
	}
	return paths
}

// dialect makes a block of a top-level plain value that holds a colon.
var dialect = loading.Dialect{
	MayRepeat: func(string) bool { return false },
	Mend: func(value string, isNested bool) string {
		if isNested || strings.ContainsAny(value[:1], `"'`) || !strings.Contains(value, ":") {
			return ""
		}
		return "|-\n  " + value
	},
}
