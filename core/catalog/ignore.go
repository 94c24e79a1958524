package catalog

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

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
