package store

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
)

const packSuffix = ".pack"

// A pack holds the originals of one Put. Each is a line with its
// id and label, then its text and a newline, so a person can read it.
type pack struct {
	number  uint64
	data    []byte
	entries index
	texts   map[uint64]string // by id
}

func packName(number uint64) string {
	return fmt.Sprintf("%08d%s", number, packSuffix)
}

func parsePackName(name string) (uint64, bool) {
	digits, ok := strings.CutSuffix(name, packSuffix)
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, ok && err == nil
}

func newPack(originals []compaction.Original) (*pack, error) {
	size := 0
	for _, o := range originals {
		size += len(o.ID) + len(o.Label) + len(o.Text) + len(" \n\n")
	}
	p := &pack{data: make([]byte, 0, size), texts: make(map[uint64]string, len(originals))}
	for _, o := range originals {
		if err := p.add(o); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *pack) add(o compaction.Original) error {
	if o.ID != compaction.RecallID(o.Text) {
		return fmt.Errorf("%q is not the id of its text", o.ID)
	}
	id, _ := parseID(o.ID)
	if text, ok := p.texts[id]; ok {
		if text != o.Text {
			return collision(o.ID)
		}
		return nil
	}
	start := len(p.data)
	for _, piece := range []string{o.ID, " ", strings.ReplaceAll(o.Label, "\n", " "), "\n", o.Text, "\n"} {
		p.data = append(p.data, piece...)
	}
	p.entries = append(p.entries, entry{id: id, offset: uint64(start), size: uint64(len(p.data) - start)})
	p.texts[id] = o.Text
	return nil
}

func (p *pack) has(id uint64) bool {
	_, ok := p.texts[id]
	return ok
}

func (p *pack) setNumber(number uint64) {
	p.number = number
	for i := range p.entries {
		p.entries[i].pack = number
	}
}

// read returns the original that an entry points to, if its text still has that id.
func (s *Store) read(e entry) (compaction.Original, error) {
	f, err := os.Open(s.path(packName(e.pack)))
	if err != nil {
		return compaction.Original{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return compaction.Original{}, err
	}
	// A damaged entry must not decide how much memory this takes.
	size := int64(min(e.size, uint64(info.Size())))
	buf := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buf.ReadFrom(io.NewSectionReader(f, int64(e.offset), size)); err != nil {
		return compaction.Original{}, err
	}

	head, text, _ := strings.Cut(buf.String(), "\n")
	_, label, _ := strings.Cut(head, " ")
	text = strings.TrimSuffix(text, "\n")
	id := fmt.Sprintf("%0*d", idDigits, e.id)
	if compaction.RecallID(text) != id {
		return compaction.Original{}, fmt.Errorf("the text of %s is damaged in %s", id, f.Name())
	}
	return compaction.Original{ID: id, Text: text, Label: label}, nil
}
