package usage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/adapters/install"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// bytesAtOnce is how much of the logs is in memory together. A larger log is read alone.
const bytesAtOnce = 32 * files.MiB

var errNotASession = errors.New("it is not the log of a session")

// A Source says which logs are read, and how.
type Source struct {
	Paths []string // files and folders. If there are none, the hosts' own folders are searched.
	Host  string   // if set, other hosts' logs are left out
	Cache string   // a file, as from CacheFile, or "" to keep nothing
	// DataDir is the folder with the record of tokenstamp's compactions, or "" to go by the logs alone.
	DataDir string
	// Workers is how many logs are read at once. With 0 there is one for each core.
	Workers int
	// Progress, if set, is told what is being done and how many of its bytes are. Its calls do not overlap.
	Progress func(doing string, done, total int64)
}

// A Problem is what was wrong with a log.
type Problem struct {
	Path    string `json:"path"`
	Message string `json:"message"`
	Skipped bool   `json:"skipped"` // if not, the rest of the log counts
}

// A library is the digests of a source's logs, the oldest first.
type library struct {
	Source
	files    []logFile
	seen     map[string]bool // the real paths of those, and of the folders that were searched
	digests  []*digest
	problems []Problem
	ratios   map[string]Ratio // by model

	// What follows is known of the user's hosts beside their logs. It is empty for logs that are named by their paths, which may come from anywhere.

	folders  []string             // that were searched
	lastUses map[string]time.Time // by skill
	// installed has the hosts that have tokenstamp, and since when. The time is zero if no file tells it.
	installed map[string]time.Time
}

func (s Source) load(ctx context.Context) (*library, error) {
	l := &library{Source: s, seen: map[string]bool{}}
	if err := l.findLogs(); err != nil {
		return nil, err
	}
	cached := readCache(s.Cache)
	isChanged := cached.forgetDeleted(l.seen)
	var unread []logFile
	for _, file := range l.files {
		if d := cached[file.path]; d != nil && d.File == file.state {
			l.digests = append(l.digests, d)
		} else {
			unread = append(unread, file)
		}
	}

	var mu sync.Mutex // guards l, cached and isChanged
	err := s.eachLog(ctx, "Reading logs", unread, func(file logFile) {
		d, err := digestOf(file)
		isHarmless := err != nil && file.isHarmless(err)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			l.digests = append(l.digests, d)
			if file.state != (fileState{}) {
				cached[file.path], isChanged = d, true
			}
		case !isHarmless:
			l.problems = append(l.problems, Problem{Path: file.path, Message: err.Error(), Skipped: true})
		}
	})
	if isChanged {
		cached.write(s.Cache) // also after an interrupt, so that the next run goes on from here
	}
	if err != nil {
		return nil, err
	}
	l.digests = slices.DeleteFunc(l.digests, func(d *digest) bool { return s.Host != "" && d.Host != s.Host })
	l.arrange()
	return l, nil
}

