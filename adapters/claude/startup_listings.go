package claude

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/rivo/uniseg"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A skillLister collects the entries of the one listing that skills and commands share.
type skillLister struct {
	*launch
	entries []*listingEntry
	omitted []startup.Item
	seen    startup.Seen
	owners  map[string]*startup.Document // by name
}

func (s *launch) listSkills(plugins []plugin) {
	l := &skillLister{launch: s, seen: startup.Seen{}, owners: map[string]*startup.Document{}}
	folders := func(name string) []string {
		return slices.Insert(s.projectFolders(name), 0, startup.Join(s.user, name))
	}
	all := folders("skills")
	for i, folder := range all {
		skills := s.skillsIn(folder)
		if isNearest := i == min(1, len(all)-1); isNearest && len(s.Installed) > 0 {
			skills = startup.SortedBy(append(skills, s.InstalledSkills()...), (*startup.Document).Folder)
		}
		for _, doc := range skills {
			l.add(files.Skill, namedFile{Document: doc, name: doc.Folder()}, "")
		}
	}
	var commands []namedFile
	for _, folder := range folders("commands") {
		commands = append(commands, s.commandsIn(folder, false)...)
	}
	for _, command := range startup.SortedBy(commands, func(n namedFile) string { return n.name }) {
		l.add(files.Command, command, "")
	}
	inPlugin := func(folder string) []namedFile { return s.commandsIn(folder, true) }
	for _, p := range plugins {
		for _, command := range s.pluginFiles(p, p.CommandParts(), inPlugin) {
			l.add(files.Command, command, p.name+":")
		}
	}
	for _, p := range plugins {
		for _, skill := range s.pluginSkills(p) {
			l.add(files.Skill, skill, p.name+":")
		}
	}
	l.addBuiltIns()
	s.Add(s.fit(l.entries)...)
	s.Add(l.omitted...)
}

// add lists a skill or a command. The prefix is that of its plugin, if it has one.
func (l *skillLister) add(kind files.Kind, file namedFile, prefix string) {
	// Plugins that share a folder each list its commands.
	if mayRepeat := kind == files.Command && prefix != ""; !mayRepeat && !l.seen.First(file.Document) {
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
		l.entries = append(l.entries, l.newEntry(item, file, front, description, prefix, override))
	}
	if l.owners[item.Name] == nil {
		l.owners[item.Name] = file.Document
	}
}

func (l *skillLister) whyOmitted(item startup.Item, front startup.Frontmatter, description string, inPlugin bool, override string) (startup.Cause, bool) {
	switch owner := l.owners[item.Name]; {
	case owner != nil:
		return l.Shadowed(owner.Path), true
	case startup.IsYes(front.Text("disable-model-invocation")):
		return startup.UserOnly, true
	case override == "off" || override == "user-invocable-only":
		return startup.Intended("skillOverrides hides it"), true
	case l.settings.Plugins.isOff(item.Name + skillsFolderMarket):
		return startup.Intended("enabledPlugins turns it off"), true
	case item.Kind == files.Skill && !inPlugin && waitsForFile(front):
		return startup.Intended(waitsReason), true
	case inPlugin && strings.TrimSpace(description+front.Text("when_to_use")) == "":
		return startup.Cause{Reason: "a plugin's entry needs a description in valid frontmatter", Remedy: "add one"}, true
	}
	return startup.Cause{}, false
}

func (l *skillLister) newEntry(item startup.Item, file namedFile, front startup.Frontmatter, description, prefix, override string) *listingEntry {
	label := "- " + item.Name
	name, showsName := strings.TrimPrefix(front.Text("name"), prefix), item.Kind == files.Skill || prefix != ""
	if showsName && name != "" && prefix+name != item.Name && !strings.Contains(name, " ") {
		label += " (" + prefix + name + ")"
	}
	if override == "name-only" {
		return newEntry(item.Cut(startup.NameOnly, label+"\n", startup.Intended("skillOverrides keeps only its name")), label)
	}

	text := listedText(cmp.Or(description, fallbackDescription(front.Body, item.Kind)), front.Text("when_to_use"))
	limit := cmp.Or(max(int(l.settings.MaxDescriptionChars), 0), maxDescriptionChars)
	short := clipUTF16(text, limit, "…")
	state, cause := startup.Shortened, startup.Cause{}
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
		state = startup.Full
	}
	e := newEntry(item.Cut(state, label+": "+short+"\n", cause), label)
	// An installed plugin's files are replaced at its next update.
	if description != "" && (prefix == "" || !item.LiesIn(startup.Join(l.user, "plugins"))) {
		if front.EndsEarly { // the rest needs room too, once that is mended
			lenient := dialect
			lenient.EndsAnywhere = false
			if meant := lenient.Parse(file.Text); meant.IsValid {
				text = listedText(strings.TrimSpace(cmp.Or(file.description, meant.Text("description"))), meant.Text("when_to_use"))
			}
		}
		e.fullLength, e.cappedLength = uniseg.StringWidth(text), uniseg.StringWidth(clipUTF16(text, limit, "…"))
	}
	return e
}

