package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

const (
	// idDigits is the length of an id.
	idDigits = 15
	// entryBytes is the size of an entry on disk: four little-endian numbers.
	entryBytes = 32

	idCount = 1e15
	// tooLarge is beyond the number and the size of any pack.
	tooLarge = 1 << 48
)

// An entry says which bytes of which pack hold a record.
type entry struct{ ID, Pack, Offset, Size uint64 }

func (e entry) end() uint64 { return e.Offset + e.Size }

// isPossible is false for the zeros or the noise that a failing disk leaves.
func (e entry) isPossible() bool {
	return e.ID < idCount && isPackNumber(e.Pack) && e.Offset < tooLarge && e.Size > idDigits && e.Size < tooLarge
}

func isPackNumber(number uint64) bool { return number > 0 && number < tooLarge }

// An entryList lists entries in the order of storing. Several may have one id, as when two
// sessions cut the same text. An entry outlives its pack, and so tells an expired id from an unknown one.
type entryList []entry

// parseID returns the number that an id stands for.
func parseID(id string) (uint64, bool) {
	number, err := strconv.ParseUint(id, 10, 64)
	return number, err == nil && len(id) == idDigits
}

func formatID(id uint64) string { return fmt.Sprintf("%0*d", idDigits, id) }

// A snapshot is the index at one moment. Nobody may change it.
type snapshot struct {
	entries    entryList
	file       fs.FileInfo // nil if there was none
	isComplete bool        // the entries were compared with the packs
	isMended   bool        // they are not those of the file, which has noise or lacks some
}

// index returns the index as it is on disk. Until that changes, it returns the same snapshot.
func (f *folder) index() (*snapshot, error) {
	if err := datadir.Check(f.dataDir); err != nil {
		return nil, err
	}
	info, _ := os.Stat(f.indexPath())
	if cached := f.cached.Load(); cached != nil && isUnchanged(cached.file, info) {
		return cached, nil
	}
	var listed int64
	if info != nil {
		listed = info.Size() / entryBytes
	}
	entries, err := f.readIndex(make(entryList, 0, listed), func(uint64) bool { return true })
	if err != nil {
		return nil, err
	}
	index := &snapshot{entries: entries, file: info, isMended: int64(len(entries)) < listed}
	f.cached.Store(index)
	return index, nil
}

// entriesOf returns only the entries of some packs, which is faster than index if they are few. The packs are in order.
func (f *folder) entriesOf(packs []listedPack) (entryList, error) {
	return f.readIndex(nil, func(number uint64) bool {
		_, isWanted := slices.BinarySearchFunc(packs, number, func(p listedPack, n uint64) int { return cmp.Compare(p.number, n) })
		return isWanted
	})
}

