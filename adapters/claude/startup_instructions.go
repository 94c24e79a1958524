package claude

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An instructionLoader adds instruction files, each followed by its imports.
type instructionLoader struct {
	*launch
	seen startup.Seen
	// allowsExternal says that imports and linked rules may lie outside the working folder.
	allowsExternal bool
	// inRules says that the files come by way of a rule, where each one's paths: count.
	inRules bool
	// skipped waits for the end, since a file that one way does not load may still come by another.
	skipped []startup.Item
}

func (s *launch) loadInstructions() {
	l := &instructionLoader{launch: s, seen: startup.Seen{}, allowsExternal: true}
	l.add(s.Read(startup.Join(s.user, "CLAUDE.md")), nil)
	l.addRules(s.user)

	l.allowsExternal = s.project.ApprovesImports
	folders := s.Downwards("")
	whyNoAgents, loadsAgents := s.agentsRule(folders)
	for _, folder := range folders {
		shared := s.sharedFolder(folder)
		l.add(s.Read(startup.Join(shared, "CLAUDE.md")), nil)
		l.add(s.Read(startup.Join(shared, ".claude", "CLAUDE.md")), nil)
		l.addRules(startup.Join(shared, ".claude"))
		l.add(s.Read(s.Personal(filepath.Join(folder, "CLAUDE.local.md"))), nil)
		for _, name := range []string{"AGENTS.md", ".claude/AGENTS.md"} {
			if doc := s.Read(startup.Join(shared, name)); loadsAgents {
				l.add(doc, nil)
			} else {
				l.skip(doc, whyNoAgents)
			}
		}
	}
	for _, item := range l.skipped {
		if !l.seen[item.File] {
			l.seen[item.File] = true
			s.Add(item)
		}
	}
}

// agentsPlugin is built into Claude Code, and loads AGENTS.md.
const agentsPlugin = "cc-plugin-agents-md@builtin"

// agentsRule says whether AGENTS.md loads from the folders, and if not, why.
func (s *launch) agentsRule(folders []string) (whyNot startup.Cause, loads bool) {
	switch {
	case s.settings.Plugins.isOff(agentsPlugin):
		return startup.Intended("enabledPlugins turns off " + agentsPlugin), false
	case s.instructionFiles == "claude-md":
		return startup.Intended("instructionFiles is claude-md"), false
	case s.instructionFiles != "claude-md-and-agents-md" && slices.ContainsFunc(folders, s.hasClaudeFile):
		return startup.Cause{Reason: "Claude Code reads AGENTS.md only where there is no CLAUDE.md", Remedy: "add the line @AGENTS.md to CLAUDE.md", Intended: true}, false
	}
	return startup.Cause{}, true
}

// sharedFolder returns a folder whose checked-in files load. It is empty for
// one of the main checkout around a worktree, which has those files itself.
func (s *launch) sharedFolder(folder string) string {
	if files.Within(s.MainCheckout(), folder) && !files.Within(s.Repository(), folder) {
		return ""
	}
	return folder
}

// hasClaudeFile reports whether a folder gives some text that takes the place of AGENTS.md.
func (s *launch) hasClaudeFile(folder string) bool {
	own, shared := startup.Join(s.user, "CLAUDE.md"), s.sharedFolder(folder)
	paths := []string{startup.Join(shared, "CLAUDE.md"), startup.Join(shared, ".claude", "CLAUDE.md"), s.Personal(filepath.Join(folder, "CLAUDE.local.md"))}
	return slices.ContainsFunc(paths, func(path string) bool {
		doc := s.Read(path)
		return path != own && doc != nil && !s.isExcluded(doc) && stripped(doc.Text) != ""
	})
}

func (l *instructionLoader) addRules(folder string) {
	l.inRules = true
	for _, doc := range l.Find(startup.Join(folder, "rules"), startup.Search{Hidden: true, Takes: startup.IsMarkdown}) {
		if doc.File != doc.Path && l.lacksApproval(doc) {
			l.skip(doc, needsApproval)
		} else {
			l.add(doc, nil)
		}
	}
	l.inRules = false
}

