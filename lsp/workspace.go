package lsp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// firstScanPatience is how long a request that needs a new project's skills waits for them.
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

// initialized starts the projects, and has the client watch the disk if it can.
func (s *server) initialized() {
	s.syncProjects()
	if !s.clientWatches {
		return
	}
	go func() {
		if err := s.client.watchFiles(); err != nil {
			s.lockedUnlessStopped("watching", func() {
				s.log.Printf("the editor does not watch files, so the server does: %v", err)
				s.clientWatches = false
				s.syncProjects()
			})
		}
	}()
}

func (s *server) didChangeWatchedFiles(params *protocol.DidChangeWatchedFilesParams) {
	for _, change := range params.Changes {
		path := pathOf(change.URI)
		for _, p := range s.projects {
			if files.Within(p.root, path) {
				p.scanner.noteChange(filepath.Join(p.disk.Root, path[len(p.root):]))
			}
		}
	}
}

// syncProjects starts the projects that the folders and the open documents need, stops the others,
// and publishes the result. It follows a scan or a change of folders, and visits every document.
func (s *server) syncProjects() {
	var wanted []*project
	for _, folder := range s.folders {
		root := catalog.FindRoot(folder)
		// A client watches its own folders, and a root may lie above them.
		wanted = append(wanted, s.project(scope{root: root, clientWatches: s.clientWatches && slices.Contains(s.folders, root)}))
	}
	s.stopProjects(func(p *project) bool { return !p.isOutside && !slices.Contains(wanted, p) })
	slices.SortStableFunc(s.projects, func(a, b *project) int { return len(b.root) - len(a.root) })

	documents := s.openDocuments()
	for _, d := range documents {
		s.assignProject(d)
		d.measure(d.project.disk)
	}
	s.stopUnusedOutsideProjects()
	for _, p := range s.projects {
		p.overlay(documents)
	}
	s.publishAll()
}

// project returns the project of a scope, and starts it if need be. It does not wait for the first scan.
func (s *server) project(sc scope) *project {
	if i := slices.IndexFunc(s.projects, func(p *project) bool { return p.scope == sc }); i >= 0 {
		return s.projects[i]
	}
	ctx, stop := context.WithCancel(s.ctx)
	empty := catalog.Open(sc.root)
	p := &project{scope: sc, scanner: newScanner(sc.options(), s.load), stop: stop, disk: empty, view: empty}
	p.scanned, p.forecastWanted = make(chan struct{}), make(chan struct{}, 1)
	s.projects = append(s.projects, p)
	go s.keepForecast(ctx, p)
	go s.keepScanning(ctx, p)
	return p
}

// keepScanning keeps a project's catalog up to date with the disk, until ctx is done.
func (s *server) keepScanning(ctx context.Context, p *project) {
	var own *watches
	if !p.clientWatches {
		own = startWatches(p.scanner, func(err error) {
			message := fmt.Sprintf("cannot watch all of %s, and checks it every few seconds instead: %v", p.root, err)
			s.log.Print(message)
			s.client.warn(serverName + " " + message)
		})
	}
	p.scanner.run(ctx, own, func(scan *catalog.Catalog) {
		s.lockedUnlessStopped("a scan", func() { s.acceptScan(p, scan) })
	})
}

func (s *server) acceptScan(p *project, scan *catalog.Catalog) {
	if !slices.Contains(s.projects, p) {
		return
	}
	p.disk = scan
	if !p.isScanned() {
		close(p.scanned)
	}
	s.syncProjects()
	p.requestForecast()
	if len(s.open) > 0 {
		s.client.refresh()
	}
	s.client.tellChanged()
}

func (s *server) stopProjects(unwanted func(*project) bool) {
	s.projects = slices.DeleteFunc(s.projects, func(p *project) bool {
		if !unwanted(p) {
			return false
		}
		p.stop()
		return true
	})
}

func (s *server) stopUnusedOutsideProjects() {
	inUse := map[*project]bool{}
	for _, d := range s.open {
		inUse[d.project] = true
	}
	s.stopProjects(func(p *project) bool { return p.isOutside && !inUse[p] })
}

// whenScanned calls answer once the projects have been scanned, or after firstScanPatience.
// It waits without the lock and off the read loop, so other messages go on being handled.
func (s *server) whenScanned(projects []*project, answer func() (any, error)) (any, error) {
	pending := slices.DeleteFunc(slices.Clone(projects), (*project).isScanned)
	if len(pending) == 0 {
		return answer()
	}
	return reply(func(ctx context.Context) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, firstScanPatience)
		defer cancel()
		for _, p := range pending {
			select {
			case <-p.scanned:
			case <-ctx.Done():
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return answer()
	}), nil
}

// workspaceProjects returns the projects of the workspace's folders, deepest first.
func (s *server) workspaceProjects() []*project {
	return slices.DeleteFunc(slices.Clone(s.projects), func(p *project) bool { return p.isOutside })
}

// openDocuments has a fixed order, so that of two buffers of one file the same one always wins.
func (s *server) openDocuments() []*document {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *document) int { return cmp.Compare(a.uri, b.uri) })
}
