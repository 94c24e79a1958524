package pi

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/internal/files"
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

// settingsFile returns the path of a project's settings, or with no project the user's.
func settingsFile(t install.Target, project string) string {
	return filepath.Join(settingsFolder(t, project), "settings.json")
}

// readSettings returns one of pi's JSON files. One that is missing is empty.
func readSettings(path string) (gjson.Result, error) {
	doc, err := install.ReadDocument(path, install.StrictJSON)
	if err != nil {
		return gjson.Result{}, err
	}
	return doc.Get(), nil
}

// isTrusted goes by the decision for the nearest folder that has one, and then by the user's default.
func isTrusted(t install.Target) (bool, error) {
	decisions, err := readSettings(filepath.Join(settingsFolder(t, ""), "trust.json"))
	if err != nil {
		return false, err
	}
	byFolder := decisions.Map()
	for folder := range files.Upwards(t.Project) {
		if decision := byFolder[folder]; decision.IsBool() {
			return decision.Bool(), nil
		}
	}
	settings, _ := readSettings(settingsFile(t, "")) // pi goes on without a file that it cannot read
	return settings.Get("defaultProjectTrust").Str == "always", nil
}
