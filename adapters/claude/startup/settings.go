package startup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

// settings are those that bear on start-up. A later file's value wins, and lists add up.
type settings struct {
	Model       string         `json:"model"`
	Env         map[string]any `json:"env"`
	OutputStyle string         `json:"outputStyle"`

	Excludes     growingList `json:"claudeMdExcludes"`
	AutoMemory   *bool       `json:"autoMemoryEnabled"`
	MemoryFolder string      `json:"autoMemoryDirectory"`

	ListingShare        float64           `json:"skillListingBudgetFraction"`
	MaxDescriptionChars float64           `json:"skillListingMaxDescChars"`
	NoBuiltIns          bool              `json:"disableBundledSkills"`
	SkillOverrides      map[string]string `json:"skillOverrides"`

	Plugins      pluginSwitches         `json:"enabledPlugins"`
	Marketplaces map[string]marketplace `json:"extraKnownMarketplaces"`
	Permissions  struct {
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

// state is what Claude Code remembers in .claude.json.
type state struct {
	SkillUsage map[string]usage `json:"skillUsage"`
	Projects   map[string]struct {
		ApprovesImports bool `json:"hasClaudeMdExternalIncludesApproved"`
		IsTrusted       bool `json:"hasTrustDialogAccepted"`
	} `json:"projects"`
}

func (s *session) readSettings() {
	for _, path := range []string{
		loading.Join(s.user, "settings.json"),
		loading.Join(s.Folder, ".claude", "settings.json"),
		s.personal(loading.Join(s.Folder, ".claude", "settings.local.json")),
		s.personal(loading.Join(s.MainCheckout(), ".claude", "settings.local.json")),
	} {
		loading.Decode(s.Scan, path, unmarshalSettings, &s.settings)
	}
	loading.Decode(s.Scan, loading.Join(s.UserFolder("CLAUDE_CONFIG_DIR", ""), ".claude.json"), json.Unmarshal, &s.state)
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

// personal leaves out a file that one user keeps in the project, when the scan is of the project alone.
func (s *session) personal(path string) string {
	if s.Home == "" {
		return ""
	}
	return path
}

// variable prefers the settings to the environment, as Claude Code does.
func (s *session) variable(name string) string {
	var set string
	if value, ok := s.settings.Env[name]; ok {
		set = fmt.Sprint(value)
	}
	return cmp.Or(set, s.Getenv(name))
}

func (s *session) isOn(variable string) bool { return loading.IsYes(s.variable(variable)) }
