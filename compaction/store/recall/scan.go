package recall

import (
	"bytes"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
)

// A candidate is a stored text with some word of a query in it.
type candidate struct {
	entry   packs.Entry
	origin  *packs.Origin
	time    string  // of storing, as the pack has it
	bytes   int     // of the text
	tallies []tally // for each word
	isEcho  bool    // it is an answer of recall, and so repeats other texts

	grade grade
	isOwn bool // it is of the session that searches
	score float64
}

// A scan is what reading some packs found.
type scan struct {
	candidates []*candidate
	texts      int // that were read
	bytes      int
	problems   []error
}

// scanPacks reads the packs whose origins are within a scope, on all cores. There
// is no index of words to keep up: reading is fast enough, and finds parts of words too.
func scanPacks(folder *packs.Folder, q *query, within func(packs.Origin) bool) (*scan, error) {
	numbers, err := folder.NumbersWithin(within)
	if err != nil {
		return nil, err
	}
	index, err := folder.IndexOf(numbers)
	if err != nil {
		return nil, err
	}
	byPack := index.Entries.ByPack()

	scans := make([]scan, runtime.GOMAXPROCS(0))
	var next atomic.Int64
	var workers sync.WaitGroup
	for i := range scans {
		workers.Go(func() {
			s, scanner := &scans[i], new(packs.Scanner)
			for n := next.Add(1); n <= int64(len(numbers)); n = next.Add(1) {
				pack, err := folder.Open(numbers[n-1])
				if err == nil {
					if origin := pack.Origin(); within(origin) {
						err = scanner.Scan(pack, index.Complete(pack, byPack[numbers[n-1]]), s.visitor(q, &origin))
					}
					pack.Close()
				}
				// A pack may expire during a search.
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					s.problems = append(s.problems, err)
				}
			}
		})
	}
	workers.Wait()

	var all scan
	for _, s := range scans {
		all.candidates, all.problems = append(all.candidates, s.candidates...), append(all.problems, s.problems...)
		all.texts, all.bytes = all.texts+s.texts, all.bytes+s.bytes
	}
	return &all, nil
}

func (s *scan) visitor(q *query, origin *packs.Origin) func(packs.Entry, packs.Fields) {
	tallies := make([]tally, len(q.words))
	return func(e packs.Entry, record packs.Fields) {
		// A hook stores such a collection of messages so that one id gives them all. Each is also stored on its own.
		if len(record.Label) > 0 && string(record.Role) == string(compaction.RoleSystem) {
			return
		}
		s.texts, s.bytes = s.texts+1, s.bytes+len(record.Text)
		clear(tallies)
		if q.count(record, tallies, false) {
			q.count(record, tallies, true)
			s.candidates = append(s.candidates, &candidate{
				entry: e, origin: origin, time: string(record.Time), bytes: len(record.Text),
				tallies: slices.Clone(tallies), isEcho: isRecall(record.Label),
			})
		}
	}
}

// count tallies the fillers of a query, or its other words, and reports whether any matches.
func (q *query) count(record packs.Fields, tallies []tally, fillers bool) (found bool) {
	for i := range q.words {
		if w, t := &q.words[i], &tallies[i]; w.isFiller == fillers {
			w.count(record.Label, t)
			t.inLabel = t.best
			w.count(record.Text, t)
			found = found || t.count > 0
		}
	}
	return found
}

func isRecall(label []byte) bool {
	tool, _, _ := bytes.Cut(label, []byte(" "))
	return activity.IsRecall(string(tool)) || bytes.Contains(label, []byte("tokenstamp recall "))
}
