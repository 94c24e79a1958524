package pi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

const (
	entryFile = "index.js"
	trustFix  = "start pi in the project and answer yes when it asks whether to trust the folder"
)

// folderIn is Target.Folder, for variables in which pi takes ~ for the home.
func folderIn(t install.Target, variable string, underHome ...string) string {
	if rest, ok := strings.CutPrefix(os.Getenv(variable), "~/"); ok {
		return filepath.Join(t.Home, rest)
	}
	return t.Folder(variable, underHome...)
}

// settingsFolder returns the folder of a project's settings, or with no project the user's.
func settingsFolder(t install.Target, project string) string {
	if project != "" {
		return filepath.Join(project, ".pi")
	}
	return folderIn(t, "PI_CODING_AGENT_DIR", ".pi", "agent")
}

func extension(t install.Target, project string) install.Plugin {
	return install.Plugin{Host: name, Dir: filepath.Join(settingsFolder(t, project), "extensions", install.Program), Entry: entryFile, Project: project}
}

// planInstall edits no settings, since pi finds the folder by itself.
func planInstall(p *install.Plan, t install.Target) error {
	plugin := extension(t, t.Scope())
	files, err := plugin.FilesFor(t)
	if err != nil {
		return err
	}
	p.Note("The extension gives the model a read-only tool, recall. To go without it, start pi with --exclude-tools recall.")
	if t.ForProject {
		p.Note("pi loads a project's extensions only if you trust the project: %s.", trustFix)
	}
	p.Note("pi loads the extension when it next starts, or on /reload.")
	return plugin.Write(p, files)
}

func planUninstall(p *install.Plan, t install.Target) error {
	return extension(t, t.Scope()).Remove(p)
}

func inspect(s *install.Status, t install.Target) {
	for _, project := range []string{"", t.Project} {
		if !extension(t, project).Inspect(s) {
			continue
		}
		isLoaded := !isExcluded(s, filepath.Join(settingsFolder(t, project), "settings.json"))
		if project != "" {
			trusted := isTrusted(s, t)
			if s.Trusted = &trusted; !trusted {
				s.Problem("pi does not load the project's extension, because the project is not trusted", trustFix)
			}
			isLoaded = isLoaded && trusted
		}
		s.RecallTool = s.RecallTool || isLoaded
	}
}

// isExcluded reports whether a settings file switches the extension off, as "pi config" does.
func isExcluded(s *install.Status, path string) bool {
	const exclusion = "-extensions/" + install.Program + "/" + entryFile
	doc, err := install.ReadDocument(path, install.StrictJSON)
	if err != nil {
		s.Unreadable(err)
		return false
	}
	isOurs := func(entry gjson.Result) bool { return filepath.ToSlash(entry.Str) == exclusion }
	if !slices.ContainsFunc(doc.Get("extensions").Array(), isOurs) {
		return false
	}
	s.Problem("the extension is disabled in "+path, `remove "`+exclusion+`" from its extensions`)
	return true
}

// isTrusted goes by the decision for the nearest folder that has one, and then by the user's default.
func isTrusted(s *install.Status, t install.Target) bool {
	decisions, err := install.ReadDocument(filepath.Join(settingsFolder(t, ""), "trust.json"), install.StrictJSON)
	if err != nil {
		s.Unreadable(err)
		return false
	}
	for dir, below := t.Project, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if decision := decisions.Get(dir); decision.IsBool() {
			return decision.Bool()
		}
	}
	settings, err := install.ReadDocument(filepath.Join(settingsFolder(t, ""), "settings.json"), install.StrictJSON)
	return err == nil && settings.Get("defaultProjectTrust").Str == "always"
}
