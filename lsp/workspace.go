package lsp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/catalog"
)

// firstScanPatience is how long messages wait for a new project's skills. It keeps the
// first diagnostics complete, and a search of a huge tree from holding up the editor.
const firstScanPatience = 3 * time.Second

func (s *server) addFolders(folders []protocol.WorkspaceFolder) {
	for _, folder := range folders {
		if folder.URI.IsFile() {
			s.folders = append(s.folders, pathOf(folder.URI))
		}
	}
}

func (s *server) didChangeWorkspaceFolders(params *protocol.DidChangeWorkspaceFoldersParams) {
	for _, folder := range params.Event.Removed {
		s.folders = slices.DeleteFunc(s.folders, func(path string) bool { return path == pathOf(folder.URI) })
	}
	s.addFolders(params.Event.Added)
	s.syncProjects()
}

// syncProjects starts the projects that the folders and the open documents need, stops
// the others, and publishes the result. All but a keystroke goes through here.
func (s *server) syncProjects() {
	idle := s.projects
	s.projects = nil
	need := func(sc scope) *project {
		matches := func(p *project) bool { return p.scope == sc }
		if i := slices.IndexFunc(s.projects, matches); i >= 0 {
			return s.projects[i]
		}
		var p *project
		if i := slices.IndexFunc(idle, matches); i >= 0 {
			p = idle[i]
			idle = slices.Delete(idle, i, i+1)
		} else {
			p = s.startProject(sc)
		}
		s.projects = append(s.projects, p)
		return p
	}

	for _, folder := range s.folders {
		need(scope{root: catalog.FindRoot(folder)})
	}
	slices.SortStableFunc(s.projects, func(a, b *project) int { return len(b.root) - len(a.root) })
	for _, d := range s.openDocuments() {
		path := pathOf(d.uri)
		file := realFile(path)
		if d.project = s.owner(path, file); d.project == nil {
			d.project = need(strayScope(path))
		}
		d.measure(file)
	}
	for _, p := range idle {
		p.watcher.stop()
	}
	for _, p := range s.projects {
		s.overlay(p)
	}
	s.listSaved()
	s.publish()
}

// listSaved lists each real file once, and none that is open under any of its names.
func (s *server) listSaved() {
	listed := map[string]bool{}
	for _, d := range s.open {
		listed[d.entry.File] = true
	}
	s.saved = nil
	for _, p := range s.projects {
		for _, e := range p.disk.Entries {
			if !p.isStray && !listed[e.File] {
				listed[e.File] = true
				s.saved = append(s.saved, savedDocument(p, p.uriOf(e.Path), e))
			}
		}
	}
}

// openDocuments has a fixed order, so that of two buffers of one file the same one always wins.
func (s *server) openDocuments() []*document {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *document) int { return cmp.Compare(a.uri, b.uri) })
}

func (s *server) startProject(sc scope) *project {
	warn := func(err error) {
		message := fmt.Sprintf("cannot watch all of %s, and checks it every few seconds instead: %v", sc.root, err)
		s.log.Print(message)
		s.client.warn(serverName + " " + message)
	}
	p := &project{scope: sc, watcher: watch(s.ctx, sc.options(), warn)}
	select {
	case p.disk = <-p.watcher.scans:
	case <-time.After(firstScanPatience):
	}
	if p.disk == nil {
		p.disk = catalog.Open(sc.root)
	}
	go func() {
		for scan := range p.watcher.scans {
			s.install(p, scan)
		}
	}()
	return p
}

func (s *server) install(p *project, scan *catalog.Catalog) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic("a scan", cause)
		}
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.projects, p) {
		return
	}
	p.disk = scan
	s.syncProjects()
	if len(s.open) > 0 {
		s.client.refresh()
	}
}

func (s *server) rescan() {
	for _, p := range s.projects {
		p.watcher.rescan()
	}
}
