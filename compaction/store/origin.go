package store

import (
	"bufio"
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
)

// An Origin says whose texts these are, so that a search finds no one else's.
type Origin struct {
	// Project is the folder that the agent works in. Every folder of a git checkout stands for the checkout.
	Project string
	// Session names one conversation. No two should have the same name, in any project.
	Session string
	// Shared lets the sessions of a project search one another, as those of one person in a coding agent may.
	// Without it, the tool's query keeps to the one session.
	Shared bool

	checkout string // the project's datadir.CheckoutID, if it has one
}

// A pack's origin is its first text. A pack of the first release has none.
const (
	originLabel = "origin of this pack"
	originHead  = " " + originLabel + "\t" + string(compaction.RoleSystem) + "\t" // after the id
	// The second release wrote only the project and the session, and had a session only in a host.
	originFormat = "project %q session %q checkout %q shared %t"
)

func (o Origin) text() string {
	return fmt.Sprintf(originFormat, o.Project, o.Session, o.checkout, o.Shared)
}

func parseOrigin(text string) Origin {
	var o Origin
	if fields, _ := fmt.Sscanf(text, originFormat, &o.Project, &o.Session, &o.checkout, &o.Shared); fields == 2 {
		o.Shared = o.Session != ""
	}
	return o
}

func (o Origin) stored() storedText {
	text := o.text()
	original := compaction.Original{ID: compaction.RecallID(text), Text: text, Label: originLabel, Role: compaction.RoleSystem}
	return storedText{Original: original, Time: time.Now()}
}

// originText returns the pack's origin as it is written, or "" if it has none. A damaged one counts as none,
// which keeps the pack out of every project.
func (p *packFile) originText() string {
	const usualBytes = 512
	lines := bufio.NewReaderSize(io.NewSectionReader(p.file, 0, int64(p.size)), usualBytes)
	head, _ := lines.ReadString('\n')
	if len(head) < idDigits || !strings.HasPrefix(head[idDigits:], originHead) {
		return ""
	}
	text, _ := lines.ReadString('\n')
	text = strings.TrimSuffix(text, "\n")
	if compaction.RecallID(text) != head[:idDigits] {
		return ""
	}
	return text
}

// originsName is a file with a line for each pack: its number, a space and its origin. A last line has the checksum of
// the others. The file only saves time, so it is never flushed, and is passed over unless the checksum is right.
const originsName = "origins"

func checksumLine(text string) string {
	return fmt.Sprintf("crc32 %08x\n", crc32.ChecksumIEEE([]byte(text)))
}

// notedOrigins returns the origins in that file by their packs' numbers, and whether they can be believed.
func (f *folder) notedOrigins() (noted map[uint64]string, isIntact bool) {
	data, _ := os.ReadFile(f.path(originsName))
	text := string(data)
	noted = make(map[uint64]string, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		digits, origin, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if number, err := strconv.ParseUint(digits, 10, 64); err == nil {
			noted[number] = origin
		}
	}
	end := max(0, len(text)-len(checksumLine("")))
	return noted, text[end:] == checksumLine(text[:end])
}

// originTexts returns the origin of each of some packs. It opens those that are fresh or not noted.
func (f *folder) originTexts(numbers []uint64, isFresh map[uint64]bool) map[uint64]string {
	noted, isIntact := f.notedOrigins()
	texts := make(map[uint64]string, len(numbers))
	for _, number := range numbers {
		if text, isNoted := noted[number]; isNoted && isIntact && !isFresh[number] {
			texts[number] = text
		} else if pack, err := f.open(number); err == nil {
			texts[number] = pack.originText()
			pack.close()
		}
	}
	return texts
}

// noteOrigins makes the file list some packs. It needs the lock.
func (f *folder) noteOrigins(packs map[uint64]fs.FileInfo, isFresh map[uint64]bool) {
	texts := f.originTexts(slices.Collect(maps.Keys(packs)), isFresh)
	var lines strings.Builder
	for _, number := range slices.Sorted(maps.Keys(texts)) {
		fmt.Fprintf(&lines, "%d %s\n", number, texts[number])
	}
	_ = os.WriteFile(f.path(originsName), []byte(lines.String()+checksumLine(lines.String())), datadir.FileMode)
}

// A listedPack is a pack whose origin is known. Packs of one origin share it.
type listedPack struct {
	number uint64
	origin *Origin
	text   string // the origin as it is written
}

// listPacks returns every pack, the oldest first.
func (f *folder) listPacks() ([]listedPack, error) {
	if err := datadir.Check(f.dataDir); err != nil {
		return nil, err
	}
	numbers, err := f.numbers()
	slices.Sort(numbers)
	texts := f.originTexts(numbers, nil)
	parsed := map[string]*Origin{}
	packs := make([]listedPack, len(numbers))
	for i, number := range numbers {
		text := texts[number]
		if parsed[text] == nil {
			parsed[text] = new(parseOrigin(text))
		}
		packs[i] = listedPack{number: number, origin: parsed[text], text: text}
	}
	return packs, err
}

// inProject returns a test of whether an origin is of a project. A checkout is known by its id, so that it keeps its
// texts when it is moved, and another that is made in its place does not get them. Texts with no such id go by their
// path: they belong to the first checkout that stored anything there, or else to whatever is there now.
func inProject(project string, packs []listedPack) func(*Origin) bool {
	checkout := datadir.CheckoutID(project)
	firstAt := map[string]string{}
	for _, pack := range packs {
		firstAt[pack.origin.Project] = cmp.Or(firstAt[pack.origin.Project], pack.origin.checkout)
	}
	return func(o *Origin) bool {
		if owner := cmp.Or(o.checkout, firstAt[o.Project]); owner != "" {
			return owner == checkout
		}
		return o.Project == project
	}
}

// within returns the packs whose origins pass a test.
func within(packs []listedPack, passes func(*Origin) bool) []listedPack {
	return slices.DeleteFunc(slices.Clone(packs), func(pack listedPack) bool { return !passes(pack.origin) })
}

// OwnIDs returns the ids of the texts that are filed under the store's origin. What cannot be read is left out.
func (s *Store) OwnIDs() map[string]bool {
	packs, _ := s.folder.listPacks()
	own := within(packs, func(o *Origin) bool { return o.Project == s.origin.Project && o.Session == s.origin.Session })
	index, err := s.folder.indexOf(own)
	if err != nil {
		return nil
	}
	ids := make(map[string]bool, len(index.Entries))
	for _, e := range index.Entries {
		ids[formatID(e.ID)] = true
	}
	return ids
}
