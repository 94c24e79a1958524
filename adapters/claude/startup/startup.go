// Package startup predicts what Claude Code loads at the start of a session.
package startup

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// The numbers of one release. The end-to-end tests compare them with its requests.
const (
	version = "2.1.358"

	maxInstructionsSize = 4 << 20 // a larger file is skipped whole
	maxImportHops       = markdown.MaxImportHops
	maxMemoryLines      = 200
	maxMemoryChars      = 25_000

	maxDescriptionChars = 1536 // in UTF-16 units, with when_to_use
	maxFirstLineChars   = 100  // of a body, where that stands in for a description
	listingShare        = 0.01 // of the window
	usageHalfLifeDays   = 7    // of a skill's claim to its description
	minUsageWeight      = 0.1

	smallWindow, largeWindow               = 200_000, 1_000_000
	olderCharsPerToken, newerCharsPerToken = 4, 3
	ownModels                              = `claude-(3|opus|sonnet|haiku|fable)`
	olderModels                            = `claude-3|claude-(sonnet|opus|haiku)-4(-[0-6]\b|-\d{8}|[^-]|$)`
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
	survivesOptOut bool // which is disableBundledSkills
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

// otherBuiltIns are listed by other releases, or to a signed-in account.
var otherBuiltIns = [...]string{"review", "schedule", "verify"}

// Rules returns Claude Code's.
func Rules() loading.Rules {
	return loading.Rules{Version: version, Knows: knows, Load: load, IsBuiltIn: isBuiltIn}
}

func isBuiltIn(name string) bool {
	return slices.Contains(otherBuiltIns[:], name) || slices.ContainsFunc(builtIns[:], func(b builtIn) bool { return b.name == name })
}

func knows(model string) bool {
	aliases := []string{"default", "opus", "opusplan", "sonnet", "haiku", "fable"}
	return regexp.MustCompile(ownModels).MatchString(model) || slices.Contains(aliases, strings.TrimSuffix(model, "[1m]"))
}

// A session is Claude Code as it starts.
type session struct {
	*loading.Scan
	user     string // the user's own .claude folder
	settings settings
	state    state
	// charsPerToken is how Claude Code reckons the listing for this model.
	charsPerToken int
}

func load(scan *loading.Scan) {
	s := &session{Scan: scan, user: scan.UserFolder("CLAUDE_CONFIG_DIR", ".claude")}
	s.readSettings()
	s.Model = cmp.Or(s.Model, s.variable("ANTHROPIC_MODEL"), s.settings.Model, "default")
	s.chooseWindow()

	s.loadInstructions()
	s.loadMemory()
	plugins := s.findPlugins()
	s.loadOutputStyle(plugins)
	s.listSkills(plugins)
	s.listAgents(plugins)
}

// projectFolders returns the project's folders of a name in .claude, such as skills, the nearest first.
func (s *session) projectFolders(name string) []string {
	top, inRepository := s.Root(".git")
	if !inRepository {
		top = s.Home
	}
	var folders []string
	for _, folder := range s.Upwards(top) {
		if folder != s.Home {
			folders = append(folders, loading.Join(folder, ".claude", name))
		}
	}
	// A worktree without such a folder borrows that of its main checkout.
	if main := s.MainCheckout(); main != s.Repository() {
		if _, err := os.Stat(loading.Join(top, ".claude", name)); err != nil {
			folders = append(folders, loading.Join(main, ".claude", name))
		}
	}
	return folders
}

// chooseWindow takes a model that it does not know for one of the newer, as Claude Code does.
func (s *session) chooseWindow() {
	s.Window, s.charsPerToken = largeWindow, newerCharsPerToken
	if regexp.MustCompile(olderModels).MatchString(s.Model) {
		s.charsPerToken = olderCharsPerToken
		if !strings.HasSuffix(s.Model, "[1m]") {
			s.Window = smallWindow
		}
	}
	if s.isOn("CLAUDE_CODE_DISABLE_1M_CONTEXT") {
		s.Window = smallWindow
	}
}

// listingBudget returns the room for the listing of skills and commands, in columns of text.
func (s *session) listingBudget() int {
	if budget, _ := strconv.Atoi(s.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET")); budget > 0 {
		return budget
	}
	return int(float64(s.Window*s.charsPerToken) * cmp.Or(s.settings.ListingShare, listingShare))
}

// dialect quotes a top-level value that holds one of YAML's special characters.
var dialect = loading.Dialect{
	EndsAnywhere: true,
	MayRepeat:    func(string) bool { return true },
	Mend: func(value string, isNested bool) string {
		isQuoted := strings.ContainsAny(value[:1], `"'`) && strings.HasSuffix(value, value[:1])
		isSpecial := strings.ContainsAny(value, "{}[]*&#!|>%@`") || strings.Contains(value, ": ")
		if isNested || isQuoted || !isSpecial {
			return ""
		}
		return loading.Quote(value)
	},
}
