package packs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// A Pack is an open file that holds the texts of one compaction. It never changes.
type Pack struct {
	file   *os.File
	number uint64
	size   uint64
}

// Open opens the pack with a number. The error for one that has expired is fs.ErrNotExist.
func (f *Folder) Open(number uint64) (*Pack, error) {
	file, err := os.Open(f.PackPath(number))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Pack{file, number, uint64(info.Size())}, nil
}

// Close closes the file.
func (p *Pack) Close() { _ = p.file.Close() }

// readInto returns the bytes from start to end, or as many as there are. It reuses buf if that has room.
func (p *Pack) readInto(buf []byte, start, end uint64) ([]byte, error) {
	// A damaged entry must not decide how much memory this takes.
	start, end = min(start, p.size), min(end, p.size)
	buf = slices.Grow(buf[:0], int(end-start))[:end-start]
	_, err := p.file.ReadAt(buf, int64(start))
	return buf, err
}

// Read returns the record that an entry points to, if its text still has that id.
func (p *Pack) Read(e Entry) (Record, error) {
	data, err := p.readInto(nil, e.Offset, e.end())
	if err != nil {
		return Record{}, err
	}
	record, ok := decodeRecord(e.ID, data)
	if !ok {
		return Record{}, fmt.Errorf("the text of %s is damaged in %s", record.ID, p.file.Name())
	}
	return record, nil
}

// Read is Pack.Read for a single entry.
func (f *Folder) Read(e Entry) (Record, error) {
	pack, err := f.Open(e.Pack)
	if err != nil {
		return Record{}, err
	}
	defer pack.Close()
	return pack.Read(e)
}

// A Scanner reads all the texts of packs as fast as it can, and so does not check them against their ids.
type Scanner struct {
	buf []byte
}

// Scan calls visit for each of the pack's entries, once. The bytes are valid only during the call.
func (s *Scanner) Scan(p *Pack, entries Index, visit func(Entry, Fields)) (err error) {
	// What was just read is still in the processor's cache when it is searched.
	const batchBytes = 128 << 10
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Offset, b.Offset) })
	entries = slices.Compact(entries)

	var start, end uint64 // of what the buffer holds
	for _, e := range entries {
		if e.end() > p.size {
			continue
		}
		if e.end() > end {
			start, end = e.Offset, max(e.end(), e.Offset+batchBytes)
			if s.buf, err = p.readInto(s.buf, start, end); err != nil {
				return err
			}
		}
		visit(e, splitRecord(s.buf[e.Offset-start:e.end()-start]))
	}
	return nil
}
