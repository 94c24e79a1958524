package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// The numbers of one release. The end-to-end tests compare them with its requests.
const (
	rulesVersion = "2.1.358"

	maxInstructionsSize = 4 << 20 // a larger file is skipped whole
	maxMemoryLines      = 200
	maxMemoryChars      = 25_000

	maxDescriptionChars = 1536 // in UTF-16 units, with when_to_use
	maxFirstLineChars   = 100  // of a body, where that stands in for a description
	listingShare        = 0.01 // of the window
	usageHalfLifeDays   = 7    // of a skill's claim to its description
	minUsageWeight      = 0.1

	// Claude Code gives an older model the small window unless its name ends in [1m], and one that it does not know the large.
	smallWindow, largeWindow               = 200_000, 1_000_000
	olderCharsPerToken, newerCharsPerToken = 4, 3
)

// textExtensions are those of the files that can be imported. So can a file without one.
const textExtensions = `.md .txt .text .rst .adoc .asciidoc .org .tex .latex .json .yaml .yml .toml .xml .csv .env .ini .cfg .conf .config
	.properties .lock .log .diff .patch .html .htm .css .scss .sass .less .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro .ejs
	.hbs .pug .jade .py .pyi .pyw .rb .erb .rake .go .rs .java .kt .kts .scala .c .cc .cpp .cxx .h .hpp .hxx .cs .swift .php .pl .pm .lua
	.r .dart .ex .exs .erl .hrl .clj .cljs .cljc .edn .hs .lhs .elm .ml .mli .f .f90 .f95 .for .sh .bash .zsh .fish .ps1 .bat .cmd .sql
	.graphql .gql .proto .cmake .make .makefile .gradle .sbt`

// A builtIn is a skill of Claude Code's own. Its size is that of its whole entry.
type builtIn struct {
	name           string
	width, tokens  int
	isProtected    bool // from the listing's budget
	isAlwaysListed bool // even with disableBundledSkills
}

var builtIns = [...]builtIn{
	{"dataviz", 1447, 328, true, false},
	{"update-config", 707, 152, true, false},
	{"keybindings-help", 248, 57, true, false},
	{"code-review", 1075, 258, true, false},
	{"simplify", 188, 42, true, false},
	{"fewer-permission-prompts", 191, 39, true, false},
	{"loop", 344, 91, true, false},
	{"claude-api", 1184, 326, true, false},
	{"workflow-authoring", 252, 50, true, false},
	{"run", 368, 82, true, false},
	{"plugin-authoring", 275, 67, true, true},
	{"init", 67, 16, false, false},
	{"security-review", 90, 17, false, false},
}

// startupRules are Claude Code's.
func startupRules() startup.Rules {
	return startup.Rules{Version: rulesVersion, Knows: knowsModel, Load: loadStartup}
}

var ownModel = lazy.Regexp(`claude-(3|opus|sonnet|haiku|fable)`)

// aliasVariables name the variable that can give each alias another model.
var aliasVariables = map[string]string{
	"default": "ANTHROPIC_DEFAULT_OPUS_MODEL", "opus": "ANTHROPIC_DEFAULT_OPUS_MODEL",
	"opusplan": "ANTHROPIC_DEFAULT_SONNET_MODEL", "sonnet": "ANTHROPIC_DEFAULT_SONNET_MODEL",
	"haiku": "ANTHROPIC_DEFAULT_HAIKU_MODEL", "fable": "ANTHROPIC_DEFAULT_FABLE_MODEL",
}

const largeSuffix = "[1m]"

func knowsModel(model string) bool {
	model = strings.ToLower(model)
	return ownModel().MatchString(model) || aliasVariables[strings.TrimSuffix(model, largeSuffix)] != ""
}

