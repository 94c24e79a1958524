package pi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// rulesVersion is the release whose requests the end-to-end tests compare with these rules.
const rulesVersion = "1.11.0"

const skillEntry = "  <skill>\n    <name>%s</name>\n    <description>%s</description>\n    <location>%s</location>\n  </skill>\n"

// instructionNames are tried in each folder, and the first that exists is the only one read there.
var instructionNames = [...]string{"AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"}

// dialect is plain YAML, with no second try.
var dialect = startup.Dialect{}

var untrusted = startup.Cause{Reason: "the project is not trusted", Remedy: trustFix, Intended: true}

// startupRules are pi's. They are the same for every model, and have no budget and no cap.
func startupRules() startup.Rules {
	knows := func(model string) bool { return strings.Contains(model, "/") }
	return startup.Rules{Version: rulesVersion, Knows: knows, Load: loadStartup, ProjectMark: ".pi"}
}

// A launch is pi as it starts.
type launch struct {
	*startup.Scan
	user, project scope

	owners map[string]string // the paths of the listed skills, by name
	seen   startup.Seen
}

// A scope is the user's folder of settings, or the project's.
type scope struct {
	folder    string
	settings  gjson.Result
	isTrusted bool
}

func (sc scope) settingsFile() string { return startup.Join(sc.folder, "settings.json") }

func loadStartup(scan *startup.Scan) {
	target := host.TargetOf(scan)
	s := &launch{Scan: scan, owners: map[string]string{}, seen: startup.Seen{}}
	trusted := true // as by those who work on the project
	if s.Home != "" {
		trusted, _ = isTrusted(target) // doctor reports a file that cannot be read
	}
	s.user = s.readScope(s.Personal(settingsFolder(target, "")), true)
	s.project = s.readScope(settingsFolder(target, s.Folder), trusted)
	s.Model = cmp.Or(s.Model, s.project.settings.Get("defaultModel").Str, s.user.settings.Get("defaultModel").Str, "any")

	s.loadPrompt("SYSTEM.md")
	s.loadPrompt("APPEND_SYSTEM.md")
	s.loadInstructions()
	s.listSkills()
}

func (s *launch) readScope(folder string, isTrusted bool) scope {
	sc := scope{folder: folder, isTrusted: isTrusted}
	if !isTrusted {
		return sc
	}
	sc.settings = s.ReadJSON(sc.settingsFile(), json.Unmarshal)
	s.AddServers(s.ReadJSON(startup.Join(folder, "mcp.json"), json.Unmarshal).Get("mcpServers"))
	if len(sc.settings.Get("packages").Array()) > 0 {
		s.CannotModel("packages", sc.settingsFile())
	}
	// Skills are listed only to a model that has a tool to read them with.
	tools := sc.settings.Get("defaultTools")
	keepsReader := func(tool gjson.Result) bool {
		return tool.Str == "read" || tool.Str == "bash" || strings.HasPrefix(tool.Str, "+")
	}
	if tools.IsArray() && !slices.ContainsFunc(tools.Array(), keepsReader) {
		s.CannotModel("defaultTools", sc.settingsFile())
	}
	return sc
}

// loadPrompt adds a file that replaces pi's own prompt or adds to it. A trusted project's wins over the user's.
func (s *launch) loadPrompt(name string) {
	for _, sc := range []scope{s.project, s.user} {
		doc := s.Read(startup.Join(sc.folder, name))
		if doc == nil {
			continue
		}
		if sc.isTrusted {
			s.AddInstructions(doc)
			return
		}
		s.Add(s.InstructionsItem(doc).Omit(untrusted))
	}
}

func (s *launch) loadInstructions() {
	seen, ofWorktree := startup.Seen{}, s.instructionsIn(s.Repository())
	for _, folder := range slices.Insert(s.Downwards(""), 0, s.user.folder) {
		docs := s.instructionsIn(folder)
		if len(docs) == 0 {
			continue
		}
		// A worktree inside its main checkout has a copy of that file.
		isAround := folder == s.MainCheckout() && folder != s.Repository()
		if isAround && len(ofWorktree) > 0 && filepath.Base(ofWorktree[0].Path) == filepath.Base(docs[0].Path) {
			continue
		}
		if seen.First(docs[0]) {
			s.AddInstructions(docs[0])
		}
		for _, doc := range docs[1:] {
			// On a disk that ignores case, one file answers to two of the names.
			if doc.Text != docs[0].Text {
				s.Add(s.InstructionsItem(doc).Omit(startup.Intended(s.Short(docs[0].Path) + " takes its place")))
			}
		}
	}
}

func (s *launch) instructionsIn(folder string) []*startup.Document {
	var docs []*startup.Document
	for _, name := range instructionNames {
		if doc := s.Read(startup.Join(folder, name)); doc != nil {
			docs = append(docs, doc)
		}
	}
	return slices.CompactFunc(docs, func(a, b *startup.Document) bool { return strings.EqualFold(a.Path, b.Path) })
}

