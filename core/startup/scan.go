package startup

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A Scan is one host's look at one working folder.
type Scan struct {
	Folder string // the working folder, with links resolved
	// Project is the top of the repository, whose files somebody else may have written.
	Project string
	// Home is the user's home folder. If it is empty, the scan is of the project alone, and
	// gives the same on every machine: it reads no variable, and opens nothing outside Project.
	Home string
	// Installed are the files of more skills, to be listed as if they stood in the host's own folder of the project.
	Installed []string
	Files     *Files

	// Prediction is what the rules fill in. At first its Model is the one asked for, if any.
	Prediction
	// IsWindowGiven says that a setting gives the window, so that nothing was assumed of the model.
	IsWindowGiven bool

	pointedAt       map[string]bool // the places outside Project that its files name
	foreignSettings []string        // the texts of the foreign documents that were decoded
}

// Add appends items.
func (s *Scan) Add(items ...Item) { s.Items = append(s.Items, items...) }

// InstructionsItem returns the item for an instruction file, which goes by its path. It has no state yet.
func (s *Scan) InstructionsItem(doc *Document) Item {
	return doc.Item(files.Instructions, s.Short(doc.Path))
}

// AddInstructions adds a file that the host sends as it is, but for a byte order mark.
func (s *Scan) AddInstructions(doc *Document) {
	if _, text := files.CutMark(doc.Text); text != "" {
		s.Add(s.InstructionsItem(doc).Whole(text))
	}
}

// AddServers takes a table of MCP servers by name. An entry that is turned off also removes an earlier one of its name.
func (s *Scan) AddServers(table gjson.Result) {
	for name, server := range table.ForEach {
		if !table.IsObject() || !server.IsObject() {
			continue
		}
		if server.Get("enabled").Type == gjson.False || server.Get("disabled").Bool() {
			s.RemoveServer(name.Str)
		} else {
			s.Servers = append(s.Servers, name.Str)
		}
	}
}

// AddPluginServers takes the servers of a plugin's .mcp.json, and those that its manifest holds or names a file of.
func (s *Scan) AddPluginServers(folder string, manifest catalog.Manifest) {
	s.AddServers(gjson.ParseBytes(manifest.Servers))
	for _, listed := range append(catalog.PathsOf(manifest.Servers), ".mcp.json") {
		if filepath.Ext(listed) == ".json" { // the others are archives
			s.AddServers(rawjson.First(s.ReadJSON(s.Follow(folder, folder, listed), json.Unmarshal), "mcpServers", "@this"))
		}
	}
}

// RemoveServer takes back a server that a later setting turns off.
func (s *Scan) RemoveServer(name string) {
	s.Servers = slices.DeleteFunc(s.Servers, func(server string) bool { return server == name })
}

// CannotModel notes a setting whose effect the rules do not work out. The path is empty for a variable.
func (s *Scan) CannotModel(name, path string) {
	if setting := (Setting{name, path}); !slices.Contains(s.NotModelled, setting) {
		s.NotModelled = append(s.NotModelled, setting)
	}
}

