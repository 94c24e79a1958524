package packs

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// Get wraps one of these when it has no text to give.
var (
	ErrUnknown = errors.New("unknown id")
	ErrExpired = errors.New("expired id")
)

// Get returns the text with an id, having checked that it is the text that was stored.
func (f *Folder) Get(id string) (string, error) {
	number, ok := ParseID(id)
	if !ok {
		return "", fmt.Errorf("%w %q: an id is the %d digits after \"tokenstamp recall\" in a mark", ErrUnknown, id, IDDigits)
	}
	index, err := f.Index()
	for err == nil {
		record, missing := f.find(index.Entries, number)
		if missing == nil {
			return record.Text, nil
		}
		// The index may be damaged, or a Put may just have moved the text to a newer pack.
		tried := index
		if index, err = f.CompleteIndex(); index == tried {
			return "", missing
		}
	}
	return "", err
}

// find returns the newest copy of a text that is intact. It looks from the end, where the ids of a live session are.
func (f *Folder) find(entries Index, id uint64) (Record, error) {
	var damage error
	isKnown := false
	for _, e := range slices.Backward(entries) {
		if e.ID != id {
			continue
		}
		record, err := f.Read(e)
		if err == nil {
			return record, nil
		}
		if isKnown = true; !errors.Is(err, fs.ErrNotExist) {
			damage = err
		}
	}
	switch {
	case damage != nil:
		return Record{}, damage
	case isKnown:
		return Record{}, fmt.Errorf("%w %s: its text was removed to keep %s within its limits of size and age", ErrExpired, FormatID(id), f.dataDir)
	}
	return Record{}, fmt.Errorf("%w %s: nothing is stored under it in %s", ErrUnknown, FormatID(id), f.dataDir)
}

// All yields each stored original once, the newest first. One that
// cannot be read is yielded as an error, and the others still follow.
func (f *Folder) All() iter.Seq2[compaction.Original, error] {
	return func(yield func(compaction.Original, error) bool) {
		index, err := f.CompleteIndex()
		if err != nil {
			yield(compaction.Original{}, err)
			return
		}
		copies := map[uint64]Index{}
		for _, e := range index.Entries {
			copies[e.ID] = append(copies[e.ID], e)
		}
		for _, e := range slices.Backward(index.Entries) {
			if copies[e.ID] == nil {
				continue
			}
			record, err := f.find(copies[e.ID], e.ID)
			delete(copies, e.ID)
			if !errors.Is(err, ErrExpired) && !record.isOrigin() && !yield(record.Original, err) {
				return
			}
		}
	}
}