// readIndex adds the entries of the packs that are wanted. It leaves out those that are not possible, and a last one that is not whole.
func (f *folder) readIndex(entries entryList, isWanted func(pack uint64) bool) (entryList, error) {
	file, err := os.Open(f.indexPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()

	order := binary.LittleEndian
	var pack uint64 // of the entry before, which is nearly always the same
	keep := false
	for chunk := make([]byte, 2048*entryBytes); err == nil; {
		var n int
		n, err = io.ReadFull(file, chunk)
		for data := chunk[:n]; len(data) >= entryBytes; data = data[entryBytes:] {
			if own := order.Uint64(data[8:]); own != pack {
				pack, keep = own, isWanted(own)
			}
			if !keep {
				continue
			}
			if e := (entry{order.Uint64(data), pack, order.Uint64(data[16:]), order.Uint64(data[24:])}); e.isPossible() {
				entries = append(entries, e)
			}
		}
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	return entries, nil
}

// isUnchanged may miss nothing that a writer does: it makes the index longer, or replaces it.
func isUnchanged(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == nil && now == nil
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func (x entryList) encode() []byte {
	data := make([]byte, 0, x.bytes())
	for _, e := range x {
		for _, number := range [...]uint64{e.ID, e.Pack, e.Offset, e.Size} {
			data = binary.LittleEndian.AppendUint64(data, number)
		}
	}
	return data
}

// bytes returns the size of the entries on disk.
func (x entryList) bytes() int64 { return int64(len(x)) * entryBytes }

// byPack returns the entries of each pack. They share the memory of x.
func (x entryList) byPack() map[uint64]entryList {
	byPack := map[uint64]entryList{}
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

// completeIndex is index, with entries added for the texts that only the packs know of. That is so after
// the index was deleted, cut short or overwritten, or a writer was killed. The next extend saves them.
func (f *folder) completeIndex() (*snapshot, error) {
	if current, err := f.index(); err != nil || current.isComplete {
		return current, err
	}
	complete, _, err := f.survey()
	return complete, err
}

// survey returns what completeIndex does, and the size and date of each pack by its number.
func (f *folder) survey() (*snapshot, map[uint64]fs.FileInfo, error) {
	current, err := f.index()
	if err != nil {
		return nil, nil, err
	}
	files, err := f.files()
	if err != nil {
		return nil, nil, err
	}
	byPack := current.entries.byPack()
	var found entryList
	for number, info := range files {
		if byPack[number].cover(uint64(info.Size())) {
			continue
		}
		// A pack that cannot be read now stays as it is, for the next try.
		if pack, err := f.open(number); err == nil {
			found = append(found, pack.unlisted(byPack[number])...)
			pack.close()
		}
	}

	complete := *current
	complete.isComplete, complete.isMended = true, current.isMended || len(found) > 0
	if len(found) > 0 {
		complete.entries = slices.Concat(current.entries, found)
		slices.SortStableFunc(complete.entries, func(a, b entry) int { return cmp.Compare(a.Pack, b.Pack) })
	}
	f.cached.Store(&complete)
	return &complete, files, nil
}

// cover reports whether the entries of a pack can be all that it has, since its records fill it.
func (x entryList) cover(packSize uint64) bool {
	var sum, end uint64
	for _, e := range x {
		sum += e.Size // an earlier release listed some twice
		end = max(end, e.end())
	}
	return sum >= packSize && end == packSize
}

// unlisted returns entries for the intact records that listed lacks.
func (p *packFile) unlisted(listed entryList) entryList {
	data, err := p.readInto(nil, 0, p.size)
	if err != nil {
		return nil
	}
	isListed := make(map[entry]bool, len(listed))
	for _, e := range listed {
		isListed[e] = true
	}
	return slices.DeleteFunc(findRecords(p.number, data), func(e entry) bool { return isListed[e] })
}

// findRecords returns entries for the intact records in the bytes of a pack. A head does not give
// its text's length, and a text may hold what looks like a head. But only the true end gives the id.
func findRecords(pack uint64, data []byte) entryList {
	// Each false head in a damaged text costs a pass over the rest, so the passes are bounded.
	allowance := 16*len(data) + 64<<20
	var entries entryList
	for at := 0; at < len(data) && allowance > 0; {
		next := nextLine(data, at)
		if id, ok := headID(data[at:]); ok {
			length, ok := textLength(data[next:], id, beginsRecord)
			if !ok {
				// The damage may be in the head that follows.
				length, ok = textLength(data[next:], id, func([]byte) bool { return true })
				allowance -= len(data) - next
			}
			if ok {
				next += length + len("\n")
				entries = append(entries, entry{ID: id, Pack: pack, Offset: uint64(at), Size: uint64(next - at)})
			}
		}
		at = next
	}
	return entries
}

// textLength returns the length of the text with an id that data begins with.
// It tries each newline after which the rest passes mayFollow.
func textLength(data []byte, id uint64, mayFollow func(rest []byte) bool) (int, bool) {
	hash, hashed := sha256.New(), 0
	var sum [sha256.Size]byte
	for at := 0; at < len(data); {
		at = nextLine(data, at)
		if data[at-1] != '\n' || !mayFollow(data[at:]) {
			continue
		}
		hash.Write(data[hashed : at-1])
		hashed = at - 1
		if binary.BigEndian.Uint64(hash.Sum(sum[:0]))%idCount == id {
			return hashed, true
		}
	}
	return 0, false
}

func nextLine(data []byte, at int) int {
	if i := bytes.IndexByte(data[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(data)
}

// beginsRecord is true at the end of a pack too.
func beginsRecord(rest []byte) bool {
	_, ok := headID(rest)
	return ok || len(rest) == 0
}

func headID(line []byte) (uint64, bool) {
	if len(line) <= idDigits || line[idDigits] != ' ' || line[0] < '0' || line[0] > '9' {
		return 0, false
	}
	return parseID(string(line[:idDigits]))
}
