package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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

// Check compares every text with its id, and the index with the packs. It writes nothing.
func (s *Store) Check() (Report, error) {
	f := newFolder(s.folder.dataDir) // the store's own snapshot may have been mended already
	// The packs are listed first, so that one which is being stored is less likely to seem unlisted.
	numbers, err := f.numbers()
	if err != nil {
		return Report{}, err
	}
	index, err := f.index()
	if err != nil {
		return Report{}, err
	}
	report := Report{Bytes: index.entries.bytes()}
	note := func(what, fix string) { report.Problems = append(report.Problems, Problem{what, fix}) }
	var checked []checkedPack
	isIntact := map[uint64]bool{} // by id
	for _, number := range numbers {
		data, err := os.ReadFile(f.packPath(number))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			note(fmt.Sprint("a pack's texts cannot be recalled: ", err), "make the file readable")
			continue
		}
		pack := checkPack(number, data)
		for _, e := range pack.texts {
			isIntact[e.ID] = true
		}
		checked = append(checked, pack)
		report.Bytes += int64(len(data))
	}
	report.Texts = len(isIntact)

	byPack := index.entries.byPack()
	unlisted := maps.Clone(isIntact)
	for _, pack := range checked {
		for _, e := range byPack[pack.number] {
			if pack.intactAt[e.Offset] == e {
				delete(unlisted, e.ID)
			}
		}
		if loss := pack.loss(byPack[pack.number], isIntact); loss != "" {
			note(f.packPath(pack.number)+" is damaged: "+loss,
				fmt.Sprintf("restore it from a backup, or leave it to expire; deleting it would lose %s too", show.Plural(len(pack.texts), "intact text")))
		}
	}
	if len(unlisted) > 0 {
		note(f.indexProblem(index, len(unlisted)))
	}
	if f.hasDamagedOrigins() {
		note(f.path(originsName)+" is damaged, so a search has to open every pack", "none is needed: the next compaction writes it again")
	}
	if report.Limits, err = f.readLimits(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		note(fmt.Sprint("nothing expires: ", err), "delete that file")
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

// A checkedPack is what reading all of one pack showed.
type checkedPack struct {
	number   uint64
	texts    entryList        // that are intact
	intactAt map[uint64]entry // those and the origin, by offset
	badBytes int
}

func checkPack(number uint64, data []byte) checkedPack {
	pack := checkedPack{number: number, intactAt: map[uint64]entry{}, badBytes: len(data)}
	for _, e := range findRecords(number, data) {
		pack.intactAt[e.Offset] = e
		pack.badBytes -= int(e.Size)
		if isOrigin := e.Offset == 0 && bytes.HasPrefix(data[idDigits:], []byte(originHead)); !isOrigin {
			pack.texts = append(pack.texts, e)
		}
	}
	return pack
}

// loss says what the damage of a pack has cost. It is empty if there is none, or if the texts were stored again.
func (p checkedPack) loss(listed entryList, isIntact map[uint64]bool) string {
	lost, isStoredAgain := map[uint64]bool{}, false
	for _, e := range listed {
		switch _, isThere := p.intactAt[e.Offset]; {
		case isThere: // if the entry is wrong, that is the index's problem
		case isIntact[e.ID]:
			isStoredAgain = true
		default:
			lost[e.ID] = true
		}
	}
	switch {
	case len(lost) > 0:
		return show.Plural(len(lost), "text") + " cannot be recalled"
	case p.badBytes > 0 && !isStoredAgain:
		return show.Plural(p.badBytes, "byte") + " cannot be read"
	}
	return ""
}

func (f *folder) indexProblem(index *snapshot, unlisted int) (what, fix string) {
	state, fix := "is damaged", "delete the index, and it is rebuilt from the packs"
	if index.file == nil {
		state = "is missing"
	}
	// A wrong entry that looks right is the one kind of damage that completeIndex does not notice.
	if complete, err := f.completeIndex(); err == nil && len(complete.entries)-len(index.entries) >= unlisted {
		fix = "none is needed: recall reads the packs, and the next compaction rebuilds the index"
	}
	return fmt.Sprintf("%s %s, so it does not list %s", f.indexPath(), state, show.Plural(unlisted, "stored text")), fix
}
