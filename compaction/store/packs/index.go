package packs

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

const (
	// IDDigits is the length of an id.
	IDDigits = 15
	// EntryBytes is the size of an entry on disk: four little-endian numbers.
	EntryBytes = 32

	idCount = 1e15
	// tooLarge is beyond the number and the size of any pack.
	tooLarge = 1 << 48
)

// An Entry says which bytes of which pack hold a record.
type Entry struct{ ID, Pack, Offset, Size uint64 }

func (e Entry) end() uint64 { return e.Offset + e.Size }

// isPossible is false for the zeros or the noise that a failing disk leaves.
func (e Entry) isPossible() bool {
	return e.ID < idCount && isPackNumber(e.Pack) && e.Offset < tooLarge && e.Size > IDDigits && e.Size < tooLarge
}

func isPackNumber(number uint64) bool { return number > 0 && number < tooLarge }

// An Index lists entries in the order of storing. Several may have one id, as when two
// sessions cut the same text. An entry outlives its pack, and so tells an expired id from an unknown one.
type Index []Entry

// ParseID returns the number that an id stands for.
func ParseID(id string) (uint64, bool) {
	number, err := strconv.ParseUint(id, 10, 64)
	return number, err == nil && len(id) == IDDigits
}

// A Snapshot is the index at one moment. Nobody may change it.
type Snapshot struct {
	Entries Index

	file       fs.FileInfo // nil if there was none
	hasNoise   bool        // the file has entries that are not possible, so it may lack any other
	isComplete bool        // the entries were compared with the packs
	isMended   bool        // and they are no longer those of the file
}

// Index returns the index as it is on disk. Until that changes, it returns the same snapshot.
func (f *Folder) Index() (*Snapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.load()
}

func (f *Folder) load() (*Snapshot, error) {
	info, _ := os.Stat(f.IndexPath())
	if f.cached != nil && isUnchanged(f.cached.file, info) {
		return f.cached, nil
	}
	snapshot, err := f.readIndex(info, nil)
	if err == nil {
		f.cached = snapshot
	}
	return snapshot, err
}

// IndexOf returns only the entries of some packs, which is faster than Index if they are few.
func (f *Folder) IndexOf(numbers []uint64) (*Snapshot, error) {
	isWanted := make(map[uint64]bool, len(numbers))
	for _, number := range numbers {
		isWanted[number] = true
	}
	return f.readIndex(nil, isWanted)
}

// readIndex leaves out entries that are not possible, a last one that is not whole, and those of packs that are not wanted. Nil wants all.
func (f *Folder) readIndex(info fs.FileInfo, isWanted map[uint64]bool) (*Snapshot, error) {
	if err := datadir.Check(f.dataDir); err != nil {
		return nil, err
	}
	s := &Snapshot{file: info}
	file, err := os.Open(f.IndexPath())
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info != nil {
		s.Entries = make(Index, 0, info.Size()/EntryBytes)
	}

	var pack uint64 // of the entry before, which is nearly always the same
	keep := false
	for chunk := make([]byte, 2048*EntryBytes); err == nil; {
		var n int
		n, err = io.ReadFull(file, chunk)
		for data := chunk[:n]; len(data) >= EntryBytes; data = data[EntryBytes:] {
			e := decodeEntry(data)
			if e.Pack != pack {
				pack, keep = e.Pack, isWanted == nil || isWanted[e.Pack]
			}
			if !e.isPossible() {
				s.hasNoise = true
			} else if keep {
				s.Entries = append(s.Entries, e)
			}
		}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	return s, nil
}

// isUnchanged may miss nothing that a writer does: it makes the index longer, or replaces it.
func isUnchanged(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func decodeEntry(data []byte) Entry {
	order := binary.LittleEndian
	return Entry{order.Uint64(data), order.Uint64(data[8:]), order.Uint64(data[16:]), order.Uint64(data[24:])}
}

func (x Index) encode() []byte {
	data := make([]byte, 0, x.Bytes())
	for _, e := range x {
		for _, number := range [...]uint64{e.ID, e.Pack, e.Offset, e.Size} {
			data = binary.LittleEndian.AppendUint64(data, number)
		}
	}
	return data
}

// Bytes returns the size of the entries on disk.
func (x Index) Bytes() int64 { return int64(len(x)) * EntryBytes }

// ByPack returns the entries of each pack. They share the memory of x.
func (x Index) ByPack() map[uint64]Index {
	byPack := map[uint64]Index{}
	for len(x) > 0 {
		pack, run := x[0].Pack, 1
		for run < len(x) && x[run].Pack == pack {
			run++
		}
		if earlier, ok := byPack[pack]; ok {
			byPack[pack] = append(earlier, x[:run]...)
		} else {
			byPack[pack] = slices.Clip(x[:run])
		}
		x = x[run:]
	}
	return byPack
}
