package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Limits bound a data folder. They belong to the folder: a limit that one program sets is saved there, and
// holds for every other until it is set again. Zero means no limit, and AsSaved leaves a limit as it is.
type Limits struct {
	MaxBytes int64
	MaxAge   time.Duration // since a text was last stored or recalled
}

// AsSaved stands for the limit that the folder has.
const AsSaved = -1

// DefaultLimits returns the folder's own limits. A new folder keeps a text for 90 days after its last use, whatever the size.
func DefaultLimits() Limits { return Limits{MaxBytes: AsSaved, MaxAge: AsSaved} }

const (
	defaultMaxAge = 90 * 24 * time.Hour
	limitsName    = "limits"
	// historyShare is how many times larger than the history of runs the stored texts may grow.
	historyShare = 4
	// rememberedIDs is how many of the last ids to expire are still told from unknown ones.
	rememberedIDs = 20_000
)

// savedLimits are Limits as their file has them.
type savedLimits struct {
	MaxBytes      int64 `json:"maxBytes"`
	MaxAgeSeconds int64 `json:"maxAgeSeconds"`
}

func (f *folder) limitsPath() string { return filepath.Join(f.dataDir, limitsName) }

// readLimits returns no limits with its error, so that a damaged file never costs a text.
func (f *folder) readLimits() (Limits, error) {
	data, err := files.ReadDecoded(f.limitsPath(), files.MiB)
	if errors.Is(err, fs.ErrNotExist) {
		return Limits{MaxAge: defaultMaxAge}, err
	} else if err != nil {
		return Limits{}, err
	}
	var saved savedLimits
	if err := json.Unmarshal(data, &saved); err != nil {
		return Limits{}, fmt.Errorf("%s is damaged: %w", f.limitsPath(), err)
	}
	return Limits{MaxBytes: saved.MaxBytes, MaxAge: time.Duration(saved.MaxAgeSeconds) * time.Second}, nil
}

// over returns the saved limits, changed by those that l sets.
func (l Limits) over(saved Limits) Limits {
	if l.MaxBytes >= 0 {
		saved.MaxBytes = l.MaxBytes
	}
	if l.MaxAge >= 0 {
		saved.MaxAge = l.MaxAge
	}
	return saved
}

// settleLimits saves the limits that the store sets, and returns those in force.
func (s *Store) settleLimits() Limits {
	saved, err := s.folder.readLimits()
	isFirst := errors.Is(err, fs.ErrNotExist)
	limits := s.limits.over(saved)
	if limits == saved && !isFirst {
		return limits
	}
	if isFirst {
		// A folder from before limits were saved says neither when its texts were
		// last recalled, nor whether its user chose to keep them. So their age starts now.
		now := time.Now()
		for _, file := range slices.Concat(s.folder.datedPacks(), s.folder.datedHistory()) {
			_ = os.Chtimes(file.path, time.Time{}, now)
		}
	}
	data, _ := json.Marshal(savedLimits{MaxBytes: limits.MaxBytes, MaxAgeSeconds: int64(limits.MaxAge / time.Second)})
	// On a full disk they still hold for this run, which may be what makes room.
	_ = files.Replace(s.folder.limitsPath(), append(data, '\n'), datadir.FileMode)
	return limits
}

// Expire removes from the data folder what has gone unused for too long: texts, the history of runs, and the hooks'
// state. Every command that opens the folder calls it. It saves any limit that the store sets, and leaves for the next time what it
// cannot remove. The size of the texts is bounded by Put alone, which knows the ones that a session has just cited.
func (s *Store) Expire() {
	dir := s.folder.dataDir
	if s.limits != DefaultLimits() {
		_ = datadir.Prepare(dir) // so that a limit can be set before the first text is stored
	}
	if !datadir.IsInUse(dir) {
		return
	}
	datadir.Sweep(dir)
	saved, err := s.folder.readLimits()
	limits := s.limits.over(saved)
	isUnsaved := limits != saved || errors.Is(err, fs.ErrNotExist)
	if isUnsaved || s.folder.hasOldPacks(limits.MaxAge) {
		s.expireTexts()
	}

	days := s.folder.datedHistory()
	if len(days) > 0 && time.Since(days[len(days)-1].used) < time.Minute {
		days[len(days)-1].isSpared = true // a hook has just written it
	}
	for _, day := range pastLimits(days, Limits{MaxBytes: (limits.MaxBytes + historyShare - 1) / historyShare, MaxAge: limits.MaxAge}) {
		_ = os.Remove(day.path)
	}
}

