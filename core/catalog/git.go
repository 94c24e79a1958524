package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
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

func (r *ignoreRules) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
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