// A launch is Claude Code as it starts.
type launch struct {
	*startup.Scan
	user     string // the user's own .claude folder
	settings startupSettings
	state    savedState
	project  projectState    // from the state
	sources  install.Sources // the files that gave the settings
	// instructionFiles is the option of the built-in plugin that loads AGENTS.md.
	instructionFiles string
	// charsPerToken is how Claude Code reckons the listing for this model.
	charsPerToken int
}

func loadStartup(scan *startup.Scan) {
	s := &launch{Scan: scan, user: scan.Personal(claudeFolder(host.TargetOf(scan), ""))}
	s.readSettings()
	s.chooseModel()
	s.chooseWindow()
	s.nameWhatIsNotModelled()

	s.loadInstructions()
	if s.instructionFiles == "managed-only" {
		s.omitAll("instructionFiles is managed-only", files.Instructions)
	}
	s.loadMemory()
	if s.isOn("CLAUDE_CODE_DISABLE_CLAUDE_MDS") {
		s.omitAll("CLAUDE_CODE_DISABLE_CLAUDE_MDS is set", files.Instructions)
	}
	plugins := s.findPlugins()
	s.loadOutputStyle(plugins)
	s.listSkills(plugins)
	s.listAgents(plugins)
	s.findServers(plugins)
	if s.denies("Skill") || s.denies("Skill(*)") {
		s.omitAll("a deny rule takes away the Skill tool", files.Skill, files.Command)
	}
	if slices.ContainsFunc([]string{"Agent", "Agent(*)", "Task", "Task(*)"}, s.denies) {
		s.omitAll("a deny rule takes away the Agent tool", files.Agent)
	}
}

// omitAll takes back every item of some kinds.
func (s *launch) omitAll(reason string, kinds ...files.Kind) {
	for i, item := range s.Items {
		if slices.Contains(kinds, item.Kind) {
			item.Shorten, item.StopsAtLine = nil, 0
			s.Items[i] = item.Omit(startup.Intended(reason))
		}
	}
}

