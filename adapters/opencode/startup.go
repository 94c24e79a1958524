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

// startupRules are OpenCode's. They are the same for every model.
func startupRules() startup.Rules {
	knows := func(model string) bool { return strings.Contains(model, "/") }
	return startup.Rules{Version: rulesVersion, Knows: knows, Load: loadStartup}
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
	mainAgent    string
}

func loadStartup(scan *startup.Scan) {
	s := &launch{Scan: scan, user: scan.Personal(openCodeFolder(host.TargetOf(scan), "")), mainAgent: "build"}
	asked := s.Model
	s.readConfigs()
	s.Model = cmp.Or(asked, s.Model, "any")
	s.findAgents()
	s.loadMainAgent()
	s.loadInstructions()
	s.listSkills()
	s.listAgents()
}

func (s *launch) isOn(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return startup.IsYes(s.Getenv(name)) })
}

func (s *launch) ignoresProject() bool {
	return s.isOn("OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE")
}

// projectFolders is Upwards, unless OpenCode is told to read nothing of the project's.
func (s *launch) projectFolders(top string) []string {
	if s.ignoresProject() {
		return nil
	}
	return s.Upwards(top)
}

func (s *launch) readConfigs() {
	named := s.Getenv("OPENCODE_CONFIG")
	for _, file := range configFiles(s.user, s.Folder, s.Getenv) {
		if file == named {
			s.readConfig(s.Follow("", s.Folder, named))
		} else if !s.ignoresProject() || filepath.Dir(file) == s.user {
			s.readConfig(file)
		}
	}
	var content json.RawMessage
	if unmarshalWithComments([]byte(s.Getenv(contentVariable)), &content) == nil {
		s.addConfig("", gjson.ParseBytes(content))
		if rawjson.First(gjson.ParseBytes(content), "agents", "agent").Exists() {
			s.CannotModel(contentVariable, "")
		}
	}
	for _, file := range filesIn(systemFolder()) {
		s.readConfig(s.Personal(file))
	}
}

func (s *launch) readConfig(file string) {
	if config := s.ReadJSON(file, unmarshalWithComments); config.Exists() {
		s.addConfig(file, config)
		s.agents = append(readAgents(s.Read(file), config), s.agents...)
	}
}

// addConfig also takes the spellings of OpenCode V1, which V2 still obeys.
func (s *launch) addConfig(file string, config gjson.Result) {
	s.Model = cmp.Or(config.Get("model").Str, s.Model)
	s.mainAgent = cmp.Or(config.Get("default_agent").Str, s.mainAgent)
	s.permissions.add(config)
	s.AddServers(rawjson.First(config, "mcp.servers", "mcp"))

	if globs := config.Get("instructions"); globs.IsArray() {
		folders := s.projectFolders(s.Repository())
		if s.ignoresProject() {
			folders = []string{s.user}
		}
		for _, glob := range s.localPaths(globs, "instructions", file) {
			for _, folder := range folders {
				s.instructions = append(s.instructions, s.Glob(file, folder, glob)...)
			}
		}
	}
	for _, path := range s.localPaths(rawjson.First(config, "skills.paths", "skills"), "skills", file) {
		s.skillFolders = append(s.skillFolders, s.Follow(file, s.Folder, path))
	}
	if len(config.Get("skills.urls").Array()) > 0 {
		s.CannotModel("skills.urls", file)
	}
}

// localPaths returns the paths of a list. It names the setting if that also has addresses, or {env:…} and {file:…} for OpenCode to fill in.
func (s *launch) localPaths(list gjson.Result, key, file string) []string {
	var paths []string
	for _, entry := range list.Array() {
		if strings.Contains(entry.Str, "://") || isFilledIn(entry.Str) {
			s.CannotModel(key, file)
		} else if entry.Str != "" {
			paths = append(paths, entry.Str)
		}
	}
	return paths
}

func isFilledIn(text string) bool {
	return strings.Contains(text, "{env:") || strings.Contains(text, "{file:")
}

