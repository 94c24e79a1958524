package lsp

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

const (
	// settleTime lets a burst of events, such as a branch switch, end in one scan.
	settleTime = 40 * time.Millisecond
	// pollInterval is the time between scans while some folder cannot be watched.
	pollInterval = 2 * time.Second
)

// A watcher loads a catalog, and again after every change on disk. Events only say
// when to scan: they are too patchy, across renames and systems, to say what changed.
type watcher struct {
	scans chan *catalog.Catalog // closed after stop
	stop  context.CancelFunc
	dirty chan struct{}
	warn  func(error) // called for the first failure to watch

	// The rest belongs to the goroutine.
	system  *fsnotify.Watcher // nil if the system has none to give
	watched map[string]bool
	failed  bool
}

func watch(ctx context.Context, options catalog.Options, warn func(error)) *watcher {
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{scans: make(chan *catalog.Catalog), stop: stop, dirty: make(chan struct{}, 1), warn: warn}
	go w.run(ctx, options)
	return w
}

// rescan asks for a scan soon.
func (w *watcher) rescan() {
	select {
	case w.dirty <- struct{}{}:
	default:
	}
}

func (w *watcher) run(ctx context.Context, options catalog.Options) {
	defer close(w.scans)
	system, err := fsnotify.NewWatcher()
	if err != nil {
		w.fail(err)
	} else {
		w.system = system
		defer system.Close()
		go w.listen()
	}

	var last *catalog.Catalog
	var folders []string
	for {
		started := time.Now()
		// A folder that was replaced needs a new watch before it is read, or a change could fall between the two.
		w.follow(folders)
		if last == nil {
			last, err = catalog.Load(options)
		} else {
			last, err = last.Reload()
		}
		scan := last
		if err != nil {
			scan = catalog.Open(options.Root) // the root is gone, perhaps for a moment
		}
		folders = scan.Folders()
		if grew := w.follow(folders); grew {
			w.rescan()
		}
		took := time.Since(started)
		select {
		case w.scans <- scan:
		case <-ctx.Done():
			return
		}
		if !w.await(ctx, took, w.failed || err != nil) {
			return
		}
	}
}

// await returns when the next scan is due, or false if there is none. It rests for as
// long as the last one took, so that a large and busy tree cannot keep a core occupied.
func (w *watcher) await(ctx context.Context, took time.Duration, poll bool) bool {
	var due <-chan time.Time
	if poll {
		due = time.After(max(pollInterval, 10*took))
	}
	rested := time.After(took)
	select {
	case <-w.dirty:
	case <-due:
	case <-ctx.Done():
		return false
	}
	for _, pause := range []<-chan time.Time{time.After(settleTime), rested} {
		select {
		case <-pause:
		case <-ctx.Done():
			return false
		}
	}
	select {
	case <-w.dirty: // the coming scan covers it
	default:
	}
	return true
}

// listen turns events into requests for a scan, until the system's watcher is closed.
func (w *watcher) listen() {
	for {
		select {
		case event, ok := <-w.system.Events:
			if !ok {
				return
			}
			if matters(event) {
				w.rescan()
			}
		case _, ok := <-w.system.Errors:
			if !ok {
				return
			}
			w.rescan() // events were lost
		}
	}
}

// matters is false for a write outside any skill, such as to a log beside skills/.
func matters(event fsnotify.Event) bool {
	if event.Op != fsnotify.Write || filepath.Base(event.Name) == catalog.ConfigName {
		return true
	}
	for folder := filepath.Dir(event.Name); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if exists(filepath.Join(folder, skill.FileName)) {
			return true
		}
	}
	return false
}

// follow watches these folders and no others. It reports whether any is newly watched.
func (w *watcher) follow(folders []string) (grew bool) {
	if w.system == nil {
		return false
	}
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
	for _, folder := range folders {
		switch err := w.system.Add(folder); {
		case err == nil:
			w.watched[folder] = true
			grew = grew || !before[folder]
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && isFolder(folder):
			w.fail(err)
		}
	}
	return grew
}

func (w *watcher) fail(err error) {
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