// eachLog calls read for each file, on several cores, but with few large files at a time.
func (s Source) eachLog(ctx context.Context, doing string, files []logFile, read func(logFile)) error {
	var done, total int64
	for _, file := range files {
		total += file.state.Size
	}
	var mu sync.Mutex // guards done
	var group errgroup.Group
	group.SetLimit(cmp.Or(s.Workers, runtime.GOMAXPROCS(0)))
	memory := semaphore.NewWeighted(bytesAtOnce)
	largestFirst := func(a, b logFile) int { return cmp.Compare(b.state.Size, a.state.Size) }
	for _, file := range slices.SortedFunc(slices.Values(files), largestFirst) {
		weight := min(file.unpackedSize(), bytesAtOnce)
		if memory.Acquire(ctx, weight) != nil {
			break
		}
		group.Go(func() error {
			defer memory.Release(weight)
			read(file)
			mu.Lock()
			defer mu.Unlock()
			if done += file.state.Size; s.Progress != nil {
				s.Progress(doing, done, total)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

func digestOf(file logFile) (d *digest, err error) {
	err = withSession(file, func(session *adapters.Transcript, h host.Host) error {
		d = newDigest(session, h, file)
		return nil
	})
	return d, err
}

// buffers take one log after another, since fresh memory for each would add a fifth to the time.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// withSession reads a log. Its memory is used again afterwards, so use must clone what it keeps.
func withSession(file logFile, use func(*adapters.Transcript, host.Host) error) (err error) {
	// After a fault of ours in one log, the others still count and the language server lives.
	defer host.RecoverInto(&err)
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	data, err := file.readInto(buffer)
	if err != nil {
		return files.Cause(err)
	}
	session, err := adapters.Read(data, file.path, file.format)
	if errors.Is(err, adapters.ErrUnknown) {
		return errNotASession
	} else if err != nil {
		return err
	}
	for _, h := range hosts.All() {
		if h.Logs.Format == session.Format {
			return use(session, h)
		}
	}
	return errNotASession
}

// readInto leaves the buffer out for a pipe, and for a file so large that it should not stay in memory.
func (f logFile) readInto(buffer *bytes.Buffer) ([]byte, error) {
	if f.state.Size == 0 || f.state.Size > bytesAtOnce/4 {
		return files.Read(f.path, adapters.MaxSize)
	}
	file, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer.Reset()
	buffer.Grow(int(f.state.Size) + bytes.MinRead)
	_, err = buffer.ReadFrom(io.LimitReader(file, f.state.Size))
	return buffer.Bytes(), err
}

// arrange puts what was read in an order that does not depend on the cache or the cores, and compares the logs.
func (l *library) arrange() {
	// A fork begins when its parent does, and a parent that was left at the fork ends first.
	end := func(d *digest) int64 { return d.Steps[len(d.Steps)-1].Time }
	slices.SortFunc(l.digests, func(a, b *digest) int {
		return cmp.Or(cmp.Compare(a.Steps[0].Time, b.Steps[0].Time), cmp.Compare(end(a), end(b)), cmp.Compare(a.Path, b.Path))
	})
	for _, d := range l.digests {
		for _, note := range d.Notes {
			l.problems = append(l.problems, Problem{Path: d.Path, Message: note})
		}
	}
	slices.SortStableFunc(l.problems, func(a, b Problem) int { return cmp.Compare(a.Path, b.Path) })
	markCopies(l.digests)
	addUnlogged(l.digests)
	addPrices(l.digests)
	l.ratios = measureRatios(l.digests)
}

// A logFile is a file that may hold a session.
type logFile struct {
	path   string
	state  fileState
	format string // or "" to detect it
	// isNamed says that the user named the file itself, and not a folder.
	isNamed bool
}

// A fileState stands for a file's content. It is zero for a pipe, which is never cached.
type fileState struct{ Size, Modified int64 }

// unpackedSize guesses how much text a file holds.
func (f logFile) unpackedSize() int64 {
	const usualCompression = 5
	if unpackedName(f.path) != f.path {
		return usualCompression * f.state.Size
	}
	return f.state.Size
}

// unpackedName returns a path without the ending that compressing gave it.
func unpackedName(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path, ".zst"), ".gz")
}

// isHarmless reports whether a file that gave no session is not worth a warning. Hosts keep other JSON
// files beside their logs, and Claude Code leaves many logs that have only its own bookkeeping.
func (f logFile) isHarmless(err error) bool {
	if f.isNamed {
		return false
	}
	if !strings.Contains(filepath.Base(f.path), ".jsonl") {
		return errors.Is(err, errNotASession)
	}
	data, err := files.Read(f.path, files.MiB)
	if err != nil || bytes.Contains(data, []byte(`"usage"`)) {
		return false
	}
	for line := range bytes.Lines(data) {
		if len(bytes.TrimSpace(line)) > 0 && !json.Valid(line) {
			return false
		}
	}
	return true
}

// findLogs searches the paths or, if there are none, the hosts' own folders.
func (l *library) findLogs() error {
	if _, err := hosts.Find(l.Host); l.Host != "" && err != nil {
		return err
	}
	for _, path := range l.Paths {
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, files.Cause(err))
		}
		if info.IsDir() {
			l.walk(path, "", ".jsonl", ".json")
		} else {
			l.add(logFile{path: datadir.RealPath(path), isNamed: true}, info)
		}
	}
	if len(l.Paths) > 0 {
		return nil
	}
	target, err := install.NewTarget(false)
	if err != nil {
		return err
	}
	l.lastUses, l.installed = map[string]time.Time{}, map[string]time.Time{}
	for _, h := range hosts.All() {
		if l.Host == "" || l.Host == h.Name {
			l.addHost(h, target)
		}
	}
	return nil
}

func (l *library) addHost(h host.Host, target install.Target) {
	var status install.Status
	h.Setup.Inspect(&status, target)
	// Only the age of what was installed tells since when, and an upgrade renews that.
	for _, path := range status.Locations {
		var modified time.Time
		if info, err := os.Stat(path); err == nil {
			modified = info.ModTime()
		}
		l.installed[h.Name] = earlier(l.installed[h.Name], modified)
	}
	if h.Logs.LastUses != nil {
		maps.Copy(l.lastUses, h.Logs.LastUses(target))
	}
	if h.Logs.Folders != nil {
		for _, folder := range h.Logs.Folders(target) {
			l.folders = append(l.folders, folder)
			l.walk(folder, h.Logs.Format, ".jsonl")
		}
	}
}

// walk follows links, and enters each real folder once.
func (l *library) walk(folder, format string, endings ...string) {
	folder = datadir.RealPath(folder)
	if l.seen[folder] {
		return
	}
	l.seen[folder] = true
	entries, err := os.ReadDir(folder)
	l.note(folder, err)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		isLog := slices.Contains(endings, filepath.Ext(unpackedName(path)))
		if !entry.Type().IsRegular() {
			path = datadir.RealPath(path)
		} else if !isLog {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			l.note(path, err)
		case info.IsDir():
			l.walk(path, format, endings...)
		case isLog && info.Mode().IsRegular() && info.Size() > 0: // a host leaves an empty log when nothing was said
			l.add(logFile{path: path, format: format}, info)
		}
	}
}