// Report notes a problem with a file. Arguments that are strings count as quotations, and are hidden if the file is foreign.
func (s *Scan) Report(path, format string, args ...any) {
	isForeign := s.isForeign(path)
	for i, arg := range args {
		if text, ok := arg.(string); ok && (isForeign || s.isSecret(text)) {
			args[i] = hiddenText
		}
	}
	s.addProblem(Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (s *Scan) addProblem(problem Problem) {
	// Real projects have a few. The bound keeps the search for a repeat cheap.
	const maxProblems = 1000
	if len(s.Problems) < maxProblems && !slices.Contains(s.Problems, problem) {
		s.Problems = append(s.Problems, problem)
	}
}

// Getenv returns a variable of the user's.
func (s *Scan) Getenv(name string) string {
	if s.Home == "" {
		return ""
	}
	return os.Getenv(name)
}

// Personal returns the path of a file or folder that is one user's own, or "" if the scan is of the project alone.
func (s *Scan) Personal(path string) string {
	if s.Home == "" {
		return ""
	}
	return path
}

// Join is filepath.Join, but nothing lies in an empty folder: the result is empty too, and names no file.
func Join(folder string, names ...string) string {
	if folder == "" {
		return ""
	}
	return filepath.Join(folder, filepath.Join(names...))
}

// Root returns the nearest folder, from the working one upwards, that holds one of the marks.
func (s *Scan) Root(marks ...string) (root string, found bool) {
	for folder := range files.Upwards(s.Folder) {
		for _, mark := range marks {
			if _, err := os.Lstat(filepath.Join(folder, mark)); err == nil {
				return folder, true
			}
		}
	}
	return s.Folder, false
}

// Repository returns the top of the git checkout, or the working folder if it is in none.
func (s *Scan) Repository() string {
	root, _ := s.Root(".git")
	return root
}

// MainCheckout returns the checkout that a git worktree was made from, whose personal
// settings it shares. Otherwise, and for the project alone, it is the Repository.
func (s *Scan) MainCheckout() string {
	if s.Home == "" {
		return s.Repository()
	}
	return files.MainCheckout(s.Repository())
}

// Upwards returns the working folder and those above it, the nearest first. They end at top, or else at the disk's root.
func (s *Scan) Upwards(top string) []string {
	var folders []string
	for folder := range files.Upwards(s.Folder) {
		folders = append(folders, folder)
		if folder == top || folder == s.Project && s.Home == "" {
			break
		}
	}
	return folders
}

// Downwards is Upwards in reverse.
func (s *Scan) Downwards(top string) []string {
	folders := s.Upwards(top)
	slices.Reverse(folders)
	return folders
}

// Shadowed returns the cause for an entry whose name another file has taken.
// It names that file's folder, so that all the copies of one catalog have one cause.
func (s *Scan) Shadowed(owner string) Cause {
	if files.KindOf(owner) == files.Skill {
		owner = filepath.Dir(owner)
	}
	return Cause{Reason: "one of the same name in " + s.Short(filepath.Dir(owner)) + " wins", Remedy: "rename or remove one of the two"}
}

// Short returns a path as a person would type it in the working folder.
func (s *Scan) Short(path string) string {
	if rel, err := filepath.Rel(s.Folder, path); err == nil && files.Within(s.Project, path) {
		return filepath.ToSlash(rel)
	}
	if rel, err := filepath.Rel(s.Home, path); err == nil && filepath.IsLocal(rel) {
		return "~/" + filepath.ToSlash(rel)
	}
	return path
}

// A repository may come from anyone, and its links, imports and settings can name any file on the
// machine. A scan of the project alone opens no such file. A scan with a home counts it, as the host
// would send it, but calls it foreign, and no report holds any of its text.

// hiddenText stands in for a quotation from a foreign file.
const hiddenText = "(not shown)"

// Follow returns the absolute form of a path that is written in the file from. The path is relative to a
// folder, or begins with "~/". For the project alone, one that lies outside is reported, and the result is empty.
func (s *Scan) Follow(from, folder, path string) string {
	if folder == "" {
		return ""
	}
	target := filepath.Join(folder, path)
	if rest, isInHome := strings.CutPrefix(path, "~/"); isInHome {
		target = Join(s.Home, rest)
	} else if filepath.IsAbs(path) {
		target = filepath.Clean(path)
	}
	switch {
	case target != "" && files.Within(s.Project, target):
	case s.Home == "":
		s.addProblem(Problem{from, fmt.Sprintf("names %s, which is outside the root, so it was not read", path), true})
		return ""
	case s.isNamedByProject(from):
		s.pointedAt[target] = true
	}
	return target
}

// isNamedByProject reports whether a path lies in the project, or in a place that the project has named.
func (s *Scan) isNamedByProject(path string) bool {
	_, isNamed := files.Nearest(path, func(place string) bool { return place == s.Project || s.pointedAt[place] })
	return isNamed
}

// isForeign reports whether the project leads to a file outside itself by this path.
func (s *Scan) isForeign(path string) bool {
	return s.isNamedByProject(path) && (!files.Within(s.Project, path) || files.Leaves(s.Project, path))
}

// isSecret reports whether a name may have come from a foreign file of settings.
func (s *Scan) isSecret(name string) bool {
	return name != "" && slices.ContainsFunc(s.foreignSettings, func(text string) bool { return strings.Contains(text, name) })
}

// hideForeignText takes out of the results the names that foreign files have given.
func (s *Scan) hideForeignText() {
	if s.isSecret(s.Model) {
		s.Model = hiddenText
	}
	for i, server := range s.Servers {
		if s.isSecret(server) {
			s.Servers[i] = hiddenText
		}
	}
	for i, item := range s.Items {
		isFromText := func(part string) bool {
			return !strings.Contains(item.Path, part) && (item.IsForeign || s.isSecret(part))
		}
		if item.Path != "" && item.Kind != files.Instructions && slices.ContainsFunc(strings.Split(item.Name, ":"), isFromText) {
			s.Items[i].Name = nameByPath(item.Path)
		}
	}
}

func nameByPath(path string) string {
	if filepath.Base(path) == files.SkillFile {
		path = filepath.Dir(path)
	}
	return strings.TrimSuffix(filepath.Base(path), ".md")
}
