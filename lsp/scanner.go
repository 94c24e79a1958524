package lsp

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	// settleTime lets a burst of events, such as a branch switch, end in one scan.
	settleTime = 40 * time.Millisecond
	// pollInterval is the time between scans while some folder cannot be watched.
	pollInterval = 2 * time.Second
	// restFactor is how many times as long as a scan took the scanner rests after it,
	// so that a large and busy tree cannot keep a core occupied.
	restFactor = 4
)

// A loader loads a catalog. The last one is nil at first.
type loader func(options catalog.Options, last *catalog.Catalog) (*catalog.Catalog, error)

func loadCatalog(options catalog.Options, last *catalog.Catalog) (*catalog.Catalog, error) {
	if last == nil {
		return catalog.Load(options)
	}
	return last.Reload()
}

// A scanner loads a catalog, and again after every change on disk that matters. Events only
// say when to scan: they are too patchy, across renames and systems, to say what changed.
type scanner struct {
	options catalog.Options
	load    loader
	wake    chan struct{}

	mu          sync.Mutex // guards the rest
	changed     map[string]bool
	isDue       bool
	tracked     map[uri.URI][]string // other files that hints or a forecast depend on, by their owner
	trackedAnew bool                 // tracked has changed
}

func newScanner(options catalog.Options, load loader) *scanner {
	return &scanner{options: options, load: load, wake: make(chan struct{}, 1), changed: map[string]bool{}, tracked: map[uri.URI][]string{}}
}

// update changes what the scanner has to look at, and wakes it.
func (sc *scanner) update(change func()) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	change()
	signal(sc.wake)
}

// signal wakes the reader of a channel that has room for one, unless that is done already.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// rescan asks for a scan soon.
func (sc *scanner) rescan() { sc.update(func() { sc.isDue = true }) }

// noteChange asks for a scan if a change at this path matters.
func (sc *scanner) noteChange(path string) { sc.update(func() { sc.changed[path] = true }) }

// Besides the open documents, these have files tracked.
const (
	trackedByForecast uri.URI = "forecast"
	trackedByPage     uri.URI = "page"
)

// track follows these files for an owner, in place of its earlier ones.
func (sc *scanner) track(owner uri.URI, files []string) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if slices.Equal(files, sc.tracked[owner]) {
		return
	}
	sc.tracked[owner], sc.trackedAnew = files, true
	if len(files) == 0 {
		delete(sc.tracked, owner)
	}
	signal(sc.wake)
}

func (sc *scanner) trackedFiles() []string {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(sc.tracked))...)
}

// run hands each scan to accept, until ctx is done.
func (sc *scanner) run(ctx context.Context, w *watches, accept func(*catalog.Catalog)) {
	defer w.close()
	var last *catalog.Catalog
	scan := catalog.Open(sc.options.Root)
	for isFirst := true; ; isFirst = false {
		started := time.Now()
		// A folder that was replaced needs a new watch before it is read, or a change could fall between the two.
		sc.follow(w, scan)
		var err error
		if last, err = sc.load(sc.options, last); err == nil {
			scan = last
		} else {
			scan = catalog.Open(sc.options.Root) // the root is gone, perhaps for a moment
		}
		if grew := sc.follow(w, scan); grew {
			sc.rescan()
		}
		rest := restFactor * time.Since(started)
		accept(scan)

		var poll <-chan time.Time
		if err != nil || w.failed {
			poll = time.After(max(pollInterval, 2*rest))
		}
		if isFirst {
			rest = 0 // it counted every file, which no later scan does
		}
		if !sleep(ctx, rest) || !sc.await(ctx, w, scan, poll, func() { accept(scan) }) {
			return
		}
	}
}

// await returns when the next scan is due, or false if there is none. A tracked file
// is no part of the catalog, so for a change in one it only calls touched.
func (sc *scanner) await(ctx context.Context, w *watches, scan *catalog.Catalog, poll <-chan time.Time, touched func()) bool {
	for {
		select {
		case <-sc.wake:
		case <-poll:
			return true
		case <-ctx.Done():
			return false
		}
		if !sleep(ctx, settleTime) {
			return false
		}
		sc.mu.Lock()
		changed, isDue, trackedAnew := sc.changed, sc.isDue, sc.trackedAnew
		sc.changed, sc.isDue, sc.trackedAnew = map[string]bool{}, false, false
		sc.mu.Unlock()
		if isDue || slices.ContainsFunc(slices.Collect(maps.Keys(changed)), scan.Matters) {
			return true
		}
		isTouched := sc.tracksAny(scan.Root, changed)
		if !isTouched && !trackedAnew {
			continue
		}
		// A file may have changed just before its folder got a watch.
		if grew := sc.follow(w, scan); grew || isTouched {
			touched()
		}
	}
}

// tracksAny reports whether a tracked file, or a folder above one, is among the paths.
func (sc *scanner) tracksAny(root string, paths map[string]bool) bool {
	return slices.ContainsFunc(sc.trackedFiles(), func(file string) bool {
		return slices.ContainsFunc(withParents(root, file), func(path string) bool { return paths[path] })
	})
}

// follow watches the folders of a scan and of the tracked files. It reports whether any is newly watched.
func (sc *scanner) follow(w *watches, scan *catalog.Catalog) (grew bool) {
	if w.system == nil {
		return false
	}
	folders := scan.Folders()
	for _, file := range sc.trackedFiles() {
		folders = append(folders, withParents(scan.Root, filepath.Dir(file))...)
	}
	return w.follow(folders)
}

// withParents returns a path and the folders above it, as far as they are below root.
func withParents(root, path string) []string {
	return slices.DeleteFunc(slices.Collect(files.UpwardsWithin(root, path)), func(at string) bool { return at == root })
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// watches are the server's own watches on folders, for a client that offers none.
// The zero value watches nothing. One goroutine calls the methods.
type watches struct {
	system  *fsnotify.Watcher // nil if none is wanted, or the system has none to give
	watched map[string]bool   // false for a folder that is wanted and could not be watched
	warn    func(error)       // called for the first failure
	failed  bool              // the system has refused a watch
}

// startWatches reports each event to a scanner, until close.
func startWatches(sc *scanner, warn func(error)) *watches {
	w := &watches{warn: warn}
	system, err := fsnotify.NewWatcher()
	if err != nil {
		w.fail(err)
		return w
	}
	w.system = system
	go func() {
		for event := range system.Events {
			sc.noteChange(event.Name)
		}
	}()
	go func() {
		for range system.Errors {
			sc.rescan() // events were lost
		}
	}()
	return w
}

func (w *watches) close() {
	if w.system != nil {
		w.system.Close()
	}
}

// follow watches these folders and no others. It reports whether any is newly watched.
func (w *watches) follow(folders []string) (grew bool) {
	before := w.watched
	w.watched = make(map[string]bool, len(folders))
	for _, folder := range folders {
		w.watched[folder] = false
	}
	for folder := range before {
		if _, wanted := w.watched[folder]; !wanted {
			_ = w.system.Remove(folder) // a deleted folder has lost its watch already
		}
	}
	for folder := range w.watched {
		switch err := w.system.Add(folder); {
		case err == nil:
			w.watched[folder] = true
			grew = grew || !before[folder]
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && files.IsFolder(folder):
			w.fail(err)
		}
	}
	return grew
}

func (w *watches) fail(err error) {
	if w.failed {
		return
	}
	w.failed = true
	// The system words these two as a full disk and as too many open files.
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EMFILE) {
		err = errors.New("the system's limit on file watches is reached; on Linux, raise fs.inotify.max_user_watches and max_user_instances")
	}
	w.warn(err)
}
