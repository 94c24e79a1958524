package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A skillLister collects the entries of the listing.
type skillLister struct {
	*launch
	omitted []startup.Item
	links   []startup.Item // these are lost only if their files are not found another way
	seen    startup.Seen
}

func (s *launch) listSkills() {
	l := &skillLister{launch: s, seen: startup.Seen{}}
	var own, project, user []*listingEntry
	if s.config.Skills.Bundled.Enabled && s.config.Skills.IsListed {
		for _, b := range builtIns {
			own = append(own, b.entry(startup.Join(s.user, "skills", ".system")))
		}
	}
	for _, folder := range s.folders {
		if folder != s.Home {
			project = append(project, l.under(startup.Join(folder, ".codex", "skills"), files.Skill)...)
			project = append(project, l.under(startup.Join(folder, ".agents", "skills"), files.Skill)...)
		}
	}
	for _, e := range l.entries(s.InstalledSkills(), files.Skill, startup.Join(s.Folder, ".agents", "skills")) {
		e.file = filepath.Join(e.root, filepath.Base(filepath.Dir(e.Path)), files.SkillFile)
		project = append(project, e)
	}
	user = append(user, l.under(startup.Join(s.user, "skills"), files.Skill)...)
	user = append(user, l.under(startup.Join(s.Home, ".agents", "skills"), files.Skill)...)
	for _, folder := range s.findPlugins() {
		user = append(user, l.ofPlugin(folder)...)
	}

	byName := func(a, b *listingEntry) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File)) }
	slices.SortFunc(project, byName)
	slices.SortFunc(user, byName)
	s.Add(s.fit(slices.Concat(own, project, user))...)
	s.Add(l.omitted...)
	s.Add(slices.DeleteFunc(l.links, func(link startup.Item) bool { return l.seen[link.File] })...)
}

func (l *skillLister) under(root string, kind files.Kind) []*listingEntry {
	docs := l.Find(root, startup.Search{Depth: maxSkillDepth, MaxFolders: maxSkillFolders, Takes: startup.IsSkill})
	return l.entries(docs, kind, root)
}

func (l *skillLister) ofPlugin(folder string) []*listingEntry {
	m, found := l.readManifest(folder)
	if !found {
		l.Report(folder, "has no valid plugin.json, so Codex does not load the plugin")
		return nil
	}
	l.AddPluginServers(folder, m)
	var entries []*listingEntry
	for _, root := range skillFolders(m, folder) {
		entries = append(entries, l.under(root, files.Skill)...)
	}
	// Installing a plugin makes skills of its commands.
	commands := startup.Join(folder, ".codex-plugin", "migrated-command-skills")
	entries = append(entries, l.under(commands, files.Command)...)
	if len(entries) == 1 {
		entries[0].root = filepath.Dir(filepath.Dir(folder)) // its marketplace, which others can share
	}
	return entries
}

