package startup

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// startupBudget is the budget's key in the configuration and the baseline.
const startupBudget = "startup"

// An Audit holds a whole project to its budgets, for check, baseline and the language server. It joins what a catalog
// knows with what hosts load. It never reads the home folder, so that its results are the same on every machine.
type Audit struct {
	// Problems are those with what hosts load. The catalog has the others.
	Problems []skill.Finding
	// Excess is all that is over a budget, whatever the baseline allows.
	Excess catalog.Baseline

	catalog *catalog.Catalog
	hosts   Hosts
}

// Audit audits a project, with unsaved texts in place of the files at some real paths. The catalog must
// be of all of it, and not of some paths. It reads nothing unless the configuration asks something of hosts.
func (hosts Hosts) Audit(c *catalog.Catalog, unsaved map[string]string) Audit {
	a := Audit{Excess: c.Excess(), catalog: c, hosts: hosts}
	a.checkHosts(unsaved)
	return a
}

// IsAskedFor reports whether the configuration asks anything of what hosts load.
func IsAskedFor(c *catalog.Catalog) bool {
	hasRules := func(rules catalog.HostRules) bool { return rules.Host != "" || rules.Startup > 0 }
	return slices.ContainsFunc(c.HostRules(), hasRules) || failsOnLosses(c)
}

func (a *Audit) checkHosts(unsaved map[string]string) {
	c, read := a.catalog, &Files{Unsaved: unsaved}
	for _, rules := range c.HostRules() {
		if names := a.hosts.Names(); rules.Host != "" && !slices.Contains(names, rules.Host) {
			a.Problems = append(a.Problems, catalog.ConfigFault(rules.HeaderLine, fmt.Sprintf("unknown host %q; the hosts are %s", rules.Host, strings.Join(names, ", "))))
			continue
		}
		options := Options{Hosts: a.hosts, Folder: c.Root, Host: rules.Host, Models: configuredModels(c), Files: read}
		if rules.Host == "" {
			if rules.Startup == 0 && !failsOnLosses(c) {
				continue
			}
			options.Hosts = slices.DeleteFunc(slices.Clone(a.hosts), func(h Rules) bool { return !files.Exists(filepath.Join(c.Root, h.ProjectMark)) })
		}
		for _, h := range predict(options).Hosts {
			a.addNotes(h, rules)
			if rules.Startup > 0 && !c.IsDisabled(skill.OverStartupBudget, catalog.ConfigName) {
				a.checkTotal(h, rules)
			}
		}
		if failsOnLosses(c) {
			a.checkLosses(options)
		}
	}
	slices.SortStableFunc(a.Problems, func(p, q skill.Finding) int { return cmp.Or(cmp.Compare(p.Path, q.Path), p.Line-q.Line) })
}

// addNotes says where the figures rest on a guess, or leave something out. None of that fails
// the check: a model may be newer than the rules, and an import may be meant for one user's machine.
func (a *Audit) addNotes(h Prediction, rules catalog.HostRules) {
	if rules.Model != "" && h.Assumption != "" {
		a.Problems = append(a.Problems, catalog.ConfigNote(rules.HeaderLine, h.Assumption))
	}
	relative := func(path string) string {
		path, _ = filepath.Rel(a.catalog.Root, path) // both are absolute
		return filepath.ToSlash(path)
	}
	for _, setting := range h.NotModelled {
		note := catalog.ConfigNote(1, fmt.Sprintf("%s is not modelled, so what %s loads may differ from what is checked", setting.Name, h.Title))
		note.Path = relative(setting.Path)
		a.Problems = append(a.Problems, note)
	}
	for _, problem := range h.Problems {
		if !problem.isOutside {
			continue
		}
		note := catalog.OutsideNote(relative(problem.Path))
		note.Message = problem.Message
		if !slices.Contains(a.Problems, note) && !slices.Contains(a.catalog.Problems(), note) {
			a.Problems = append(a.Problems, note)
		}
	}
}

func (a *Audit) checkTotal(h Prediction, rules catalog.HostRules) {
	charge := catalog.Charge{Subject: h.Name, Budget: startupBudget}
	if h.Tokens > rules.Startup {
		a.Excess[charge] = h.Tokens
	}
	limit := skill.Limit{Budget: rules.Startup, Baseline: a.catalog.Baseline[charge]}
	if limit.IsExceededBy(h.Tokens) {
		a.Problems = append(a.Problems, skill.Finding{
			Path: catalog.ConfigName, Line: rules.Line, Code: skill.OverStartupBudget, Severity: skill.Failure,
			Message: limit.Excess("what "+h.Title+" loads at the start", h.Tokens) + "; see: tokenstamp context --project --host " + h.Name,
		})
	}
}

