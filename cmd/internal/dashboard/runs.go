package dashboard

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/compaction/runs"
)

// A runList serves the page its data. It reads a history file again only when that has changed.
type runList struct {
	dataDir string
	hosts   Hosts

	mu     sync.Mutex
	byFile map[runs.File][]run // guarded by mu
}

// serveAll sends a summary of every run, unless the page has them as they are.
func (rs *runList) serveAll(w http.ResponseWriter, r *http.Request) {
	files, err := runs.Files(rs.dataDir)
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	tag := strconv.Quote(fingerprint(fmt.Sprint(rs.dataDir, files)))
	w.Header().Set("ETag", tag)
	if r.Header.Get("If-None-Match") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	all, err := rs.load(files)
	if err != nil {
		fail(w, http.StatusInternalServerError, err.Error())
		return
	}
	reply(w, http.StatusOK, map[string]any{"dataDir": rs.dataDir, "hosts": rs.hosts.Known, "hasUsage": rs.hosts.Usage != nil, "runs": all})
}

func (rs *runList) load(files []runs.File) ([]run, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	loaded := make([][]run, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		if known, ok := rs.byFile[file]; ok {
			loaded[i] = known
			continue
		}
		group.Go(func() error {
			return file.Scan(0, func(offset int64, record runs.Record) bool {
				loaded[i] = append(loaded[i], summarize(runID(file, offset, record), record))
				return true
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	rs.byFile = map[runs.File][]run{}
	for i, file := range files {
		rs.byFile[file] = loaded[i]
	}
	seen := runs.Imports{}
	isRepeat := func(r run) bool { return r.Imported && seen.IsRepeat(r.CreatedAt, r.SessionID) }
	return slices.DeleteFunc(slices.Concat(loaded...), isRepeat), nil
}

// runID names a file, the offset of a line, and the run there. After the
// history is deleted, another run can take the same place in the same file.
func runID(file runs.File, offset int64, record runs.Record) string {
	which := fingerprint(fmt.Sprint(record.CreatedAt.UnixNano(), record.SessionID))
	return fmt.Sprintf("%s-%d-%.8s", fingerprint(file.Path), offset, which)
}

// serveOne sends the whole record of a run.
func (rs *runList) serveOne(w http.ResponseWriter, r *http.Request) {
	id := r.URL.Query().Get("id")
	prefix, rest, _ := strings.Cut(id, "-")
	digits, _, _ := strings.Cut(rest, "-")
	offset, _ := strconv.ParseInt(digits, 10, 64)
	files, _ := runs.Files(rs.dataDir)
	var found *runs.Record
	if i := slices.IndexFunc(files, func(f runs.File) bool { return fingerprint(f.Path) == prefix }); i >= 0 {
		_ = files[i].Scan(offset, func(at int64, record runs.Record) bool {
			if runID(files[i], at, record) == id {
				found = &record
			}
			return false
		})
	}
	if found == nil {
		fail(w, http.StatusNotFound, "this run is no longer in the history")
		return
	}
	mask(found)
	reply(w, http.StatusOK, newDetail(*found, rs.dataDir))
}
