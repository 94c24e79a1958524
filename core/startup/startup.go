// Package startup reports what each host loads at the start of a session, which
// every session pays for, and holds a project to its budgets for that. It reads
// files and starts no host. It knows no host either: it is given their Rules.
package startup

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// Options say whose start-up is meant.
type Options struct {
	Hosts  Hosts
	Folder string // the working folder: absolute, with links resolved
	// Root is the catalog's. Outside a git checkout, it is where the project ends.
	Root string
	// Home is the user's home folder. Without it the report is of the project alone, and the same on every machine.
	Home string
	// Host names the one host to report on. The default is each host that finds a file.
	Host string
	// Models replaces the model that a host's settings or its default would give, by the host's name.
	Models map[string]string
	// Installed are the files of more skills, to be listed as if they stood in each host's folder of the project.
	Installed []string
	// Files, if set, has the unsaved texts, and lets several predictions read each file once.
	Files *Files
}

// A Report is a prediction for each host, in the order of the table of hosts.
type Report struct {
	Hosts []Prediction

	options      Options
	short        func(path string) string // spells a path for the reader
	elsewhere    []string                 // the project's skills that stand in no host's folder, and were left out
	usage        Usage                    // nil unless the logs were read
	lacksUse     bool                     // the logs could not be read in time
	configErrors []string                 // of .tokenstamp.toml
}

// A Prediction is what one host loads.
type Prediction struct {
	Name    string `json:"-"`
	Title   string `json:"title"`
	Version string `json:"version"`         // of the host, whose rules were applied
	Model   string `json:"model"`           // as the rules assumed it
	Window  int    `json:"window,omitzero"` // in tokens, if the listing's room depends on it
	// Assumption says what was taken for a model that the rules do not know.
	Assumption string `json:"assumption,omitempty"`
	Tokens     int    `json:"tokens"`
	// BilledTokens is Tokens in the model's own, if the user's logs show how it bills.
	BilledTokens int       `json:"billedTokens,omitzero"`
	Items        []Item    `json:"items"`
	Problems     []Problem `json:"problems"`
	Servers      []string  `json:"mcpServers,omitempty"` // the names of those that the host would start
	// NotModelled are the settings for which the real figures may differ.
	NotModelled []Setting `json:"notModelled,omitempty"`
}

// Predict applies the hosts' rules. It fails only for a host that it does not know.
func Predict(options Options) (*Report, error) {
	if names := options.Hosts.Names(); options.Host != "" && !slices.Contains(names, options.Host) {
		return nil, fmt.Errorf("there are no start-up rules for a host named %q; the hosts are %s", options.Host, strings.Join(names, ", "))
	}
	return predict(options), nil
}

func predict(options Options) *Report {
	options.Files = cmp.Or(options.Files, &Files{})
	report := &Report{options: options, short: options.NewScan().Short}
	for _, h := range options.Hosts {
		if h.Name != cmp.Or(options.Host, h.Name) {
			continue
		}
		scan := options.NewScan()
		scan.Model = options.Models[h.Name]
		h.Load(scan)
		isKnown := h.Knows(scan.Model) || scan.IsWindowGiven
		scan.hideForeignText()

		hasFile := slices.ContainsFunc(scan.Items, func(item Item) bool { return item.Path != "" })
		if !hasFile && len(scan.Problems)+len(scan.Servers) == 0 && options.Host == "" {
			continue
		}
		found := scan.Prediction
		found.Name, found.Title, found.Version = h.Name, h.Title, h.Version
		found.Tokens = tokensOf(found.Items)
		found.Servers = slices.Compact(slices.Sorted(slices.Values(found.Servers)))
		if found.Window > 0 && !isKnown {
			found.Assumption = fmt.Sprintf("the rules for %s know no model %q, and assume a window of %s", h.Title, found.Model, show.Plural(found.Window, "token"))
		}
		report.Hosts = append(report.Hosts, found)
	}
	return report
}

// NewScan returns a scan that has found nothing yet.
func (o Options) NewScan() *Scan {
	s := &Scan{
		Folder: o.Folder, Home: o.Home, Installed: o.Installed, Files: o.Files,
		Prediction: Prediction{Items: []Item{}, Problems: []Problem{}}, pointedAt: map[string]bool{},
	}
	// Some people keep their home folder in git, which does not make all of it one project.
	top, inCheckout := s.Root(".git")
	if s.Project = top; !inCheckout || top == cmp.Or(o.Home, homeFolder()) {
		s.Project = o.Folder
		if o.Root != "" && files.Within(o.Root, o.Folder) {
			s.Project = o.Root
		}
	}
	return s
}

