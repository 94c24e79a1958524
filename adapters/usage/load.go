package usage

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// bytesAtOnce is how much of the logs is in memory together. A larger log is read alone.
const bytesAtOnce = 64 * files.MiB

var errNotASession = errors.New("it is not the log of a session")

// A Source says which logs are read, and how.
type Source struct {
	Paths []string // files and folders. If there are none, the hosts' own folders are searched.
	Host  string   // if set, other hosts' logs are left out
	Cache string   // a file, as from CacheFile, or "" to keep nothing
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
	digests  []*digest
	problems []Problem
	ratios   map[string]Ratio // by model
}

func (s Source) load(ctx context.Context) (*library, error) {
	known := hosts.All()
	if s.Host != "" {
		only, err := hosts.Find(s.Host)
		if err != nil {
			return nil, err
		}
		known = []host.Host{only}
	}
	found, err := findLogs(s.Paths, known)
	if err != nil {
		return nil, err
	}
	l := &library{problems: found.problems}
	cached := readCache(s.Cache)
	isChanged := cached.forgetDeleted(found.seen)
	var unread []logFile
	for _, file := range found.files {
		if d := cached[file.path]; d != nil && d.File == file.state {
			l.digests = append(l.digests, d)
		} else {
			unread = append(unread, file)
		}
	}

	var mu sync.Mutex // guards l, cached and isChanged
	err = s.eachLog(ctx, "Reading logs", unread, func(file logFile) {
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
			l.problems = append(l.problems, Problem{file.path, strings.TrimPrefix(err.Error(), file.path+": "), true})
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
	// After a fault of ours in one log, the others still count and the language server lives.
	defer host.RecoverInto(&err)
	session, h, err := readSession(file)
	if err != nil {
		return nil, err
	}
	d = newDigest(session, h)
	d.Path, d.File = file.path, file.state
	return d, nil
}

func readSession(file logFile) (*adapters.Transcript, host.Host, error) {
	session, err := adapters.ReadFile(file.path, file.format)
	if errors.Is(err, adapters.ErrUnknown) {
		err = errNotASession
	}
	if err != nil {
		return nil, host.Host{}, err
	}
	for _, h := range hosts.All() {
		if h.Logs.Format == session.Format {
			return session, h, nil
		}
	}
	return nil, host.Host{}, errNotASession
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
			l.problems = append(l.problems, Problem{d.Path, note, false})
		}
	}
	slices.SortStableFunc(l.problems, func(a, b Problem) int { return cmp.Compare(a.Path, b.Path) })
	markCopies(l.digests)
	l.ratios = measureRatios(l.digests)
}

// markCopies leaves one step to stand for each request. A fork copies its parent's, at times with the figures
// zeroed or with its own time, so the fullest stands, and of equals the one in the oldest log.
func markCopies(digests []*digest) {
	originals := map[uint64]*step{}
	for _, d := range digests {
		for i := range d.Steps {
			s := &d.Steps[i]
			switch other := originals[s.Request]; {
			case s.Request == 0 || s.IsCopy:
			case other == nil:
				originals[s.Request] = s
			case s.Billed.Total() > other.Billed.Total():
				originals[s.Request], other.IsCopy = s, true
			default:
				s.IsCopy = true
			}
		}
	}
}
