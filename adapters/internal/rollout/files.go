package rollout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/unpack"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const (
	// maxSize limits the files of one thread together.
	maxSize = 512 * files.MiB
	// maxChain limits how many files a thread may span. It also ends a circle.
	maxChain = 1000
	// tailSize is how much of a file EndsInWork reads.
	tailSize = 256 << 10
)

// Read returns the thread whose newest file is at path.
func Read(path string) (*Log, error) {
	data, err := readFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	if !Sniff(data) {
		return nil, fmt.Errorf("%s is not a Codex rollout", path)
	}
	log, err := Parse(data, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return log, nil
}

// A piece is the part of a file that belongs to a thread.
type piece struct {
	path       string
	data       []byte
	endOrdinal int64
}

// Parse is Read for a file that has been read. A revert or a fork starts a file that only names
// the one with the earlier turns, which is looked for near path. Without a path, data is all there is.
func Parse(data []byte, path string) (*Log, error) {
	log := &Log{}
	chain := []piece{{path, data, math.MaxInt64}}
	if path != "" {
		chain, log.gap = followBases(chain[0])
	}
	for i, p := range slices.Backward(chain) {
		notes, err := rawjson.Lines(p.data, func(record gjson.Result) {
			if i == 0 || record.Get("ordinal").Int() < p.endOrdinal {
				log.add(record, i > 0)
			}
		})
		if err != nil && i > 0 {
			return nil, fmt.Errorf("it continues %s: %w", p.path, err)
		} else if err != nil {
			return nil, err
		}
		for _, note := range notes {
			if i > 0 {
				note += " that it continues, " + p.path
			}
			log.Notes = append(log.Notes, note)
		}
	}
	log.Used = log.usedByLastWork()
	return log, nil
}

// followBases returns the pieces of a thread, the newest first, as far back as they can be read.
func followBases(newest piece) ([]piece, error) {
	chain := []piece{newest}
	for room := maxSize - len(newest.data); ; {
		last := chain[len(chain)-1]
		base := firstRecord(last.data).Get("payload.history_base")
		if !base.IsObject() {
			return chain, nil
		}
		id := base.Get("thread_id").Str
		earlier, err := readBase(last.path, base, room)
		if err == nil && (len(chain) == maxChain || slices.ContainsFunc(chain, func(p piece) bool { return p.path == earlier.path })) {
			err = fmt.Errorf("the files form a circle, or there are more than %d", maxChain)
		}
		if err != nil {
			return chain, fmt.Errorf("the earlier turns are in the rollout of thread %q: %w", id, err)
		}
		chain = append(chain, earlier)
		room -= len(earlier.data)
	}
}

func readBase(from string, base gjson.Result, room int) (piece, error) {
	path, err := findThread(from, base.Get("thread_id").Str)
	if err != nil {
		return piece{}, err
	}
	data, err := readFile(path, int64(room))
	if err != nil {
		return piece{}, err
	}
	// The offset no longer holds in a copy with other line endings, but the ordinal does.
	p := piece{path, data, math.MaxInt64}
	if end := base.Get("end_byte_offset").Int(); end > 0 && end <= int64(len(data)) && data[end-1] == '\n' {
		p.data = data[:end]
	}
	if end := base.Get("end_ordinal_exclusive"); end.Exists() {
		p.endOrdinal = end.Int()
	}
	return p, nil
}

// findThread looks beside a file, and then in the folders where Codex keeps threads by day or archives them.
func findThread(near, id string) (string, error) {
	near, err := filepath.Abs(near)
	if err != nil {
		return "", err
	}
	dirs := []string{filepath.Dir(near)}
	if home, ok := codexHomeOf(near); ok {
		days, _ := fs.Glob(os.DirFS(home), "sessions/*/*/*")
		for _, dir := range slices.Backward(append([]string{"archived_sessions"}, days...)) {
			dirs = append(dirs, filepath.Join(home, dir))
		}
	}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if id != "" && strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".zst"), id+".jsonl") {
				return filepath.Join(dir, entry.Name()), nil
			}
		}
	}
	return "", errors.New("it is neither in the same folder nor among Codex's sessions")
}

func codexHomeOf(path string) (string, bool) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := filepath.Base(dir); name == "sessions" || name == "archived_sessions" {
			return filepath.Dir(dir), true
		}
	}
	return "", false
}

func readFile(path string, limit int64) ([]byte, error) {
	data, err := files.Read(path, limit)
	if err != nil {
		return nil, err
	}
	if data, err = unpack.Text(data, limit); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// EndsInWork reports whether the end of a file shows that the model has worked since the last
// compaction. That settles most resumed threads at once, however long. If it is false, Read can tell.
func EndsInWork(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return false
	}
	start := max(0, info.Size()-tailSize)
	tail, _ := io.ReadAll(io.NewSectionReader(f, start, tailSize))
	// The first line may lack its beginning.
	for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))[1:]) {
		record := rawjson.Parse(line)
		switch kind := record.Get("type").Str; {
		case kind == CompactedRecord, record.Get("payload.type").Str == rollbackEvent:
			return false
		case kind == ItemRecord && !record.Get("metadata.compaction_output").Bool() && (Item{record.Get("payload")}).IsWork():
			return true
		}
	}
	return false
}