// listSkills goes from the project's skills to the user's. The first of a name wins.
func (s *launch) listSkills() {
	s.listOwn(s.project)
	for _, doc := range s.InstalledSkills() {
		s.listSkill(doc, s.project, s.project.folder)
	}
	top, _ := files.Nearest(s.Folder, files.IsCheckout)
	for _, folder := range s.Upwards(top) {
		if folder != s.Home {
			s.listShared(s.project, filepath.Join(folder, ".agents"))
		}
	}
	s.listOwn(s.user)
	s.listShared(s.user, startup.Join(s.Home, ".agents"))
}

// listOwn lists the skills that a scope's settings name, and then those in its folder. There a skill can also be one file.
func (s *launch) listOwn(sc scope) {
	var places []string
	for _, entry := range sc.settings.Get("skills").Array() {
		switch {
		case entry.Str == "" || strings.ContainsAny(entry.Str[:1], "!+-"):
		case strings.ContainsAny(entry.Str, "*?"):
			s.CannotModel("skills", sc.settingsFile())
		default:
			places = append(places, s.Follow(sc.settingsFile(), sc.folder, entry.Str))
		}
	}
	for _, place := range append(places, startup.Join(sc.folder, "skills")) {
		if !startup.IsMarkdown(place, 0) {
			s.listUnder(place, sc, sc.folder, func(level int) bool { return level == 0 })
		} else if doc := s.Read(place); doc != nil {
			s.listSkill(doc, sc, sc.folder)
		}
	}
}

// listShared lists the skills of an .agents folder, where single files count only in the folders below.
func (s *launch) listShared(sc scope, base string) {
	s.listUnder(startup.Join(base, "skills"), sc, base, func(level int) bool { return level > 0 })
}

func (s *launch) listUnder(folder string, sc scope, base string, takesSingleFiles func(level int) bool) {
	ignoreFiles := []string{".gitignore", ".ignore", ".fdignore"}
	takes := func(name string, level int) bool {
		isSingle := takesSingleFiles(level) && startup.IsMarkdown(name, level) && !strings.HasPrefix(name, ".")
		return isSingle || startup.IsSkill(name, level) || slices.Contains(ignoreFiles, name)
	}
	for _, doc := range s.Find(folder, startup.Search{StopsAtSkill: true, Skips: "node_modules", Takes: takes}) {
		if name := filepath.Base(doc.Path); slices.Contains(ignoreFiles, name) {
			s.CannotModel("patterns", doc.Path)
		} else {
			s.listSkill(doc, sc, base)
		}
	}
}

// listSkill takes the folder from which the scope's settings name the skill.
func (s *launch) listSkill(doc *startup.Document, sc scope, base string) {
	front := dialect.Parse(doc.Text)
	description := front.Text("description")
	isDescribed := strings.TrimSpace(description) != "" && !front.IsOtherThan(startup.TypeText, "description")
	if !isDescribed && filepath.Base(doc.Path) != files.SkillFile || s.seen[doc.File] {
		return // a README among the skills is none
	}
	item := doc.Item(files.Skill, doc.Folder())
	if !front.IsOtherThan(startup.TypeText, "name") {
		item.Name = cmp.Or(front.Text("name"), item.Name)
	}
	switch {
	case !sc.isTrusted:
		s.Add(item.Omit(untrusted))
		return
	case !isDescribed:
		item = item.Omit(startup.LacksDescription)
	case sc.turnsOff(doc.Path, base):
		item = item.Omit(startup.Intended("the setting skills turns it off"))
	case s.owners[item.Name] != "":
		item = item.Omit(s.Shadowed(s.owners[item.Name]))
	case front.IsTrue("disable-model-invocation"):
		s.owners[item.Name] = doc.Path
		item = item.Omit(startup.UserOnly)
	default:
		s.owners[item.Name] = doc.Path
		location := doc.Path
		if s.Home == "" {
			location = s.Short(location) // a project's report must not depend on where the checkout lies
		}
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&apos;").Replace
		item = item.Whole(fmt.Sprintf(skillEntry, escape(item.Name), escape(description), escape(location)))
	}
	s.seen[doc.File] = true
	s.Add(item)
}

// turnsOff applies the entries of the setting skills: !GLOB turns skills off, +PATH one on again, and -PATH one off in any case.
func (sc scope) turnsOff(file, base string) bool {
	relative, _ := filepath.Rel(base, file) // both are absolute
	paths := []string{filepath.ToSlash(file), filepath.ToSlash(relative)}
	if filepath.Base(file) == files.SkillFile {
		paths = append(paths, path.Dir(paths[0]), path.Dir(paths[1]))
	}
	matched := map[byte]bool{}
	for _, entry := range sc.settings.Get("skills").Array() {
		if len(entry.Str) < 2 {
			continue
		}
		sign, pattern := entry.Str[0], path.Clean(filepath.ToSlash(entry.Str[1:]))
		matches := func(p string) bool {
			return p == pattern || sign == '!' && (doublestar.MatchUnvalidated(pattern, p) || doublestar.MatchUnvalidated(pattern, path.Base(p)))
		}
		matched[sign] = matched[sign] || slices.ContainsFunc(paths, matches)
	}
	return matched['-'] || matched['!'] && !matched['+']
}
