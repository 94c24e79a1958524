package catalog

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// A Size is a file's count and its tiers.
type Size struct {
	Tokens int `json:"tokens"`
	Tiers
}

// Plus returns the sum of two sizes, or with a sign of -1 their difference.
func (s Size) Plus(sign int, other Size) Size {
	return Size{s.Tokens + sign*other.Tokens, Tiers{s.Always + sign*other.Always, s.OnUse + sign*other.OnUse, s.OnDemand + sign*other.OnDemand}}
}

// A Change is a skill, or another file that hosts load, whose size or path differs between two revisions.
type Change struct {
	Path string `json:"path"`
	From string `json:"from,omitzero"` // its earlier path, if it was renamed
	// Kind is empty for a skill, and else instructions (which an import is too), rule, command or agent.
	Kind   files.Kind `json:"kind,omitzero"`
	Status string     `json:"status"`
	Before *Size      `json:"before"` // nil for an added file
	After  *Size      `json:"after"`  // nil for a removed one
	Delta  Size       `json:"delta"`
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
	text string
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
		sizes.files[e.Path] = sizedFile{&Size{e.Skill.Tokens, e.Tiers(files)}, e.plainKind, e.Skill.Source}
		if e.plainKind.IsInstructions() && e.appliesInRoot() {
			importers = append(importers, e)
		}
	}
	err := c.addImports(&sizes, importers, include, fetch)
	return sizes, err
}

// without returns the files that another side lacks.
func (s side) without(other side) map[string]fingerprint {
	only := map[string]fingerprint{}
	for path, file := range s.files {
		if other.files[path].size == nil {
			only[path] = fingerprintOf(file.text)
		}
	}
	return only
}

func compare(before, after side) *Comparison {
	either := map[string]sizedFile{}
	maps.Copy(either, before.files)
	maps.Copy(either, after.files)
	renamedFrom := map[string]string{}
	isSameKind := func(r Rename) bool { return before.files[r.From].kind == after.files[r.To].kind }
	for _, r := range pairAlike(before.without(after), after.without(before), isSameKind) {
		renamedFrom[r.To] = r.From
		delete(either, r.From)
	}
	var list []Change
	for _, path := range slices.SortedFunc(maps.Keys(either), comparePaths) {
		c := Change{Path: path, From: renamedFrom[path], Kind: either[path].kind, Status: "changed"}
		c.Before, c.After = before.files[cmp.Or(c.From, path)].size, after.files[path].size
		c.Delta = cmp.Or(c.After, new(Size)).Plus(-1, *cmp.Or(c.Before, new(Size)))
		switch {
		case c.Before == nil:
			c.Status = "added"
		case c.After == nil:
			c.Status = "removed"
		case c.From != "":
			c.Status = "renamed"
		case *c.Before == *c.After:
			continue
		}
		list = append(list, c)
	}
	outside := slices.Concat(before.outside, after.outside)
	slices.Sort(outside)
	return &Comparison{list, slices.Compact(outside)}
}

// addImports adds to sizes the files that some instruction files pull in with @path. The last two arguments are those of sizes.
func (c *Catalog) addImports(sizes *side, importers []*Entry, include func(file string) bool, fetch func(files []string) error) error {
	seen := map[string]bool{}
	for _, e := range importers {
		seen[e.File] = true
	}
	for range markdown.MaxImportHops {
		paths, outside := c.importsOf(importers)
		sizes.outside = append(sizes.outside, outside...)
		paths = slices.DeleteFunc(paths, func(file string) bool { return !include(file) })
		if err := fetch(paths); err != nil {
			return err
		}
		found := c.newFinder()
		for _, file := range paths {
			found.addPlain(filepath.Join(c.Root, file), files.Instructions)
		}
		sizes.outside = append(sizes.outside, found.outside...)
		importers = nil
		for _, e := range found.sorted() {
			if known := c.Entry(e.File); seen[e.File] || known != nil && !known.isPlain() {
				continue
			}
			seen[e.File] = true
			if e.read(nil); e.Skill != nil {
				sizes.files[e.Path] = sizedFile{&Size{e.Skill.Tokens, Tiers{Always: e.Skill.Tokens}}, files.Instructions, e.Skill.Source}
				importers = append(importers, e)
			}
		}
	}
	return nil
}

// importsOf returns the paths that some instruction files import, under the root and outside it.
func (c *Catalog) importsOf(entries []*Entry) (paths, outside []string) {
	for _, e := range entries {
		for _, imported := range markdown.Imports(e.Skill.Source[e.Skill.Body().Start:]) {
			file := path.Join(path.Dir(c.relative(e.File)), imported.Path)
			switch {
			case strings.HasPrefix(imported.Path, "~") || path.IsAbs(imported.Path):
				outside = append(outside, imported.Path)
			case !filepath.IsLocal(file) || files.Leaves(c.Root, filepath.Join(c.Root, file)):
				outside = append(outside, file)
			default:
				paths = append(paths, file)
			}
		}
	}
	return paths, outside
}
