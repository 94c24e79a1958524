package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// ConfigName is the name of the configuration file in a root.
const ConfigName = ".tokenstamp.toml"

// The limits hold some 500 overrides. The decoder's time grows with the square of the keys.
const (
	maxConfigSize = 64 << 10
	maxConfigKeys = 2000
)

type config struct {
	Skills    []string        `toml:"skills"`
	Placement skill.Placement `toml:"placement"`
	Disable   []skill.Code    `toml:"disable"`
	Fail      []skill.Code    `toml:"fail"`
	Budget    struct {
		budgets
		Catalog       int             `toml:"catalog"`
		PluginCatalog int             `toml:"plugin_catalog"`
		Startup       int             `toml:"startup"`
		Exclude       []skill.Markers `toml:"exclude"`
	} `toml:"budget"`
	Hosts map[string]struct {
		Model   string `toml:"model"`
		Startup *int   `toml:"startup"`
	} `toml:"host"`
	Overrides []override `toml:"override"`

	globs globs // Skills, parsed
	lines configLines
}

type override struct {
	Skills  []string     `toml:"skills"`
	Disable []skill.Code `toml:"disable"`
	Budget  budgets      `toml:"budget"`

	globs globs // Skills, parsed
}

// budgets are pointers so that an override can lift one by setting it to 0.
type budgets struct {
	Always       *int `toml:"always"`
	OnUse        *int `toml:"on_use"`
	OnDemand     *int `toml:"on_demand"`
	File         *int `toml:"file"`
	OtherFile    *int `toml:"other_file"`
	Instructions *int `toml:"instructions"`
}

// FindRoot returns the nearest folder from dir upwards that holds a configuration,
// looking no further than the top of a git checkout. If there is none it returns dir.
func FindRoot(dir string) string {
	for folder := range files.Upwards(dir) {
		if _, err := os.Stat(filepath.Join(folder, ConfigName)); err == nil {
			return folder
		}
		if files.IsCheckout(folder) {
			break
		}
	}
	return dir
}

func readConfig(root string) (config, []skill.Finding) {
	text, err := readInside(root, filepath.Join(root, ConfigName), maxConfigSize)
	if errors.Is(err, fs.ErrNotExist) {
		return config{}, nil
	}
	if err != nil {
		return config{}, []skill.Finding{ConfigFault(1, files.Cause(err).Error())}
	}
	return parseConfig(text)
}

func parseConfig(text []byte) (config, []skill.Finding) {
	if countKeys(string(text)) > maxConfigKeys {
		return config{}, []skill.Finding{ConfigFault(1, fmt.Sprintf("more keys than the limit of %d", maxConfigKeys))}
	}
	var c config
	var faults []skill.Finding
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, key := range unknown.Errors {
			line, _ := key.Position()
			faults = append(faults, ConfigFault(line, fmt.Sprintf("unknown key %q", strings.Join(key.Key(), "."))))
		}
	} else if err != nil {
		return config{}, []skill.Finding{decodeFault(err)}
	}
	c.lines = findLines(text)
	if senseless := c.validate(); len(senseless) > 0 {
		c, faults = config{}, append(faults, senseless...)
	}
	slices.SortStableFunc(faults, func(a, b skill.Finding) int { return a.Line - b.Line })
	return c, faults
}

// countKeys estimates the keys and table headers without parsing. Comments have none.
func countKeys(text string) int {
	keys := 0
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		keys += strings.Count(line, "=")
		if strings.HasPrefix(strings.TrimSpace(line), "[") {
			keys++
		}
	}
	return keys
}

// decodeFault words an error of syntax or type without the names of Go types.
func decodeFault(err error) skill.Finding {
	fault := ConfigFault(1, strings.TrimPrefix(err.Error(), "toml: "))
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		fault.Line, _ = decodeErr.Position()
		var kind string
		if _, err := fmt.Sscanf(fault.Message, "cannot decode TOML %s", &kind); err == nil {
			fault.Message = "cannot be of type " + kind
		}
		if key := decodeErr.Key(); len(key) > 0 {
			fault.Message = strings.Join(key, ".") + ": " + fault.Message
		}
	}
	return fault
}

// HostRules are what the configuration asks of all that a host loads at the start of a session.
type HostRules struct {
	Host    string // empty for the rules of any host, which hold if none is named
	Model   string
	Startup int // the budget; 0 is none
	// Line is where the configuration sets that budget, and HeaderLine where it names the host.
	Line, HeaderLine int
}

// HostRules returns the rules for each host that the configuration names, or else the one for any host.
func (c *Catalog) HostRules() []HostRules {
	general := HostRules{Startup: c.config.Budget.Startup, Line: c.config.lines.of("budget.startup")}
	if len(c.config.Hosts) == 0 {
		return []HostRules{general}
	}
	var all []HostRules
	for _, name := range slices.Sorted(maps.Keys(c.config.Hosts)) {
		host := c.config.Hosts[name]
		rules := HostRules{name, host.Model, general.Startup, general.Line, c.config.lines.of("host." + name)}
		if host.Startup != nil {
			rules.Startup, rules.Line = *host.Startup, c.config.lines.of("host."+name+".startup")
		}
		all = append(all, rules)
	}
	return all
}
