// Package packs reads and writes the files of the store: packs, which hold the texts, and an
// index that says where each text is. The packs are the truth. Whatever the index lacks is found
// in them again. Package store decides what to keep, and docs/data.md describes the format.
package packs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/natefinch/atomic"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

const (
	folderName = "recall"
	indexName  = "index"
	packSuffix = ".pack"
)

// A Folder is the part of a data folder that holds the packs. Goroutines may share one.
// Reading takes no lock and writes nothing. A method that writes needs the lock that Lock takes.
type Folder struct {
	dataDir string

	mu     sync.Mutex // guards cached
	cached *Snapshot
}

// In returns the folder of packs in a data folder. It does not touch the disk.
func In(dataDir string) *Folder { return &Folder{dataDir: dataDir} }

func (f *Folder) path(name string) string { return filepath.Join(f.dataDir, folderName, name) }

// PackPath returns the path of the pack with a number.
func (f *Folder) PackPath(number uint64) string { return f.path(packName(number)) }

// IndexPath returns the path of the index.
func (f *Folder) IndexPath() string { return f.path(indexName) }

func packName(number uint64) string { return fmt.Sprintf("%08d%s", number, packSuffix) }

func parsePackName(name string) (uint64, bool) {
	digits, ok := strings.CutSuffix(name, packSuffix)
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, ok && err == nil && isPackNumber(number)
}

// names lists the folder, which need not exist.
func (f *Folder) names() ([]string, error) {
	dir, err := os.Open(f.path(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// numbers returns the numbers of the packs, in no order.
func (f *Folder) numbers() ([]uint64, error) {
	names, err := f.names()
	var numbers []uint64
	for _, name := range names {
		if number, ok := parsePackName(name); ok {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}

func (f *Folder) files() (map[uint64]fs.FileInfo, error) {
	numbers, err := f.numbers()
	files := make(map[uint64]fs.FileInfo, len(numbers))
	for _, number := range numbers {
		if info, err := os.Stat(f.PackPath(number)); err == nil {
			files[number] = info
		}
	}
	return files, err
}

// Lock waits to be the only writer, and clears up after one that was killed.
func (f *Folder) Lock() (unlock func(), err error) {
	unlock, err = datadir.Lock(f.dataDir, folderName)
	if err != nil {
		return nil, err
	}
	names, _ := f.names()
	for _, name := range names {
		// A temporary file has the name of its target, and then digits.
		target := strings.TrimRight(name, "0123456789")
		if _, isPack := parsePackName(target); target != name && (isPack || target == indexName) {
			_ = os.Remove(f.path(name))
		}
	}
	return unlock, nil
}

// WritePack stores records as a new pack, whole or not at all, and returns their entries.
func (f *Folder) WritePack(number uint64, origin Origin, records []Record) (Index, error) {
	data, entries := encodePack(number, origin, records)
	return entries, atomic.WriteFile(f.PackPath(number), bytes.NewReader(data))
}

// Extend makes the index on disk hold the entries of a snapshot, and then more.
func (f *Folder) Extend(current *Snapshot, more Index) error {
	if current.isMended {
		return f.Replace(slices.Concat(current.Entries, more))
	}
	return datadir.AppendAt(f.IndexPath(), current.Entries.Bytes(), more.encode())
}

// Replace makes entries the whole index.
func (f *Folder) Replace(entries Index) error {
	return atomic.WriteFile(f.IndexPath(), bytes.NewReader(entries.encode()))
}
