package catalog

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	skillsFolder   = "skills"
	defaultPattern = skillsFolder + "/*"
	// maxSideSearch is how many folders LeftOut reads, so that a huge tree does not slow each check.
	maxSideSearch = 10_000
)

// A placeError says that a file is no skill because of what or where it is, whatever its text.
type placeError string

func (e placeError) Error() string { return string(e) }

// A finder collects files of some kinds, each real file once.
type finder struct {
	catalog    *Catalog
	kinds      []files.Kind
	maxFolders int // 0 is no limit

	entries     map[string]*Entry // by File
	folders     []string
	outside     []string // the paths from the root that were not followed, since they lead out of it
	listings    map[string][]fs.DirEntry
	matched     map[*glob]bool
	tookDefault bool // nothing said where to look, and skills/* had skills
}

func (c *Catalog) newFinder(kinds ...files.Kind) *finder {
	return &finder{catalog: c, kinds: kinds, entries: map[string]*Entry{}, listings: map[string][]fs.DirEntry{}, matched: map[*glob]bool{}}
}

func (f *finder) wants(kind files.Kind) bool { return slices.Contains(f.kinds, kind) }

// discover finds the skills at paths, or without any, the catalog's own.
func (c *Catalog) discover(paths []string) *finder {
	f := c.newFinder(files.Skill)
	switch {
	case len(paths) > 0:
		for _, p := range paths {
			f.addPath(p)
		}
		return f
	case len(c.config.globs.include) > 0:
		for _, g := range c.config.globs.include {
			f.addGlob(g)
		}
		return f
	case c.options.All:
		f.start(wholeTree, c.Root)
		f.addDefaultFolders()
		return f
	}
	f.addGlob(defaultGlob())
	if f.tookDefault = len(f.entries) > 0; !f.tookDefault {
		f.start(wholeTree, c.Root)
	}
	if len(f.entries) == 0 {
		f.addHostFolders()
	}
	return f
}

// hostFolders hold a project's skills for one host or another.
var hostFolders = []string{".claude", ".agents", ".codex", ".opencode", ".github"}

// addHostFolders takes the skills that hosts load even if git ignores them, as many people have it do with .claude.
func (f *finder) addHostFolders() {
	for _, folder := range hostFolders {
		folder = filepath.Join(f.catalog.Root, folder, skillsFolder)
		if _, err := os.Stat(folder); err == nil && !files.Leaves(f.catalog.Root, folder) {
			f.start(search{depth: 1, links: -1, takesIgnored: true, glob: anyGlob}, folder)
		}
	}
}

var anyGlob = &glob{pattern: "**", alternatives: []string{"**"}}

// addDefaultFolders adds the real folders of skills/*, which count even if git ignores them or they are checkouts.
func (f *finder) addDefaultFolders() {
	folder := filepath.Join(f.catalog.Root, skillsFolder)
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		f.start(search{depth: 1, links: -1, glob: defaultGlob(), takesAll: true}, folder)
	}
}

func defaultGlob() *glob {
	return &glob{pattern: defaultPattern, alternatives: []string{defaultPattern}}
}

// LeftOut returns the paths of the skills that the catalog lacks only because skills/* had
// some, and nothing asked for more. It searches the root, up to 10,000 folders.
func (c *Catalog) LeftOut() []string {
	if c.defaultListings == nil {
		return nil
	}
	return c.searchOthers(wholeTree)
}

// Ignored returns the paths of the skills that git ignores, if the project has no others. It searches as LeftOut does.
func (c *Catalog) Ignored() []string {
	if !c.IsEmpty() || len(c.options.Paths)+len(c.config.globs.include) > 0 {
		return nil
	}
	everywhere := wholeTree
	everywhere.takesIgnored = true
	return c.searchOthers(everywhere)
}

