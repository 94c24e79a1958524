package startup

import (
	"fmt"
	"path/filepath"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An Outcome is what one host does with one file.
type Outcome struct {
	Item
	Host, Title, Model string
	// IfInstalled says that the file is in no host's folder, so this is what a user who installs it would get.
	IfInstalled bool
}

// Outcomes returns what becomes of each file that a host looks at, and of each of the project's
// skills. All are named with links resolved. A skill that stands in no host's folder is
// taken as installed together with the others of its plugin, or with all that are in none.
func Outcomes(options Options, skills []string) map[string][]Outcome {
	outcomes := map[string][]Outcome{}
	report := predict(options)
	report.addOutcomes(outcomes, nil)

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
		predict(options).addOutcomes(outcomes, only)
	}
	return outcomes
}

// addOutcomes takes every file, or only some that were installed.
func (r *Report) addOutcomes(outcomes map[string][]Outcome, only map[string]bool) {
	for _, h := range r.Hosts {
		for _, item := range h.Items {
			if item.File != "" && (only == nil || only[item.File]) {
				outcomes[item.File] = append(outcomes[item.File], Outcome{item, h.Name, h.Title, h.Model, only != nil})
			}
		}
	}
}

// pluginOf returns the folder of the plugin that holds a file, or "" if there is none under the root.
func pluginOf(file, root string) string {
	for folder := range files.UpwardsWithin(root, filepath.Dir(file)) {
		if folder != root && files.IsPlugin(folder) {
			return folder
		}
	}
	return ""
}

// Finding returns a loss as a note on the line of its file where it begins.
func (o Outcome) Finding(e *catalog.Entry) skill.Finding {
	line := max(o.StopsAtLine, 1)
	if e.Skill != nil && o.Kind != Instructions {
		span, _ := e.Skill.FieldLine("description")
		line, _ = e.Skill.Position(span.Start)
	}
	return skill.Finding{Code: o.code(), Severity: skill.Note, Message: o.Sentence(), Path: e.Path, Line: line}
}

func (o Outcome) code() skill.Code {
	if o.Kind == Instructions {
		return skill.UnreadInstructions
	}
	return skill.DroppedDescription
}

// Sentence says what the host does with the file and, if the model misses something, why and what would help.
func (o Outcome) Sentence() string {
	sentence := o.Title + " " + o.action()
	if o.IfInstalled {
		sentence = "Once installed, " + sentence
	}
	if o.Reason != "" {
		sentence += ": " + o.Reason
	}
	if o.Remedy != "" {
		sentence += "; " + o.Remedy
	}
	if t := o.Shorten; t != nil {
		sentence += fmt.Sprintf("; the plan shortens this description from %s to %s", show.Comma(t.Length), show.Plural(t.Target, t.Unit))
	}
	return sentence
}

func (o Outcome) action() string {
	isListed := o.Kind != Instructions
	switch {
	case o.State == NameOnly:
		return "lists this by name alone"
	case o.State == Shortened && isListed:
		return "shortens this description"
	case o.State == Shortened:
		return fmt.Sprintf("stops reading this at line %d", o.StopsAtLine)
	case o.State == Omitted && isListed:
		return "does not list this"
	case o.State == Omitted:
		return "does not load this at the start"
	case isListed:
		return "lists this with its whole description"
	}
	return "loads all of this"
}
