package packs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

// originsName is a file with a line for each pack: its number, a space and its origin. It only spares a search
// of one session from opening thousands of packs. So it may be missing or cut short, and is never flushed.
const originsName = "origins"

// notedOrigins returns the origins in that file, as text, by their packs' numbers.
func (f *Folder) notedOrigins() map[uint64]string {
	data, _ := os.ReadFile(f.path(originsName))
	text := string(data)
	noted := make(map[uint64]string, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		digits, origin, _ := strings.Cut(line, " ")
		origin, isWhole := strings.CutSuffix(origin, "\n")
		if number, err := strconv.ParseUint(digits, 10, 64); err == nil && isWhole {
			noted[number] = origin
		}
	}
	return noted
}

// NumbersWithin returns the numbers of the packs, less those whose origins are known to be outside a scope.
func (f *Folder) NumbersWithin(within func(Origin) bool) ([]uint64, error) {
	numbers, err := f.numbers()
	noted := f.notedOrigins()
	isWithin := map[string]bool{} // by the text of an origin
	return slices.DeleteFunc(numbers, func(number uint64) bool {
		text := noted[number]
		if _, isKnown := isWithin[text]; !isKnown {
			origin, ok := parseOrigin(text)
			isWithin[text] = !ok || within(origin)
		}
		return !isWithin[text]
	}), err
}

// NoteOrigins makes the file list the packs with some numbers. It reads those that are fresh or not listed yet.
func (f *Folder) NoteOrigins(numbers []uint64, isFresh map[uint64]bool) {
	noted := f.notedOrigins()
	var text []byte
	for _, number := range numbers {
		origin := noted[number]
		if origin == "" || isFresh[number] {
			pack, err := f.Open(number)
			if err != nil {
				continue
			}
			origin = pack.Origin().text()
			pack.Close()
		}
		text = fmt.Appendf(text, "%d %s\n", number, origin)
	}
	_ = os.WriteFile(f.path(originsName), text, datadir.FileMode)
}

// OriginsBytes returns the size of that file.
func (f *Folder) OriginsBytes() int64 {
	info, err := os.Stat(f.path(originsName))
	if err != nil {
		return 0
	}
	return info.Size()
}