const waitsReason = "paths: makes it wait until a matching file is read"

func waitsForFile(front startup.Frontmatter) bool {
	return slices.ContainsFunc(front.List("paths"), func(glob string) bool { return strings.TrimSuffix(glob, "/**") != "**" })
}

var needsApproval = startup.Cause{
	Reason: "a file outside the working folder needs your approval",
	Remedy: "start Claude Code here and allow external imports",
}

func (l *instructionLoader) lacksApproval(doc *startup.Document) bool {
	return !l.allowsExternal && !files.Within(l.Folder, doc.File)
}

func (l *instructionLoader) skip(doc *startup.Document, cause startup.Cause, importers ...*startup.Document) {
	if doc != nil {
		l.skipped = append(l.skipped, l.item(doc, importers).Omit(cause))
	}
}

func (l *instructionLoader) item(doc *startup.Document, importers []*startup.Document) startup.Item {
	item := l.InstructionsItem(doc)
	if len(importers) > 0 {
		item.ImportedBy = importers[len(importers)-1].Path
	}
	return item
}

// add takes a file that the last of the importers names, if there are any.
func (l *instructionLoader) add(doc *startup.Document, importers []*startup.Document) {
	switch {
	case doc == nil || l.seen[doc.File]:
	case l.isExcluded(doc):
		l.skip(doc, startup.Intended("claudeMdExcludes names it"), importers...)
	case len(doc.Text) > maxInstructionsSize:
		l.skip(doc, startup.Cause{Reason: fmt.Sprintf("a file of over %d MiB is skipped", maxInstructionsSize>>20), Remedy: "shorten it"}, importers...)
	case len(importers) > markdown.MaxImportHops:
		l.skip(doc, startup.Cause{Reason: fmt.Sprintf("imports go %d files deep", markdown.MaxImportHops), Remedy: "import it from a file nearer to CLAUDE.md"}, importers...)
	case len(importers) > 0 && l.lacksApproval(doc):
		l.skip(doc, needsApproval, importers...)
	default:
		l.seen[doc.File] = true
		text := stripped(doc.Text)
		if l.inRules && waitsForFile(dialect.Parse(doc.Text)) {
			l.Add(l.item(doc, importers).Omit(startup.Intended(waitsReason))) // its imports do not wait
		} else if text != "" {
			l.Add(l.item(doc, importers).Whole(text))
		}
		l.addImports(text, append(slices.Clip(importers), doc))
	}
}

func (l *instructionLoader) addImports(text string, importers []*startup.Document) {
	from := importers[len(importers)-1]
	for _, found := range markdown.Imports(text) {
		path := l.Follow(from.Path, filepath.Dir(from.File), found.Path)
		if path == "" {
			continue
		}
		if _, err := os.Lstat(path); err != nil && looksLikeFile(found.Path) {
			l.Report(from.Path, "imports %s, which does not exist", found.Path)
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			continue
		} else if err == nil && !isText(path) {
			l.Report(from.Path, "imports %s, a type of file that Claude Code skips", found.Path)
			continue
		}
		doc := l.Read(path)
		if doc != nil && slices.ContainsFunc(importers, func(d *startup.Document) bool { return d.File == doc.File }) {
			l.Report(from.Path, "imports %s in a cycle; each file loads once", found.Path)
		}
		l.add(doc, importers)
	}
}

func isText(path string) bool {
	extension := filepath.Ext(strings.TrimPrefix(filepath.Base(path), "."))
	return extension == "" || slices.Contains(strings.Fields(textExtensions), strings.ToLower(extension))
}

// looksLikeFile tells an import that went wrong from a person's handle or a package's name.
func looksLikeFile(path string) bool {
	return strings.ContainsAny(path[:1], ".~/") || slices.Contains([]string{".md", ".txt", ".json"}, filepath.Ext(path))
}

