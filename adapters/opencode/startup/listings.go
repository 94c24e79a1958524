package startup

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
)

const skillEntry = "  <skill>\n    <id>%s</id>\n    <name>%s</name>\n    <description>%s</description>\n  </skill>\n"

// ownFolders returns OpenCode's own folders of a name, which it reads in the singular too. An earlier one wins.
func (s *session) ownFolders(name string) []string {
	var folders []string
	for _, folder := range s.Upwards("") {
		folders = append(folders, filepath.Join(folder, ".opencode", name+"s"), filepath.Join(folder, ".opencode", name))
	}
	return append(folders, loading.Join(s.user, name+"s"), loading.Join(s.user, name))
}

func (s *session) findSkills() []*loading.Document {
	folders := slices.Concat(s.skillFolders, s.ownFolders("skill"))
	for _, other := range []string{".agents", ".claude"} {
		for _, folder := range s.Upwards("") {
			if folder != s.Home {
				folders = append(folders, filepath.Join(folder, other, "skills"))
			}
		}
		folders = append(folders, loading.Join(s.Home, other, "skills"))
	}
	// A skill may also be one file.
	takes := func(name string, level int) bool {
		return loading.IsSkill(name, level) || level == 0 && loading.IsMarkdown(name, level)
	}
	docs := s.InstalledSkills()
	for _, folder := range folders {
		docs = append(docs, s.Find(folder, loading.Search{Depth: maxSkillDepth, StopsAtSkill: true, Skips: "node_modules", Takes: takes})...)
	}
	return docs
}

func (s *session) listSkills() {
	var items []loading.Item
	owners := map[string]*loading.Document{}
	for _, doc := range s.findSkills() {
		id, front := doc.Folder(), dialect.Parse(doc.Text)
		if !loading.IsSkill(filepath.Base(doc.Path), 1) {
			if id = doc.Relative(filepath.Dir(doc.Path)); !front.Exists {
				continue // a README among the skills is none
			}
		}
		switch owner := owners[id]; {
		case owner == nil:
			owners[id] = doc
			items = append(items, s.skillItem(doc.Item(loading.Skill, id), front))
		case owner.Text != doc.Text: // a copy for another host is no loss
			items = append(items, doc.Item(loading.Skill, id).Omit(s.Shadowed(owner.Path)))
		}
	}
	for _, b := range builtIns {
		if owners[b.id] == nil && !s.permissions.Deny("skill", b.id) {
			items = append(items, loading.Item{Kind: loading.Skill, Name: b.id, Tokens: b.tokens, State: loading.Full})
		}
	}
	s.Add(loading.SortedBy(items, func(item loading.Item) string { return item.Name })...)
}

func (s *session) skillItem(item loading.Item, front loading.Frontmatter) loading.Item {
	switch {
	case front.Text("description") == "":
		return item.Omit(loading.Cause{Reason: "a skill needs a description in valid frontmatter", Remedy: "add one, or mend the YAML"})
	case front.IsOtherThan(loading.TypeText, "name") || front.IsOtherThan(loading.TypeText, "description"):
		return item.Omit(loading.Cause{Reason: "a skill's name and description must be text", Remedy: "put them in quotes"})
	case loading.IsYes(front.Text("disable-model-invocation")):
		return item.Omit(loading.Intended("disable-model-invocation is set"))
	case front.Text("metadata", "opencode/autoinvoke") == "false":
		return item.Omit(loading.Intended("opencode/autoinvoke is off"))
	case s.permissions.Deny("skill", item.Name):
		return item.Omit(loading.Intended("a permission denies it"))
	}
	return item.Whole(fmt.Sprintf(skillEntry, item.Name, cmp.Or(front.Text("name"), item.Name), front.Text("description")))
}
