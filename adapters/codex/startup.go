package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The numbers of one release. The end-to-end tests compare them with its requests.
const (
	rulesVersion = "0.177.3"
	defaultModel = "gpt-6.3-astra"

	maxProjectBytes = 32 << 10 // of all the project's instruction files together

	maxSkillDepth       = 6
	maxSkillFolders     = 2000 // under each root
	maxNameChars        = 64
	maxDescriptionChars = 1024

	listingPercent   = 2 // of the window
	maxListingTokens = 10_000
	bytesPerToken    = 4
	freeTableBytes   = 142 // of the table that names the folders of the listed skills

	usualWindow, largestWindow = 272_000, 872_000
)

// A modelQuirks is what Codex's own list says of a model, where that differs from the table of models.
type modelQuirks struct {
	window, maxWindow int
	hidesAgents       bool
}

var unusualModels = map[string]modelQuirks{
	"gpt-5.5":       {usualWindow, usualWindow, true},
	"gpt-6.1-sol":   {500_000, largestWindow, false},
	"gpt-6.1-terra": {500_000, largestWindow, false},
	"gpt-6.2-sol":   {500_000, largestWindow, false},
}

// A builtIn is a skill of Codex's own. Its size is that of its description.
type builtIn struct {
	name          string
	chars, tokens int
}

var builtIns = [...]builtIn{
	{"imagegen", 570, 110},
	{"openai-docs", 624, 129},
	{"skill-creator", 106, 17},
	{"skill-installer", 225, 49},
}

// startupRules are Codex's.
func startupRules() startup.Rules {
	knows := func(model string) bool { return strings.HasPrefix(model, "gpt-") || strings.Contains(model, "codex") }
	return startup.Rules{Version: rulesVersion, Knows: knows, Load: loadStartup}
}

// startupConfig is what config.toml says about start-up.
type startupConfig struct {
	Model       string   `toml:"model"`
	Window      int      `toml:"model_context_window"`
	RootMarks   []string `toml:"project_root_markers"`
	MaxDocBytes int      `toml:"project_doc_max_bytes"`
	Fallbacks   []string `toml:"project_doc_fallback_filenames"`

	Prompt     string `toml:"instructions"`
	PromptFile string `toml:"model_instructions_file"`
	Developer  string `toml:"developer_instructions"`

	Features struct {
		Memories         bool `toml:"memories"`
		Plugins          bool `toml:"plugins"`
		OmitDescriptions bool `toml:"omit_skill_descriptions"`
	} `toml:"features"`
	Skills struct {
		IsListed  bool `toml:"include_instructions"`
		MaxTokens int  `toml:"max_context_tokens"`
		Bundled   struct {
			Enabled bool `toml:"enabled"`
		} `toml:"bundled"`
		Switches []struct {
			Path    string `toml:"path"`
			Name    string `toml:"name"`
			Enabled bool   `toml:"enabled"`
		} `toml:"config"`
	} `toml:"skills"`
	Plugins map[string]struct {
		Enabled *bool `toml:"enabled"`
	} `toml:"plugins"`
}

// A launch is Codex as it starts.
type launch struct {
	*startup.Scan
	user    string // the user's own .codex folder
	config  startupConfig
	folders []string // from the project's root down to the working folder
	trust   string
	// givenBy has the last file that gives each setting.
	givenBy map[string]string
	model   modelQuirks
	// switches are those of the user's own config.toml, by a skill's name or file. A project's have no effect.
	switches map[string]skillSwitch
}

func loadStartup(scan *startup.Scan) {
	s := &launch{Scan: scan, user: scan.Personal(codexHome(host.TargetOf(scan)))}
	s.readConfig()
	s.Model = cmp.Or(s.Model, s.config.Model, defaultModel)
	s.model = modelQuirks{window: usualWindow, maxWindow: largestWindow}
	if known := window.ModelNamed(s.Model); known.IsKnown && strings.HasPrefix(s.Model, "gpt-") {
		s.model.window = int(known.Window)
	}
	s.model = cmp.Or(unusualModels[s.Model], s.model)
	s.Window = min(cmp.Or(s.config.Window, s.model.window), s.model.maxWindow)
	s.IsWindowGiven = s.config.Window > 0
	s.loadInstructions()
	s.listSkills()
	s.listAgents()
}

