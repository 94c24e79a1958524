package packs

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// A Record is a stored text. In a pack it is a head, which is one line, then the text and a newline:
//
//	ID LABEL<tab>ROLE<tab>TIME
//
// The first release wrote no role and no time, and reads them as the end of the label.
type Record struct {
	compaction.Original
	Time time.Time // of storing; zero if it was not recorded
}

const timeLayout = "2006-01-02T15:04:05.000Z"

func encodePack(number uint64, origin Origin, records []Record) ([]byte, Index) {
	if origin != (Origin{}) {
		records = append([]Record{origin.record()}, records...)
	}
	const usualHeadBytes = 64 // besides the label
	size := 0
	for _, r := range records {
		size += usualHeadBytes + len(r.Label) + len(r.Text)
	}
	data := make([]byte, 0, size)
	entries := make(Index, len(records))
	oneField := strings.NewReplacer("\n", " ", "\t", " ")
	for i, r := range records {
		start := len(data)
		role := string(cmp.Or(r.Role, compaction.RoleTool))
		data = fmt.Appendf(data, "%s %s\t%s\t%s\n", r.ID, oneField.Replace(r.Label), oneField.Replace(role), r.Time.UTC().Format(timeLayout))
		data = append(append(data, r.Text...), '\n')
		id, _ := ParseID(r.ID)
		entries[i] = Entry{ID: id, Pack: number, Offset: uint64(start), Size: uint64(len(data) - start)}
	}
	return data, entries
}

// Fields are the bytes of a record, not yet decoded. Times in this form sort as they should.
type Fields struct{ Label, Role, Time, Text []byte }

func splitRecord(data []byte) Fields {
	head, text, _ := bytes.Cut(data, []byte("\n"))
	text = bytes.TrimSuffix(text, []byte("\n"))
	label := head[min(len(head), IDDigits+1):]
	if timeAt := len(label) - len(timeLayout); timeAt > 0 && label[timeAt-1] == '\t' {
		if tab := bytes.LastIndexByte(label[:timeAt-1], '\t'); tab >= 0 {
			return Fields{label[:tab], label[tab+1 : timeAt-1], label[timeAt:], text}
		}
	}
	return Fields{Label: label, Text: text}
}

// decodeRecord returns false unless the text has the id.
func decodeRecord(id uint64, data []byte) (Record, bool) {
	f := splitRecord(data)
	r := Record{Original: compaction.Original{ID: FormatID(id), Text: string(f.Text), Label: string(f.Label), Role: compaction.Role(f.Role)}}
	r.Time, _ = time.Parse(timeLayout, string(f.Time))
	return r, compaction.RecallID(r.Text) == r.ID
}

// FormatID undoes ParseID.
func FormatID(id uint64) string { return fmt.Sprintf("%0*d", IDDigits, id) }
