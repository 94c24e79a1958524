package lsp

import (
	"context"
	"iter"
	"path/filepath"
	"slices"

	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A scope says which skills belong together. Its paths are as the client spells them.
type scope struct {
	root          string
	only          string // if set, the one file or folder under root that is searched
	isOutside     bool   // it is no workspace folder, and serves only open documents
	clientWatches bool   // the client reports changes under root, so the server sets no watches
}

// A project is one catalog, kept up to date.
type project struct {
	scope
	scanner    *scanner
	stop       context.CancelFunc
	scanned    chan struct{}    // closed after the first scan
	disk       *catalog.Catalog // the last scan; before the first, the configuration alone
	view       *catalog.Catalog // disk, with the open documents laid over it
	usesStamps bool             // some skill has a stamp, so the others are expected to

	forecast       forecast
	forecastWanted chan struct{}              // asks for a new forecast
	problems       map[string][]skill.Finding // of the view and the forecast, by path, as last published
}

func (p *project) isScanned() bool {
	select {
	case <-p.scanned:
		return true
	default:
		return false
	}
}

// outsideScope finds the surroundings of a skill outside the workspace. It avoids
// searching a whole tree that nobody asked for, such as the home folder.
func outsideScope(path string) scope {
	folder := filepath.Dir(path)
	root := catalog.FindRoot(nearestExisting(folder))
	switch parent := filepath.Dir(folder); {
	case exists(filepath.Join(root, catalog.ConfigName)):
		return scope{root: root, isOutside: true}
	case filepath.Base(parent) == "skills" && isFolder(parent):
		return scope{root: filepath.Dir(parent), only: parent, isOutside: true}
	}
	return scope{root: root, only: path, isOutside: true}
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

// assignProject gives an open document its real file and its project.
func (s *server) assignProject(d *document) {
	path := pathOf(d.uri)
	d.file = realFile(path)
	p := s.owner(path, d.file)
	if p == nil {
		p = s.project(outsideScope(path))
	}
	if p != d.project {
		d.track(nil)
		d.project = p
		p.requestForecast()
	}
}

// owner returns the workspace's project that lists a file, or else the one that holds
// it by its real name or by its path. A checkout inside a folder is not that folder's.
func (s *server) owner(path, file string) *project {
	for _, holds := range []func(*project) bool{
		func(p *project) bool { return p.disk.Entry(file) != nil },
		func(p *project) bool { return inSameCheckout(p.disk.Root, file) },
		func(p *project) bool { return inSameCheckout(p.root, path) },
	} {
		if i := slices.IndexFunc(s.projects, func(p *project) bool { return !p.isOutside && holds(p) }); i >= 0 {
			return s.projects[i]
		}
	}
	return nil
}

func inSameCheckout(root, path string) bool {
	return files.Within(root, path) && !slices.ContainsFunc(withParents(root, path), files.IsCheckout)
}

// overlay lays those of the open documents that are the project's over its saved skills.
func (p *project) overlay(open []*document) {
	edited := map[string]*catalog.Entry{}
	for _, d := range open {
		if d.project == p {
			edited[d.file] = d.entry
		}
	}
	p.view = p.disk.With(edited)
	p.usesStamps = p.hasStamps(slices.Values(open))
}

// hasStamps looks at the open documents too, since the catalog need not list them.
func (p *project) hasStamps(open iter.Seq[*document]) bool {
	if slices.ContainsFunc(p.view.Entries, hasStamp) {
		return true
	}
	for d := range open {
		if d.project == p && hasStamp(d.entry) {
			return true
		}
	}
	return false
}

func hasStamp(e *catalog.Entry) bool {
	return e.Skill != nil && e.Skill.Placement() != ""
}