func (s *launch) readConfig() {
	c := &s.config
	c.RootMarks, c.MaxDocBytes = []string{".git"}, maxProjectBytes
	c.Features.Plugins, c.Features.OmitDescriptions = true, true
	c.Skills.IsListed, c.Skills.Bundled.Enabled = true, true
	s.givenBy = map[string]string{}
	own := s.readConfigFile(startup.Join(s.user, "config.toml"))
	s.indexSwitches()

	root, _ := s.Root(c.RootMarks...)
	s.folders = s.Downwards(root)
	s.trust = trustIn(own, s.Folder, root, s.MainCheckout())
	if s.Home == "" {
		s.trust = "trusted" // as by those who work on the project
	}
	for _, folder := range s.folders {
		if s.trust == "trusted" && folder != s.Home {
			s.readConfigFile(startup.Join(folder, ".codex", "config.toml"))
		}
	}
}

// readConfigFile applies a file, and returns what it holds.
func (s *launch) readConfigFile(path string) gjson.Result {
	if !startup.Decode(s.Scan, path, toml.Unmarshal, &s.config) {
		return gjson.Result{}
	}
	all, _ := parseConfig(s.Read(path).Text) // it was valid just now
	for key := range all.ForEach {
		s.givenBy[key.Str] = path
	}
	s.AddServers(all.Get("mcp_servers"))
	for _, key := range []string{"model_catalog_json", "profile"} {
		if all.Get(key).Exists() {
			s.CannotModel(key, path)
		}
	}
	for _, agent := range all.Get("agents").ForEach {
		if agent.IsObject() {
			s.CannotModel("agents", path)
		}
	}
	return all
}

// listingBudget returns the room for the listing of skills, in Codex's estimate of tokens.
func (s *launch) listingBudget() int {
	if tokens := s.config.Skills.MaxTokens; tokens > 0 {
		return min(tokens, maxListingTokens)
	}
	return s.Window * listingPercent / 100
}

// dialect quotes a plain value that holds a colon or begins as YAML's syntax does. A comment stays one.
var dialect = startup.Dialect{
	MayRepeat: func(key string) bool { return key != "name" && key != "description" && key != "metadata" },
	Requote: func(value string, _ bool) string {
		value, _, _ = strings.Cut(value, " #")
		if strings.ContainsAny(value[:1], `"'|>`) || !strings.ContainsAny(value[:1], "[{@`") && !strings.Contains(value, ": ") {
			return ""
		}
		return strconv.Quote(strings.TrimSpace(value))
	},
}

var instructionNames = []string{"AGENTS.override.md", "AGENTS.md"}

func (s *launch) loadInstructions() {
	if from := s.givenBy["model_instructions_file"]; s.config.PromptFile == "" {
		s.addSetting("instructions", s.config.Prompt)
	} else if doc := s.Read(s.Follow(from, filepath.Dir(from), s.config.PromptFile)); doc != nil {
		s.Add(s.InstructionsItem(doc).Whole(strings.TrimSpace(doc.Text)))
	}
	s.addSetting("developer_instructions", s.config.Developer)
	for _, name := range instructionNames {
		if s.addUserFile(name) {
			break
		}
	}
	s.loadProjectFiles()
	if s.config.Features.Memories {
		s.addUserFile("memories/memory_summary.md")
	}
}

// addSetting adds instructions that are written in a config.toml.
func (s *launch) addSetting(key, text string) {
	if doc := s.Read(s.givenBy[key]); doc != nil && text != "" {
		s.Add(doc.Item(files.Instructions, key+" in "+s.Short(doc.Path)).Whole(text))
	}
}

// addUserFile reports whether a file of the user's own has any text. Those have no cap.
func (s *launch) addUserFile(name string) bool {
	doc := s.Read(startup.Join(s.user, name))
	if doc == nil || strings.TrimSpace(doc.Text) == "" {
		return false
	}
	s.Add(s.InstructionsItem(doc).Whole(strings.TrimSpace(doc.Text)))
	return true
}

