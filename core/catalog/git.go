package catalog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A repository runs git in a catalog's root. Paths in and out are relative to that.
type repository struct {
	root  string
	index string // a scratch index to use in place of the user's
}

func (r repository) git(stdin string, args ...string) (string, error) {
	var stderr bytes.Buffer
	// A file monitor is a program that the repository's own settings name.
	cmd := exec.Command("git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = r.root, strings.NewReader(stdin), &stderr
	cmd.Env = os.Environ()
	if _, ok := files.Nearest(r.root, files.IsCheckout); ok {
		// In a git hook these are set for the top of one checkout, and mislead git in any other folder.
		cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
		})
	}
	if r.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+r.index)
	}
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		return "", fmt.Errorf("git: %s", strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// visibleFiles returns the files of the working tree that git does not ignore.
func (r repository) visibleFiles() (map[string]bool, error) {
	listing, err := r.git("", "ls-files", "--cached", "--others", "--exclude-standard", "-z")
	visible := map[string]bool{}
	for file := range strings.SplitSeq(listing, "\x00") {
		visible[file] = true
	}
	return visible, err
}

// ignoreRules say which paths git ignores. They ask git once for each checkout, when it is first needed.
type ignoreRules struct {
	root string

	mu       sync.Mutex
	byFolder map[string]map[string]bool // the ignored paths under the root, or under another checkout
	err      error                      // the first failure of git
}

// under returns the ignored files and folders in the checkout that holds a folder, as absolute paths.
// What lies inside an ignored folder is not listed, so a search that is told to start there takes it.
func (r *ignoreRules) under(folder string) map[string]bool {
	folder, ok := files.Nearest(folder, func(folder string) bool { return folder == r.root || files.IsCheckout(folder) })
	if !ok {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	ignored, known := r.byFolder[folder]
	if !known {
		var err error
		if ignored, err = listIgnored(folder); r.err == nil {
			r.err = err
		}
		r.byFolder[folder] = ignored
	}
	return ignored
}

// IgnoreError says why git could not tell which files it ignores, so that searches took them too. It is nil if it could.
func (c *Catalog) IgnoreError() error {
	c.ignore.mu.Lock()
	defer c.ignore.mu.Unlock()
	return c.ignore.err
}

func listIgnored(folder string) (map[string]bool, error) {
	if _, inCheckout := files.Nearest(folder, files.IsCheckout); !inCheckout {
		return nil, nil
	}
	repo := repository{root: folder}
	listing, err := repo.git("", "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
	if err != nil {
		// Git refuses to list a folder that is itself inside an ignored one.
		if _, notIgnored := repo.git("", "check-ignore", "--quiet", "."); notIgnored == nil {
			return nil, nil
		}
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(firstLine)
	}
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(listing, "\x00") {
		ignored[filepath.Join(folder, name)] = true
	}
	delete(ignored, folder)
	return ignored, nil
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

// lastText returns a file as the newest commit that has it does.
func (r repository) lastText(path string) (string, error) {
	if text, err := r.git("", "cat-file", "blob", "HEAD:./"+path); err == nil {
		return text, nil
	}
	removal, err := r.git("", "rev-list", "-1", "HEAD", "--", ":(literal)"+path)
	if err != nil {
		return "", err
	}
	return r.git("", "cat-file", "blob", removal+"^:./"+path)
}
