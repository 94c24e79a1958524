// Package startup predicts what Codex loads at the start of a session.
package startup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// The numbers of one release. The end-to-end tests compare them with its requests.
const (
	version      = "0.177.3"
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

// A model is one that differs from the usual.
type model struct {
	name              string
	window, maxWindow int
	hidesAgents       bool
}

var models = [...]model{
	{"gpt-5.5", usualWindow, usualWindow, true},
	{"gpt-6.1-sol", 500_000, largestWindow, false},
	{"gpt-6.1-terra", 500_000, largestWindow, false},
	{"gpt-6.2-sol", 500_000, largestWindow, false},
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

// Rules returns Codex's.
func Rules() loading.Rules {
	knows := func(model string) bool { return strings.HasPrefix(model, "gpt-") || strings.Contains(model, "codex") }
	return loading.Rules{Version: version, Knows: knows, Load: load, IsBuiltIn: isBuiltIn}
}

func isBuiltIn(name string) bool {
	return slices.ContainsFunc(builtIns[:], func(b builtIn) bool { return b.name == name })
}

// config is what config.toml says about start-up.
type config struct {
	Model       string   `toml:"model"`
	Window      int      `toml:"model_context_window"`
	RootMarks   []string `toml:"project_root_markers"`
	MaxDocBytes int      `toml:"project_doc_max_bytes"`
	Fallbacks   []string `toml:"project_doc_fallback_filenames"`
	Features    struct {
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
	Projects map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
}

// A session is Codex as it starts.
type session struct {
	*loading.Scan
	user    string // the user's own .codex folder
	config  config
	folders []string // from the project's root down to the working folder
	trust   string
	model   model
	// switches are those of the user's own config.toml, by a skill's name or file. A project's have no effect.
	switches map[string]skillSwitch
}

func load(scan *loading.Scan) {
	s := &session{Scan: scan, user: scan.UserFolder("CODEX_HOME", ".codex")}
	s.readConfig()
	s.Model = cmp.Or(s.Model, s.config.Model, defaultModel)
	s.model = model{s.Model, usualWindow, largestWindow, false}
	for _, m := range models {
		if m.name == s.Model {
			s.model = m
		}
	}
	s.Window = min(cmp.Or(s.config.Window, s.model.window), s.model.maxWindow)
	s.loadInstructions()
	s.listSkills()
	s.listAgents()
}

func (s *session) readConfig() {
	c := &s.config
	c.RootMarks, c.MaxDocBytes = []string{".git"}, maxProjectBytes
	c.Features.Plugins, c.Features.OmitDescriptions = true, true
	c.Skills.IsListed, c.Skills.Bundled.Enabled = true, true
	loading.Decode(s.Scan, loading.Join(s.user, "config.toml"), toml.Unmarshal, c)
	s.indexSwitches()

	root, _ := s.Root(c.RootMarks...)
	s.folders = s.Downwards(root)
	s.trust = cmp.Or(c.Projects[s.Folder].Trust, c.Projects[root].Trust, c.Projects[s.MainCheckout()].Trust)
	if s.Home == "" {
		s.trust = "trusted" // as by those who work on the project
	}
	for _, folder := range s.folders {
		if s.trust == "trusted" && folder != s.Home {
			loading.Decode(s.Scan, loading.Join(folder, ".codex", "config.toml"), toml.Unmarshal, c)
		}
	}
}

// listingBudget returns the room for the listing of skills, in Codex's estimate of tokens.
func (s *session) listingBudget() int {
	if tokens := s.config.Skills.MaxTokens; tokens > 0 {
		return min(tokens, maxListingTokens)
	}
	return s.Window * listingPercent / 100
}

// dialect quotes a plain value that holds a colon or begins as YAML's syntax does. A comment stays one.
var dialect = loading.Dialect{
	MayRepeat: func(key string) bool { return key != "name" && key != "description" && key != "metadata" },
	Mend: func(value string, _ bool) string {
		value, _, _ = strings.Cut(value, " #")
		if strings.ContainsAny(value[:1], `"'|>`) || !strings.ContainsAny(value[:1], "[{@`") && !strings.Contains(value, ": ") {
			return ""
		}
		return loading.Quote(strings.TrimSpace(value))
	},
}