func (s *launch) isExcluded(doc *startup.Document) bool {
	return slices.ContainsFunc(s.settings.Excludes, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, filepath.ToSlash(doc.Path)) || doublestar.MatchUnvalidated(glob, filepath.ToSlash(doc.File))
	})
}

// stripped returns a file without its frontmatter and its comments. Only a file with comments gets LF endings.
func stripped(text string) string {
	text = dialect.Parse(text).Body
	if strings.Contains(text, "<!--") {
		text = markdown.WithoutComments(strings.ReplaceAll(text, "\r\n", "\n"))
	}
	return strings.TrimSpace(text)
}

// loadMemory adds the index of what Claude Code has noted for itself about the repository.
func (s *launch) loadMemory() {
	folder := startup.Join(s.user, "projects", slug(s.MainCheckout()), "memory")
	if moved := s.settings.MemoryFolder; moved != "" {
		_, givenBy := s.sources.Get("autoMemoryDirectory")
		folder = s.Follow(givenBy, s.Personal(s.Folder), moved)
	}
	doc := s.Read(startup.Join(folder, "MEMORY.md"))
	if doc == nil || stripped(doc.Text) == "" {
		return
	}
	item := doc.Item(files.Instructions, "MEMORY.md (auto memory)")
	if isOn := s.settings.AutoMemory; isOn != nil && !*isOn || s.isOn("CLAUDE_CODE_DISABLE_AUTO_MEMORY") {
		s.Add(item.Omit(startup.Intended("auto memory is turned off")))
		return
	}

	lines := strings.Split(stripped(doc.Text), "\n")
	kept, chars := 0, -1 // the last line has no line end
	for _, line := range lines[:min(len(lines), maxMemoryLines)] {
		if chars += len(utf16.Encode([]rune(line))) + 1; chars > maxMemoryChars {
			break
		}
		kept++
	}
	text := "> " + strings.Join(lines[:kept], "\n> ")
	if kept == len(lines) {
		s.Add(item.Whole(text))
		return
	}
	if kept == 0 {
		text += clipUTF16(lines[0], maxMemoryChars, "")
	}
	// Counted from the end, since what was stripped is mostly at the start.
	item.StopsAtLine = strings.Count(strings.TrimRight(doc.Text, " \t\r\n"), "\n") + 2 - (len(lines) - kept)
	s.Add(item.Cut(startup.Shortened, text, startup.Cause{
		Reason: fmt.Sprintf("memory is read up to %d lines and %s characters", maxMemoryLines, show.Comma(maxMemoryChars)),
		Remedy: "move details into other files of that folder",
	}))
}

// slug returns the name of a project's folder under ~/.claude/projects. A long one is cut, and gets a hash of the path.
func slug(path string) string {
	const maxLength = 200
	var name strings.Builder
	for _, r := range path {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			name.WriteRune(r)
		} else {
			name.WriteString(strings.Repeat("-", utf16.RuneLen(r)))
		}
	}
	if name.Len() <= maxLength {
		return name.String()
	}
	var hash int32
	for _, unit := range utf16.Encode([]rune(path)) {
		hash = 31*hash + int32(unit)
	}
	return name.String()[:maxLength] + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// loadOutputStyle adds the style that the settings select, if it is one of the user's or of a plugin.
func (s *launch) loadOutputStyle(plugins []plugin) {
	wanted := s.settings.OutputStyle
	if wanted == "" {
		return
	}
	folders := append(s.projectFolders("output-styles"), startup.Join(s.user, "output-styles"))
	for _, p := range plugins {
		if name, isIts := strings.CutPrefix(s.settings.OutputStyle, p.name+":"); isIts {
			wanted, folders = name, []string{startup.Join(p.Folder, "output-styles")}
		}
	}
	for _, styles := range folders {
		for _, doc := range s.Find(styles, startup.Search{Takes: startup.IsMarkdown}) {
			if front := dialect.Parse(doc.Text); cmp.Or(front.Text("name"), doc.Relative(styles)) == wanted {
				s.Add(s.InstructionsItem(doc).Whole(strings.TrimSpace(front.Body)))
				return
			}
		}
	}
}
