package store

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

// rememberedIDs is how many of the last ids to expire are still told from unknown ones.
const rememberedIDs = 20_000

// A usage is what the index says of one pack.
type usage struct {
	bytes  int64
	needed bool // it holds an original that the newest pack does not
}

// evict brings the store back within its limits, and leaves the fresh pack alone.
// The originals are safe by now, so what fails here is left for the next Put.
func (s *Store) evict(old index, fresh *pack) {
	packs, err := s.survey(old, fresh)
	if err != nil {
		return
	}
	total := old.size() + fresh.entries.size() + int64(len(fresh.data))
	for _, p := range packs {
		total += p.bytes
	}
	for _, number := range slices.Sorted(maps.Keys(packs)) {
		path := s.path(packName(number))
		tooLarge := s.limits.MaxBytes > 0 && total > s.limits.MaxBytes
		if !tooLarge && !s.isTooOld(path) {
			break
		}
		if os.Remove(path) == nil {
			total -= packs[number].bytes
			delete(packs, number)
		}
	}
	s.forget(old, fresh, packs)
}

// survey returns the older packs that are needed, by number. It removes the other
// packs, and the temporary file of a writer that was killed in forget.
func (s *Store) survey(old index, fresh *pack) (map[uint64]*usage, error) {
	files, err := os.ReadDir(s.path(""))
	if err != nil {
		return nil, err
	}
	packs := map[uint64]*usage{}
	for _, file := range files {
		name := file.Name()
		if number, ok := parsePackName(name); ok && number != fresh.number {
			packs[number] = &usage{}
		} else if name != indexName && strings.TrimRight(name, "0123456789") == indexName {
			_ = os.Remove(s.path(name))
		}
	}
	for _, e := range old {
		if p := packs[e.pack]; p != nil {
			p.bytes += int64(e.size)
			p.needed = p.needed || !fresh.has(e.id)
		}
	}
	maps.DeleteFunc(packs, func(number uint64, p *usage) bool {
		return !p.needed && os.Remove(s.path(packName(number))) == nil
	})
	return packs, nil
}

func (s *Store) isTooOld(path string) bool {
	info, err := os.Stat(path)
	return err == nil && s.limits.MaxAge > 0 && time.Since(info.ModTime()) > s.limits.MaxAge
}

// forget shortens the index once it has twice as many entries for removed packs as it has to.
func (s *Store) forget(old index, fresh *pack, packs map[uint64]*usage) {
	isRemoved := func(e entry) bool { return packs[e.pack] == nil && e.pack != fresh.number }
	remembered := rememberedIDs
	if s.limits.MaxBytes > 0 {
		// Even under a small limit, most of the room is for texts.
		remembered = int(min(rememberedIDs, s.limits.MaxBytes/8/entrySize+1))
	}
	if count(old, isRemoved) <= 2*remembered {
		return
	}
	entries := slices.Concat(old, fresh.entries).latest()
	excess := count(entries, isRemoved) - remembered
	var kept index
	for _, e := range entries {
		if excess > 0 && isRemoved(e) {
			excess--
		} else {
			kept = append(kept, e)
		}
	}
	_ = atomic.WriteFile(s.path(indexName), bytes.NewReader(kept.encode()))
}

func count(entries index, matches func(entry) bool) int {
	n := 0
	for _, e := range entries {
		if matches(e) {
			n++
		}
	}
	return n
}
