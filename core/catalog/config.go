package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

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
		if files.Exists(filepath.Join(folder, ConfigName)) {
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

func (c config) hasInstructionsBudget() bool {
	isSet := func(b budgets) bool { return b.Instructions != nil && *b.Instructions > 0 }
	return isSet(c.Budget.budgets) || slices.ContainsFunc(c.Overrides, func(o override) bool { return isSet(o.Budget) })
}

// A validator finds the values that the decoder accepts and that make no sense.
type validator struct {
	lines    configLines
	faults   []skill.Finding
	patterns int // that the globs so far stand for
}

func (v *validator) fault(key, format string, args ...any) {
	v.faults = append(v.faults, ConfigFault(v.lines.of(key), fmt.Sprintf(format, args...)))
}

// validate returns every fault, and parses the globs.
func (c *config) validate() []skill.Finding {
	v := validator{lines: c.lines}
	if err := c.Placement.Validate(); err != nil {
		v.fault("placement", "%v", err)
	}
	c.globs = v.globs("skills", c.Skills)
	v.codes("", "disable", c.Disable)
	v.codes("", "fail", c.Fail)
	v.budgets("budget", c.Budget.budgets)
	v.budget("budget.catalog", &c.Budget.Catalog)
	v.budget("budget.plugin_catalog", &c.Budget.PluginCatalog)
	v.budget("budget.startup", &c.Budget.Startup)
	for name, host := range c.Hosts {
		v.budget("host."+name+".startup", host.Startup)
	}
	for i, m := range c.Budget.Exclude {
		if m.Start == "" || m.End == "" {
			v.fault(fmt.Sprint("budget.exclude.", i), "budget.exclude needs a start and an end for each block")
		}
	}
	for i := range c.Overrides {
		o, key := &c.Overrides[i], fmt.Sprint("override.", i, ".")
		if len(o.Skills) == 0 {
			v.fault(key+"skills", "an override needs skills = [globs]")
		}
		o.globs = v.globs(key+"skills", o.Skills)
		v.codes(key, "disable", o.Disable)
		v.budgets(key+"budget", o.Budget)
	}
	return v.faults
}

func (v *validator) globs(key string, texts []string) globs {
	var list globs
	for i, text := range texts {
		if v.patterns > maxAllPatterns {
			break
		}
		key := fmt.Sprint(key, ".", i)
		g, err := parseGlob(text)
		if err != nil {
			v.fault(key, "skills: %v", err)
			continue
		}
		if v.patterns += len(g.alternatives); v.patterns > maxAllPatterns {
			v.fault(key, "skills: all the globs together make more than the limit of %d alternatives", maxAllPatterns)
		}
		g.line = v.lines.of(key)
		if g.excludes {
			list.exclude = append(list.exclude, g)
		} else {
			list.include = append(list.include, g)
		}
	}
	return list
}

func (v *validator) codes(table, name string, codes []skill.Code) {
	known := slices.DeleteFunc(skill.Codes(), func(code skill.Code) bool { return code == skill.BadConfig })
	for i, code := range codes {
		if !slices.Contains(known, code) {
			v.fault(fmt.Sprint(table, name, ".", i), "%s: unknown code %q; the codes are %s", name, code, known)
		}
	}
}

func (v *validator) budgets(table string, b budgets) {
	v.budget(table+"."+alwaysBudget, b.Always)
	v.budget(table+"."+onUseBudget, b.OnUse)
	v.budget(table+"."+onDemandBudget, b.OnDemand)
	v.budget(table+"."+fileBudget, b.File)
	v.budget(table+"."+otherFileBudget, b.OtherFile)
	v.budget(table+"."+instructionsBudget, b.Instructions)
}

func (v *validator) budget(key string, tokens *int) {
	if tokens != nil && *tokens < 0 {
		v.fault(key, "a budget cannot be negative: %d", *tokens)
	}
}

// configLines says on which line each value of the configuration stands, since the decoder does not.
// A key is a path such as "override.0.skills.2", in lower case because the decoder ignores case.
type configLines map[string]int

// of returns the line of a value, or else of the nearest one that holds it, or else 1.
func (lines configLines) of(key string) int {
	for key = strings.ToLower(key); key != ""; key = key[:max(0, strings.LastIndexByte(key, '.'))] {
		if line, ok := lines[key]; ok {
			return line
		}
	}
	return 1
}

// A lineFinder walks a configuration that the decoder has accepted.
type lineFinder struct {
	lineStarts []int
	lines      configLines
	lastTable  map[string]int // of each array of tables, the index of the one being read
}

func findLines(text []byte) configLines {
	f := lineFinder{lines: configLines{}, lastTable: map[string]int{}}
	offset := 0
	for line := range bytes.Lines(text) {
		f.lineStarts = append(f.lineStarts, offset)
		offset += len(line)
	}
	var parser unstable.Parser
	parser.Reset(text)
	table := ""
	for parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			f.addValue(f.addKey(table, node), node.Value())
		} else {
			table = f.addKey("", node)
		}
	}
	return f.lines
}

// addKey notes each part of a dotted key or a table's header, and returns the whole path.
func (f lineFinder) addKey(key string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		key = strings.TrimPrefix(key+"."+strings.ToLower(string(parts.Node().Data)), ".")
		index, isArray := f.lastTable[key]
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			if isArray {
				index++
			}
			f.lastTable[key], isArray = index, true
		}
		if isArray {
			key = fmt.Sprint(key, ".", index)
		}
		f.note(key, parts.Node())
	}
	return key
}

func (f lineFinder) addValue(key string, value *unstable.Node) {
	f.note(key, value)
	for i, children := 0, value.Children(); children.Next(); i++ {
		if child := children.Node(); value.Kind == unstable.InlineTable {
			f.addValue(f.addKey(key, child), child.Value())
		} else {
			f.addValue(fmt.Sprint(key, ".", i), child)
		}
	}
}

func (f lineFinder) note(key string, node *unstable.Node) {
	if _, known := f.lines[key]; !known && node.Raw.Length > 0 {
		f.lines[key], _ = slices.BinarySearch(f.lineStarts, int(node.Raw.Offset)+1)
	}
}
