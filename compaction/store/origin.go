package store

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"os"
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
)

func (o Origin) text() string {
	return fmt.Sprintf("project %q session %q checkout %q shared %t", o.Project, o.Session, o.checkout, o.Shared)
}

// parseOrigin does without fmt.Sscanf, which took a tenth of a search.
func parseOrigin(text string) Origin {
	var o Origin
	for _, field := range []*string{&o.Project, &o.Session, &o.checkout} {
		_, value, _ := strings.Cut(strings.TrimPrefix(text, " "), " ")
		quoted, err := strconv.QuotedPrefix(value)
		if err != nil {
			o.Shared = o.Session != "" // the second release wrote no more, and had a session only in a host
			return o
		}
		*field, _ = strconv.Unquote(quoted)
		text = value[len(quoted):]
	}
	o.Shared = text == " shared true"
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

func checksumLine(data []byte) []byte {
	return fmt.Appendf(nil, "crc32 %08x\n", crc32.ChecksumIEEE(data))
}

// notedOrigins returns the origins in that file by their packs' numbers, and whether they can be believed.
func (f *folder) notedOrigins() (noted map[uint64]string, isIntact bool) {
	data, _ := os.ReadFile(f.path(originsName))
	noted = make(map[uint64]string, bytes.Count(data, []byte("\n")))
	for line := range strings.Lines(string(data)) {
		digits, origin, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if number, err := strconv.ParseUint(digits, 10, 64); err == nil {
			noted[number] = origin
		}
	}
	end := max(0, len(data)-len(checksumLine(nil)))
	return noted, bytes.Equal(data[end:], checksumLine(data[:end]))
}

// noteOrigins makes that file list the packs. It needs the lock.
func (f *folder) noteOrigins(isFresh map[uint64]bool) {
	packs, _ := f.listPacks(isFresh)
	var lines []byte
	for _, pack := range packs {
		lines = fmt.Appendf(lines, "%d %s\n", pack.number, pack.origin.text)
	}
	_ = os.WriteFile(f.path(originsName), append(lines, checksumLine(lines)...), datadir.FileMode)
}

// A listedPack is a pack whose origin is known.
type listedPack struct {
	number uint64
	origin *storedOrigin // shared by the packs that have it
}

// A storedOrigin is an origin together with the way in which it was written.
type storedOrigin struct {
	Origin
	text string
}

// listPacks returns every pack, the oldest first. It opens those that are fresh or not noted.
func (f *folder) listPacks(isFresh map[uint64]bool) ([]listedPack, error) {
	if err := datadir.Check(f.dataDir); err != nil {
		return nil, err
	}
	numbers, err := f.numbers()
	noted, isIntact := f.notedOrigins()
	origins := map[string]*storedOrigin{}
	packs := make([]listedPack, 0, len(numbers))
	for _, number := range numbers {
		text, isNoted := noted[number]
		if !isNoted || !isIntact || isFresh[number] {
			pack, err := f.open(number)
			if err != nil {
				continue
			}
			text = pack.originText()
			pack.close()
		}
		if origins[text] == nil {
			origins[text] = &storedOrigin{parseOrigin(text), text}
		}
		packs = append(packs, listedPack{number, origins[text]})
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
func within(packs []listedPack, passes func(*Origin) bool) (passing []listedPack) {
	for _, pack := range packs {
		if passes(&pack.origin.Origin) {
			passing = append(passing, pack)
		}
	}
	return passing
}

// OwnIDs returns the ids of the texts that are filed under the store's origin. What cannot be read is left out.
func (s *Store) OwnIDs() map[string]bool {
	packs, _ := s.folder.listPacks(nil)
	own := within(packs, func(o *Origin) bool { return o.Project == s.origin.Project && o.Session == s.origin.Session })
	entries, _ := s.folder.entriesOf(own)
	ids := make(map[string]bool, len(entries))
	for _, e := range entries {
		ids[formatID(e.ID)] = true
	}
	return ids
}
