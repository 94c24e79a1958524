// Package startup reports what each host loads at the start of a session, which
// every session pays for. It reads files and starts no host.
package startup

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// Options say whose start-up is meant.
type Options struct {
	Folder string // the working folder: absolute, with links resolved
	// Home is the user's home folder. Without it the report is of the project alone, and the same on every machine.
	Home string
	// Host names the one host to report on. The default is each host that finds a file.
	Host string
	// Models replaces the model that a host's settings or its default would give, by the host's name.
	Models map[string]string
	// Installed are the files of more skills, to be listed as if they stood in each host's folder of the project.
	Installed []string
	// Files, if set, has the unsaved texts, and lets several predictions read each file once.
	Files *loading.Files
}

// A Report is a prediction for each host, in the order of the table of hosts.
type Report struct {
	Hosts []Host

	options      Options
	elsewhere    []string // the project's skills that stand in no host's folder, and were left out
	lacksUse     bool     // the logs could not be read in time
	configErrors []string // of .tokenstamp.toml
}

// A Host is what one host loads.
type Host struct {
	Name    string `json:"-"`
	Title   string `json:"title"`
	Version string `json:"version"` // of the host, whose rules were applied
	Model   string `json:"model"`
	Window  int    `json:"window,omitzero"` // in tokens, if the listing's room depends on it
	// Assumption says what was taken for a model that the rules do not know.
	Assumption string `json:"assumption,omitempty"`
	Tokens     int    `json:"tokens"`
	// BilledTokens is Tokens in the model's own, if the user's logs show how it bills.
	BilledTokens int               `json:"billedTokens,omitzero"`
	Items        []loading.Item    `json:"items"`
	Problems     []loading.Problem `json:"problems"`
}

// knownHosts returns those whose start-up rules we have.
func knownHosts() []host.Host {
	return slices.DeleteFunc(hosts.All(), func(h host.Host) bool { return h.Startup.Load == nil })
}

// HostNames returns the hosts that a report can be about.
func HostNames() []string {
	var names []string
	for _, h := range knownHosts() {
		names = append(names, h.Name)
	}
	return names
}

// KnowsModel reports whether a host's rules know a model by its name.
func KnowsModel(hostName, model string) bool {
	return slices.ContainsFunc(knownHosts(), func(h host.Host) bool { return h.Name == hostName && h.Startup.Knows(model) })
}

// Predict applies the hosts' rules. It fails only for a host that it does not know.
func Predict(options Options) (*Report, error) {
	if options.Host != "" && !slices.Contains(HostNames(), options.Host) {
		return nil, fmt.Errorf("there are no start-up rules for a host named %q; use %s", options.Host, hosts.Either(HostNames()))
	}
	return predict(options), nil
}

func predict(options Options) *Report {
	options.Files = cmp.Or(options.Files, &loading.Files{})
	report := &Report{options: options}
	for _, h := range knownHosts() {
		if h.Name != cmp.Or(options.Host, h.Name) {
			continue
		}
		scan := options.scan()
		scan.Model, scan.Files = options.Models[h.Name], options.Files
		h.Startup.Load(scan)

		hasFile := slices.ContainsFunc(scan.Items, func(item loading.Item) bool { return item.Path != "" })
		if !hasFile && len(scan.Problems) == 0 && options.Host == "" {
			continue
		}
		found := Host{Name: h.Name, Title: h.Title, Version: h.Startup.Version, Model: scan.Model, Window: scan.Window, Items: scan.Items, Problems: scan.Problems}
		found.Tokens = tokensOf(found.Items)
		if found.Window > 0 && !h.Startup.Knows(found.Model) {
			found.Assumption = fmt.Sprintf("the rules for %s know no model %q, and assume a window of %s", h.Title, found.Model, show.Plural(found.Window, "token"))
		}
		report.Hosts = append(report.Hosts, found)
	}
	return report
}

func (o Options) scan() *loading.Scan {
	return &loading.Scan{Folder: o.Folder, Home: o.Home, Installed: o.Installed, Items: []loading.Item{}, Problems: []loading.Problem{}}
}

// Files returns the user's files that some host looks at, each once and with links resolved.
func (r *Report) Files() []string {
	var files []string
	for _, h := range r.Hosts {
		for _, item := range h.Items {
			if item.File != "" {
				files = append(files, item.File)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// unknownOf returns the files that no host looks at.
func (r *Report) unknownOf(files []string) []string {
	known := r.Files()
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		_, isKnown := slices.BinarySearch(known, file)
		return isKnown
	})
}

// SkillFiles returns the files of a catalog's skills, as Fates takes them.
func SkillFiles(c *catalog.Catalog) []string {
	var files []string
	for _, e := range c.Entries {
		if e.Skill != nil {
			files = append(files, e.File)
		}
	}
	return files
}
