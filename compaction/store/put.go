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
	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
)

// Put stores all the originals durably, or fails. One that is stored already counts
// as new again, and keeps its label and role if it comes without a label.
func (s *Store) Put(originals []compaction.Original) error {
	if len(originals) == 0 {
		return nil
	}
	b, err := newBatch(s, originals)
	if err != nil {
		return err
	}
	unlock, err := s.folder.Lock()
	if err != nil {
		return err
	}
	defer unlock()

	if b.index, b.files, err = s.folder.Survey(); err != nil {
		return err
	}
	if err := b.compareWithStored(); err != nil {
		return err
	}
	added, err := b.commit()
	if err != nil && s.evict(b.index.Entries, b.files, b.spared) {
		// The disk may have been full of what was past the limits.
		added, err = b.commit()
	}
	if err != nil {
		return err
	}

	// The originals are safe by now, so what fails from here on is left for the next Put.
	for _, number := range b.superseded {
		if os.Remove(s.folder.PackPath(number)) == nil {
			delete(b.files, number)
		}
	}
	entries := slices.Concat(b.index.Entries, added)
	s.evict(entries, b.files, b.spared)
	s.forget(entries, b.files)
	s.folder.NoteOrigins(slices.Sorted(maps.Keys(b.files)), b.spared)
	return nil
}

// A batch is what one call of Put stores.
type batch struct {
	*Store
	now   time.Time
	texts []*text
	byID  map[uint64]*text

	index *packs.Snapshot
	files map[uint64]fs.FileInfo // the packs on disk

	spared     map[uint64]bool // the packs that hold the texts afterwards
	renewals   packs.Index     // entries that make older ones among them the newest in the index
	superseded []uint64        // packs that hold nothing else, and are not needed afterwards
}

// A text is an original on its way to the disk.
type text struct {
	packs.Record
	staysInPlace bool   // an older pack holds it, and is renewed
	lastPack     uint64 // that the index names for it
}

func newBatch(s *Store, originals []compaction.Original) (*batch, error) {
	b := &batch{Store: s, now: time.Now(), byID: make(map[uint64]*text, len(originals)), spared: map[uint64]bool{}}
	for _, o := range originals {
		if o.ID != compaction.RecallID(o.Text) {
			return nil, fmt.Errorf("%q is not the id of its text", o.ID)
		}
		id, _ := packs.ParseID(o.ID)
		switch known := b.byID[id]; {
		case known == nil:
			b.byID[id] = &text{Record: packs.Record{Original: o, Time: b.now}}
			b.texts = append(b.texts, b.byID[id])
		case known.Text != o.Text:
			return nil, collision(o.ID)
		case known.Label == "":
			known.Label, known.Role = o.Label, cmp.Or(o.Role, known.Role)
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
	shared := map[uint64]packs.Index{}
	for _, e := range b.index.Entries {
		t := b.byID[e.ID]
		if t == nil {
			continue
		}
		if t.lastPack = e.Pack; b.files[e.Pack] != nil {
			shared[e.Pack] = append(shared[e.Pack], e)
		}
	}
	byPack := b.index.Entries.ByPack()
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(shared))) {
		if err := b.compareWith(number, shared[number], len(byPack[number])-len(shared[number])); err != nil {
			return err
		}
	}
	return nil
}

// compareWith decides what becomes of a pack, given its entries for the texts and how many others it has.
//
// A session names most of its texts again at each compaction. To copy them each time would
// fill the store with copies, so a pack of the same origin is renewed as a whole if all of it is
// named, or half of it in a session. Otherwise the texts are copied, and the rest goes on ageing.
func (b *batch) compareWith(number uint64, shared packs.Index, others int) error {
	// What cannot be read is stored again, and that mends it.
	pack, err := b.folder.Open(number)
	if err != nil {
		return nil
	}
	defer pack.Close()
	origin := pack.Origin()
	if origin != (packs.Origin{}) {
		others-- // the record of that origin
	}
	holdsOthers := others > 0

	usable := map[uint64]packs.Entry{}
	var usableBytes int64
	allUsable := true
	for _, e := range shared {
		t := b.byID[e.ID]
		if _, isSeen := usable[e.ID]; isSeen {
			continue
		}
		stored, err := pack.Read(e)
		if err != nil {
			allUsable = false
			continue
		}
		if stored.Text != t.Text {
			return collision(stored.ID)
		}
		t.inherit(stored, origin == b.origin)
		if t.staysInPlace { // in a newer pack
			allUsable = false
		} else {
			usable[e.ID] = e
			usableBytes += int64(e.Size)
		}
	}

	isAllNamed := !holdsOthers && allUsable
	isHalfNamed := 2*usableBytes >= b.files[number].Size()
	switch {
	case origin == b.origin && (isAllNamed || isHalfNamed && origin.Session != ""):
		b.renew(number, usable)
	case !holdsOthers && (origin == b.origin || origin == packs.Origin{}):
		b.superseded = append(b.superseded, number)
	}
	return nil
}

// inherit takes over what an earlier copy knows better.
func (t *text) inherit(stored packs.Record, isOwn bool) {
	if t.Label == "" {
		t.Label, t.Role = stored.Label, cmp.Or(t.Role, stored.Role)
	}
	if isOwn && !stored.Time.IsZero() && stored.Time.Before(t.Time) {
		t.Time = stored.Time
	}
}

func (b *batch) renew(number uint64, entries map[uint64]packs.Entry) {
	b.spared[number] = true
	for i, id := range slices.Sorted(maps.Keys(entries)) {
		t := b.byID[id]
		t.staysInPlace = true
		// One entry is enough to renew the pack. But the first release goes by an id's last entry alone.
		if i == 0 || t.lastPack != number {
			b.renewals = append(b.renewals, entries[id])
		}
	}
}

// commit writes a pack with the texts that need one, and then the index. It returns the new entries.
func (b *batch) commit() (packs.Index, error) {
	for number := range b.spared {
		if err := os.Chtimes(b.folder.PackPath(number), time.Time{}, b.now); err != nil {
			return nil, err
		}
	}
	var records []packs.Record
	for _, t := range b.texts {
		if !t.staysInPlace {
			records = append(records, t.Record)
		}
	}
	if len(records) == 0 {
		return b.renewals, b.folder.Extend(b.index, b.renewals)
	}

	number := b.lastNumber() + 1
	entries, err := b.folder.WritePack(number, b.origin, records)
	if err != nil {
		return nil, err
	}
	entries = slices.Concat(b.renewals, entries)
	info, err := os.Stat(b.folder.PackPath(number))
	if err == nil {
		err = b.folder.Extend(b.index, entries)
	}
	if err != nil {
		_ = os.Remove(b.folder.PackPath(number))
		return nil, err
	}
	b.files[number], b.spared[number] = info, true
	return entries, nil
}

// lastNumber returns the highest number that a pack has, or that an entry still names.
func (b *batch) lastNumber() uint64 {
	var last uint64
	for number := range b.files {
		last = max(last, number)
	}
	for _, e := range b.index.Entries {
		last = max(last, e.Pack)
	}
	return last
}
