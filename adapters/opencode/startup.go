package opencode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// The numbers of one release. The end-to-end tests compare them with its requests.
const (
	rulesVersion  = "2.2.5"
	maxSkillDepth = 6
)

// A builtIn is a skill of OpenCode's own. Its size is that of its whole entry.
type builtIn struct {
	id     string
	tokens int
}

var builtIns = [...]builtIn{{"opencode", 138}, {"report", 62}}

// Rules returns OpenCode's. They are the same for every model.
func startupRules() startup.Rules {
	knows := func(model string) bool { return strings.Contains(model, "/") }
	return startup.Rules{Version: rulesVersion, Knows: knows, Load: loadStartup, IsBuiltIn: isBuiltIn}
}

func isBuiltIn(name string) bool {
	return slices.ContainsFunc(builtIns[:], func(b builtIn) bool { return b.id == name })
}

// A launch is OpenCode as it starts.
type launch struct {
	*startup.Scan
	user string // the user's own opencode folder

	// These come from the configuration files, and add up.
	instructions []string // the files that their globs name
	skillFolders []string
	permissions  permissions
	agents       []agent // the nearest first
}

func loadStartup(scan *startup.Scan) {
	s := &launch{Scan: scan, user: scan.Personal(openCodeFolder(host.TargetOf(scan), ""))}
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

func (s *launch) readConfig(folder string) {
	for _, name := range []string{"opencode.json", "opencode.jsonc"} {
		var raw json.RawMessage
		file := startup.Join(folder, name)
		if !startup.Decode(s.Scan, file, unmarshalWithComments, &raw) {
			continue
		}
		config := gjson.ParseBytes(raw)
		s.Model = cmp.Or(config.Get("model").Str, s.Model)
		if globs := config.Get("instructions"); globs.IsArray() {
			for _, glob := range globs.Array() {
				for _, above := range s.Upwards(s.Repository()) {
					if !isURL(glob.Str) {
						s.instructions = append(s.instructions, s.Glob(file, above, glob.Str)...)
					}
				}
			}
		}
		// The first version of OpenCode has the list under "paths".
		for _, path := range rawjson.First(config, "skills.paths", "skills").Array() {
			if path.Str != "" && !isURL(path.Str) {
				s.skillFolders = append(s.skillFolders, s.Follow(file, s.Folder, path.Str))
			}
		}
		s.permissions.add(config)
		s.agents = append(readAgents(s.Read(file), config), s.agents...)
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

func (s *launch) loadInstructions() {
	top := s.Repository()
	if s.Home != "" && files.Within(s.Home, s.Folder) {
		top = s.Home
	}
	paths := []string{startup.Join(s.user, "AGENTS.md")}
	for _, folder := range s.Upwards(top) {
		paths = append(paths, filepath.Join(folder, "AGENTS.md"))
	}
	paths = append(paths, s.instructions...)
	seen := startup.Seen{}
	for _, path := range paths {
		if doc := s.Read(path); doc != nil && doc.Text != "" && seen.First(doc) {
			_, text := files.CutMark(doc.Text)
			s.Add(doc.Item(startup.Instructions, s.Short(doc.Path)).Whole(text))
		}
	}
}

// dialect makes a block of a top-level plain value that holds a colon.
var dialect = startup.Dialect{
	MayRepeat: func(string) bool { return false },
	Mend: func(value string, isNested bool) string {
		if isNested || strings.ContainsAny(value[:1], `"'`) || !strings.Contains(value, ":") {
			return ""
		}
		return "|-\n  " + value
	},
}

const skillEntry = "  <skill>\n    <id>%s</id>\n    <name>%s</name>\n    <description>%s</description>\n  </skill>\n"

// ownFolders returns OpenCode's own folders of a name, which it reads in the singular too. An earlier one wins.
func (s *launch) ownFolders(name string) []string {
	var folders []string
	for _, folder := range s.Upwards("") {
		folders = append(folders, filepath.Join(folder, ".opencode", name+"s"), filepath.Join(folder, ".opencode", name))
	}
	return append(folders, startup.Join(s.user, name+"s"), startup.Join(s.user, name))
}

func (s *launch) findSkills() []*startup.Document {
	folders := slices.Concat(s.skillFolders, s.ownFolders("skill"))
	for _, other := range []string{".agents", ".claude"} {
		for _, folder := range s.Upwards("") {
			if folder != s.Home {
				folders = append(folders, filepath.Join(folder, other, "skills"))
			}
		}
		folders = append(folders, startup.Join(s.Home, other, "skills"))
	}
	// A skill may also be one file.
	takes := func(name string, level int) bool {
		return startup.IsSkill(name, level) || level == 0 && startup.IsMarkdown(name, level)
	}
	docs := s.InstalledSkills()
	for _, folder := range folders {
		docs = append(docs, s.Find(folder, startup.Search{Depth: maxSkillDepth, StopsAtSkill: true, Skips: "node_modules", Takes: takes})...)
	}
	return docs
}

func (s *launch) listSkills() {
	var items []startup.Item
	owners := map[string]*startup.Document{}
	for _, doc := range s.findSkills() {
		id, front := doc.Folder(), dialect.Parse(doc.Text)
		if !startup.IsSkill(filepath.Base(doc.Path), 1) {
			if id = doc.Relative(filepath.Dir(doc.Path)); !front.Exists {
				continue // a README among the skills is none
			}
		}
		switch owner := owners[id]; {
		case owner == nil:
			owners[id] = doc
			items = append(items, s.skillItem(doc.Item(startup.Skill, id), front))
		case owner.Text != doc.Text: // a copy for another host is no loss
			items = append(items, doc.Item(startup.Skill, id).Omit(s.Shadowed(owner.Path)))
		}
	}
	for _, b := range builtIns {
		if owners[b.id] == nil && !s.permissions.deny("skill", b.id) {
			items = append(items, startup.Item{Kind: startup.Skill, Name: b.id, Tokens: b.tokens, State: startup.Full})
		}
	}
	s.Add(startup.SortedBy(items, func(item startup.Item) string { return item.Name })...)
}

func (s *launch) skillItem(item startup.Item, front startup.Frontmatter) startup.Item {
	switch {
	case front.Text("description") == "":
		return item.Omit(startup.Cause{Reason: "a skill needs a description in valid frontmatter", Remedy: "add one, or mend the YAML"})
	case front.IsOtherThan(startup.TypeText, "name") || front.IsOtherThan(startup.TypeText, "description"):
		return item.Omit(startup.Cause{Reason: "a skill's name and description must be text", Remedy: "put them in quotes"})
	case startup.IsYes(front.Text("disable-model-invocation")):
		return item.Omit(startup.Intended("disable-model-invocation is set"))
	case front.Text("metadata", "opencode/autoinvoke") == "false":
		return item.Omit(startup.Intended("opencode/autoinvoke is off"))
	case s.permissions.deny("skill", item.Name):
		return item.Omit(startup.Intended("a permission denies it"))
	}
	return item.Whole(fmt.Sprintf(skillEntry, item.Name, cmp.Or(front.Text("name"), item.Name), front.Text("description")))
}

// An agent is defined by a file's frontmatter, or by an entry of the configuration.
type agent struct {
	startup.Item
	field func(key string) string
}

func (a agent) isSubagent() bool { return a.field("mode") == "subagent" || a.field("mode") == "all" }

// readAgents returns the sub-agents of a configuration file. Its other entries mostly adjust OpenCode's own agents.
func readAgents(doc *startup.Document, config gjson.Result) []agent {
	var agents []agent
	for _, key := range []string{"agents", "agent"} {
		for name, fields := range config.Get(key).ForEach {
			a := agent{doc.Item(startup.Agent, name.Str), func(key string) string { return fields.Get(key).String() }}
			if a.isSubagent() {
				agents = append(agents, a)
			}
		}
	}
	return agents
}

// listAgents adds the sub-agents, which OpenCode describes in one of its tools.
func (s *launch) listAgents() {
	var agents []agent
	for _, folder := range s.ownFolders("agent") {
		for _, doc := range s.Find(folder, startup.Search{Takes: startup.IsMarkdown}) {
			front := dialect.Parse(doc.Text)
			agents = append(agents, agent{doc.Item(startup.Agent, doc.Relative(folder)), func(key string) string { return front.Text(key) }})
		}
	}
	owners := map[string]string{}
	for _, a := range startup.SortedBy(append(agents, s.agents...), func(a agent) string { return a.Name }) {
		if owner := owners[a.Name]; owner != "" {
			s.Add(a.Omit(s.Shadowed(owner)))
			continue
		}
		owners[a.Name] = a.Path
		switch {
		case !a.isSubagent():
			s.Add(a.Omit(startup.Intended("its mode is not subagent")))
		case a.field("hidden") == "true" || a.field("disable") == "true" || a.field("disabled") == "true":
			s.Add(a.Omit(startup.Intended("it is hidden or disabled")))
		case s.permissions.deny("subagent", a.Name):
			s.Add(a.Omit(startup.Intended("a permission denies it")))
		default:
			s.Add(a.Whole(fmt.Sprintf("- %s: %s\n", a.Name, a.field("description"))))
		}
	}
}