// lossUnits say what the baseline counts for each kind of loss.
var lossUnits = map[skill.Code]string{skill.DroppedDescription: "descriptions", skill.UnreadInstructions: "unread tokens"}

func failsOnLosses(c *catalog.Catalog) bool {
	return c.Severity(skill.DroppedDescription).Fails() || c.Severity(skill.UnreadInstructions).Fails()
}

// checkLosses reports the text that hosts do not send, if the project fails on that.
//
// The baseline holds the number of descriptions that each host drops, and not which: a host
// fills its list in order, so shortening one description can bring one back and push another out.
// For instructions it holds the tokens that each host does not read.
func (a *Audit) checkLosses(options Options) {
	c := a.catalog
	problems := map[catalog.Charge][]skill.Finding{}
	outcomes := Outcomes(options, c.SkillFiles())
	for _, file := range slices.Sorted(maps.Keys(outcomes)) {
		for _, outcome := range outcomes[file] {
			code := outcome.code()
			// What a host does to every skill is not the project's fault, unless it has named that host.
			if !outcome.IsLoss() || outcome.ByDefault && options.Host == "" || !c.Severity(code).Fails() {
				continue
			}
			e := a.entryOf(file, options.Files.Unsaved)
			if c.IsDisabled(code, e.Path) {
				continue
			}
			finding := outcome.Finding(e)
			finding.Severity = skill.Failure
			charge := catalog.Charge{Subject: outcome.Host, Budget: string(code)}
			a.Excess[charge] += outcome.lossSize(e.Skill)
			problems[charge] = append(problems[charge], finding)
		}
	}
	for _, charge := range a.Excess.Sorted() {
		used, allowed := a.Excess[charge], c.Baseline[charge]
		if used <= allowed {
			continue
		}
		for _, p := range problems[charge] {
			if allowed > 0 {
				p.Message += fmt.Sprintf(" (%d %s in all, and the baseline allows %d)", used, lossUnits[p.Code], allowed)
			}
			a.Problems = append(a.Problems, p)
		}
	}
}

// entryOf measures a file that the catalog may not hold.
func (a *Audit) entryOf(file string, unsaved map[string]string) *catalog.Entry {
	if text, ok := unsaved[file]; ok {
		return a.catalog.Edit(file, text)
	}
	if e := a.catalog.Entry(file); e != nil {
		return e
	}
	src, _ := files.Read(file, skill.MaxSize) // a file that cannot be read has its loss on the first line
	return a.catalog.Edit(file, string(src))
}

// Slack returns how many lines of the baseline allow more than is used.
func (a Audit) Slack() int {
	slack := 0
	for charge, allowed := range a.catalog.Baseline {
		if a.Excess[charge] < allowed {
			slack++
		}
	}
	return slack
}

// WriteBaseline records today's excess, or with onlyTighten the part of it that the baseline allowed already. It returns what it wrote.
func (a Audit) WriteBaseline(onlyTighten bool) (catalog.Baseline, error) {
	if err := a.firstUnmeasured(); err != nil {
		return nil, fmt.Errorf("%w; the baseline is left as it is", err)
	}
	baseline := a.Excess
	if onlyTighten {
		baseline = catalog.Baseline{}
		for charge, allowed := range a.catalog.Baseline {
			if used, isOver := a.Excess[charge]; isOver {
				baseline[charge] = min(allowed, used)
			}
		}
	}
	return baseline, a.catalog.WriteBaseline(baseline)
}

// lossSize returns the size of a loss as the baseline counts it. The file is nil if it cannot be measured.
func (o Outcome) lossSize(file *skill.Skill) int {
	if file == nil || o.Kind != files.Instructions {
		return 1
	}
	return max(file.Tokens-o.Tokens, 1)
}

// firstUnmeasured returns the first fault that keeps some size from being known. That size would drop out of the baseline.
func (a Audit) firstUnmeasured() error {
	c := a.catalog
	for _, p := range slices.Concat(c.Problems(), a.Problems) {
		if p.Severity == skill.Fatal && p.Path != catalog.BaselineName {
			return p
		}
	}
	for _, e := range c.Everything {
		if e.Err != nil && !c.IsDisabled(skill.BadFile, e.Path) {
			return fmt.Errorf("%s: %s", show.OneLine(e.Path), show.OneLine(e.Err.Error()))
		}
	}
	return nil
}
