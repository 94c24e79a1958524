package catalog

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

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
