package packs

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"slices"
)

// CompleteIndex is Index, with entries added for the texts that only the packs know of. That is so after
// the index was deleted, cut short or overwritten, or a writer was killed. The next Extend saves them.
func (f *Folder) CompleteIndex() (*Snapshot, error) {
	if current, err := f.Index(); err != nil || current.isComplete {
		return current, err
	}
	complete, _, err := f.Survey()
	return complete, err
}

// Survey returns what CompleteIndex does, and the size and date of each pack by its number.
func (f *Folder) Survey() (*Snapshot, map[uint64]fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	current, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	files, err := f.files()
	if err != nil {
		return nil, nil, err
	}
	byPack := current.Entries.ByPack()
	var found Index
	for number, info := range files {
		if current.covers(byPack[number], uint64(info.Size())) {
			continue
		}
		// A pack that cannot be read now stays as it is, for the next try.
		if pack, err := f.Open(number); err == nil {
			found = append(found, pack.unlisted(byPack[number])...)
			pack.Close()
		}
	}

	complete := *current
	complete.isComplete, complete.isMended = true, current.isMended || current.hasNoise || len(found) > 0
	if len(found) > 0 {
		complete.Entries = slices.Concat(current.Entries, found)
		slices.SortStableFunc(complete.Entries, func(a, b Entry) int { return cmp.Compare(a.Pack, b.Pack) })
	}
	f.cached = &complete
	return f.cached, files, nil
}

// Complete does for the listed entries of one pack what CompleteIndex does for all.
func (s *Snapshot) Complete(p *Pack, listed Index) Index {
	if s.covers(listed, p.size) {
		return listed
	}
	return slices.Concat(listed, p.unlisted(listed))
}

// covers reports whether a pack's entries can be trusted to be all. An index
// that is cut short lacks the last of them, so they end before the pack does.
func (s *Snapshot) covers(listed Index, packSize uint64) bool {
	var end uint64
	for _, e := range listed {
		end = max(end, e.end())
	}
	return !s.hasNoise && end == packSize
}

// unlisted returns entries for the intact records that listed lacks.
func (p *Pack) unlisted(listed Index) Index {
	data, err := p.readInto(nil, 0, p.size)
	if err != nil {
		return nil
	}
	isListed := make(map[Entry]bool, len(listed))
	for _, e := range listed {
		isListed[e] = true
	}
	return slices.DeleteFunc(findRecords(p.number, data), func(e Entry) bool { return isListed[e] })
}

// findRecords returns entries for the intact records in the bytes of a pack. A head does not give
// its text's length, and a text may hold what looks like a head. But only the true end gives the id.
func findRecords(pack uint64, data []byte) Index {
	// Each false head in a damaged text costs a pass over the rest, so the passes are bounded.
	allowance := 16*len(data) + 64<<20
	var entries Index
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
				entries = append(entries, Entry{ID: id, Pack: pack, Offset: uint64(at), Size: uint64(next - at)})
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
	if len(line) <= IDDigits || line[IDDigits] != ' ' || line[0] < '0' || line[0] > '9' {
		return 0, false
	}
	return ParseID(string(line[:IDDigits]))
}
