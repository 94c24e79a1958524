package catalog

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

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
