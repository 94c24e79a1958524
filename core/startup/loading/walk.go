package loading

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Limits on one search, which may follow links anywhere.
const (
	maxFolders = 50_000
	maxDepth   = 32
)

// A Search says how a host looks through a folder. Links are followed.
type Search struct {
	Depth      int  // how many levels of folders to go down; 0 is as many as there are
	MaxFolders int  // where the host itself gives up, if it does
	Hidden     bool // whether to enter folders whose names begin with a dot
	// Takes picks the files. The level is 0 for those that stand in the folder itself.
	Takes func(name string, level int) bool
	// StopsAtSkill leaves out all else that a skill's folder holds.
	StopsAtSkill bool
	Skips        string // the name of folders that are not entered
}

// IsSkill takes the entry file of each folder.
func IsSkill(name string, _ int) bool { return name == files.SkillFile }

// IsMarkdown takes every Markdown file.
func IsMarkdown(name string, _ int) bool { return filepath.Ext(name) == ".md" }

// Find returns the files of a folder that a search takes, in the order of their paths.
func (s *Scan) Find(folder string, search Search) []*Document {
	if folder == "" {
		return nil
	}
	w := walker{scan: s, Search: search, foldersLeft: maxFolders}
	if search.MaxFolders > 0 {
		w.foldersLeft = search.MaxFolders
	}
	limit := w.foldersLeft
	w.walk(folder, nil)
	if w.foldersLeft < 0 {
		s.Report(folder, "holds more than %d folders, and the rest are not searched", limit)
	}
	return w.found
}

type walker struct {
	Search
	scan        *Scan
	foldersLeft int
	found       []*Document
}

// walk is given the folders that led here, to tell a circle of links.
func (w *walker) walk(folder string, parents []fs.FileInfo) {
	info, err := os.Stat(folder)
	if err != nil {
		w.scan.reportUnreadable(folder, err)
		return
	}
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		w.scan.Report(folder, "is a link back to a folder above it")
		return
	}
	if w.foldersLeft--; w.foldersLeft < 0 {
		return
	}
	children, err := os.ReadDir(folder)
	if err != nil {
		w.scan.reportUnreadable(folder, err)
	}

	level := len(parents)
	if i := slices.IndexFunc(children, func(child fs.DirEntry) bool { return IsSkill(child.Name(), level) }); i >= 0 && w.StopsAtSkill {
		children = children[i : i+1]
	}
	goesDeeper := level < maxDepth && (w.Depth == 0 || level < w.Depth)
	for _, child := range children {
		name, path := child.Name(), filepath.Join(folder, child.Name())
		mayBeFolder := child.IsDir() || child.Type()&fs.ModeSymlink != 0
		switch {
		case !child.IsDir() && w.Takes(name, level):
			if doc := w.scan.Read(path); doc != nil {
				w.found = append(w.found, doc)
			}
		case mayBeFolder && goesDeeper && name != w.Skips && (w.Hidden || !strings.HasPrefix(name, ".")):
			w.walk(path, append(parents, info))
		}
	}
}

// InstalledSkills returns the skills of Scan.Installed.
func (s *Scan) InstalledSkills() []*Document {
	var docs []*Document
	for _, path := range s.Installed {
		if doc := s.Read(path); doc != nil {
			docs = append(docs, doc)
		}
	}
	return docs
}

// Relative returns a document's path from a folder, with slashes and without its extension.
func (d *Document) Relative(folder string) string {
	rel, _ := filepath.Rel(folder, d.Path) // it was found there
	return filepath.ToSlash(strings.TrimSuffix(rel, filepath.Ext(rel)))
}

// A Seen holds the files that a host has taken, so that two links to one file count once.
type Seen map[string]bool

// First reports whether a document's file is new, and remembers it.
func (s Seen) First(doc *Document) bool {
	isFirst := !s[doc.File]
	s[doc.File] = true
	return isFirst
}
