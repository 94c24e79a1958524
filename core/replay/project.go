package replay

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A project is a root, and the folders of the skills that its configuration selects.
type project struct {
	root    string   // absolute, without links
	folders []string // relative to the root, with slashes
}

func openProject(root string) (project, error) {
	resolved, err := files.Resolve(root)
	if err != nil {
		return project{}, fmt.Errorf("root %s: %w", root, files.Cause(err))
	}
	p := project{root: resolved}
	// Records can be summarised from any folder, which is not searched unless it is a project.
	if _, err := os.Stat(filepath.Join(resolved, catalog.ConfigName)); err != nil {
		return p, nil //nolint:nilerr // no configuration
	}
	c, err := catalog.Load(catalog.Options{Root: resolved})
	if err != nil {
		return project{}, err
	}
	if len(c.ConfigErrors) > 0 {
		return project{}, c.ConfigErrors[0]
	}
	for _, e := range c.Entries {
		p.folders = append(p.folders, path.Dir(e.Path))
	}
	return p, nil
}

// folderOf finds a skill by the end of its folder's path. It is under skills/ unless the configuration says otherwise.
func (p project) folderOf(name string) (string, error) {
	usual := path.Join("skills", name)
	if path.IsAbs(name) || filepath.IsAbs(name) || !filepath.IsLocal(usual) {
		return "", fmt.Errorf("skill %q %w", name, errOutsideRoot)
	}
	var matches []string
	for _, folder := range p.folders {
		if strings.HasSuffix("/"+folder, "/"+name) {
			matches = append(matches, folder)
		}
	}
	switch {
	case len(matches) == 0 || slices.Contains(matches, usual):
		return usual, nil
	case slices.Contains(matches, name):
		return name, nil
	case len(matches) > 1:
		return "", fmt.Errorf("skill %q is both %q and %q; give more of its path", name, matches[0], matches[1])
	}
	return matches[0], nil
}
