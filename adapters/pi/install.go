package pi

import (
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
)

const (
	entryFile = "index.js"
	trustFix  = "start pi in the project and answer yes when it asks whether to trust the folder"
)

func extension(t install.Target, project string) install.Plugin {
	return install.Plugin{Host: name, Dir: filepath.Join(settingsFolder(t, project), "extensions", install.Program), Entry: entryFile, Project: project}
}

// planInstall edits no settings, since pi finds the folder by itself.
func planInstall(p *install.Plan, t install.Target) error {
	p.Note("The extension gives the model a read-only tool, recall. To go without it, start pi with --exclude-tools recall.")
	if t.ForProject {
		p.Note("pi loads a project's extensions only if you trust the project: %s.", trustFix)
	}
	p.Note("pi loads the extension when it next starts, or on /reload.")
	return extension(t, t.Scope()).Write(p, t)
}

func planUninstall(p *install.Plan, t install.Target) error {
	return extension(t, t.Scope()).Remove(p)
}

func inspect(s *install.Status, t install.Target) {
	for _, project := range []string{"", t.Project} {
		if !extension(t, project).Inspect(s) {
			continue
		}
		isLoaded := !isExcluded(s, settingsFile(t, project))
		if project != "" {
			trusted, err := isTrusted(t)
			if err != nil {
				s.Unreadable(err)
			}
			s.Trusted = &trusted
			if !trusted {
				s.Problem("pi does not load the project's extension, because the project is not trusted", trustFix)
			}
			isLoaded = isLoaded && trusted
		}
		s.RecallTool = s.RecallTool || isLoaded
	}
	if enabled, path := setting(t, "compaction.enabled"); enabled.Type == gjson.False {
		s.TimingOff = "compaction.enabled is false in " + path
	}
}

// isExcluded reports whether a settings file switches the extension off, as "pi config" does.
func isExcluded(s *install.Status, path string) bool {
	const exclusion = "-extensions/" + install.Program + "/" + entryFile
	settings, err := readSettings(path)
	if err != nil {
		s.Unreadable(err)
		return false
	}
	isOurs := func(entry gjson.Result) bool { return filepath.ToSlash(entry.Str) == exclusion }
	if !slices.ContainsFunc(settings.Get("extensions").Array(), isOurs) {
		return false
	}
	s.Problem("the extension is disabled in "+path, `remove "`+exclusion+`" from its extensions`)
	return true
}
