package catalog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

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