func (l *skillLister) addBuiltIns() {
	for _, b := range builtIns {
		override := l.settings.SkillOverrides[b.name]
		if l.owners[b.name] != nil || l.settings.NoBuiltIns && !b.isAlwaysListed || override == "off" || override == "user-invocable-only" {
			continue
		}
		item, label := startup.Item{Kind: files.Skill, Name: b.name, Tokens: b.tokens, State: startup.Full}, "- "+b.name
		if override == "name-only" {
			l.entries = append(l.entries, newEntry(item.Cut(startup.NameOnly, label+"\n", startup.Intended("skillOverrides keeps only its name")), label))
		} else {
			l.entries = append(l.entries, &listingEntry{Item: item, label: label, width: b.width, isProtected: b.isProtected})
		}
	}
}

// fallbackDescription returns what stands in for a missing description.
func fallbackDescription(body string, kind files.Kind) string {
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		if title := strings.TrimLeft(line, "#"); strings.HasPrefix(title, " ") {
			line = strings.TrimSpace(title)
		}
		if line != "" {
			return clipUTF16(line, maxFirstLineChars, "...")
		}
	}
	if kind == files.Command {
		return "Custom command"
	}
	return "Skill"
}

// clipUTF16 holds a text to a limit in UTF-16 units, the mark included.
func clipUTF16(text string, limit int, mark string) string {
	units := utf16.Encode([]rune(text))
	if len(units) <= limit {
		return text
	}
	return string(utf16.Decode(units[:max(limit-len([]rune(mark)), 0)])) + mark
}

// A listingEntry is a line of the listing before the budget is applied.
type listingEntry struct {
	startup.Item
	label       string // what stays without the description
	width       int    // of the whole line, in columns: a CJK character takes two
	isProtected bool
	// fullLength is the width of the description as its author meant it, and cappedLength that
	// under the limit for one description. They are 0 for one that the user cannot edit.
	fullLength, cappedLength int
}

func newEntry(item startup.Item, label string) *listingEntry {
	return &listingEntry{Item: item, label: label, width: uniseg.StringWidth(item.Text)}
}

var (
	breakPattern = lazy.Regexp(`[\n\r\t]+`)
	tagEscaper   = strings.NewReplacer("<", "&lt;", ">", "&gt;")
)

// listedText joins the two fields as the listing shows them.
func listedText(description, whenToUse string) string {
	if whenToUse != "" {
		description += " - " + whenToUse
	}
	// Each run of line ends and tabs becomes one space, and what could pass for a tag is escaped.
	return tagEscaper.Replace(breakPattern().ReplaceAllString(description, " "))
}

func measureDescription(description, whenToUse string) int {
	return uniseg.StringWidth(listedText(strings.TrimSpace(description), whenToUse))
}

// A skillUse is Claude Code's record of one skill.
type skillUse struct {
	Count  float64 `json:"usageCount"`
	LastAt float64 `json:"lastUsedAt"` // in milliseconds since 1970
}

// score is the count of uses, which fades with the time since the last.
func (u skillUse) score(now time.Time) float64 {
	days := now.Sub(time.UnixMilli(int64(u.LastAt))).Hours() / 24
	return u.Count * max(math.Pow(0.5, days/usageHalfLifeDays), minUsageWeight)
}