// Files returns the user's files that some host looks at, each once and with links resolved.
func (r *Report) Files() []string {
	var list []string
	for _, h := range r.Hosts {
		for _, item := range h.Items {
			if item.File != "" {
				list = append(list, item.File)
			}
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// unknownOf returns the files that no host looks at.
func (r *Report) unknownOf(list []string) []string {
	known := r.Files()
	return slices.DeleteFunc(slices.Clone(list), func(file string) bool {
		_, isKnown := slices.BinarySearch(known, file)
		return isKnown
	})
}

// A Request is a person's question about a project.
type Request struct {
	Hosts  Hosts
	Folder string // where the session would start; the default is the working folder
	Host   string // the default is each that finds a file
	Model  string // the default is the one in .tokenstamp.toml, else the one in the host's settings
	// ProjectOnly leaves out the user's home folder, variables and personal files.
	ProjectOnly bool
	// AsInstalled counts the catalog's skills that stand in no host's folder.
	AsInstalled bool
	Files       Files
}

// FindSkills returns a project's skills for Answer. A home folder holds many projects
// and takes long to search, so it has none unless they are what was asked for.
func FindSkills(c *catalog.Catalog, areAskedFor bool) []string {
	if home := homeFolder(); !areAskedFor && home != "" && files.Within(c.Root, home) {
		return nil
	}
	return c.FindSkillFiles()
}

// Answer makes the report for a project, given the files of its skills.
func (q Request) Answer(c *catalog.Catalog, skills []string) (*Report, error) {
	options, err := q.Options(c)
	if err != nil {
		return nil, err
	}
	report, err := Predict(options)
	if err != nil {
		return nil, err
	}
	report.elsewhere = report.unknownOf(skills)
	if q.AsInstalled && len(report.elsewhere) > 0 {
		options.Installed = report.elsewhere
		report = predict(options)
	}
	for _, fault := range c.ConfigErrors {
		report.configErrors = append(report.configErrors, fault.Error())
	}
	return report, nil
}

// Options returns what the request means for Predict and Outcomes.
func (q Request) Options(c *catalog.Catalog) (Options, error) {
	folder, err := files.Resolve(q.Folder)
	if err != nil {
		return Options{}, err
	}
	options := Options{Hosts: q.Hosts, Folder: folder, Root: c.Root, Host: q.Host, Models: configuredModels(c), Files: &q.Files}
	if !q.ProjectOnly {
		options.Home = homeFolder() // without one there is only the project, and the report says so
	}
	if q.Model == "" {
		return options, nil
	}

	isTaken := q.Host != ""
	for _, h := range q.Hosts {
		if h.Name == q.Host || h.Knows(q.Model) {
			options.Models[h.Name], isTaken = q.Model, true
		}
	}
	if !isTaken {
		return Options{}, fmt.Errorf("no host is known to run the model %q; name one with --host", q.Model)
	}
	return options, nil
}

// homeFolder returns the user's, with links resolved, or "".
func homeFolder() string {
	home, err := os.UserHomeDir()
	if err == nil {
		home, _ = filepath.EvalSymlinks(home)
	}
	return home
}

// configuredModels returns the models that a catalog's configuration names, by host.
func configuredModels(c *catalog.Catalog) map[string]string {
	models := map[string]string{}
	for _, rules := range c.HostRules() {
		models[rules.Host] = rules.Model
	}
	return models
}

// Usage is what the user's own logs say. A skill is given by its file and its name in the host.
type Usage interface {
	// Phrase says in a few words how a skill was used, or is "".
	Phrase(file, name string) string
	// IsUnused reports whether a skill was offered in the last Days, and not used.
	IsUnused(file, name string) bool
	Days() int
	// Ratio returns how many of a model's tokens are billed for one of cl100k_base.
	Ratio(model string) (ratio float64, isKnown bool)
}

// A UsageReader reads the logs, which can take long.
type UsageReader func(context.Context) (Usage, error)

// logTimeout is ample for logs that are in the cache. Reading many for the first time is left to the usage command.
const logTimeout = 3 * time.Second

// AddUse marks the skills that go unused, and adds how each model bills. A report of the project alone stays as it is.
func (r *Report) AddUse(ctx context.Context, read UsageReader) {
	if r.options.Home == "" || len(r.Hosts) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	usage, err := read(ctx)
	if err != nil {
		r.lacksUse = true
		return
	}
	r.usage = usage
	for i := range r.Hosts {
		h := &r.Hosts[i]
		if ratio, isKnown := usage.Ratio(h.Model); isKnown {
			h.BilledTokens = int(math.Round(ratio * float64(h.Tokens)))
		}
		for j, item := range h.Items {
			if item.Kind == files.Skill && item.Path != "" && item.State != Omitted {
				h.Items[j].Unused = usage.IsUnused(item.Path, item.Name)
			}
		}
	}
}
