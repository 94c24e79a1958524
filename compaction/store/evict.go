package store

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/store/packs"
)

// rememberedIDs is how many of the last ids to expire are still told from unknown ones.
const rememberedIDs = 20_000

// evict removes the packs that are past a limit and not spared, from the disk and
// from files. It reports whether it removed any.
func (s *Store) evict(entries packs.Index, files map[uint64]fs.FileInfo, spared map[uint64]bool) (removed bool) {
	total := entries.Bytes() + s.folder.OriginsBytes()
	for _, info := range files {
		total += info.Size()
	}
	numbers := oldestFirst(entries, files)
	for i, age := range ages(numbers, files) {
		number := numbers[i]
		tooLarge := s.limits.MaxBytes > 0 && total > s.limits.MaxBytes
		tooOld := s.limits.MaxAge > 0 && age > s.limits.MaxAge
		if (tooLarge || tooOld) && !spared[number] && os.Remove(s.folder.PackPath(number)) == nil {
			total -= files[number].Size()
			delete(files, number)
			removed = true
		}
	}
	return removed
}

// oldestFirst orders the packs by their last entries, since a copy of the folder may have lost their dates.
func oldestFirst(entries packs.Index, files map[uint64]fs.FileInfo) []uint64 {
	lastEntry := make(map[uint64]int, len(files))
	for i, e := range entries {
		if i+1 == len(entries) || entries[i+1].Pack != e.Pack {
			lastEntry[e.Pack] = i + 1
		}
	}
	return slices.SortedFunc(maps.Keys(files), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(lastEntry[a], lastEntry[b]), cmp.Compare(a, b))
	})
}

// ages returns the age of each pack. One that is dated in the future is as old as the pack that was stored after it.
func ages(oldestFirst []uint64, files map[uint64]fs.FileInfo) []time.Duration {
	ages := make([]time.Duration, len(oldestFirst))
	var age time.Duration
	for i, number := range slices.Backward(oldestFirst) {
		if own := time.Since(files[number].ModTime()); own >= 0 {
			age = own
		}
		ages[i] = age
	}
	return ages
}

// forget shortens the index once it has twice as many entries for removed packs as it has to.
func (s *Store) forget(entries packs.Index, files map[uint64]fs.FileInfo) {
	remembered := rememberedIDs
	if s.limits.MaxBytes > 0 {
		// Even under a small limit, most of the room is for texts.
		remembered = int(min(rememberedIDs, s.limits.MaxBytes/8/packs.EntryBytes+1))
	}
	removed := 0
	for number, ofPack := range entries.ByPack() {
		if files[number] == nil {
			removed += len(ofPack)
		}
	}
	if removed <= 2*remembered {
		return
	}

	var kept packs.Index
	isKept := make(map[uint64]bool, len(entries)) // by id
	for _, e := range slices.Backward(entries) {
		if files[e.Pack] == nil {
			if isKept[e.ID] || remembered == 0 {
				continue
			}
			remembered--
		}
		kept, isKept[e.ID] = append(kept, e), true
	}
	slices.Reverse(kept)
	_ = s.folder.Replace(kept)
}
