package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

const (
	folderName = "recall"
	indexName  = "index"
	packSuffix = ".pack"
)

// A folder is the part of a data folder that holds the packs. Goroutines may share one.
// Reading takes no lock and writes nothing. A method that writes needs the lock that lock takes.
type folder struct {
	dataDir string
	cached  atomic.Pointer[snapshot]
}

// newFolder returns the folder of packs in a data folder. It does not touch the disk.
func newFolder(dataDir string) *folder { return &folder{dataDir: dataDir} }

func (f *folder) path(name string) string { return filepath.Join(f.dataDir, folderName, name) }

func (f *folder) packPath(number uint64) string {
	return f.path(fmt.Sprintf("%08d%s", number, packSuffix))
}

func (f *folder) indexPath() string { return f.path(indexName) }

func parsePackName(name string) (uint64, bool) {
	digits, ok := strings.CutSuffix(name, packSuffix)
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, ok && err == nil && isPackNumber(number)
}

// names lists the folder, which need not exist.
func (f *folder) names() ([]string, error) {
	dir, err := os.Open(f.path(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// numbers returns the numbers of the packs, in order.
func (f *folder) numbers() ([]uint64, error) {
	names, err := f.names()
	var numbers []uint64
	for _, name := range names {
		if number, ok := parsePackName(name); ok {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (f *folder) files() (map[uint64]fs.FileInfo, error) {
	numbers, err := f.numbers()
	files := make(map[uint64]fs.FileInfo, len(numbers))
	for _, number := range numbers {
		if info, err := os.Stat(f.packPath(number)); err == nil {
			files[number] = info
		}
	}
	return files, err
}

// lock waits to be the only writer, and clears up after one that was killed.
func (f *folder) lock() (unlock func(), err error) {
	unlock, err = datadir.Lock(f.dataDir, folderName)
	if err != nil {
		return nil, err
	}
	names, _ := f.names()
	for _, name := range names {
		// Earlier releases gave a temporary file the name of its target, and then digits. It would never expire.
		target := strings.TrimRight(name, "0123456789")
		if _, isPack := parsePackName(target); target != name && (isPack || target == indexName) {
			_ = os.Remove(f.path(name))
		}
	}
	return unlock, nil
}

// extend makes the index on disk hold the entries of a snapshot, and then more.
func (f *folder) extend(current *snapshot, more entryList) error {
	if current.isMended {
		return f.replace(slices.Concat(current.entries, more))
	}
	return datadir.AppendAt(f.indexPath(), current.entries.bytes(), more.encode())
}

// replace makes entries the whole index.
func (f *folder) replace(entries entryList) error {
	return files.Replace(f.indexPath(), entries.encode(), datadir.FileMode)
}

// A packFile is an open file that holds the texts of one compaction. It never changes.
type packFile struct {
	file   *os.File
	number uint64
	size   uint64
}

// open opens the pack with a number. The error for one that has expired is fs.ErrNotExist.
func (f *folder) open(number uint64) (*packFile, error) {
	file, err := os.Open(f.packPath(number))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &packFile{file, number, uint64(info.Size())}, nil
}

func (p *packFile) close() { _ = p.file.Close() }

// readInto returns the bytes from start to end, or as many as there are. It reuses buf if that has room.
func (p *packFile) readInto(buf []byte, start, end uint64) ([]byte, error) {
	// A damaged entry must not decide how much memory this takes.
	start, end = min(start, p.size), min(end, p.size)
	buf = slices.Grow(buf[:0], int(end-start))[:end-start]
	_, err := p.file.ReadAt(buf, int64(start))
	return buf, err
}

// read returns the record that an entry points to, if its text still has that id.
func (p *packFile) read(e entry) (storedText, error) {
	data, err := p.readInto(nil, e.Offset, e.end())
	if err != nil {
		return storedText{}, err
	}
	raw := splitRecord(data)
	role, facts, _ := strings.Cut(string(raw.Role), " ")
	record := storedText{Original: compaction.Original{
		ID: formatID(e.ID), Text: string(raw.Text), Label: string(raw.Label), Role: compaction.Role(role), Call: parseFacts(facts),
	}}
	if compaction.RecallID(record.Text) != record.ID {
		return storedText{}, fmt.Errorf("the text of %s is damaged in %s", record.ID, p.file.Name())
	}
	record.Time, _ = time.Parse(timeLayout, string(raw.Time))
	return record, nil
}

// read is packFile.read for a single entry.
func (f *folder) read(e entry) (storedText, error) {
	pack, err := f.open(e.Pack)
	if err != nil {
		return storedText{}, err
	}
	defer pack.close()
	return pack.read(e)
}

// buffers are for each, which a search calls for thousands of packs.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// each calls visit for each of some entries, once. The bytes are valid only during
// the call. It is as fast as it can be, and so does not check the texts against their ids.
func (p *packFile) each(entries entryList, visit func(entry, rawText)) (err error) {
	buf, _ := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	// What was just read is still in the processor's cache when it is searched.
	const batchBytes = 128 << 10
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Offset, b.Offset) })
	entries = slices.Compact(entries)

	var start, end uint64 // of what the buffer holds
	for _, e := range entries {
		if e.end() > p.size {
			continue
		}
		if e.end() > end {
			start, end = e.Offset, max(e.end(), e.Offset+batchBytes)
			if *buf, err = p.readInto(*buf, start, end); err != nil {
				return err
			}
		}
		visit(e, splitRecord((*buf)[e.Offset-start:e.end()-start]))
	}
	return nil
}

// A storedText is a stored text. In a pack it is a head, which is one line, then the text and a newline:
//
//	ID LABEL<tab>ROLE<tab>TIME
//
// After the role may come the facts of a call: its step, some words and its file, as in "tool 12 read,outdated src/a.go".
// The first release wrote no role and no time.
type storedText struct {
	compaction.Original
	Time time.Time // of storing; zero if it was not recorded
}

const timeLayout = "2006-01-02T15:04:05.000Z"

func encodePack(number uint64, origin Origin, records []storedText) ([]byte, entryList) {
	if origin != (Origin{}) {
		records = append([]storedText{origin.stored()}, records...)
	}
	const usualHeadBytes = 64 // besides the label
	size := 0
	for _, r := range records {
		size += usualHeadBytes + len(r.Label) + len(r.Text)
	}
	data := make([]byte, 0, size)
	entries := make(entryList, len(records))
	oneField := strings.NewReplacer("\n", " ", "\t", " ")
	for i, r := range records {
		start := len(data)
		role := string(cmp.Or(r.Role, compaction.RoleTool)) + spellFacts(r.Call)
		data = fmt.Appendf(data, "%s %s\t%s\t%s\n", r.ID, oneField.Replace(r.Label), oneField.Replace(role), r.Time.UTC().Format(timeLayout))
		data = append(append(data, r.Text...), '\n')
		id, _ := parseID(r.ID)
		entries[i] = entry{ID: id, Pack: number, Offset: uint64(start), Size: uint64(len(data) - start)}
	}
	return data, entries
}

// kindWords are the kinds of calls that a search tells apart. Any other is "other", and is read as guidance.
var kindWords = []string{
	activity.Run: "run", activity.Search: "search", activity.Edit: "edit", activity.Write: "write", activity.Read: "read",
	activity.Tasks: "tasks", activity.Guidance: "other",
}

const listFacts = " 0 list"

func spellFacts(call compaction.CallFacts) string {
	if call.IsList {
		return listFacts
	} else if call.Step == 0 {
		return ""
	}
	words := cmp.Or(kindWords[call.Kind], "other")
	if call.IsInput {
		words += ",input"
	}
	if call.Failed {
		words += ",failed"
	}
	if call.Outdated {
		words += ",outdated"
	}
	return fmt.Sprintf(" %d %s %s", call.Step, words, call.File)
}

func parseFacts(text string) (call compaction.CallFacts) {
	step, rest, _ := strings.Cut(text, " ")
	words, file, _ := strings.Cut(rest, " ")
	call.Step, _ = strconv.Atoi(step)
	call.File = file
	kind, _, _ := strings.Cut(words, ",")
	if kind != "" {
		call.Kind = activity.Kind(max(slices.Index(kindWords, kind), 0))
	}
	call.IsList = kind == "list"
	call.IsInput = strings.Contains(words, ",input")
	call.Failed = strings.Contains(words, ",failed")
	call.Outdated = strings.Contains(words, ",outdated")
	return call
}

// A rawText is the bytes of a storedText, not yet decoded. Times in this form sort as they should.
type rawText struct{ Label, Role, Time, Text []byte }

func splitRecord(data []byte) rawText {
	head, text, _ := bytes.Cut(data, []byte("\n"))
	text = bytes.TrimSuffix(text, []byte("\n"))
	label := head[min(len(head), idDigits+1):]
	if timeAt := len(label) - len(timeLayout); timeAt > 0 && label[timeAt-1] == '\t' {
		if tab := bytes.LastIndexByte(label[:timeAt-1], '\t'); tab >= 0 {
			return rawText{label[:tab], label[tab+1 : timeAt-1], label[timeAt:], text}
		}
	}
	return rawText{Label: label, Text: text}
}
