package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A Size is a file's count and its tiers.
type Size struct {
	Tokens int `json:"tokens"`
	Tiers
}

// A Change is a skill, or another file that hosts load, whose size or path differs between two revisions.
type Change struct {
	Path   string
	From   string // its earlier path, if it was renamed
	Before *Size  // nil for an added file
	After  *Size  // nil for a removed one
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
		from := renamedFrom[path]
		if b, a := before.files[cmp.Or(from, path)].size, after.files[path].size; from != "" || b == nil || a == nil || *b != *a {
			list = append(list, Change{Path: path, From: from, Before: b, After: a, Kind: string(either[path].kind)})
		}
	}
	outside := slices.Concat(before.outside, after.outside)
	slices.Sort(outside)
	return &Comparison{list, slices.Compact(outside)}
}

// commits returns the two sides of a comparison, written as for git diff. The second is empty for the working tree.
func (r repository) commits(revision string) (from, to string, err error) {
	left, right, isRange := strings.Cut(revision, "..")
	if !isRange {
		from, err = r.commit(revision)
		return from, "", err
	}
	right, sinceBranching := strings.CutPrefix(right, ".")
	left, right = cmp.Or(left, "HEAD"), cmp.Or(right, "HEAD")
	if from, err = r.commit(left); err != nil {
		return "", "", err
	}
	if to, err = r.commit(right); err != nil || !sinceBranching {
		return from, to, err
	}
	if from, err = r.git("", "merge-base", from, to); err != nil {
		return "", "", fmt.Errorf("%q and %q have no commit in common; in a shallow clone, fetch more history first", left, right)
	}
	return from, to, nil
}

func (r repository) commit(revision string) (string, error) {
	id, err := r.git("", "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if err != nil {
		return "", fmt.Errorf("git knows no revision %q; in a shallow clone, fetch it first", revision)
	}
	return id, nil
}

// A snapshot is those files of a commit that hosts load, written to a scratch
// folder. It leaves the working tree and the index alone.
type snapshot struct {
	repo    repository
	tree    string          // where the top of the checkout is written
	root    string          // where the catalog's root is, below that
	pending map[string]bool // the commit's files that have not been written, by path from the root
}

// export writes a commit under scratch. The prefix is the root's path in the checkout.
func (r repository) export(commit, prefix, scratch string) (*snapshot, error) {
	r.index = filepath.Join(scratch, "index")
	s := &snapshot{repo: r, tree: filepath.Join(scratch, "tree"), pending: map[string]bool{}}
	s.root = filepath.Join(s.tree, prefix)
	if err := os.MkdirAll(s.root, 0o700); err != nil {
		return nil, err
	}
	if _, err := r.git("", "read-tree", commit); err != nil {
		return nil, err
	}
	listing, err := r.git("", "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	links, found := splitListing(listing)
	for _, file := range slices.Concat(links, found) {
		s.pending[file] = true
	}
	if err := s.write(append(loadedFiles(found), links...)); err != nil {
		return nil, err
	}
	var targets []string
	for _, link := range links {
		if target, err := os.Readlink(filepath.Join(s.root, link)); err == nil && files.KindOf(link) != files.None {
			targets = append(targets, path.Join(path.Dir(link), filepath.ToSlash(target)))
		}
	}
	return s, s.write(targets)
}

// write adds files to the snapshot, if the commit has them.
func (s *snapshot) write(files []string) error {
	var wanted []string
	for _, file := range files {
		if s.pending[file] {
			delete(s.pending, file)
			wanted = append(wanted, file)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	_, err := s.repo.git(strings.Join(wanted, "\x00"), "checkout-index", "-z", "--stdin", "--prefix="+filepath.ToSlash(s.tree)+"/")
	return err
}

// splitListing reads the records of "git ls-files --stage -z".
func splitListing(listing string) (links, files []string) {
	const linkMode = "120000"
	for record := range strings.SplitSeq(listing, "\x00") {
		if info, file, _ := strings.Cut(record, "\t"); strings.HasPrefix(info, linkMode) {
			links = append(links, file)
		} else if file != "" {
			files = append(files, file)
		}
	}
	return links, files
}

// loadedFiles picks the files that have a kind, and all that is in the folder of a skill or a plugin's manifest.
func loadedFiles(found []string) []string {
	whole, plugins := map[string]bool{}, map[string]bool{}
	for _, file := range found {
		switch folder := path.Dir(file); {
		case files.KindOf(file) == files.Skill:
			whole[folder] = true
		case path.Base(folder) == files.PluginMark:
			whole[folder], plugins[path.Dir(folder)] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(found), func(file string) bool {
		folder := path.Dir(file)
		for !whole[folder] && folder != "." {
			folder = path.Dir(folder)
		}
		return !whole[folder] && files.KindAmong(file, func(folder string) bool { return plugins[folder] }) == files.None
	})
}
