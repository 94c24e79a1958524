package catalog

import (
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// usualPlaces are where hosts and plugins keep skills, apart from skills/ itself.
var usualPlaces = []string{"{" + strings.Join(hostFolders, ",") + "}/skills/*", "plugins/*/skills/*"}

// Folders returns the folders in which a change can alter the catalog, parents first.
// Some may not exist yet. Of a search through a whole tree it keeps those where a
// skill is likely to appear, since each costs a watcher one of the system's watches.
func (c *Catalog) Folders() []string {
	folders := map[string]bool{c.Root: true}
	addWithParents := func(folder string) {
		for folder := range files.UpwardsWithin(c.Root, folder) {
			if folders[folder] {
				break
			}
			folders[folder] = true
		}
	}
	if c.config.Budget.PluginCatalog > 0 {
		addWithParents(filepath.Join(c.Root, files.PluginMark))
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
	for _, e := range c.Instructions {
		addWithParents(filepath.Dir(e.File))
	}
	for _, folder := range c.folders {
		if holdsSkills[filepath.Dir(folder)] || c.isPlaceForSkills(folder) {
			addWithParents(folder)
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// isPlaceForSkills reports whether a folder's name says that it may be a skill, or lead to some.
func (c *Catalog) isPlaceForSkills(folder string) bool {
	if filepath.Base(folder) == skillsFolder || filepath.Base(filepath.Dir(folder)) == skillsFolder {
		return true
	}
	var places []string
	for _, g := range c.config.globs.include {
		places = append(places, g.alternatives...)
	}
	if len(places) == 0 {
		places = usualPlaces
	}
	relative := c.relative(folder)
	depth := strings.Count(relative, "/") + 1
	return slices.ContainsFunc(places, func(place string) bool {
		parts := strings.Split(place, "/")
		// Every folder lies on the way of "**", so that says nothing.
		if len(parts) < depth || slices.Contains(parts[:depth], "**") {
			return false
		}
		return doublestar.MatchUnvalidated(path.Join(parts[:depth]...), relative)
	})
}

// Matters reports whether the catalog may be out of date after a file or folder was made,
// changed or removed. The path is spelled as Root is. It costs far less than a Reload.
func (c *Catalog) Matters(changed string) bool {
	changed = filepath.Clean(changed)
	if !files.Within(c.Root, changed) || slices.ContainsFunc(strings.Split(c.relative(changed), "/"), isNeverSearched) {
		return false
	}
	if changed == c.Root || isRead(changed) || c.touchesSkill(changed) {
		return true
	}
	return files.IsFolder(changed) && (c.isPlaceForSkills(changed) || holdsFileToRead(changed))
}

func isNeverSearched(folder string) bool { return folder == ".git" || folder == "node_modules" }

// isRead reports whether a load reads the files that have this one's name and place.
func isRead(file string) bool {
	isOfPlugin := filepath.Base(filepath.Dir(file)) == files.PluginMark
	return isOfPlugin || slices.Contains([]string{ConfigName, BaselineName, ".gitignore"}, filepath.Base(file)) ||
		files.KindOfAnyCase(file) != files.None
}

// touchesSkill reports whether a path is a folder above a skill, a new folder beside
// one, or among the other files of a skill that has a budget for them.
func (c *Catalog) touchesSkill(changed string) bool {
	for folder := range files.UpwardsWithin(c.Root, filepath.Dir(changed)) {
		if e := c.Entry(filepath.Join(folder, files.SkillFile)); e != nil && c.rulesFor(e.Path).needFiles() {
			return true
		}
	}
	listed, actual := c.relative(changed)+"/", changed+string(filepath.Separator)
	isFolder, parent := files.IsFolder(changed), filepath.Dir(changed)
	return slices.ContainsFunc(c.Everything, func(e *Entry) bool {
		isBeside := isFolder && !e.isPlain() && filepath.Dir(filepath.Dir(e.File)) == parent
		return isBeside || strings.HasPrefix(e.Path, listed) || strings.HasPrefix(e.File, actual)
	})
}

// holdsFileToRead looks into a folder that arrived whole, as after a branch switch.
func holdsFileToRead(folder string) (found bool) {
	_ = filepath.WalkDir(folder, func(file string, d fs.DirEntry, _ error) error {
		if found = files.KindOf(file) != files.None; found {
			return fs.SkipAll
		}
		if d != nil && d.IsDir() && isNeverSearched(d.Name()) {
			return fs.SkipDir
		}
		return nil
	})
	return found
}
