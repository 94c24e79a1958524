package startup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A skillLister collects the entries of the listing.
type skillLister struct {
	*session
	omitted []loading.Item
	links   []loading.Item // these are lost only if their files are not found another way
	seen    loading.Seen
}

func (s *session) listSkills() {
	l := &skillLister{session: s, seen: loading.Seen{}}
	var own, project, user []*entry
	if s.config.Skills.Bundled.Enabled && s.config.Skills.IsListed {
		for _, b := range builtIns {
			own = append(own, b.entry(loading.Join(s.user, "skills", ".system")))
		}
	}
	for _, folder := range s.folders {
		if folder != s.Home {
			project = append(project, l.under(loading.Join(folder, ".codex", "skills"), loading.Skill)...)
			project = append(project, l.under(loading.Join(folder, ".agents", "skills"), loading.Skill)...)
		}
	}
	for _, e := range l.entries(s.InstalledSkills(), loading.Skill, loading.Join(s.Folder, ".agents", "skills")) {
		e.file = filepath.Join(e.root, filepath.Base(filepath.Dir(e.Path)), files.SkillFile)
		project = append(project, e)
	}
	user = append(user, l.under(loading.Join(s.user, "skills"), loading.Skill)...)
	user = append(user, l.under(loading.Join(s.Home, ".agents", "skills"), loading.Skill)...)
	for _, folder := range s.findPlugins() {
		user = append(user, l.ofPlugin(folder)...)
	}

	byName := func(a, b *entry) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File)) }
	slices.SortFunc(project, byName)
	slices.SortFunc(user, byName)
	s.Add(s.fit(slices.Concat(own, project, user))...)
	s.Add(l.omitted...)
	s.Add(slices.DeleteFunc(l.links, func(link loading.Item) bool { return l.seen[link.File] })...)
}

func (l *skillLister) under(root string, kind loading.Kind) []*entry {
	docs := l.Find(root, loading.Search{Depth: maxSkillDepth, MaxFolders: maxSkillFolders, Takes: loading.IsSkill})
	return l.entries(docs, kind, root)
}

func (l *skillLister) ofPlugin(folder string) []*entry {
	m, found := l.readManifest(folder)
	if !found {
		l.Report(folder, "has no valid plugin.json, so Codex does not load the plugin")
		return nil
	}
	var entries []*entry
	for _, root := range m.skillFolders(folder) {
		entries = append(entries, l.under(root, loading.Skill)...)
	}
	// Installing a plugin makes skills of its commands.
	commands := loading.Join(folder, ".codex-plugin", "migrated-command-skills")
	entries = append(entries, l.under(commands, loading.Command)...)
	if len(entries) == 1 {
		entries[0].root = filepath.Dir(filepath.Dir(folder)) // its marketplace, which others can share
	}
	return entries
}

func (l *skillLister) entries(docs []*loading.Document, kind loading.Kind, root string) []*entry {
	var entries []*entry
	for _, doc := range docs {
		if _, err := os.Readlink(doc.Path); err == nil {
			cause := loading.Cause{Reason: "Codex skips a SKILL.md that is a link", Remedy: "link the skill's folder instead"}
			l.links = append(l.links, doc.Item(kind, doc.Folder()).Omit(cause))
			continue
		}
		if !l.seen.First(doc) {
			continue
		}
		front := dialect.Parse(doc.Text)
		name := cmp.Or(collapse(front.Text("name")), doc.Folder())
		item := doc.Item(kind, l.pluginPrefix(doc.File)+name)
		if cause, isOmitted := l.whyOmitted(doc, front, name, item.Name); isOmitted {
			l.omitted = append(l.omitted, item.Omit(cause))
			continue
		}
		entries = append(entries, newEntry(item, collapse(front.Text("description")), root, doc.Path))
	}
	return entries
}

func collapse(text string) string { return strings.Join(strings.Fields(text), " ") }

func (s *session) whyOmitted(doc *loading.Document, front loading.Frontmatter, name, fullName string) (loading.Cause, bool) {
	switch mark, _ := files.CutMark(doc.Text); {
	case mark != "":
		return loading.Cause{Reason: "Codex skips a skill that begins with a byte order mark", Remedy: "save it as UTF-8 without one"}, true
	case !utf8.ValidString(doc.Text):
		return loading.Cause{Reason: "Codex skips a skill that is not UTF-8", Remedy: "save it as UTF-8"}, true
	case collapse(front.Text("description")) == "":
		return loading.Cause{Reason: "a skill needs a description in valid frontmatter", Remedy: "add one, or mend the YAML"}, true
	case front.IsOtherThan(loading.TypeMapping, "metadata"):
		return loading.Cause{Reason: "metadata must be a mapping", Remedy: "write it as keys with values"}, true
	case front.IsCollection("name") || front.IsCollection("metadata", "short-description"):
		return loading.Cause{Reason: "name and short-description must be text", Remedy: "put them in quotes"}, true
	case utf8.RuneCountInString(name) > maxNameChars:
		return loading.Cause{Reason: fmt.Sprintf("a name may have %d characters", maxNameChars), Remedy: "shorten it"}, true
	case !s.config.Skills.IsListed:
		return loading.Intended("skills.include_instructions is off"), true
	case s.isSwitchedOff(doc, fullName):
		return loading.Intended("skills.config turns it off"), true
	case s.isManual(doc):
		return loading.Intended("its agents/openai.yaml does not allow implicit invocation"), true
	}
	return loading.Cause{}, false
}

// A skillSwitch is an entry of skills.config, with its place in that list.
type skillSwitch struct {
	place int
	isOff bool
}

func (s *session) indexSwitches() {
	s.switches = map[string]skillSwitch{}
	for i, found := range s.config.Skills.Switches {
		file, _ := filepath.EvalSymlinks(s.Resolve(s.user, found.Path))
		s.switches[cmp.Or(found.Name, file)] = skillSwitch{i + 1, !found.Enabled}
	}
}

// isSwitchedOff goes by the last switch that names the skill.
func (s *session) isSwitchedOff(doc *loading.Document, name string) bool {
	byName, byFile := s.switches[name], s.switches[doc.File]
	if byName.place > byFile.place {
		return byName.isOff
	}
	return byFile.isOff
}

func (s *session) isManual(doc *loading.Document) bool {
	var metadata struct {
		Policy struct {
			IsImplicit *bool `yaml:"allow_implicit_invocation"`
		}
	}
	loading.Decode(s.Scan, filepath.Join(filepath.Dir(doc.File), "agents", "openai.yaml"), yaml.Unmarshal, &metadata)
	return metadata.Policy.IsImplicit != nil && !*metadata.Policy.IsImplicit
}
