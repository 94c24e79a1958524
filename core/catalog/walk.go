package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const anyDepth = math.MaxInt

// A search is one walk down from a folder.
type search struct {
	depth int   // how many levels of folders to go down
	links int   // down to which level a link counts; below it links are skipped
	glob  *glob // if set, what a skill must match
	// takesAll is true if the user has named these folders, so that they count although
	// git ignores them or they are checkouts of their own.
	takesAll     bool
	takesIgnored bool // what git ignores counts, and other checkouts do not

	ignored func() map[string]bool // runs git when it is first called
	exclude []*glob
}

// wholeTree passes over links, which would only lead to what it finds anyway.
var wholeTree = search{depth: anyDepth, links: -1}

func (f *finder) start(s search, listed string) {
	actual, err := filepath.EvalSymlinks(listed)
	switch {
	case errors.Is(err, fs.ErrPermission):
		f.add(listed, listed, files.Cause(err))
		return
	case err != nil:
		f.folders = append(f.folders, listed) // it may be made later
		return
	}
	s.ignored = sync.OnceValue(func() map[string]bool { return f.catalog.ignore.under(actual) })
	for _, g := range f.catalog.config.globs.exclude {
		// A folder that is named on the command line is searched even if it is excluded.
		if s.glob != nil || !g.covers(f.catalog.relative(listed)) {
			s.exclude = append(s.exclude, g)
		}
	}
	f.walk(s, listed, actual, 0)
}

// walk searches a folder, which the user knows as listed and the disk as actual.
func (f *finder) walk(s search, listed, actual string, level int) {
	if f.maxFolders > 0 && len(f.folders) >= f.maxFolders {
		return
	}
	if f.leaves(listed, actual) {
		f.refuseFolder(s, listed, actual, level)
		return
	}
	children, err := f.readFolder(s, actual)
	if errors.Is(err, fs.ErrPermission) && f.wants(files.Skill) {
		f.add(listed, actual, fmt.Errorf("cannot look for skills in this folder: %w", files.Cause(err)))
	}
	if level > 0 && !s.takesAll && holds(children, ".git") {
		return
	}
	f.folders = append(f.folders, actual)
	for _, child := range children {
		name, isLink := child.Name(), child.Type()&fs.ModeSymlink != 0
		listed, actual := filepath.Join(listed, name), filepath.Join(actual, name)
		switch kind := f.kindOf(listed, child); {
		case kind == files.Skill:
			if (!isLink || level <= s.links) && f.takes(s, listed, actual) {
				f.addEntryFile(listed, actual, children, child)
			}
		case kind != files.None:
			if f.takes(s, listed, actual) {
				f.addPlain(listed, kind)
			}
		case level == s.depth || isNeverSearched(name):
		case child.IsDir():
			if f.enters(s, listed, actual) {
				f.walk(s, listed, actual, level+1)
			}
		case isLink && level < s.links:
			f.walkLink(s, listed, actual, level+1)
		}
	}
}

// refuseFolder names a link to a folder outside the root, without opening it. It is a fault if the
// search was to begin there or the folder is a skill, since the check would pass without those skills.
func (f *finder) refuseFolder(s search, listed, actual string, level int) {
	entryFile := filepath.Join(actual, skill.FileName)
	switch info, err := os.Lstat(entryFile); {
	case level == 0:
		f.add(listed, actual, placeError(files.ErrOutside.Error()))
	case err == nil:
		if listed = filepath.Join(listed, skill.FileName); f.takes(s, listed, entryFile) {
			f.addFile(listed, entryFile, info.Mode())
		}
	default:
		f.outside = append(f.outside, f.catalog.relative(listed))
	}
}

func (f *finder) walkLink(s search, listed, link string, level int) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || f.isIgnored(s, link) || !f.enters(s, listed, target) || !s.takesAll && f.isForeign(s, target) {
		return
	}
	s.depth = s.links // going no deeper than links count keeps a circle of links finite
	f.walk(s, listed, target, level)
}

// readFolder returns a folder's children. It remembers those of skills/*, which LeftOut would read again.
func (f *finder) readFolder(s search, folder string) ([]fs.DirEntry, error) {
	if children, known := f.catalog.defaultListings[folder]; known {
		return children, nil
	}
	children, err := os.ReadDir(folder)
	if err == nil && s.takesAll {
		f.listings[folder] = children
	}
	return children, err
}

func holds(children []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(children, func(d fs.DirEntry) bool { return d.Name() == name })
}

// kindOf returns the kind of a folder's child, or None unless the finder wants that kind.
func (f *finder) kindOf(listed string, child fs.DirEntry) files.Kind {
	var kind files.Kind
	switch {
	case child.IsDir():
	case files.KindOfAnyCase(child.Name()) == files.Skill:
		kind = files.Skill
	case f.wants(files.Command):
		kind = files.KindAmong(f.catalog.relative(listed), f.isPlugin)
	case f.wants(files.Instructions):
		kind = files.KindOf(f.catalog.relative(listed))
	}
	if !f.wants(kind) {
		return files.None
	}
	return kind
}

func (f *finder) isPlugin(folder string) bool {
	return files.IsPlugin(filepath.Join(f.catalog.Root, folder))
}

func (f *finder) enters(s search, listed, actual string) bool {
	return (s.glob == nil || s.glob.leadsThrough(f.catalog.relative(listed))) && !f.isIgnored(s, actual) && !f.isExcluded(s, listed, actual)
}

// isIgnored does not ask git about what the catalog has taken already, so a project of nothing but skills/* never runs it.
func (f *finder) isIgnored(s search, actual string) bool {
	isTaken := f.catalog.defaultListings[actual] != nil || f.catalog.Entry(actual) != nil
	return !s.takesAll && !s.takesIgnored && !isTaken && s.ignored()[actual]
}

func (f *finder) takes(s search, listed, actual string) bool {
	if s.glob != nil && !s.glob.matches(f.catalog.relative(listed)) || f.isIgnored(s, actual) {
		return false
	}
	f.matched[s.glob] = true
	return !f.isExcluded(s, listed, actual)
}

// isExcluded looks at both names of a linked folder, so that an excluded file is not written through a link.
func (f *finder) isExcluded(s search, listed, actual string) bool {
	excluded := false
	for _, g := range s.exclude {
		if g.covers(f.catalog.relative(listed)) || actual != listed && g.covers(f.catalog.relative(actual)) {
			f.matched[g], excluded = true, true
		}
	}
	return excluded
}

// isForeign reports whether a link's target lies in an ignored folder or another checkout under the root.
func (f *finder) isForeign(s search, target string) bool {
	root := f.catalog.Root
	for folder := range files.UpwardsWithin(root, target) {
		if folder != root && (s.ignored()[folder] || files.IsCheckout(folder)) {
			return true
		}
	}
	return false
}

// addEntryFile adds a SKILL.md. One in other letter case is reported, since hosts on Linux miss it.
func (f *finder) addEntryFile(listed, actual string, siblings []fs.DirEntry, file fs.DirEntry) {
	switch {
	case files.KindOf(file.Name()) == files.Skill:
		f.addFile(listed, actual, file.Type())
	case path.Base(path.Dir(path.Dir(filepath.ToSlash(listed)))) == skillsFolder && !holds(siblings, skill.FileName):
		f.add(listed, actual, placeError("hosts load only a file named exactly "+skill.FileName+"; rename it"))
	}
}
