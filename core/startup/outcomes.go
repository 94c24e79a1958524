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
	Host, Title string
	// IfInstalled says that the file is in no host's folder, so this is what a user who installs it would get.
	IfInstalled bool
}

// Outcomes returns what becomes of each file that a host looks at, and of each of the project's
// skills. All are named with links resolved. A skill that stands in no host's folder is
// taken as installed together with the others of its plugin, or with all that are in none.
func Outcomes(options Options, skills []string) map[string][]Outcome {
	outcomes := map[string][]Outcome{}
	add := func(report *Report, ifInstalled bool, takes func(file string) bool) {
		for _, h := range report.Hosts {
			for _, item := range h.Items {
				if takes(item.File) {
					outcomes[item.File] = append(outcomes[item.File], Outcome{item, h.Name, h.Title, ifInstalled})
				}
			}
		}
	}
	report := predict(options)
	add(report, false, func(file string) bool { return file != "" })

	byPlugin, isInstalled := map[string][]string{}, map[string]bool{}
	for _, file := range report.unknownOf(skills) {
		plugin := pluginOf(file, options.Folder)
		byPlugin[plugin], isInstalled[file] = append(byPlugin[plugin], file), true
	}
	for _, options.Installed = range byPlugin {
		add(predict(options), true, func(file string) bool { return isInstalled[file] })
	}
	return outcomes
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
	if e.Skill != nil && o.Kind != files.Instructions {
		span, _ := e.Skill.FieldLine("description")
		line, _ = e.Skill.Position(span.Start)
	}
	return skill.Finding{Code: o.code(), Severity: skill.Note, Message: o.Sentence(), Path: e.Path, Line: line}
}

func (o Outcome) code() skill.Code {
	if o.Kind == files.Instructions {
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
	isListed := o.Kind != files.Instructions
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
