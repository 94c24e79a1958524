package dashboard

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/runs"
	"github.com/tokenstamp/tokenstamp/compaction/settings"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A runList serves the page its data. It reads a history file again only when that has changed.
type runList struct {
	dataDir string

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
	var known []map[string]string
	for _, h := range hosts.All() {
		known = append(known, map[string]string{"name": h.Name, "title": h.Title})
	}
	reply(w, http.StatusOK, map[string]any{"dataDir": rs.dataDir, "dataDirFlag": dataDirFlag(rs.dataDir), "hosts": known, "runs": all})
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
	for i, d := range found.Decisions {
		// Older records have only the start of the input, which most often has the subject in it.
		if d.Subject == "" {
			found.Decisions[i].Subject = activity.Subject([]byte(d.InputPreview))
		}
	}
	reply(w, http.StatusOK, found)
}

// charsPerToken is save-token-jev's estimate. Its records have only characters.
const charsPerToken = 4

// A run is a record without its decisions. The page's type Run describes the same fields.
type run struct {
	ID        string    `json:"id"`
	CreatedAt time.Time `json:"createdAt"`
	Host      string    `json:"host"`
	Project   string    `json:"project"`
	SessionID string    `json:"sessionId"`
	Trigger   string    `json:"trigger"`
	Fallback  string    `json:"fallback"`
	Skipped   bool      `json:"skipped"` // the fallback is why nobody compacted
	Imported  bool      `json:"imported"`
	Restores  bool      `json:"restores"`
	// HandOverReason is why a run that could have replaced the history added to the host's summary instead.
	HandOverReason string `json:"handOverReason"`
	// In a run that restores, these are what was restored and what was left out. After a fallback they are zero.
	Kept runs.Size `json:"kept"`
	Cut  runs.Size `json:"cut"`
	// Unscored is how many of the tokens left out belong to no decision.
	Unscored int       `json:"unscored"`
	Tools    []toolCut `json:"tools"`
}

// A toolCut is what one run cut from the results of one tool.
type toolCut struct {
	Name    string `json:"name"`
	Results int    `json:"results"`
	Tokens  int    `json:"tokens"`
	Chars   int    `json:"chars"`
}

func summarize(id string, record runs.Record) run {
	r := run{
		ID:        id,
		CreatedAt: record.CreatedAt,
		Host:      record.Host,
		Project:   record.Project,
		SessionID: record.SessionID,
		Trigger:   record.Trigger,
		Skipped:   record.Skipped(),
		Imported:  record.Imported,
		Restores:  record.Restores(),
	}
	if record.Fallback != "" && !r.Restores {
		r.Fallback = redact.Text(record.Fallback)
		return r // whatever we had decided, the host did not use it
	}
	r.HandOverReason = redact.Text(record.Fallback)
	stats := record.Stats
	r.Kept = runs.Size{Tokens: stats.TokensAfter, Chars: stats.CharsAfter}
	r.Cut = runs.Size{Tokens: stats.TokensBefore - stats.TokensAfter, Chars: stats.CharsBefore - stats.CharsAfter}
	r.Tools = cutsByTool(record.Decisions)
	switch {
	case record.Imported:
		r.estimateTokens()
	case r.Restores:
		r.Kept, r.Cut = record.Restored, record.LeftOut
		r.Unscored = r.Cut.Tokens
		for _, tool := range r.Tools {
			r.Unscored = max(0, r.Unscored-tool.Tokens)
		}
	}
	return r
}

func cutsByTool(decisions []compaction.Decision) []toolCut {
	var cuts []toolCut
	places := map[string]int{}
	for _, d := range decisions {
		if d.Action == compaction.Keep {
			continue
		}
		i, ok := places[d.Name]
		if !ok {
			i = len(cuts)
			places[d.Name] = i
			cuts = append(cuts, toolCut{Name: d.Name})
		}
		cuts[i].Results++
		cuts[i].Tokens += d.SavedTokens
		cuts[i].Chars += d.SavedChars
	}
	return cuts
}

func (r *run) estimateTokens() {
	r.Kept.Tokens = r.Kept.Chars / charsPerToken
	r.Cut.Tokens = r.Cut.Chars / charsPerToken
	for i, tool := range r.Tools {
		r.Tools[i].Tokens = tool.Chars / charsPerToken
	}
}

// dataDirFlag returns what a command must end in to read a data folder. The user's
// shell may or may not have our variables, so the folder goes unnamed only if it is found either way.
func dataDirFlag(dataDir string) string {
	usual, _ := datadir.Default()
	configured, _ := settings.DataDir(nil)
	if dataDir == usual && configured == usual {
		return ""
	}
	if runtime.GOOS == "windows" {
		return " --data-dir '" + strings.ReplaceAll(dataDir, "'", "''") + "'" // for PowerShell
	}
	quoted, _ := syntax.Quote(dataDir, syntax.LangBash) // fails only on a NUL, which no path has
	return " --data-dir " + quoted
}