// loadProjectFiles spends one allowance from the root down, so it is the nearest file that is cut.
func (s *launch) loadProjectFiles() {
	docs := s.findProjectFiles()
	needed := 0
	for _, doc := range docs {
		needed += len(doc.Text)
	}
	room := max(s.config.MaxDocBytes, 0)
	tooLong := startup.Cause{
		Reason: fmt.Sprintf("the project's instructions have %s bytes and Codex reads %s", show.Comma(needed), show.Comma(room)),
		Remedy: fmt.Sprintf("cut %s bytes, or set project_doc_max_bytes to %d in config.toml", show.Comma(needed-room), needed),
	}
	for _, doc := range docs {
		item := s.InstructionsItem(doc)
		switch {
		case s.trust == "untrusted":
			s.Add(item.Omit(startup.Intended("the project is marked as untrusted")))
		case len(doc.Text) <= room:
			s.Add(item.Whole(doc.Text))
		case room == 0:
			item.StopsAtLine = 1
			s.Add(item.Omit(tooLong))
		default:
			item.StopsAtLine = 1 + strings.Count(doc.Text[:room], "\n")
			s.Add(item.Cut(startup.Shortened, strings.ToValidUTF8(doc.Text[:room], "\uFFFD"), tooLong))
		}
		room = max(room-len(doc.Text), 0)
	}
}

// findProjectFiles takes the first file that exists in each folder, even if it is empty and so hides the next.
func (s *launch) findProjectFiles() []*startup.Document {
	var docs []*startup.Document
	for _, folder := range s.folders {
		var first *startup.Document
		for _, name := range slices.Concat(instructionNames, s.config.Fallbacks) {
			switch doc := s.Read(s.Follow(s.givenBy["project_doc_fallback_filenames"], folder, name)); {
			case doc == nil:
			case first == nil:
				first = doc
			case doc.File != first.File:
				s.Add(s.InstructionsItem(doc).Omit(startup.Intended(s.Short(first.Path) + " takes its place")))
			}
		}
		if first != nil && strings.TrimSpace(first.Text) != "" {
			docs = append(docs, first)
		}
	}
	return docs
}

// listAgents adds the sub-agents, which Codex describes in one of its tools. The nearest of a name wins.
func (s *launch) listAgents() {
	owners := map[string]string{}
	for _, folder := range slices.Backward(s.folders) {
		if folder != s.Home {
			s.listAgentsIn(startup.Join(folder, ".codex", "agents"), s.trust == "trusted", owners)
		}
	}
	s.listAgentsIn(startup.Join(s.user, "agents"), true, owners)
}

func (s *launch) listAgentsIn(folder string, isTrusted bool, owners map[string]string) {
	isTOML := func(name string, _ int) bool { return filepath.Ext(name) == ".toml" }
	for _, doc := range s.Find(folder, startup.Search{Takes: isTOML}) {
		var agent struct {
			Name, Description string
			Instructions      string `toml:"developer_instructions"`
		}
		if !startup.Decode(s.Scan, doc.Path, toml.Unmarshal, &agent) {
			continue
		}
		switch item := doc.Item(files.Agent, cmp.Or(agent.Name, doc.Relative(folder))); {
		case agent.Name == "" || agent.Description == "" || agent.Instructions == "":
			s.Add(item.Omit(startup.Cause{Reason: "a sub-agent needs a name, a description and developer_instructions", Remedy: "add them"}))
		case !isTrusted:
			s.Add(item.Omit(startup.Intended("the project is not marked as trusted")))
		case s.model.hidesAgents:
			s.Add(item.Omit(startup.Intended(s.Model + " is not told of sub-agents at the start")))
		case owners[agent.Name] != "":
			s.Add(item.Omit(s.Shadowed(owners[agent.Name])))
		default:
			owners[agent.Name] = doc.Path
			s.Add(item.Whole(fmt.Sprintf("%s: {\n%s\n}\n", agent.Name, strings.TrimSpace(agent.Description))))
		}
	}
}
