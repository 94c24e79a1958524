package startup

import (
	"fmt"
	"path/filepath"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Fate is what one host does with one file.
type Fate struct {
	loading.Item
	Host, Title, Model string
	// IfInstalled says that the file is in no host's folder, so this is what a user who installs it would get.
	IfInstalled bool
}

// Fates returns what becomes of each file that a host looks at, and of each of the project's
// skills. All are named with links resolved. A skill that stands in no host's folder is
// taken as installed together with the others of its plugin, or with all that are in none.
func Fates(options Options, skills []string) map[string][]Fate {
	fates := map[string][]Fate{}
	report := predict(options)
	report.addFates(fates, nil)

	byPlugin := map[string][]string{}
	for _, file := range report.unknownOf(skills) {
		plugin := pluginOf(file, options.Folder)
		byPlugin[plugin] = append(byPlugin[plugin], file)
	}
	for _, options.Installed = range byPlugin {
		only := map[string]bool{}
		for _, file := range options.Installed {
			only[file] = true
		}
		predict(options).addFates(fates, only)
	}
	return fates
}

// addFates takes every file, or only some that were installed.
func (r *Report) addFates(fates map[string][]Fate, only map[string]bool) {
	for _, h := range r.Hosts {
		for _, item := range h.Items {
			if item.File != "" && (only == nil || only[item.File]) {
				fates[item.File] = append(fates[item.File], Fate{item, h.Name, h.Title, h.Model, only != nil})
			}
		}
	}
}

// pluginOf returns the folder of the plugin that holds a file, or "" if there is none under the root.
func pluginOf(file, root string) string {
	for folder := filepath.Dir(file); folder != root && files.Within(root, folder); folder = filepath.Dir(folder) {
		if files.IsPlugin(folder) {
			return folder
		}
	}
	return ""
}

// Sentence says what the host does with the file and, if the model misses something, why and what would help.
func (f Fate) Sentence() string {
	sentence := f.Title + " " + f.deed()
	if f.IfInstalled {
		sentence = "Once installed, " + sentence
	}
	if f.Reason != "" {
		sentence += ": " + f.Reason
	}
	if f.Remedy != "" {
		sentence += "; " + f.Remedy
	}
	return sentence
}

func (f Fate) deed() string {
	isListed := f.Kind != loading.Instructions
	switch {
	case f.State == loading.NameOnly:
		return "lists this by name alone"
	case f.State == loading.Shortened && isListed:
		return "shortens this description"
	case f.State == loading.Shortened:
		return fmt.Sprintf("stops reading this at line %d", f.StopsAtLine)
	case f.State == loading.Omitted && isListed:
		return "does not list this"
	case f.State == loading.Omitted:
		return "does not load this at the start"
	case isListed:
		return "lists this with its whole description"
	}
	return "loads all of this"
}
