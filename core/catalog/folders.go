package catalog

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Folders returns the folders in which a change can alter the catalog, parents first.
// Some may not exist yet. Of a search through a whole tree it keeps those where a
// skill is likely to appear, since each costs a watcher one of the system's watches.
func (c *Catalog) Folders() []string {
	folders := map[string]bool{c.Root: true}
	addWithParents := func(folder string) {
		for ; !folders[folder] && within(c.Root, folder); folder = filepath.Dir(folder) {
			folders[folder] = true
		}
	}
	holdsSkills := map[string]bool{}
	for _, e := range c.Entries {
		folder := filepath.Dir(e.File)
		holdsSkills[filepath.Dir(folder)] = true
		addWithParents(folder)
		addWithParents(filepath.Join(c.Root, e.Path, "..", ".."))
		for _, file := range e.files {
			addWithParents(filepath.Dir(filepath.Join(folder, file.Path)))
		}
	}
	for _, folder := range c.folders {
		parent := filepath.Dir(folder)
		nearRoot := strings.Count(c.relative(folder), "/") < 2
		if nearRoot || holdsSkills[parent] || filepath.Base(folder) == skillsFolder || filepath.Base(parent) == skillsFolder {
			addWithParents(folder)
		}
	}
	return slices.Sorted(maps.Keys(folders))
}
