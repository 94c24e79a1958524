package catalog

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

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
			if seen[e.File] || c.isSkill(e.File) {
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

func (c *Catalog) isSkill(file string) bool {
	e := c.Entry(file)
	return e != nil && !e.isPlain()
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