// fit applies the budget. Every name stays. Then each description that still
// fits comes back whole, those of skills that the user has used most first.
func (s *launch) fit(entries []*listingEntry) []startup.Item {
	budget := s.listingBudget()
	needed := len(entries) - 1 // the line ends
	room := budget - needed
	extra := map[*listingEntry]int{}
	scores, now := map[*listingEntry]float64{}, time.Now()
	for _, e := range entries {
		if !e.isProtected {
			extra[e] = e.width - uniseg.StringWidth(e.label)
		}
		needed += e.width
		room -= e.width - extra[e]
		scores[e] = s.state.SkillUsage[e.Name].score(now)
	}
	byUse := slices.Clone(entries)
	slices.SortStableFunc(byUse, func(a, b *listingEntry) int { return cmp.Compare(scores[b], scores[a]) })

	cause := s.overBudget(budget, needed, room >= 0)
	for _, e := range byUse {
		if extra[e] == 0 || extra[e] <= room {
			room -= extra[e]
		} else {
			e.Item = e.Cut(startup.NameOnly, e.label+"\n", cause)
		}
	}
	items := make([]startup.Item, len(entries))
	var editable []startup.Description
	excess := needed - budget
	for i, e := range entries {
		items[i] = e.Item
		if e.fullLength > 0 {
			cost := func(length int) int { return length }
			editable = append(editable, startup.Description{Item: &items[i], Length: e.fullLength, Capped: e.cappedLength, Cost: cost})
			excess += e.cappedLength - (extra[e] - len(": "))
		}
	}
	startup.Plan(editable, excess, startup.Target{Unit: "character", Fields: []string{"description", "when_to_use"}, Measure: measureDescription})
	return items
}

func (s *launch) overBudget(budget, needed int, namesFit bool) startup.Cause {
	share := math.Ceil(1000*float64(needed)/float64(s.Window*s.charsPerToken)) / 1000
	remedy := fmt.Sprintf("set skillListingBudgetFraction to %g", share)
	if share > 1 || s.variable("SLASH_COMMAND_TOOL_CHAR_BUDGET") != "" {
		remedy = fmt.Sprint("set SLASH_COMMAND_TOOL_CHAR_BUDGET to ", needed)
	}
	if namesFit { // otherwise no cut in descriptions is enough
		remedy = fmt.Sprintf("cut %s characters of descriptions, or %s", show.Comma(needed-budget), remedy)
	}
	return startup.Cause{Reason: fmt.Sprintf("the listing needs %s characters and has room for %s", show.Comma(needed), show.Comma(budget)), Remedy: remedy}
}

// listAgents adds the listing of sub-agents, which has no budget.
func (s *launch) listAgents(plugins []plugin) {
	var items []startup.Item
	seen, owners := startup.Seen{}, map[string]string{}
	add := func(file namedFile, prefix string) {
		front := dialect.Parse(file.Text)
		if prefix == "" && (!seen.First(file.Document) || !front.Exists) {
			return // a README among the agents is none
		}
		name := cmp.Or(front.Text("name"), file.name)
		if prefix != "" && front.Text("name") != "" { // in a plugin, its folders stay in its name
			name = file.name[:strings.LastIndex(file.name, ":")+1] + name
		}
		item := file.Item(files.Agent, prefix+name)
		switch owner := owners[item.Name]; {
		case prefix == "" && (front.Text("name") == "" || front.Text("description") == ""):
			item = item.Omit(startup.Cause{Reason: "a sub-agent needs a name and a description in valid frontmatter", Remedy: "add them"})
		case owner != "":
			item = item.Omit(s.Shadowed(owner))
		case s.denies("Agent("+item.Name+")") || s.denies("Task("+item.Name+")"):
			item = item.Omit(startup.Intended("a deny rule hides it"))
		default:
			owners[item.Name] = item.Path
			item = item.Whole(agentEntry(item.Name, front))
		}
		items = append(items, item)
	}

	for _, folder := range append(s.projectFolders("agents"), startup.Join(s.user, "agents")) {
		for _, file := range s.markdownIn(folder) {
			add(file, "")
		}
	}
	for _, p := range plugins {
		for _, file := range s.pluginFiles(p, p.AgentParts(), s.markdownIn) {
			add(file, p.name+":")
		}
	}
	s.Add(startup.SortedBy(items, func(item startup.Item) string { return item.Name })...)
}

func (s *launch) denies(rule string) bool { return slices.Contains(s.settings.Permissions.Deny, rule) }

func agentEntry(name string, front startup.Frontmatter) string {
	tools := strings.Join(front.List("tools"), ", ")
	if denied := front.List("disallowedTools"); tools == "" && len(denied) > 0 {
		tools = "All tools except " + strings.Join(denied, ", ")
	}
	description := strings.ReplaceAll(front.Text("description"), `\n`, "\n")
	return fmt.Sprintf("- %s: %s (Tools: %s)\n", name, description, cmp.Or(tools, "All tools"))
}
