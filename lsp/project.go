package lsp

import (
	"cmp"
	"path/filepath"
	"slices"

	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
)

// A scope says which skills belong together. Its paths are as the client spells them.
type scope struct {
	root    string
	only    string // if set, the one file or folder under root that is searched
	isStray bool   // it is no workspace folder, and serves only open documents
}

// A project is one catalog, kept up to date.
type project struct {
	scope
	watcher *watcher
	disk    *catalog.Catalog // the last scan
	view    *catalog.Catalog // disk, with the open documents laid over it
	stamped bool             // some skill has a stamp, so the others are expected to
}

// strayScope finds the surroundings of a skill outside the workspace. It avoids
// searching a whole tree that nobody asked for, such as the home folder.
func strayScope(path string) scope {
	folder := filepath.Dir(path)
	root := catalog.FindRoot(nearestExisting(folder))
	switch parent := filepath.Dir(folder); {
	case exists(filepath.Join(root, catalog.ConfigName)):
		return scope{root: root, isStray: true}
	case filepath.Base(parent) == "skills" && isFolder(parent):
		return scope{root: filepath.Dir(parent), only: parent, isStray: true}
	}
	return scope{root: root, only: path, isStray: true}
}

func (sc scope) options() catalog.Options {
	options := catalog.Options{Root: sc.root}
	if sc.only != "" {
		options.Paths = []string{sc.only}
	}
	return options
}

// uriOf spells a path from the root as the client would, without resolving links.
func (p *project) uriOf(path string) uri.URI {
	return uri.File(filepath.Join(p.root, filepath.FromSlash(path)))
}

// owner returns the workspace's project that holds a skill, by its real file or else by its path.
func (s *server) owner(path, file string) *project {
	find := func(holds func(*project) bool) *project {
		if i := slices.IndexFunc(s.projects, func(p *project) bool { return !p.isStray && holds(p) }); i >= 0 {
			return s.projects[i]
		}
		return nil
	}
	return cmp.Or(
		find(func(p *project) bool { return within(p.disk.Root, file) }),
		find(func(p *project) bool { return within(p.root, path) }),
	)
}

// overlay lays a project's open documents over its saved skills.
func (s *server) overlay(p *project) {
	edited := map[string]*catalog.Entry{}
	p.stamped = false
	for _, d := range s.openDocuments() {
		if d.project == p {
			edited[d.entry.File] = d.entry
			p.stamped = p.stamped || hasStamp(d.entry)
		}
	}
	p.view = p.disk.With(edited)
	p.stamped = p.stamped || slices.ContainsFunc(p.view.Entries, hasStamp)
}

func hasStamp(e *catalog.Entry) bool {
	if e.Skill == nil {
		return false
	}
	_, ok := e.Skill.StampLine()
	return ok
}