// hasOldPacks needs no lock. To look at the dates of thousands of packs takes longer than a
// search, so a large folder is looked at once an hour. The date of its limits says when that was.
func (f *folder) hasOldPacks(maxAge time.Duration) bool {
	const manyOrigins = 32 << 10 // in bytes, of some 200 packs; even to count the packs would be slow
	if sizeOf(f.path(originsName)) > manyOrigins {
		if info, err := os.Stat(f.limitsPath()); err == nil && time.Since(info.ModTime()).Abs() < time.Hour {
			return false
		}
		_ = os.Chtimes(f.limitsPath(), time.Time{}, time.Now())
	}
	return len(pastLimits(f.datedPacks(), Limits{MaxAge: maxAge})) > 0
}

func (s *Store) expireTexts() {
	if numbers, _ := s.folder.numbers(); len(numbers) == 0 {
		s.settleLimits() // the lock would make a folder for texts, which --no-archive must not
		return
	}
	unlock, err := s.folder.lock()
	if err != nil {
		return
	}
	defer unlock()
	limits := s.settleLimits()
	if packs, err := s.folder.files(); err == nil && s.folder.evict(packs, Limits{MaxAge: limits.MaxAge}, nil) {
		s.folder.noteOrigins(nil)
	}
}

// noteUse makes a pack young again. Where the folder cannot be written, reading goes on all the same.
func (f *folder) noteUse(pack uint64) { _ = os.Chtimes(f.packPath(pack), time.Time{}, time.Now()) }

// A datedFile is a pack, or one day of the history.
type datedFile struct {
	path     string
	number   uint64 // of a pack
	bytes    int64
	used     time.Time
	isSpared bool
}

func (f *folder) datedPacks() []datedFile {
	packs, _ := f.files()
	return f.dated(packs, nil)
}

func (f *folder) dated(packs map[uint64]fs.FileInfo, spared map[uint64]bool) []datedFile {
	dated := make([]datedFile, 0, len(packs))
	for _, number := range slices.Sorted(maps.Keys(packs)) {
		info := packs[number]
		dated = append(dated, datedFile{path: f.packPath(number), number: number, bytes: info.Size(), used: info.ModTime(), isSpared: spared[number]})
	}
	return dated
}

// datedHistory returns the days of the history in order.
func (f *folder) datedHistory() (dated []datedFile) {
	days, _ := datadir.HistoryDays(f.dataDir)
	for _, day := range days {
		dated = append(dated, datedFile{path: filepath.Join(f.dataDir, datadir.HistoryFolder, day.Name()), bytes: day.Size(), used: day.ModTime()})
	}
	return dated
}

// pastLimits returns the files that must go, the longest unused first. They come in the order of their writing, and
// one that is dated in the future counts as used when the next was.
func pastLimits(dated []datedFile, limits Limits) []datedFile {
	var total int64
	now := time.Now()
	next := now
	for i, file := range slices.Backward(dated) {
		if file.used.After(now.Add(time.Hour)) {
			dated[i].used = next
		}
		next = dated[i].used
		total += file.bytes
	}
	slices.SortStableFunc(dated, func(a, b datedFile) int { return a.used.Compare(b.used) })

	var past []datedFile
	for _, file := range dated {
		tooLarge := limits.MaxBytes > 0 && total > limits.MaxBytes
		tooOld := limits.MaxAge > 0 && now.Sub(file.used) > limits.MaxAge
		if (tooLarge || tooOld) && !file.isSpared {
			past = append(past, file)
			total -= file.bytes
		}
	}
	return past
}

// evict removes the packs that are past a limit and not spared, from the disk and
// from packs. It reports whether it removed any, and needs the lock.
func (f *folder) evict(packs map[uint64]fs.FileInfo, limits Limits, spared map[uint64]bool) (removed bool) {
	if limits.MaxBytes > 0 {
		limits.MaxBytes = max(1, limits.MaxBytes-sizeOf(f.indexPath())-sizeOf(f.path(originsName)))
	}
	for _, pack := range pastLimits(f.dated(packs, spared), limits) {
		if os.Remove(pack.path) == nil {
			delete(packs, pack.number)
			removed = true
		}
	}
	return removed
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// forget shortens the index once it has twice as many entries for removed packs as it has to.
func (f *folder) forget(entries entryList, packs map[uint64]fs.FileInfo, limits Limits) {
	// Even under a small limit, most of the room is for texts.
	remembered := int(min(rememberedIDs, cmp.Or(limits.MaxBytes, tooLarge)/8/entryBytes+1))
	removed := 0
	for number, ofPack := range entries.byPack() {
		if packs[number] == nil {
			removed += len(ofPack)
		}
	}
	if removed <= 2*remembered {
		return
	}

	var kept entryList
	isKept := make(map[uint64]bool, len(entries)) // by id
	for _, e := range slices.Backward(entries) {
		if packs[e.Pack] == nil {
			if isKept[e.ID] || remembered == 0 {
				continue
			}
			remembered--
		}
		kept = append(kept, e)
		isKept[e.ID] = true
	}
	slices.Reverse(kept)
	_ = f.replace(kept)
}
