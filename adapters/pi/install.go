package pi

import (
	"path/filepath"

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
	settings := s.Read(install.StrictJSON, settingsFile(t, ""))
	s.RecallTool = extension(t, "").Inspect(s) && !isExcluded(s, settings)

	trusted, err := isTrusted(t)
	var projects install.Sources // pi reads them only in a project that is trusted
	if trusted {
		projects = s.Read(install.StrictJSON, settingsFile(t, t.Project))
	}
	if extension(t, t.Project).Inspect(s) {
		if err != nil {
			s.Unreadable(err)
		}
		s.Trusted = &trusted
		if !trusted {
			s.Problem("pi does not load the project's extension, because the project is not trusted", trustFix)
		} else if !isExcluded(s, projects) {
			s.RecallTool = true
		}
	}
	if enabled, path := append(settings, projects...).Get("compaction", "enabled"); enabled.Type == gjson.False {
		s.TimingOff = "compaction.enabled is false in " + path
	}
}

// isExcluded reports whether some settings switch the extension off, as "pi config" does.
func isExcluded(s *install.Status, settings install.Sources) bool {
	const exclusion = "-extensions/" + install.Program + "/" + entryFile
	path := settings.Listing(func(entry gjson.Result) bool { return filepath.ToSlash(entry.Str) == exclusion }, "extensions")
	if path != "" {
		s.Problem("the extension is disabled in "+path, `remove "`+exclusion+`" from its extensions`)
	}
	return path != ""
}
