package startup

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A named is the file of a skill, a command or a sub-agent, with the name that its place gives it.
type named struct {
	*loading.Document
	name string
	// description is a manifest's, which wins over the file's own.
	description string
}

func (s *session) skillsIn(folder string) []*loading.Document {
	takes := func(name string, level int) bool { return level == 1 && loading.IsSkill(name, level) }
	return loading.SortedBy(s.Find(folder, loading.Search{Depth: 1, Hidden: true, Takes: takes}), (*loading.Document).Folder)
}

// markdownIn returns the Markdown files of a folder. The file x/y.md is named x:y.
func (s *session) markdownIn(folder string) []named {
	return namedIn(folder, s.Find(folder, loading.Search{Hidden: true, Takes: loading.IsMarkdown}))
}

func namedIn(folder string, docs []*loading.Document) []named {
	var files []named
	for _, doc := range docs {
		files = append(files, named{Document: doc, name: strings.ReplaceAll(doc.Relative(folder), "/", ":")})
	}
	return files
}

// commandsIn is markdownIn, but x/SKILL.md is named x and hides the files beside it. In a plugin it hides the folders too.
func (s *session) commandsIn(folder string, inPlugin bool) []named {
	isSkill := func(file named) bool { return strings.EqualFold(filepath.Base(file.Path), files.SkillFile) }
	files := namedIn(folder, s.Find(folder, loading.Search{Hidden: true, Takes: loading.IsMarkdown, StopsAtSkill: inPlugin}))
	hasSkill := map[string]bool{}
	for i, file := range files {
		if isSkill(file) {
			hasSkill[filepath.Dir(file.Path)] = true
			files[i].name = cmp.Or(file.name[:max(strings.LastIndex(file.name, ":"), 0)], file.Folder())
		}
	}
	return slices.DeleteFunc(files, func(file named) bool { return hasSkill[filepath.Dir(file.Path)] && !isSkill(file) })
}

func (s *session) pluginCommands(p plugin) []named {
	inFolder := func(folder string) []named { return s.commandsIn(folder, true) }
	return s.pluginFiles(p, inFolder, orFolder(p.manifest.Commands, "commands"), p.entry.Commands)
}

func (s *session) pluginAgents(p plugin) []named {
	return s.pluginFiles(p, s.markdownIn, orFolder(p.manifest.Agents, "agents"), p.entry.Agents)
}

// orFolder returns the usual folder for a part that a manifest does not name.
func orFolder(part json.RawMessage, usual string) json.RawMessage {
	if part == nil {
		return json.RawMessage(loading.Quote(usual))
	}
	return part
}

// pluginFiles returns the commands or the sub-agents that some parts name, each file once.
func (s *session) pluginFiles(p plugin, inFolder func(string) []named, parts ...json.RawMessage) []named {
	var files []named
	for _, part := range parts {
		for _, listed := range pathsOf(part) {
			if listed = s.Resolve(p.folder, listed); !loading.IsMarkdown(listed, 0) {
				files = append(files, inFolder(listed)...)
			} else if doc := s.Read(listed); doc != nil {
				files = append(files, named{Document: doc, name: doc.Relative(filepath.Dir(listed))})
			}
		}
		for name, command := range gjson.ParseBytes(part).ForEach {
			if source := command.Get("source").Str; source != "" {
				files = append(files, named{s.Read(s.Resolve(p.folder, source)), name.Str, command.Get("description").Str})
			}
		}
	}
	seen := loading.Seen{}
	return slices.DeleteFunc(files, func(file named) bool { return file.Document == nil || !seen.First(file.Document) })
}

// skillPaths returns where a plugin's skills are. Each path is one skill, or a folder of them.
func (p plugin) skillPaths() []string {
	ofEntry := pathsOf(p.entry.Skills)
	if source, isPath := p.entry.Source.(string); isPath && path.Clean(source) == "." && len(ofEntry) > 0 {
		return ofEntry // the marketplace's plugins share its folder, and each picks its own
	}
	listed := append(pathsOf(p.manifest.Skills), ofEntry...)
	if _, err := os.Stat(filepath.Join(p.folder, "skills")); err != nil && len(listed) == 0 {
		if _, err := os.Stat(filepath.Join(p.folder, files.SkillFile)); err == nil {
			return []string{"."}
		}
	}
	return append([]string{"skills"}, listed...)
}

var notInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\w-]`) })

func plainName(name string) string { return notInName().ReplaceAllString(name, "-") }

// pluginSkills names each skill by its folder. Only one that has a path of its own goes by its frontmatter.
func (s *session) pluginSkills(p plugin) []named {
	var skills []named
	for _, listed := range p.skillPaths() {
		folder := s.Resolve(p.folder, listed)
		if doc := s.Read(loading.Join(folder, files.SkillFile)); doc != nil {
			name := strings.TrimPrefix(dialect.Parse(doc.Text).Text("name"), p.name+":")
			skills = append(skills, named{Document: doc, name: plainName(cmp.Or(name, doc.Folder()))})
			continue
		}
		for _, doc := range s.skillsIn(folder) {
			skills = append(skills, named{Document: doc, name: plainName(doc.Folder())})
		}
	}
	return skills
}
