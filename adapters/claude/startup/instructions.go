package startup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// An instructionLoader adds instruction files, each followed by its imports.
type instructionLoader struct {
	*session
	seen loading.Seen
	// mayLeave says that imports and linked rules may lie outside the working folder.
	mayLeave bool
	// inRules says that the files come by way of a rule, where each one's paths: count.
	inRules bool
	// skipped waits for the end, since a file that one way does not load may still come by another.
	skipped []loading.Item
}

func (s *session) loadInstructions() {
	l := &instructionLoader{session: s, seen: loading.Seen{}, mayLeave: true}
	l.add(s.Read(loading.Join(s.user, "CLAUDE.md")), nil)
	l.addRules(s.user)

	l.mayLeave = s.state.Projects[filepath.ToSlash(s.MainCheckout())].ApprovesImports
	folders := s.Downwards("")
	hasOwn := slices.ContainsFunc(folders, s.hasClaudeFile)
	for _, folder := range folders {
		shared := s.sharedFolder(folder)
		l.add(s.Read(loading.Join(shared, "CLAUDE.md")), nil)
		l.add(s.Read(loading.Join(shared, ".claude", "CLAUDE.md")), nil)
		for _, name := range []string{"AGENTS.md", ".claude/AGENTS.md"} {
			if doc := s.Read(loading.Join(shared, name)); hasOwn {
				l.skip(doc, loading.Cause{Reason: "Claude Code reads AGENTS.md only where there is no CLAUDE.md", Remedy: "add the line @AGENTS.md to CLAUDE.md", Intended: true})
			} else {
				l.add(doc, nil)
			}
		}
		l.addRules(loading.Join(shared, ".claude"))
		l.add(s.Read(s.personal(filepath.Join(folder, "CLAUDE.local.md"))), nil)
	}
	for _, item := range l.skipped {
		if !l.seen[item.File] {
			l.seen[item.File] = true
			s.Add(item)
		}
	}
}

// sharedFolder returns a folder whose checked-in files load. It is empty for
// one of the main checkout around a worktree, which has those files itself.
func (s *session) sharedFolder(folder string) string {
	if files.Within(s.MainCheckout(), folder) && !files.Within(s.Repository(), folder) {
		return ""
	}
	return folder
}

// hasClaudeFile reports whether a folder gives some text that takes the place of AGENTS.md.
func (s *session) hasClaudeFile(folder string) bool {
	own, shared := loading.Join(s.user, "CLAUDE.md"), s.sharedFolder(folder)
	paths := []string{loading.Join(shared, "CLAUDE.md"), loading.Join(shared, ".claude", "CLAUDE.md"), s.personal(filepath.Join(folder, "CLAUDE.local.md"))}
	return slices.ContainsFunc(paths, func(path string) bool {
		doc := s.Read(path)
		return path != own && doc != nil && !s.isExcluded(doc) && stripped(doc.Text) != ""
	})
}

func (l *instructionLoader) addRules(folder string) {
	l.inRules = true
	for _, doc := range l.Find(loading.Join(folder, "rules"), loading.Search{Hidden: true, Takes: loading.IsMarkdown}) {
		if doc.File != doc.Path && l.isBarred(doc) {
			l.skip(doc, outside)
		} else {
			l.add(doc, nil)
		}
	}
	l.inRules = false
}

const waitsReason = "paths: makes it wait until a matching file is read"

func waitsForFile(front loading.Frontmatter) bool {
	return slices.ContainsFunc(front.List("paths"), func(glob string) bool { return strings.TrimSuffix(glob, "/**") != "**" })
}

var outside = loading.Cause{
	Reason: "a file outside the working folder needs your approval",
	Remedy: "start Claude Code here and allow external imports",
}

func (l *instructionLoader) isBarred(doc *loading.Document) bool {
	return !l.mayLeave && !files.Within(l.Folder, doc.File)
}

func (l *instructionLoader) skip(doc *loading.Document, cause loading.Cause, importers ...*loading.Document) {
	if doc != nil {
		l.skipped = append(l.skipped, l.item(doc, importers).Omit(cause))
	}
}

func (l *instructionLoader) item(doc *loading.Document, importers []*loading.Document) loading.Item {
	item := doc.Item(loading.Instructions, l.Short(doc.Path))
	if len(importers) > 0 {
		item.ImportedBy = importers[len(importers)-1].Path
	}
	return item
}

// add takes a file that the last of the importers names, if there are any.
func (l *instructionLoader) add(doc *loading.Document, importers []*loading.Document) {
	switch {
	case doc == nil || l.seen[doc.File]:
	case l.isExcluded(doc):
		l.skip(doc, loading.Intended("claudeMdExcludes names it"), importers...)
	case len(doc.Text) > maxInstructionsSize:
		l.skip(doc, loading.Cause{Reason: fmt.Sprintf("a file of over %d MiB is skipped", maxInstructionsSize>>20), Remedy: "shorten it"}, importers...)
	case len(importers) > maxImportHops:
		l.skip(doc, loading.Cause{Reason: fmt.Sprintf("imports go %d files deep", maxImportHops), Remedy: "import it from a file nearer to CLAUDE.md"}, importers...)
	case len(importers) > 0 && l.isBarred(doc):
		l.skip(doc, outside, importers...)
	default:
		l.seen[doc.File] = true
		text := stripped(doc.Text)
		if l.inRules && waitsForFile(dialect.Parse(doc.Text)) {
			l.Add(l.item(doc, importers).Omit(loading.Intended(waitsReason))) // its imports do not wait
		} else if text != "" {
			l.Add(l.item(doc, importers).Whole(text))
		}
		l.addImports(text, append(slices.Clip(importers), doc))
	}
}

func (l *instructionLoader) addImports(text string, importers []*loading.Document) {
	from := importers[len(importers)-1]
	for _, found := range markdown.Imports(text) {
		path := l.Resolve(filepath.Dir(from.File), found.Path)
		if path == "" || l.Home == "" && !files.Within(l.Repository(), path) {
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
		if doc != nil && slices.ContainsFunc(importers, func(d *loading.Document) bool { return d.File == doc.File }) {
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

func (s *session) isExcluded(doc *loading.Document) bool {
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
