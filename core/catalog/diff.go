package catalog

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Size is a file's count and its tiers.
type Size struct {
	Tokens int `json:"tokens"`
	Tiers
}

// A Change is a skill, or another file that hosts load, whose size differs between two revisions.
type Change struct {
	Path   string
	Before *Size // nil for an added file
	After  *Size // nil for a removed one
	// Kind is empty for a skill, and else instructions (which an import is too), rule, command or agent.
	Kind string
}

// A Comparison is what differs between two revisions.
type Comparison struct {
	Changes []Change
	// Outside are the links and imports of either revision that were not followed, since they lead out of the root.
	Outside []string
}

// A side is one revision.
type side struct {
	files   map[string]sizedFile // by path
	outside []string
}

type sizedFile struct {
	size *Size
	kind files.Kind
}

// Diff compares the working tree with a git revision, or two revisions that are written A..B or
// A...B as for git diff. Both sides are found with today's configuration, and files that git ignores are on neither.
func (c *Catalog) Diff(revision string) (*Comparison, error) {
	repo := repository{root: c.Root}
	prefix, err := repo.git("", "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	from, to, err := repo.commits(revision)
	if err != nil {
		return nil, err
	}
	before, err := c.sideAt(from, prefix)
	if err != nil {
		return nil, err
	}
	if to != "" {
		after, err := c.sideAt(to, prefix)
		return compare(before, after), err
	}

	visible, err := repo.visibleFiles()
	if err != nil {
		return nil, err
	}
	after, err := c.sizes(func(file string) bool { return visible[file] }, func([]string) error { return nil })
	for _, e := range c.Entries {
		if e.Skill == nil {
			delete(before.files, e.Path) // it is invalid, not removed
		}
	}
	return compare(before, after), err
}

func (c *Catalog) sideAt(commit, prefix string) (side, error) {
	scratch, err := os.MkdirTemp("", "tokenstamp-diff-")
	if err != nil {
		return side{}, err
	}
	defer os.RemoveAll(scratch)

	files, err := repository{root: c.Root}.export(commit, prefix, scratch)
	if err != nil {
		return side{}, err
	}
	old, err := open(Options{Root: files.root, All: c.options.All})
	if err != nil {
		return side{}, err
	}
	old.config = c.config
	old.ignore.byFolder[old.Root] = nil // a commit holds nothing that is ignored, wherever it is written
	old.take(old.discover(nil), new(Catalog))
	return old.sizes(func(string) bool { return true }, files.write)
}

// sizes measures the files that include accepts. Before it reads imports, it has fetch
// put them on the disk. Both take paths from the root.
func (c *Catalog) sizes(include func(file string) bool, fetch func(files []string) error) (side, error) {
	found := c.newFinder(files.Instructions, files.Rule, files.Command, files.Agent)
	found.start(wholeTree, c.Root)
	plain := found.sorted()
	eachOnAllCores(plain, func(e *Entry) { e.read(nil) })

	sizes := side{files: map[string]sizedFile{}, outside: slices.DeleteFunc(found.outside, func(file string) bool { return !include(file) })}
	var importers []*Entry
	for _, e := range slices.Concat(plain, c.Entries) {
		if e.Skill == nil || !include(c.relative(e.File)) {
			continue
		}
		folder := c.relative(filepath.Dir(e.File))
		files := slices.DeleteFunc(c.Files(e), func(f File) bool { return !include(path.Join(folder, f.Path)) })
		sizes.files[e.Path] = sizedFile{&Size{e.Skill.Tokens, e.Tiers(files)}, e.plainKind}
		if e.plainKind.IsInstructions() && e.appliesInRoot() {
			importers = append(importers, e)
		}
	}
	err := c.addImports(&sizes, importers, include, fetch)
	return sizes, err
}

func compare(before, after side) *Comparison {
	either := map[string]sizedFile{}
	maps.Copy(either, before.files)
	maps.Copy(either, after.files)
	var list []Change
	for _, path := range slices.SortedFunc(maps.Keys(either), comparePaths) {
		if b, a := before.files[path].size, after.files[path].size; b == nil || a == nil || *b != *a {
			list = append(list, Change{path, b, a, string(either[path].kind)})
		}
	}
	outside := slices.Concat(before.outside, after.outside)
	slices.Sort(outside)
	return &Comparison{list, slices.Compact(outside)}
}