// nameWhatIsNotModelled looks for the settings that are known to change the first request in other ways.
func (s *launch) nameWhatIsNotModelled() {
	for _, key := range []string{"agent", "modelOverrides"} {
		if _, path := s.sources.Get(key); path != "" {
			s.CannotModel(key, path)
		}
	}
	variables := []string{
		"CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_DISABLE_ATTACHMENTS", "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD",
		"CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CODE_PLUGIN_CACHE_DIR", "CLAUDE_CODE_PLUGIN_SEED_DIR",
	}
	if aliasVariables[strings.TrimSuffix(s.Model, largeSuffix)] != "" { // each provider has its own model for an alias
		variables = append(variables, "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
	}
	for _, name := range variables {
		if value, path := variableIn(s.sources, s.Getenv, name); value != "" && value != "0" && value != "false" {
			s.CannotModel(name, path)
		}
	}
	for _, path := range append(managedFiles(), filepath.Join(managedFolder(), "CLAUDE.md")) {
		if s.Read(s.Personal(path)) != nil {
			s.CannotModel("an administrator's policy", path)
		}
	}
}

// chooseModel resolves an alias if a variable says what it stands for.
func (s *launch) chooseModel() {
	s.Model = cmp.Or(s.Model, s.variable("ANTHROPIC_MODEL"), s.settings.Model, "default")
	if s.Model == "default" {
		s.Model = cmp.Or(s.variable("ANTHROPIC_DEFAULT_MODEL"), s.Model)
	}
	alias, isLarge := strings.CutSuffix(strings.ToLower(s.Model), largeSuffix)
	if model := s.variable(aliasVariables[alias]); model != "" {
		s.Model = model
		if (isLarge || alias == "default") && !strings.HasSuffix(strings.ToLower(model), largeSuffix) {
			s.Model += largeSuffix
		}
	}
}

func (s *launch) chooseWindow() {
	isOwn, isLarge := knowsModel(s.Model), strings.HasSuffix(strings.ToLower(s.Model), largeSuffix)
	s.Window, s.charsPerToken = largeWindow, newerCharsPerToken
	if isOwn {
		model := window.ModelNamed(strings.TrimSuffix(strings.ToLower(s.Model), largeSuffix))
		switch {
		case model.HasOldTokenizer && isLarge:
			s.charsPerToken = olderCharsPerToken
		case model.HasOldTokenizer:
			s.Window, s.charsPerToken = smallWindow, olderCharsPerToken
		case model.IsKnown:
			s.Window = int(model.Window)
		}
	}
	if s.isOn("CLAUDE_CODE_DISABLE_1M_CONTEXT") {
		s.Window = smallWindow
	}
	given, _ := strconv.Atoi(s.variable("CLAUDE_CODE_MAX_CONTEXT_TOKENS"))
	if given > 0 && (!isOwn && !isLarge || s.isOn("DISABLE_COMPACT")) {
		s.Window, s.IsWindowGiven = given, true
	}
}

// projectFolders returns the project's folders of a name in .claude, such as skills, the nearest first.
func (s *launch) projectFolders(name string) []string {
	top, inRepository := s.Root(".git")
	if !inRepository {
		top = s.Home
	}
	var folders []string
	for _, folder := range s.Upwards(top) {
		if folder != s.Home {
			folders = append(folders, startup.Join(folder, ".claude", name))
		}
	}
	// A worktree without such a folder borrows that of its main checkout.
	if main := s.MainCheckout(); main != s.Repository() {
		if !files.Exists(startup.Join(top, ".claude", name)) {
			folders = append(folders, startup.Join(main, ".claude", name))
		}
	}
	return folders
}

// listingBudget returns the room for the listing of skills and commands, in columns of text.
func (s *launch) listingBudget() int {
	if budget, _ := strconv.Atoi(s.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET")); budget > 0 {
		return budget
	}
	return int(float64(s.Window*s.charsPerToken) * cmp.Or(s.settings.ListingShare, listingShare))
}

// dialect quotes a top-level value that holds one of YAML's special characters.
var dialect = startup.Dialect{
	EndsAnywhere: true,
	MayRepeat:    func(string) bool { return true },
	Requote: func(value string, isNested bool) string {
		isQuoted := strings.ContainsAny(value[:1], `"'`) && strings.HasSuffix(value, value[:1])
		isSpecial := strings.ContainsAny(value, "{}[]*&#!|>%@`") || strings.Contains(value, ": ")
		if isNested || isQuoted || !isSpecial {
			return ""
		}
		return strconv.Quote(value)
	},
}

// startupSettings are those that bear on start-up. A later file's value wins, and lists add up.
type startupSettings struct {
	Model       string   `json:"model"`
	Env         struct{} `json:"env"` // for its type alone
	OutputStyle string   `json:"outputStyle"`

	Excludes     growingList `json:"claudeMdExcludes"`
	AutoMemory   *bool       `json:"autoMemoryEnabled"`
	MemoryFolder string      `json:"autoMemoryDirectory"`

	ListingShare        float64           `json:"skillListingBudgetFraction"`
	MaxDescriptionChars float64           `json:"skillListingMaxDescChars"`
	NoBuiltIns          bool              `json:"disableBundledSkills"`
	SkillOverrides      map[string]string `json:"skillOverrides"`

	Plugins        pluginSwitches         `json:"enabledPlugins"`
	Marketplaces   map[string]marketplace `json:"extraKnownMarketplaces"`
	RefusedServers growingList            `json:"disabledMcpjsonServers"`
	Permissions    struct {
		Deny growingList `json:"deny"`
	} `json:"permissions"`
}

// A growingList passes over an element that is not text, as Claude Code does.
type growingList []string

func (l *growingList) UnmarshalJSON(data []byte) error {
	var more []any
	err := json.Unmarshal(data, &more)
	for _, element := range more {
		if text, ok := element.(string); ok {
			*l = append(*l, text)
		}
	}
	return err
}

// pluginSwitches keeps the order of the keys, which is the order of the listing.
type pluginSwitches struct {
	order []string
	isOn  map[string]bool
}

func (p *pluginSwitches) UnmarshalJSON(data []byte) error {
	if p.isOn == nil {
		p.isOn = map[string]bool{}
	}
	for id, value := range gjson.ParseBytes(data).ForEach {
		if _, isKnown := p.isOn[id.Str]; !isKnown {
			p.order = append(p.order, id.Str)
		}
		p.isOn[id.Str] = value.Bool()
	}
	return nil
}

func (p *pluginSwitches) isOff(id string) bool {
	isOn, isKnown := p.isOn[id]
	return isKnown && !isOn
}

// savedState is what Claude Code remembers in .claude.json.
type savedState struct {
	SkillUsage map[string]skillUse     `json:"skillUsage"`
	Servers    json.RawMessage         `json:"mcpServers"`
	Projects   map[string]projectState `json:"projects"`
}

type projectState struct {
	ApprovesImports bool `json:"hasClaudeMdExternalIncludesApproved"`
	IsTrusted       bool `json:"hasTrustDialogAccepted"`

	Servers         json.RawMessage `json:"mcpServers"`
	RefusedServers  []string        `json:"disabledMcpjsonServers"`
	DisabledServers []string        `json:"disabledMcpServers"`
}

func (s *launch) readSettings() {
	target := host.TargetOf(s.Scan)
	paths := append(settingsFiles(target), localSettingsFile(s.MainCheckout()))
	if s.Home == "" {
		paths = []string{settingsFile(target, s.Folder)}
	}
	for _, path := range paths {
		if startup.Decode(s.Scan, path, unmarshalSettings, &s.settings) {
			s.addSource(path, s.ReadJSON(path, json.Unmarshal))
		}
	}
	startup.Decode(s.Scan, s.Personal(stateFile(target)), json.Unmarshal, &s.state)
	s.project = s.state.Projects[filepath.ToSlash(s.MainCheckout())]
	s.settings.NoBuiltIns = s.settings.NoBuiltIns || s.isOn("CLAUDE_CODE_DISABLE_BUNDLED_SKILLS")
}

// addSource notes a valid file, for what depends on where a setting comes from.
func (s *launch) addSource(path string, all gjson.Result) {
	if doc, err := install.ParseDocument([]byte(all.Raw), install.StrictJSON); err == nil {
		s.sources = append(s.sources, install.Source{Name: path, Document: doc})
	}
	for name, market := range s.settings.Marketplaces {
		market.givenBy = cmp.Or(market.givenBy, path) // decoding has replaced those that this file names
		s.settings.Marketplaces[name] = market
	}
	if path == startup.Join(s.user, "settings.json") { // a project cannot choose this
		configs := all.Get("pluginConfigs").Map()
		s.instructionFiles = cmp.Or(configs[agentsPlugin].Get("options.instructionFiles").Str, configs["agents-md@builtin"].Get("options.instructionFiles").Str)
	}
}

// unmarshalSettings also refuses the values for which Claude Code passes over a whole file.
func unmarshalSettings(data []byte, into any) error {
	if err := json.Unmarshal(data, into); err != nil {
		return err
	}
	if share := gjson.GetBytes(data, "skillListingBudgetFraction"); share.Exists() && (share.Num <= 0 || share.Num > 1) {
		return errors.New("skillListingBudgetFraction must be over 0 and at most 1")
	}
	for name, value := range gjson.GetBytes(data, "skillOverrides").ForEach {
		if !slices.Contains([]string{"on", "name-only", "user-invocable-only", "off"}, value.Str) {
			return fmt.Errorf("skillOverrides.%s must be on, name-only, user-invocable-only or off", name)
		}
	}
	return nil
}

func (s *launch) variable(name string) string {
	value, _ := variableIn(s.sources, s.Getenv, name)
	return value
}

func (s *launch) isOn(variable string) bool { return startup.IsYes(s.variable(variable)) }
