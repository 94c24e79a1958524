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
	documents  []*document // the open ones, sorted, so that of two buffers of one file the same one always wins
	scanner    *scanner
	stop       context.CancelFunc
	scanned    chan struct{}    // closed after the first scan
	disk       *catalog.Catalog // the last scan; before the first, the configuration alone
	view       *catalog.Catalog // disk, with the open documents laid over it
	usesStamps bool             // some skill has a stamp, so the others are expected to

	forecast       forecast
	forecastWanted chan struct{}              // asks for a new forecast
	findings       map[string][]skill.Finding // of the project as a whole, by path, as last published
	published      []uri.URI                  // the closed files that it last had diagnostics for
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
	existing, _ := files.Nearest(folder, files.IsFolder)
	root := catalog.FindRoot(cmp.Or(existing, folder))
	switch parent := filepath.Dir(folder); {
	case files.Exists(filepath.Join(root, catalog.ConfigName)):
		return scope{root: root, isOutside: true}
	case filepath.Base(parent) == "skills" && files.IsFolder(parent):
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
		d.leaveProject()
		d.project = p
		at, _ := slices.BinarySearchFunc(p.documents, d, func(a, b *document) int { return cmp.Compare(a.uri, b.uri) })
		p.documents = slices.Insert(p.documents, at, d)
		p.requestForecast()
	}
}

func (d *document) leaveProject() {
	if p := d.project; p != nil {
		p.scanner.track(d.uri, nil)
		p.documents = slices.DeleteFunc(p.documents, func(other *document) bool { return other == d })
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
		if i := slices.IndexFunc(s.projects, holds); i >= 0 {
			return s.projects[i]
		}
	}
	return nil
}

func inSameCheckout(root, path string) bool {
	return files.Within(root, path) && !slices.ContainsFunc(withParents(root, path), files.IsCheckout)
}

// overlay lays the project's open documents over its saved skills.
func (p *project) overlay() {
	edited := map[string]*catalog.Entry{}
	for _, d := range p.documents {
		edited[d.file] = d.entry
	}
	p.view = p.disk.With(edited)
	p.usesStamps = p.hasStamps()
}

// hasStamps looks at the open documents too, since the catalog need not list them.
func (p *project) hasStamps() bool {
	return slices.ContainsFunc(p.view.Entries, (*catalog.Entry).HasStamp) || slices.ContainsFunc(p.documents, func(d *document) bool { return d.entry.HasStamp() })
}

// isOpen reports whether a real file is open under any of its names.
func (p *project) isOpen(file string) bool {
	return slices.ContainsFunc(p.documents, func(d *document) bool { return d.file == file })
}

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
			s.lockedUnlessStopped(func() {
				s.log.Printf("the editor does not watch files, so the server does: %v", err)
				s.clientWatches = false
				s.syncProjects()
			})
		}
	}()
}

func (s *server) didChangeWatchedFiles(params *protocol.DidChangeWatchedFilesParams) {
	projects := s.everyProject()
	for _, change := range params.Changes {
		path := pathOf(change.URI)
		for _, p := range projects {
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
	s.projects = slices.DeleteFunc(s.projects, func(p *project) bool {
		if !slices.Contains(wanted, p) {
			p.stop()
		}
		return !slices.Contains(wanted, p)
	})
	slices.SortStableFunc(s.projects, func(a, b *project) int { return len(b.root) - len(a.root) })

	for _, d := range s.open {
		s.assignProject(d)
		d.measure(d.project.disk)
	}
	for _, p := range s.everyProject() {
		p.overlay()
		s.stopIfUnused(p)
	}
	current := s.publishProjects(s.everyProject())
	for location := range s.published {
		if !current[location] {
			s.retract(location)
		}
	}
}

// syncOutside is syncProjects after a scan outside the workspace. It visits the project's own
// documents alone, since there may be hundreds of such projects, each with a scan of its own.
func (s *server) syncOutside(p *project) {
	if slices.ContainsFunc(p.documents, func(d *document) bool { return outsideScope(pathOf(d.uri)) != p.scope }) {
		s.syncProjects()
		return
	}
	for _, d := range p.documents {
		d.measure(p.disk)
	}
	p.overlay()
	s.republish(p)
}

// maxWatchedOutside is how many projects outside the workspace follow the disk. Linux gives
// each user 128 watchers in all. The others are scanned again when one of their files is saved.
const maxWatchedOutside = 16

// project returns the project of a scope, and starts it if need be. It does not wait for the first scan.
func (s *server) project(sc scope) *project {
	if i := slices.IndexFunc(s.projects, func(p *project) bool { return p.scope == sc }); i >= 0 {
		return s.projects[i]
	}
	if p := s.outside[sc]; p != nil {
		return p
	}
	ctx, stop := context.WithCancel(s.ctx)
	empty := catalog.Open(sc.root)
	p := &project{scope: sc, scanner: newScanner(sc.options(), s.load), stop: stop, disk: empty, view: empty}
	p.scanned, p.forecastWanted = make(chan struct{}), make(chan struct{}, 1)
	watches := !sc.clientWatches
	if sc.isOutside {
		s.outside[sc] = p
		watches = len(s.outside) <= maxWatchedOutside
	} else {
		s.projects = append(s.projects, p)
	}
	go s.keepForecast(ctx, p)
	go s.keepScanning(ctx, p, watches)
	return p
}

// keepScanning keeps a project's catalog up to date with the disk, until ctx is done.
func (s *server) keepScanning(ctx context.Context, p *project, setsWatches bool) {
	own := new(watches)
	if setsWatches {
		own = startWatches(p.scanner, func(err error) {
			message := fmt.Sprintf("cannot watch all of %s, and checks it every few seconds instead: %v", p.root, err)
			s.log.Print(message)
			s.client.warn(serverName + " " + message)
		})
	}
	p.scanner.run(ctx, own, func(scan *catalog.Catalog) {
		s.lockedUnlessStopped(func() { s.acceptScan(p, scan) })
	})
}

func (s *server) acceptScan(p *project, scan *catalog.Catalog) {
	if !s.isRunning(p) {
		return
	}
	p.disk = scan
	if !p.isScanned() {
		close(p.scanned)
	}
	if p.isOutside {
		s.syncOutside(p)
	} else {
		s.syncProjects()
	}
	p.requestForecast()
	if len(s.open) > 0 {
		s.client.refresh()
	}
	s.client.tellChanged()
}

func (s *server) isRunning(p *project) bool {
	return s.outside[p.scope] == p || slices.Contains(s.projects, p)
}

// stopIfUnused stops a project outside the workspace that has no open document left.
func (s *server) stopIfUnused(p *project) {
	if !p.isOutside || len(p.documents) > 0 {
		return
	}
	p.stop()
	delete(s.outside, p.scope)
	for _, location := range p.published {
		if s.open[location] == nil {
			s.retract(location)
		}
	}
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

// everyProject returns those of the workspace, and then those outside it.
func (s *server) everyProject() []*project {
	return slices.AppendSeq(slices.Clone(s.projects), maps.Values(s.outside))
}