func (c *Catalog) searchOthers(s search) []string {
	f := c.newFinder(files.Skill)
	f.maxFolders = maxSideSearch
	f.start(s, c.Root)
	var paths []string
	for _, e := range f.sorted() {
		if e.Err == nil && c.Entry(e.File) == nil {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

// addPath searches a folder, and takes a file as a skill unless it is an instruction file.
func (f *finder) addPath(p string) {
	listed, err := filepath.Abs(p)
	if _, statErr := os.Lstat(listed); err != nil || statErr != nil && !filepath.IsAbs(p) {
		listed = filepath.Join(f.catalog.Root, p)
	}
	listed = f.underRoot(listed)
	if info, err := os.Stat(listed); err == nil && info.IsDir() {
		f.start(search{depth: anyDepth, links: 1}, listed)
		return
	}
	if !f.wants(files.Skill) {
		return
	}
	info, err := os.Lstat(listed)
	if err != nil {
		f.add(listed, listed, files.Cause(err))
		return
	}
	folder, err := files.Resolve(filepath.Dir(listed))
	if err != nil {
		f.add(listed, listed, files.Cause(err))
		return
	}
	// A stamp that someone has put in an instruction file is kept current.
	if kind := files.KindOf(listed); kind.IsInstructions() && !files.Leaves(f.catalog.Root, listed) && !hasStamp(listed) && f.addPlain(listed, kind) {
		return
	}
	f.addFile(listed, filepath.Join(folder, filepath.Base(listed)), info.Mode())
}

func hasStamp(file string) bool {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	e := &Entry{File: file}
	e.read(nil)
	return e.Skill != nil && e.Skill.Placement() != ""
}

// underRoot respells a path that reaches the root through a link, as /tmp does on macOS.
func (f *finder) underRoot(listed string) string {
	for folder := range files.Upwards(listed) {
		if actual, err := filepath.EvalSymlinks(folder); err == nil && actual == f.catalog.Root {
			return filepath.Join(actual, listed[len(folder):])
		}
	}
	return listed
}

func (f *finder) addGlob(g *glob) {
	folders := strings.TrimSuffix(g.pattern, "/"+skill.FileName)
	base, rest := doublestar.SplitPattern(folders)
	s := search{depth: strings.Count(rest, "/") + 1, glob: g}
	s.takesAll = folders == defaultPattern || !strings.ContainsAny(folders, "*?[{")
	s.links = s.depth
	if strings.Contains(rest, "**") {
		s.depth = anyDepth
	}
	f.start(s, filepath.Join(f.catalog.Root, filepath.FromSlash(base)))
}

// leaves reports whether a path in the project leads out of it. One that the user has named outside does not.
func (f *finder) leaves(listed, actual string) bool {
	return listed != actual && files.Within(f.catalog.Root, listed) && !files.Within(f.catalog.Root, actual)
}

func (f *finder) addFile(listed, actual string, mode fs.FileMode) {
	var err error
	switch {
	case mode&fs.ModeSymlink != 0:
		err = placeError("is a symbolic link; link the skill's folder instead, or make it a regular file")
	case !mode.IsRegular():
		err = placeError("is not a regular file")
	case f.leaves(listed, actual):
		err = placeError("its folder is a link that leads outside the root, to " + filepath.Dir(actual))
	}
	f.add(listed, actual, err)
}

// addPlain adds a file that is no skill, and reports whether it could. CLAUDE.md is
// often a link to AGENTS.md, so a link counts as its target, unless that leaves the root.
func (f *finder) addPlain(listed string, kind files.Kind) bool {
	actual, err := filepath.EvalSymlinks(listed)
	if err != nil {
		return false
	}
	if f.leaves(listed, actual) {
		f.outside = append(f.outside, f.catalog.relative(listed))
		return false
	}
	if info, err := os.Stat(actual); err != nil || !info.Mode().IsRegular() {
		return false
	}
	// Of several names, the one nearest the root decides when hosts load the file.
	e := &Entry{Path: f.catalog.relative(listed), File: actual, plainKind: kind}
	nearer := -1
	if other := f.entries[actual]; other != nil {
		nearer = strings.Count(e.Path, "/") - strings.Count(other.Path, "/")
	}
	if nearer < 0 || nearer == 0 && listed == actual {
		f.entries[actual] = e
	}
	return true
}

// add keeps one entry for each real file, under its own path if that is among its names.
func (f *finder) add(listed, actual string, err error) {
	e := f.entries[actual]
	if e == nil {
		e = &Entry{File: actual}
		f.entries[actual] = e
	}
	if e.Path == "" || listed == actual {
		e.Path, e.Err = f.catalog.relative(listed), err
	}
	if listed != actual {
		e.linkNames = append(e.linkNames, folderName(listed))
	}
}

// sorted orders entries by folder, so that "a" comes before "a-b".
func (f *finder) sorted() []*Entry {
	return slices.SortedFunc(maps.Values(f.entries), func(a, b *Entry) int { return comparePaths(a.Path, b.Path) })
}

func comparePaths(a, b string) int {
	rank := func(c byte) int {
		if c == '/' {
			return -1
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return rank(a[i]) - rank(b[i])
		}
	}
	return len(a) - len(b)
}