func (l *library) note(path string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.problems = append(l.problems, Problem{Path: path, Message: files.Cause(err).Error(), Skipped: true})
	}
}

func (l *library) add(file logFile, info fs.FileInfo) {
	if info.Mode().IsRegular() {
		file.state = fileState{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	}
	if !l.seen[file.path] {
		l.seen[file.path], l.files = true, append(l.files, file)
	}
}

// cacheFormat changes whenever the same log would give another digest.
const cacheFormat = 3

// CacheFile returns where the user's digests are kept, or "" if there is no such place.
func CacheFile() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "tokenstamp", "usage")
}

// A cache has digests by the path of their log. It only saves time, so
// one that is damaged, from another release or not writable is no error.
type cache map[string]*digest

func cacheHeader(body []byte) string {
	return fmt.Sprintf("tokenstamp %s usage cache %d %08x", show.Version, cacheFormat, crc32.ChecksumIEEE(body))
}

func readCache(path string) cache {
	data, _ := os.ReadFile(path)
	header, body, _ := bytes.Cut(data, []byte("\n"))
	if string(header) != cacheHeader(body) {
		return cache{}
	}
	c, decoder := cache{}, gob.NewDecoder(bytes.NewReader(body))
	for d := new(digest); decoder.Decode(d) == nil; d = new(digest) {
		c[d.Path] = d
	}
	return c
}

// forgetDeleted drops the digests of logs that are gone, and reports whether there were any.
func (c cache) forgetDeleted(found map[string]bool) bool {
	before := len(c)
	maps.DeleteFunc(c, func(path string, _ *digest) bool {
		if found[path] {
			return false
		}
		_, err := os.Stat(path)
		return err != nil
	})
	return len(c) < before
}

func (c cache) write(path string) {
	if path == "" || os.MkdirAll(filepath.Dir(path), datadir.FolderMode) != nil {
		return
	}
	_ = files.ReplaceWith(path, datadir.FileMode, func(w io.Writer) error {
		var body bytes.Buffer
		encoder := gob.NewEncoder(&body)
		for _, d := range c { // one by one, since gob makes a copy of each value
			if err := encoder.Encode(d); err != nil {
				return err
			}
		}
		_, err := io.Copy(w, io.MultiReader(strings.NewReader(cacheHeader(body.Bytes())+"\n"), &body))
		return err
	})
}