func unmarshalWithComments(data []byte, into any) error {
	data, err := hujson.Standardize(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (s *launch) loadInstructions() {
	top := s.Repository()
	if s.Home != "" && files.Within(s.Home, s.Folder) {
		top = s.Home
	}
	paths := []string{startup.Join(s.user, "AGENTS.md")}
	for _, folder := range s.projectFolders(top) {
		paths = append(paths, filepath.Join(folder, "AGENTS.md"))
	}
	paths = append(paths, s.instructions...)
	seen := startup.Seen{}
	for _, path := range paths {
		if doc := s.Read(path); doc != nil && seen.First(doc) {
			s.AddInstructions(doc)
		}
	}
}

// dialect makes a block of a top-level plain value that holds a colon.
var dialect = startup.Dialect{
	Requote: func(value string, isNested bool) string {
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
	for _, folder := range s.projectFolders("") {
		folders = append(folders, filepath.Join(folder, ".opencode", name+"s"), filepath.Join(folder, ".opencode", name))
	}
	return append(folders, startup.Join(s.user, name+"s"), startup.Join(s.user, name))
}

func (s *launch) findSkills() []*startup.Document {
	folders := slices.Concat(s.skillFolders, s.ownFolders("skill"))
	others := []string{".agents", ".claude"}
	if s.isOn("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS") {
		others = others[:1]
	}
	for _, other := range others {
		for _, folder := range s.projectFolders("") {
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
			items = append(items, s.skillItem(doc.Item(files.Skill, id), front))
		case owner.Text != doc.Text: // a copy for another host is no loss
			items = append(items, doc.Item(files.Skill, id).Omit(s.Shadowed(owner.Path)))
		}
	}
	for _, b := range builtIns {
		if owners[b.id] == nil && !s.permissions.deny("skill", b.id) {
			items = append(items, startup.Item{Kind: files.Skill, Name: b.id, Tokens: b.tokens, State: startup.Full})
		}
	}
	s.Add(startup.SortedBy(items, func(item startup.Item) string { return item.Name })...)
}

func (s *launch) skillItem(item startup.Item, front startup.Frontmatter) startup.Item {
	switch {
	case front.Text("description") == "":
		return item.Omit(startup.LacksDescription)
	case front.IsOtherThan(startup.TypeText, "name") || front.IsOtherThan(startup.TypeText, "description"):
		return item.Omit(startup.Cause{Reason: "a skill's name and description must be text", Remedy: "put them in quotes"})
	case startup.IsYes(front.Text("disable-model-invocation")):
		return item.Omit(startup.UserOnly)
	case front.Text("metadata", "opencode/autoinvoke") == "false":
		return item.Omit(startup.Intended("opencode/autoinvoke is off"))
	case s.permissions.deny("skill", item.Name):
		return item.Omit(startup.Intended("a permission denies it"))
	}
	return item.Whole(fmt.Sprintf(skillEntry, item.Name, cmp.Or(front.Text("name"), item.Name), front.Text("description")))
}

func (a agent) isSubagent() bool { return a.field("mode") == "subagent" || a.field("mode") == "all" }

// An agent is defined by a file's frontmatter, or by an entry of the configuration.
type agent struct {
	startup.Item
	fields gjson.Result
	prompt string
	isFile bool
}

func (a agent) field(key string) string { return a.fields.Get(key).String() }

func readAgents(doc *startup.Document, config gjson.Result) []agent {
	var agents []agent
	for _, key := range []string{"agents", "agent"} {
		for name, fields := range config.Get(key).ForEach {
			agents = append(agents, agent{Item: doc.Item(files.Agent, name.Str), fields: fields, prompt: rawjson.First(fields, "system", "prompt").Str})
		}
	}
	return agents
}

// findAgents puts the agents that have files before those of the configuration.
func (s *launch) findAgents() {
	var agents []agent
	for _, folder := range s.ownFolders("agent") {
		for _, doc := range s.Find(folder, startup.Search{Takes: startup.IsMarkdown}) {
			front := dialect.Parse(doc.Text)
			agents = append(agents, agent{Item: doc.Item(files.Agent, doc.Relative(folder)), fields: front.Object(), prompt: strings.TrimSpace(front.Body), isFile: true})
		}
	}
	s.agents = append(agents, s.agents...)
}

// loadMainAgent applies the agent that a session begins with. Its permissions win over the general ones, and its prompt replaces OpenCode's.
func (s *launch) loadMainAgent() {
	var prompted agent
	for _, a := range slices.Backward(s.agents) {
		if a.Name != s.mainAgent {
			continue
		}
		s.permissions.add(a.fields)
		if a.prompt != "" {
			prompted = a
		}
	}
	switch {
	case !prompted.isFile && isFilledIn(prompted.prompt):
		s.CannotModel("the main agent's prompt", prompted.Path)
	case prompted.prompt != "":
		prompted.Kind, prompted.Name = files.Instructions, "prompt in "+s.Short(prompted.Path)
		s.Add(prompted.Whole(prompted.prompt))
	}
}

// listAgents adds the sub-agents, which OpenCode describes in one of its tools.
func (s *launch) listAgents() {
	// Entries of the configuration mostly adjust OpenCode's own agents.
	agents := slices.DeleteFunc(s.agents, func(a agent) bool { return !a.isSubagent() && (!a.isFile || a.Name == s.mainAgent) })
	owners := map[string]string{}
	for _, a := range startup.SortedBy(agents, func(a agent) string { return a.Name }) {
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
