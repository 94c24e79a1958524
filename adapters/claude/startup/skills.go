package startup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A skillLister collects the entries of the one listing that skills and commands share.
type skillLister struct {
	*session
	entries []*entry
	omitted []loading.Item
	seen    loading.Seen
	owners  map[string]*loading.Document // by name
}

func (s *session) listSkills(plugins []plugin) {
	l := &skillLister{session: s, seen: loading.Seen{}, owners: map[string]*loading.Document{}}
	folders := func(name string) []string {
		return slices.Insert(s.projectFolders(name), 0, loading.Join(s.user, name))
	}
	all := folders("skills")
	for i, folder := range all {
		skills := s.skillsIn(folder)
		if isNearest := i == min(1, len(all)-1); isNearest && len(s.Installed) > 0 {
			skills = loading.SortedBy(append(skills, s.InstalledSkills()...), (*loading.Document).Folder)
		}
		for _, doc := range skills {
			l.add(loading.Skill, named{Document: doc, name: doc.Folder()}, "")
		}
	}
	var commands []named
	for _, folder := range folders("commands") {
		commands = append(commands, s.commandsIn(folder, false)...)
	}
	for _, command := range loading.SortedBy(commands, func(n named) string { return n.name }) {
		l.add(loading.Command, command, "")
	}
	for _, p := range plugins {
		for _, command := range s.pluginCommands(p) {
			l.add(loading.Command, command, p.name+":")
		}
	}
	for _, p := range plugins {
		for _, skill := range s.pluginSkills(p) {
			l.add(loading.Skill, skill, p.name+":")
		}
	}
	l.addBuiltIns()
	s.Add(s.fit(l.entries)...)
	s.Add(l.omitted...)
}

// add lists a skill or a command. The prefix is that of its plugin, if it has one.
func (l *skillLister) add(kind loading.Kind, file named, prefix string) {
	// Plugins that share a folder each list its commands.
	if mayRepeat := kind == loading.Command && prefix != ""; !mayRepeat && !l.seen.First(file.Document) {
		return
	}
	front := dialect.Parse(file.Text)
	item := file.Item(kind, prefix+file.name)
	description := strings.TrimSpace(cmp.Or(file.description, front.Text("description")))
	var override string
	if prefix == "" {
		override = l.settings.SkillOverrides[item.Name]
	}
	if cause, isOmitted := l.whyOmitted(item, front, description, prefix != "", override); isOmitted {
		l.omitted = append(l.omitted, item.Omit(cause))
	} else {
		l.entries = append(l.entries, l.newEntry(item, front, description, prefix, override))
	}
	if l.owners[item.Name] == nil {
		l.owners[item.Name] = file.Document
	}
}

func (l *skillLister) whyOmitted(item loading.Item, front loading.Frontmatter, description string, inPlugin bool, override string) (loading.Cause, bool) {
	switch owner := l.owners[item.Name]; {
	case owner != nil:
		return l.Shadowed(owner.Path), true
	case loading.IsYes(front.Text("disable-model-invocation")):
		return loading.Intended("disable-model-invocation is set"), true
	case override == "off" || override == "user-invocable-only":
		return loading.Intended("skillOverrides hides it"), true
	case l.settings.Plugins.isOff(item.Name + skillsFolderMarket):
		return loading.Intended("enabledPlugins turns it off"), true
	case item.Kind == loading.Skill && !inPlugin && waitsForFile(front):
		return loading.Intended(waitsReason), true
	case inPlugin && strings.TrimSpace(description+front.Text("when_to_use")) == "":
		return loading.Cause{Reason: "a plugin's entry needs a description in valid frontmatter", Remedy: "add one"}, true
	}
	return loading.Cause{}, false
}

func (l *skillLister) newEntry(item loading.Item, front loading.Frontmatter, description, prefix, override string) *entry {
	label := "- " + item.Name
	name, showsName := strings.TrimPrefix(front.Text("name"), prefix), item.Kind == loading.Skill || prefix != ""
	if showsName && name != "" && prefix+name != item.Name && !strings.Contains(name, " ") {
		label += " (" + prefix + name + ")"
	}
	if override == "name-only" {
		return newEntry(item.Cut(loading.NameOnly, label+"\n", loading.Intended("skillOverrides keeps only its name")), label)
	}

	text := cmp.Or(description, firstLine(front.Body, item.Kind))
	if when := front.Text("when_to_use"); when != "" {
		text += " - " + when
	}
	text = asOneLine(text)
	limit := cmp.Or(max(int(l.settings.MaxDescriptionChars), 0), maxDescriptionChars)
	short := clip(text, limit, "…")
	var cause loading.Cause
	switch {
	case short != text:
		cause.Reason = fmt.Sprintf("description and when_to_use together are cut at %s characters", show.Comma(limit))
		cause.Remedy = "shorten them, or raise skillListingMaxDescChars"
	case front.EndsEarly:
		cause.Reason = "Claude Code takes the first --- for the end of the frontmatter, even inside a value"
		cause.Remedy = "write that value without ---"
	case front.Exists && !front.IsValid:
		cause.Reason = "after invalid YAML, the first line of the body stands in for the description"
		cause.Remedy = "mend the frontmatter"
	default:
		return newEntry(item.Whole(label+": "+text+"\n"), label)
	}
	return newEntry(item.Cut(loading.Shortened, label+": "+short+"\n", cause), label)
}

func (l *skillLister) addBuiltIns() {
	for _, b := range builtIns {
		override := l.settings.SkillOverrides[b.name]
		if l.owners[b.name] != nil || l.settings.NoBuiltIns && !b.survivesOptOut || override == "off" || override == "user-invocable-only" {
			continue
		}
		item, label := loading.Item{Kind: loading.Skill, Name: b.name, Tokens: b.tokens, State: loading.Full}, "- "+b.name
		if override == "name-only" {
			l.entries = append(l.entries, newEntry(item.Cut(loading.NameOnly, label+"\n", loading.Intended("skillOverrides keeps only its name")), label))
		} else {
			l.entries = append(l.entries, &entry{Item: item, label: label, width: b.width, isProtected: b.isProtected})
		}
	}
}

// firstLine returns what stands in for a missing description.
func firstLine(body string, kind loading.Kind) string {
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		if title := strings.TrimLeft(line, "#"); strings.HasPrefix(title, " ") {
			line = strings.TrimSpace(title)
		}
		if line != "" {
			return clip(line, maxFirstLineChars, "...")
		}
	}
	if kind == loading.Command {
		return "Custom command"
	}
	return "Skill"
}

// asOneLine makes one space of each run of line ends and tabs, and escapes what could pass for a tag.
func asOneLine(text string) string {
	var line strings.Builder
	inRun := false
	for _, r := range text {
		isBreak := r == '\n' || r == '\r' || r == '\t'
		switch {
		case isBreak && !inRun:
			line.WriteByte(' ')
		case r == '<':
			line.WriteString("&lt;")
		case r == '>':
			line.WriteString("&gt;")
		case !isBreak:
			line.WriteRune(r)
		}
		inRun = isBreak
	}
	return line.String()
}

// clip holds a text to a limit in UTF-16 units, the mark included.
func clip(text string, limit int, mark string) string {
	units := utf16.Encode([]rune(text))
	if len(units) <= limit {
		return text
	}
	return string(utf16.Decode(units[:max(limit-len([]rune(mark)), 0)])) + mark
}
