package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	skillsFolder   = "skills"
	defaultPattern = skillsFolder + "/*"
	// maxSideSearch is how many folders LeftOut and MarkdownFiles read, so that a huge tree does not slow each check or move.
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
	matched     map[*glob]bool
	tookDefault bool // nothing said where to look, and skills/* had skills
}

func (c *Catalog) newFinder(kinds ...files.Kind) *finder {
	return &finder{catalog: c, kinds: kinds, entries: map[string]*Entry{}, matched: map[*glob]bool{}}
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
	f.addGlob(defaultGlob)
	if f.tookDefault = len(f.entries) > 0; !f.tookDefault {
		f.start(wholeTree, c.Root)
	}
	if len(f.entries) == 0 {
		f.addHostFolders()
	}
	return f
}

// hostFolders hold a project's skills for one host or another.
var hostFolders = []string{".claude", ".agents", ".codex", ".opencode", ".pi", ".github"}

// addHostFolders takes the skills that hosts load even if git ignores them, as many people have it do with .claude.
func (f *finder) addHostFolders() {
	for _, folder := range hostFolders {
		folder = filepath.Join(f.catalog.Root, folder, skillsFolder)
		if files.Exists(folder) && !files.Leaves(f.catalog.Root, folder) {
			f.start(search{depth: 1, links: -1, takesIgnored: true, glob: anyGlob}, folder)
		}
	}
}

var (
	anyGlob     = &glob{pattern: "**", alternatives: []string{"**"}}
	defaultGlob = &glob{pattern: defaultPattern, alternatives: []string{defaultPattern}}
)

// addDefaultFolders adds the real folders of skills/*, which count even if git ignores them or they are checkouts.
func (f *finder) addDefaultFolders() {
	folder := filepath.Join(f.catalog.Root, skillsFolder)
	if info, err := os.Lstat(folder); err == nil && info.IsDir() {
		f.start(search{depth: 1, links: -1, glob: defaultGlob, takesAll: true}, folder)
	}
}

// LeftOut returns the paths of the skills that the catalog lacks only because skills/* had
// some, and nothing asked for more. It searches the root, up to 10,000 folders.
func (c *Catalog) LeftOut() []string {
	if !c.tookDefault {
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
	if files.IsFolder(listed) {
		f.start(search{depth: anyDepth, links: 1}, listed)
		return
	}
	if !f.wants(files.Skill) {
		return
	}
	info, err := os.Lstat(listed)
	folder, folderErr := files.Resolve(filepath.Dir(listed))
	if err := cmp.Or(err, folderErr); err != nil {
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
	return e.HasStamp()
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

// addInstructions searches for instruction files and rules wherever skills could be, and in the root.
func (f *finder) addInstructions(paths []string) {
	f.kinds = []files.Kind{files.Instructions, files.Rule}
	if len(paths) == 0 {
		f.start(wholeTree, f.catalog.Root)
	}
	for _, p := range paths {
		f.addPath(p)
	}
}

func (f *finder) addGlob(g *glob) {
	folders := strings.TrimSuffix(g.pattern, "/"+files.SkillFile)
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
	children, err := os.ReadDir(actual)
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
	entryFile := filepath.Join(actual, files.SkillFile)
	switch info, err := os.Lstat(entryFile); {
	case level == 0:
		f.add(listed, actual, placeError(files.ErrOutside.Error()))
	case err == nil:
		if listed = filepath.Join(listed, files.SkillFile); f.takes(s, listed, entryFile) {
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
	c := f.catalog
	if s.takesAll || s.takesIgnored || c.Entry(actual) != nil {
		return false
	}
	isDefault := c.tookDefault && defaultGlob.leadsThrough(c.relative(actual))
	return !isDefault && s.ignored()[actual]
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
	case path.Base(path.Dir(path.Dir(filepath.ToSlash(listed)))) == skillsFolder && !holds(siblings, files.SkillFile):
		f.add(listed, actual, placeError("hosts load only a file named exactly "+files.SkillFile+"; rename it"))
	}
}
