package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Report says what a folder holds, and what is wrong with it.
type Report struct {
	Texts    int   // that can be recalled
	Bytes    int64 // on disk
	Limits   Limits
	Problems []Problem
}

// A Problem names a damaged file and what follows from that, and says what to do.
type Problem struct{ What, Fix string }

// A checkedPack is what reading all of one pack showed.
type checkedPack struct {
	number    uint64
	intact    entryList
	hasOrigin bool // as the first of those
	badBytes  int
}

func (p checkedPack) texts() entryList {
	if p.hasOrigin {
		return p.intact[1:]
	}
	return p.intact
}

// Check compares every text with its id, and the index with the packs. It writes nothing.
func (s *Store) Check() (Report, error) {
	f := s.folder
	// The packs are listed first, so that one which is being stored is less likely to seem unlisted.
	numbers, err := f.numbers()
	if err != nil {
		return Report{}, err
	}
	// This folder's own snapshot may have been mended already.
	index, err := newFolder(f.dataDir).index()
	if err != nil {
		return Report{}, err
	}
	var report Report
	var checked []checkedPack
	isIntact := map[uint64]bool{} // by id
	for _, number := range numbers {
		data, err := os.ReadFile(f.packPath(number))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			report.Problems = append(report.Problems, Problem{fmt.Sprint("a pack's texts cannot be recalled: ", err), "make the file readable"})
			continue
		}
		pack := checkPack(number, data)
		for _, e := range pack.texts() {
			isIntact[e.ID] = true
		}
		checked = append(checked, pack)
		report.Bytes += int64(len(data))
	}

	report.Texts = len(isIntact)
	report.Bytes += index.Entries.bytes()
	byPack := index.Entries.byPack()
	for _, pack := range checked {
		if problem := f.packProblem(pack, byPack[pack.number], isIntact); problem.What != "" {
			report.Problems = append(report.Problems, problem)
		}
	}
	if problem := f.indexProblem(index, checked); problem.What != "" {
		report.Problems = append(report.Problems, problem)
	}
	if f.hasDamagedOrigins() {
		report.Problems = append(report.Problems, Problem{
			What: f.path(originsName) + " is damaged, so a search has to open every pack",
			Fix:  "none is needed: the next compaction writes it again",
		})
	}
	if report.Limits, err = f.readLimits(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		report.Problems = append(report.Problems, Problem{What: fmt.Sprint("nothing expires: ", err), Fix: "delete that file"})
	}
	return report, nil
}

// hasDamagedOrigins is false for a file that only lacks its checksum, as that of an earlier release does.
func (f *folder) hasDamagedOrigins() bool {
	noted, isIntact := f.notedOrigins()
	if isIntact || len(noted) == 0 {
		return false
	}
	packs, _ := f.listPacks(nil)
	return slices.ContainsFunc(packs, func(p listedPack) bool { return p.origin.Origin != parseOrigin(noted[p.number]) })
}

func checkPack(number uint64, data []byte) checkedPack {
	pack := checkedPack{number: number, intact: findRecords(number, data), badBytes: len(data)}
	pack.hasOrigin = len(pack.intact) > 0 && pack.intact[0].Offset == 0 && bytes.HasPrefix(data[idDigits:], []byte(originHead))
	for _, e := range pack.intact {
		pack.badBytes -= int(e.Size)
	}
	return pack
}

func (f *folder) packProblem(pack checkedPack, listed entryList, isIntact map[uint64]bool) Problem {
	isIntactAt := map[uint64]bool{}
	for _, e := range pack.intact {
		isIntactAt[e.Offset] = true
	}
	// An entry that points at an intact text is wrong itself, and that is the index's problem.
	lost, mended := map[uint64]bool{}, false
	for _, e := range listed {
		switch {
		case isIntactAt[e.Offset]:
		case isIntact[e.ID]:
			mended = true
		default:
			lost[e.ID] = true
		}
	}
	what := show.Plural(len(lost), "text") + " cannot be recalled"
	if len(lost) == 0 {
		if pack.badBytes == 0 || mended {
			return Problem{}
		}
		what = show.Plural(pack.badBytes, "byte") + " cannot be read"
	}
	return Problem{
		What: fmt.Sprintf("%s is damaged: %s", f.packPath(pack.number), what),
		Fix:  fmt.Sprintf("restore it from a backup, or leave it to expire; deleting it would lose %s too", show.Plural(len(pack.texts()), "intact text")),
	}
}

func (f *folder) indexProblem(index *snapshot, checked []checkedPack) Problem {
	byPack := index.Entries.byPack()
	isListed, unlisted := map[uint64]bool{}, map[uint64]bool{} // by id
	for _, pack := range checked {
		entries := map[entry]bool{}
		for _, e := range byPack[pack.number] {
			entries[e] = true
		}
		for _, e := range pack.texts() {
			if entries[e] {
				isListed[e.ID] = true
			} else {
				unlisted[e.ID] = true
			}
		}
	}
	for id := range isListed {
		delete(unlisted, id)
	}
	if len(unlisted) == 0 {
		return Problem{}
	}
	state, fix := "is damaged", "delete the index, and it is rebuilt from the packs"
	if index.file == nil {
		state = "is missing"
	}
	// A wrong entry that looks right is the one kind of damage that completeIndex does not notice.
	if complete, err := f.completeIndex(); err == nil && len(complete.Entries)-len(index.Entries) >= len(unlisted) {
		fix = "none is needed: recall reads the packs, and the next compaction rebuilds the index"
	}
	return Problem{fmt.Sprintf("%s %s, so it does not list %s", f.indexPath(), state, show.Plural(len(unlisted), "stored text")), fix}
}