func (l *skillLister) entries(docs []*startup.Document, kind files.Kind, root string) []*listingEntry {
	var entries []*listingEntry
	for _, doc := range docs {
		if _, err := os.Readlink(doc.Path); err == nil {
			cause := startup.Cause{Reason: "Codex skips a SKILL.md that is a link", Remedy: "link the skill's folder instead"}
			l.links = append(l.links, doc.Item(kind, doc.Folder()).Omit(cause))
			continue
		}
		if !l.seen.First(doc) {
			continue
		}
		front := dialect.Parse(doc.Text)
		name := cmp.Or(collapseSpaces(front.Text("name")), doc.Folder())
		item := doc.Item(kind, l.pluginPrefix(doc.File)+name)
		if cause, isOmitted := l.whyOmitted(doc, front, name, item.Name); isOmitted {
			l.omitted = append(l.omitted, item.Omit(cause))
			continue
		}
		entries = append(entries, newEntry(item, collapseSpaces(front.Text("description")), root, doc.Path))
	}
	return entries
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

func (s *launch) whyOmitted(doc *startup.Document, front startup.Frontmatter, name, fullName string) (startup.Cause, bool) {
	switch mark, _ := files.CutMark(doc.Text); {
	case mark != "":
		return startup.Cause{Reason: "Codex skips a skill that begins with a byte order mark", Remedy: "save it as UTF-8 without one"}, true
	case !utf8.ValidString(doc.Text):
		return startup.Cause{Reason: "Codex skips a skill that is not UTF-8", Remedy: "save it as UTF-8"}, true
	case collapseSpaces(front.Text("description")) == "":
		return startup.LacksDescription, true
	case front.IsOtherThan(startup.TypeMapping, "metadata"):
		return startup.Cause{Reason: "metadata must be a mapping", Remedy: "write it as keys with values"}, true
	case front.IsCollection("name") || front.IsCollection("metadata", "short-description"):
		return startup.Cause{Reason: "name and short-description must be text", Remedy: "put them in quotes"}, true
	case utf8.RuneCountInString(name) > maxNameChars:
		return startup.Cause{Reason: fmt.Sprintf("a name may have %d characters", maxNameChars), Remedy: "shorten it"}, true
	case !s.config.Skills.IsListed:
		return startup.Intended("skills.include_instructions is off"), true
	case s.isSwitchedOff(doc, fullName):
		return startup.Intended("skills.config turns it off"), true
	case s.isManual(doc):
		return startup.Intended("its agents/openai.yaml does not allow implicit invocation"), true
	}
	return startup.Cause{}, false
}

// A skillSwitch is an entry of skills.config, with its place in that list.
type skillSwitch struct {
	place int
	isOff bool
}

func (s *launch) indexSwitches() {
	s.switches = map[string]skillSwitch{}
	for i, found := range s.config.Skills.Switches {
		file, _ := filepath.EvalSymlinks(s.Follow(s.user, s.user, found.Path))
		s.switches[cmp.Or(found.Name, file)] = skillSwitch{i + 1, !found.Enabled}
	}
}

// isSwitchedOff goes by the last switch that names the skill.
func (s *launch) isSwitchedOff(doc *startup.Document, name string) bool {
	byName, byFile := s.switches[name], s.switches[doc.File]
	if byName.place > byFile.place {
		return byName.isOff
	}
	return byFile.isOff
}

func (s *launch) isManual(doc *startup.Document) bool {
	var metadata struct {
		Policy struct {
			IsImplicit *bool `yaml:"allow_implicit_invocation"`
		}
	}
	startup.Decode(s.Scan, filepath.Join(filepath.Dir(doc.Path), "agents", "openai.yaml"), yaml.Unmarshal, &metadata)
	return metadata.Policy.IsImplicit != nil && !*metadata.Policy.IsImplicit
}

// A listingEntry is a line of the listing before the budget is applied.
type listingEntry struct {
	startup.Item
	description string // within the cap on one description
	isCapped    bool
	fullLength  int    // in bytes, before that cap
	root, file  string // where it was found
	location    string // the file, with a short name for the root
	// builtInTokens is the size of a built-in's description, whose text is only a stand-in of the right length.
	builtInTokens int

	shown int // bytes of the description
}

func newEntry(item startup.Item, description, root, file string) *listingEntry {
	e := &listingEntry{Item: item, description: description, fullLength: len(description), root: root, file: file}
	if chars := []rune(description); len(chars) > maxDescriptionChars {
		e.description, e.isCapped = string(chars[:maxDescriptionChars-len("...")])+"...", true
	}
	return e
}

func (b builtIn) entry(root string) *listingEntry {
	e := newEntry(startup.Item{Kind: files.Skill, Name: b.name}, strings.Repeat("x", b.chars), root, filepath.Join(root, b.name, files.SkillFile))
	e.builtInTokens = b.tokens
	return e
}

// line returns the entry with so many bytes of its description.
func (e *listingEntry) line(shown int) string {
	if shown == 0 {
		return fmt.Sprintf("- %s: (file: %s)\n", e.Name, e.location)
	}
	return fmt.Sprintf("- %s: %s (file: %s)\n", e.Name, e.description[:shown], e.location)
}

// cost is Codex's estimate for line(shown).
func (e *listingEntry) cost(shown int) int {
	return estimateTokens(len("- : (file: )\n") + len(e.Name) + len(e.location) + shown + min(shown, 1))
}

// locate gives each root a name such as r1, and returns the cost of the table of those names.
func (s *launch) locate(entries []*listingEntry) int {
	names, tableSize := map[string]string{}, 0
	for _, e := range entries {
		if names[e.root] == "" {
			names[e.root] = fmt.Sprint("r", len(names))
			resolved, _ := filepath.EvalSymlinks(e.root) // the built-ins may be yet to be unpacked
			tableSize += len("- `` = ``\n") + len(names[e.root]) + len(cmp.Or(resolved, e.root))
		}
		rel, _ := filepath.Rel(e.root, e.file) // it was found there
		e.location = names[e.root] + "/" + filepath.ToSlash(rel)
	}
	if s.Home == "" {
		return 0 // it depends on where the checkout lies, and a project's report must not
	}
	return estimateTokens(max(tableSize-freeTableBytes, 0))
}

func estimateTokens(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// fit applies the budget. If the bare lines fit, the descriptions share what is left. If not, skills go.
func (s *launch) fit(entries []*listingEntry) []startup.Item {
	budget, bare, whole := max(s.listingBudget()-s.locate(entries), 0), 0, 0
	for _, e := range entries {
		bare += e.cost(0)
		whole += e.cost(len(e.description))
	}
	needed, isDescribed := whole, !s.config.Features.OmitDescriptions
	if !isDescribed {
		needed = bare
	} else if bare <= budget {
		shareRoom(entries, budget-bare)
	}

	cause := overBudget(s.listingBudget(), needed+s.listingBudget()-budget)
	items, room := make([]startup.Item, len(entries)), budget
	for i, e := range entries {
		switch {
		case e.cost(e.shown) > room:
			items[i] = e.Omit(cause)
			continue
		case !isDescribed:
			items[i] = e.item(startup.NameOnly, startup.Cause{
				Reason:    "by default Codex sends no description",
				Remedy:    "set omit_skill_descriptions = false under [features] in config.toml",
				ByDefault: true,
			})
		case e.shown == 0:
			items[i] = e.item(startup.NameOnly, cause)
		case e.shown < len(e.description):
			items[i] = e.item(startup.Shortened, cause)
		case e.isCapped:
			items[i] = e.item(startup.Shortened, startup.Cause{Reason: "a description is cut at " + show.Plural(maxDescriptionChars, "character"), Remedy: "shorten it"})
		default:
			items[i] = e.item(startup.Full, startup.Cause{})
		}
		room -= e.cost(e.shown)
	}
	if isDescribed {
		s.plan(entries, items, whole-budget)
	}
	return items
}

// plan leaves alone the built-in skills, and those of installed plugins, which the next update replaces.
func (s *launch) plan(entries []*listingEntry, items []startup.Item, excess int) {
	var editable []startup.Description
	for i, e := range entries {
		if e.Path != "" && !e.LiesIn(startup.Join(s.user, "plugins")) {
			editable = append(editable, startup.Description{Item: &items[i], Length: e.fullLength, Capped: len(e.description), Cost: e.cost})
		}
	}
	measure := func(description, _ string) int { return len(collapseSpaces(description)) }
	startup.Plan(editable, excess, startup.Target{Unit: "byte", Fields: []string{"description"}, Measure: measure})
}

// shareRoom hands out characters of description, one to each skill in each round, while they fit.
func shareRoom(entries []*listingEntry, room int) {
	for open := entries; len(open) > 0; {
		var next []*listingEntry
		for _, e := range open {
			_, size := utf8.DecodeRuneInString(e.description[e.shown:])
			if step := e.cost(e.shown+size) - e.cost(e.shown); size > 0 && step <= room {
				e.shown, room, next = e.shown+size, room-step, append(next, e)
			}
		}
		open = next
	}
}

func (e *listingEntry) item(state startup.State, cause startup.Cause) startup.Item {
	item := e.Cut(state, e.line(e.shown), cause)
	if e.builtInTokens > 0 {
		item.Text, item.Tokens = "", tokens.Count(e.line(0))+e.builtInTokens*e.shown/len(e.description)
	}
	return item
}

func overBudget(budget, needed int) startup.Cause {
	remedy := fmt.Sprintf("cut %s bytes from the listing", show.Comma((needed-budget)*bytesPerToken))
	if needed <= maxListingTokens {
		remedy += fmt.Sprint(", or set skills.max_context_tokens to ", needed)
	}
	reason := fmt.Sprintf("the listing needs %s tokens by Codex's estimate and has room for %s", show.Comma(needed), show.Comma(budget))
	return startup.Cause{Reason: reason, Remedy: remedy}
}

// findPlugins returns the folders of the enabled plugins.
func (s *launch) findPlugins() []string {
	if s.user == "" || !s.config.Features.Plugins {
		return nil
	}
	var folders []string
	for _, id := range slices.Sorted(maps.Keys(s.config.Plugins)) {
		if isOn := s.config.Plugins[id].Enabled; isOn != nil && !*isOn {
			continue
		}
		if folder, isCached := cachedPlugin(s.user, id); isCached {
			folders = append(folders, folder)
		} else {
			s.Report(filepath.Join(s.user, "plugins", "cache"), "does not hold the plugin %s, which the settings enable", id)
		}
	}
	return folders
}

// readManifest takes Claude Code's too, as Codex does.
func (s *launch) readManifest(folder string) (m catalog.Manifest, found bool) {
	for _, mark := range []string{".codex-plugin", files.PluginMark} {
		if startup.Decode(s.Scan, filepath.Join(folder, mark, "plugin.json"), json.Unmarshal, &m) {
			return m, true
		}
	}
	return catalog.Manifest{}, false
}

// skillFolders returns the manifest's paths that begin with ./ and lead into the plugin, or else skills/.
func skillFolders(m catalog.Manifest, plugin string) []string {
	var folders []string
	for _, listed := range catalog.PathsOf(m.Skills) {
		if path, ok := strings.CutPrefix(listed, "./"); ok && filepath.IsLocal(path) {
			folders = append(folders, filepath.Join(plugin, path))
		}
	}
	if len(folders) == 0 {
		return []string{filepath.Join(plugin, "skills")}
	}
	return folders
}

// pluginPrefix returns "NAME:" for a file that lies in a plugin, whether that is installed or only linked to.
func (s *launch) pluginPrefix(file string) string {
	for folder := range files.Upwards(filepath.Dir(file)) {
		if m, found := s.readManifest(folder); found {
			return cmp.Or(m.Name, filepath.Base(folder)) + ":"
		}
	}
	return ""
}

// cachedPlugin returns the copy that Codex runs of a plugin, NAME@MARKET: the version "local", or else the highest.
func cachedPlugin(home, id string) (folder string, isCached bool) {
	name, market, _ := strings.Cut(id, "@")
	cache := filepath.Join(home, "plugins", "cache", market, name)
	versions, _ := os.ReadDir(cache)
	versions = slices.DeleteFunc(versions, func(version os.DirEntry) bool { return !version.IsDir() })
	if len(versions) == 0 || !filepath.IsLocal(name) || !filepath.IsLocal(market) {
		return "", false
	}
	if slices.ContainsFunc(versions, func(version os.DirEntry) bool { return version.Name() == "local" }) {
		return filepath.Join(cache, "local"), true
	}
	order := collate.New(language.Und, collate.Numeric)
	highest := slices.MaxFunc(versions, func(a, b os.DirEntry) int { return order.CompareString(a.Name(), b.Name()) })
	return filepath.Join(cache, highest.Name()), true
}
