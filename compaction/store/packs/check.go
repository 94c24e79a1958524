package packs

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
	Problems []Problem
}

// A Problem names a damaged file and what follows from that, and says what to do.
type Problem struct{ What, Fix string }

// A checkedPack is what reading all of one pack showed.
type checkedPack struct {
	number    uint64
	intact    Index
	hasOrigin bool // as the first of those
	badBytes  int
}

func (p checkedPack) texts() Index {
	if p.hasOrigin {
		return p.intact[1:]
	}
	return p.intact
}

// Check compares every text with its id, and the index with the packs. It writes nothing.
func (f *Folder) Check() (Report, error) {
	// The packs are listed first, so that one which is being stored is less likely to seem unlisted.
	numbers, err := f.numbers()
	if err != nil {
		return Report{}, err
	}
	// This folder's own snapshot may have been mended already.
	index, err := In(f.dataDir).Index()
	if err != nil {
		return Report{}, err
	}
	slices.Sort(numbers)
	var report Report
	var checked []checkedPack
	isIntact := map[uint64]bool{} // by id
	for _, number := range numbers {
		data, err := os.ReadFile(f.PackPath(number))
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
	report.Bytes += index.Entries.Bytes()
	byPack := index.Entries.ByPack()
	for _, pack := range checked {
		if problem := f.packProblem(pack, byPack[pack.number], isIntact); problem.What != "" {
			report.Problems = append(report.Problems, problem)
		}
	}
	if problem := f.indexProblem(index, checked); problem.What != "" {
		report.Problems = append(report.Problems, problem)
	}
	return report, nil
}

func checkPack(number uint64, data []byte) checkedPack {
	pack := checkedPack{number: number, intact: findRecords(number, data), badBytes: len(data)}
	pack.hasOrigin = len(pack.intact) > 0 && pack.intact[0].Offset == 0 && bytes.HasPrefix(data[IDDigits:], []byte(originHead))
	for _, e := range pack.intact {
		pack.badBytes -= int(e.Size)
	}
	return pack
}

func (f *Folder) packProblem(pack checkedPack, listed Index, isIntact map[uint64]bool) Problem {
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
		What: fmt.Sprintf("%s is damaged: %s", f.PackPath(pack.number), what),
		Fix:  fmt.Sprintf("restore it from a backup, or leave it to expire; deleting it would lose %s too", show.Plural(len(pack.texts()), "intact text")),
	}
}

func (f *Folder) indexProblem(index *Snapshot, checked []checkedPack) Problem {
	byPack := index.Entries.ByPack()
	isListed, unlisted := map[uint64]bool{}, map[uint64]bool{} // by id
	for _, pack := range checked {
		entries := map[Entry]bool{}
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
	// A wrong entry that looks right is the one kind of damage that CompleteIndex does not notice.
	if complete, err := f.CompleteIndex(); err == nil && len(complete.Entries)-len(index.Entries) >= len(unlisted) {
		fix = "none is needed: recall reads the packs, and the next compaction rebuilds the index"
	}
	return Problem{fmt.Sprintf("%s %s, so it does not list %s", f.IndexPath(), state, show.Plural(len(unlisted), "stored text")), fix}
}
