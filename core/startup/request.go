package startup

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Request is a person's question about a project.
type Request struct {
	Folder string // where the session would start; the default is the working folder
	Host   string // the default is each that finds a file
	Model  string // the default is the one in .tokenstamp.toml, else the one in the host's settings
	// ProjectOnly leaves out the user's home folder, variables and personal files.
	ProjectOnly bool
	// AsInstalled counts the catalog's skills that stand in no host's folder.
	AsInstalled bool
	// Unsaved is as in loading.Files.
	Unsaved map[string]string
}

// LoadProject returns the catalog for Answer. A home folder holds many projects and takes
// long to search, so there it is left without skills unless they are what was asked for.
func LoadProject(root string, needsSkills bool) (*catalog.Catalog, error) {
	if home := homeFolder(); !needsSkills && home != "" && files.Within(root, home) {
		return catalog.Open(root), nil
	}
	return catalog.Load(catalog.Options{Root: root})
}

// Answer makes the report for a project with a catalog.
func (q Request) Answer(c *catalog.Catalog) (*Report, error) {
	options, err := q.Options(c)
	if err != nil {
		return nil, err
	}
	report, err := Predict(options)
	if err != nil {
		return nil, err
	}
	report.elsewhere = report.unknownOf(SkillFiles(c))
	if q.AsInstalled && len(report.elsewhere) > 0 {
		options.Installed = report.elsewhere
		report = predict(options)
	}
	for _, fault := range c.ConfigErrors {
		report.configErrors = append(report.configErrors, fault.Error())
	}
	return report, nil
}

// Options returns what the request means for Predict and Fates.
func (q Request) Options(c *catalog.Catalog) (Options, error) {
	folder, err := files.Resolve(q.Folder)
	if err != nil {
		return Options{}, err
	}
	options := Options{Folder: folder, Host: q.Host, Models: ConfiguredModels(c), Files: &loading.Files{Unsaved: q.Unsaved}}
	if !q.ProjectOnly {
		options.Home = homeFolder() // without one there is only the project, and the report says so
	}
	if q.Model == "" {
		return options, nil
	}

	isTaken := q.Host != ""
	for _, h := range knownHosts() {
		if h.Name == q.Host || h.Startup.Knows(q.Model) {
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

// ConfiguredModels returns the models that a catalog's configuration names, by host.
func ConfiguredModels(c *catalog.Catalog) map[string]string {
	models := map[string]string{}
	for _, rules := range c.HostRules() {
		models[rules.Host] = rules.Model
	}
	return models
}
