package runs

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// importedHost is the only host for which save-token-jev kept a history. It names the folder too.
const importedHost = "codex"

// A File holds records. Two equal values stand for the same content.
type File struct {
	Path     string
	Size     int64
	Modified time.Time
	imported bool
}

// Files returns the history files of a data folder: save-token-jev's, then ours from the oldest day on.
func Files(dir string) ([]File, error) {
	if err := datadir.Check(dir); err != nil {
		return nil, err
	}
	days, err := dayFiles(dir)
	return append(importedFiles(dir), days...), err
}

func dayFiles(dir string) ([]File, error) {
	days, err := datadir.HistoryDays(dir)
	var files []File
	for _, day := range days {
		files = append(files, File{Path: filepath.Join(dir, datadir.HistoryFolder, day.Name()), Size: day.Size(), Modified: day.ModTime()})
	}
	return files, err
}

// importedFiles looks in dir and, for a user who chose no folder, where save-token-jev wrote by default.
func importedFiles(dir string) []File {
	dirs := []string{dir}
	if usual, _ := datadir.Default(); dir == usual {
		dirs = append(dirs, filepath.Join(os.TempDir(), "save-token-jev"))
	}
	var files []File
	for _, dir := range dirs {
		path := filepath.Join(dir, importedHost, "history.jsonl")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, File{Path: path, Size: info.Size(), Modified: info.ModTime(), imported: true})
		}
	}
	return files
}

// Scan calls visit with each record from a byte offset on, and the offset of its line,
// until visit returns false. It skips lines that are no records, such as one being written.
func (f File) Scan(offset int64, visit func(offset int64, record Record) bool) error {
	file, err := os.Open(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil // evicted since it was listed
	case f.imported && errors.Is(err, fs.ErrPermission):
		return nil // another user's, in the temporary folder that all share
	case err != nil:
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64), 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return err
		}
		record, ok := f.decode(line)
		if ok && !visit(offset, record) || err == io.EOF {
			return nil
		}
		offset += int64(len(line))
	}
}

func (f File) decode(line []byte) (Record, bool) {
	var record Record
	_, line = files.CutMark(line)
	if err := readJSON(line, &record); err != nil || record.Version != version {
		return Record{}, false
	}
	if f.imported {
		record.Imported = true
		record.Host = cmp.Or(record.Host, importedHost)
	}
	record.Trigger = cmp.Or(record.Trigger, "unknown")
	return record, !record.CreatedAt.IsZero()
}

// Imports is a set of save-token-jev's runs. Its history can be both in its own folder and, as a copy, in ours.
type Imports map[importedRun]bool

type importedRun struct {
	createdAt int64
	session   string
}

// IsRepeat adds a run to the set, and reports whether it was there already.
func (seen Imports) IsRepeat(createdAt time.Time, session string) bool {
	run := importedRun{createdAt.UnixNano(), session}
	isRepeat := seen[run]
	seen[run] = true
	return isRepeat
}

// Read returns every record once, the oldest first.
func Read(dir string) ([]Record, error) {
	files, err := Files(dir)
	if err != nil {
		return nil, err
	}
	var records []Record
	seen := Imports{}
	for _, file := range files {
		err := file.Scan(0, func(_ int64, record Record) bool {
			if !record.Imported || !seen.IsRepeat(record.CreatedAt, record.SessionID) {
				records = append(records, record)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(records, func(a, b Record) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return records, nil
}

// Last returns the newest record of our own for a host, if there is one that can be read.
func Last(dir, host string) (last Record, found bool) {
	days, _ := dayFiles(dir)
	for _, day := range slices.Backward(days) {
		_ = day.Scan(0, func(_ int64, record Record) bool {
			if record.Host == host {
				last, found = record, true
			}
			return true
		})
		if found {
			break
		}
	}
	return last, found
}
