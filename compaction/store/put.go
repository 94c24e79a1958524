package store

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Put stores all the originals durably, or fails. One that is stored already counts as used, and keeps its label
// and role if it comes without a label. Then it removes what is past the folder's limits, but none of these.
//
// A session names most of its texts again at each compaction. To copy them each time would fill the store with
// copies, and never to copy them would let one small text keep a large pack alive. Say that a session's first
// compaction stored A (9 KB) and B (1 KB) in pack 1, and its second cuts C:
//
//	Put(A, C)  A is over half of pack 1, which is renewed as it is. Pack 2 gets C.
//	Put(B, C)  B is a tenth of pack 1. Pack 2 gets B and C, and pack 1 goes on ageing.
//
// A pack has one origin, so another session that cuts A always gets a copy of its own.
func (s *Store) Put(originals []compaction.Original) error {
	if len(originals) == 0 {
		return nil
	}
	b, err := newBatch(s, originals)
	if err != nil {
		return err
	}
	unlock, err := s.folder.lock()
	if err != nil {
		return err
	}
	defer unlock()

	limits := s.settleLimits()
	b.origin.checkout = datadir.ClaimCheckoutID(b.origin.Project)
	if b.index, b.files, err = s.folder.survey(); err != nil {
		return err
	}
	if err := b.compareWithStored(); err != nil {
		return err
	}
	added, err := b.commit()
	if err != nil && s.folder.evict(b.files, limits, b.spared) {
		// The disk may have been full of what was past the limits.
		added, err = b.commit()
	}
	if err != nil {
		return err
	}

	// The originals are safe by now, so what fails from here on is left for the next Put.
	s.folder.evict(b.files, limits, b.spared)
	s.folder.forget(slices.Concat(b.index.entries, added), b.files, limits)
	s.folder.noteOrigins(b.spared)
	return nil
}

// A batch is what one call of Put stores.
type batch struct {
	folder *folder
	origin Origin
	now    time.Time
	texts  []*text
	byID   map[uint64]*text

	index *snapshot
	files map[uint64]fs.FileInfo // the packs on disk

	spared map[uint64]bool // the packs that hold the texts afterwards
}

// A text is an original on its way to the disk.
type text struct {
	storedText
	staysInPlace bool // an older pack holds it, and is renewed
}

func newBatch(s *Store, originals []compaction.Original) (*batch, error) {
	b := &batch{folder: s.folder, origin: s.origin, now: time.Now(), byID: make(map[uint64]*text, len(originals)), spared: map[uint64]bool{}}
	for _, o := range originals {
		if o.ID != compaction.RecallID(o.Text) {
			return nil, fmt.Errorf("%q is not the id of its text", o.ID)
		}
		id, _ := parseID(o.ID)
		switch known := b.byID[id]; {
		case known == nil:
			b.byID[id] = &text{storedText: storedText{Original: o, Time: b.now}}
			b.texts = append(b.texts, b.byID[id])
		case known.Text != o.Text:
			return nil, collision(o.ID)
		case known.Label == "" || o.Call.Step > known.Call.Step:
			o.Role = cmp.Or(o.Role, known.Role)
			known.Original = o
		}
	}
	return b, nil
}

// collision keeps an old mark from ever recalling another text.
func collision(id string) error {
	return fmt.Errorf("two different texts have the id %s", id)
}

// compareWithStored looks at each pack that holds some of the texts already, the newest first.
func (b *batch) compareWithStored() error {
	shared := map[uint64]entryList{}
	for _, e := range b.index.entries {
		if b.byID[e.ID] != nil && b.files[e.Pack] != nil {
			shared[e.Pack] = append(shared[e.Pack], e)
		}
	}
	byPack := b.index.entries.byPack()
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(shared))) {
		if err := b.compareWith(number, shared[number], byPack[number]); err != nil {
			return err
		}
	}
	return nil
}

// compareWith renews a pack if enough of it is named again. It is given the pack's entries for the texts, and all of them.
func (b *batch) compareWith(number uint64, shared, all entryList) error {
	// What cannot be read is stored again, and that mends it.
	pack, err := b.folder.open(number)
	if err != nil {
		return nil
	}
	defer pack.close()
	origin := parseOrigin(pack.originText())

	var usable []*text
	var usableBytes uint64
	for _, e := range shared {
		t := b.byID[e.ID]
		stored, err := pack.read(e)
		if err != nil {
			continue
		}
		if stored.Text != t.Text {
			return collision(stored.ID)
		}
		t.inherit(stored, origin, b.origin)
		if !t.staysInPlace { // in a newer pack
			usable = append(usable, t)
			usableBytes += e.Size
		}
	}

	others := len(all) - len(usable)
	if origin != (Origin{}) {
		others-- // the record of that origin
	}
	// Texts with no session may be of any conversation, so one must not keep the others alive.
	isHalfNamed := 2*usableBytes >= pack.size && origin.Session != ""
	if origin == b.origin && (others == 0 || isHalfNamed) {
		b.spared[number] = true
		for _, t := range usable {
			t.staysInPlace = true
		}
	}
	return nil
}

// inherit takes over what an earlier copy knows better. A label shows a call, so none comes from a private session of another.
func (t *text) inherit(stored storedText, from, own Origin) {
	if t.Label == "" && (from == own || from.Shared || from == Origin{}) {
		role := cmp.Or(t.Role, stored.Role)
		t.Original = stored.Original
		t.Role = role
	}
	if from == own && !stored.Time.IsZero() && stored.Time.Before(t.Time) {
		t.Time = stored.Time
	}
}

// commit writes a pack with the texts that need one, whole or not at all, and then the index. It returns the new entries.
func (b *batch) commit() (entryList, error) {
	for number := range b.spared {
		if err := os.Chtimes(b.folder.packPath(number), time.Time{}, b.now); err != nil {
			return nil, err
		}
	}
	var records []storedText
	for _, t := range b.texts {
		if !t.staysInPlace {
			records = append(records, t.storedText)
		}
	}
	if len(records) == 0 {
		return nil, b.folder.extend(b.index, nil)
	}

	number := b.lastNumber() + 1
	data, entries := encodePack(number, b.origin, records)
	if err := files.Replace(b.folder.packPath(number), data, datadir.FileMode); err != nil {
		return nil, err
	}
	b.folder.noteUse(number) // by the clock that renews packs, which is finer than that of the file system
	info, err := os.Stat(b.folder.packPath(number))
	if err == nil {
		err = b.folder.extend(b.index, entries)
	}
	if err != nil {
		_ = os.Remove(b.folder.packPath(number))
		return nil, err
	}
	b.files[number] = info
	b.spared[number] = true
	return entries, nil
}

// lastNumber returns the highest number that a pack has, or that an entry still names.
func (b *batch) lastNumber() uint64 {
	var last uint64
	for number := range b.files {
		last = max(last, number)
	}
	for _, e := range b.index.entries {
		last = max(last, e.Pack)
	}
	return last
}
