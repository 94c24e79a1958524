// Package runs records each run of a host's hook, for the dashboard and for doctor.
// Records are lines of JSON in one file a day, so old ones go without rewriting anything.
package runs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/datadir"
	"github.com/tokenstamp/tokenstamp/compaction/store"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

const version = 1

// A Record is one run. It has every field of save-token-jev's record.
type Record struct {
	Version   int       `json:"version"`   // set by Append
	CreatedAt time.Time `json:"createdAt"` // set by Append, if zero
	Host      string    `json:"host"`      // its name in the table of hosts
	SessionID string    `json:"sessionId"`
	Trigger   string    `json:"trigger"`
	// Chosen is why the plugin started the compaction, as a window.Reason. It is empty if the host or the user did.
	Chosen string `json:"chosen,omitempty"`
	// AgentID names the sub-agent whose history it was.
	AgentID string `json:"agentId,omitempty"`
	// Threshold is where the host would compact by itself, in its own tokens.
	Threshold int `json:"threshold,omitzero"`
	// Project is the folder that the session worked in, or its repository's root. The first release recorded none.
	Project string `json:"project,omitempty"`
	// Fallback is why the host was left to compact by itself. It is empty if we compacted.
	Fallback string `json:"fallback,omitempty"`
	// HandedOver says that after such a fallback we added to the host's summary, as Restored tells.
	HandedOver bool `json:"handedOver,omitzero"`
	// Notes are the compaction's, such as that a scorer fell back.
	Notes []string `json:"notes,omitempty"`
	// Restored and LeftOut are for a run that adds to the host's own summary, and so saves nothing:
	// how much of the history was given back, and how much was not. Without them, Stats tells.
	Restored Size `json:"restored,omitzero"`
	LeftOut  Size `json:"leftOut,omitzero"`
	// RecallID names the stored text of what was left out with no decision, because it did not fit at all.
	RecallID string `json:"recallId,omitempty"`
	// Imported marks a record of save-token-jev, which counted no tokens.
	Imported  bool                  `json:"imported,omitzero"`
	Stats     compaction.Stats      `json:"stats"`
	Decisions []compaction.Decision `json:"decisions"`
}

// Restores reports whether the run added to the host's own summary, as all of save-token-jev's did.
// Any other run replaced the history, or fell back.
func (r Record) Restores() bool {
	return r.HandedOver || r.Fallback == "" && (r.Imported || r.Restored != Size{} || r.LeftOut != Size{})
}

// Skipped reports whether the run failed at a moment that the plugin chose. Nobody compacted then.
func (r Record) Skipped() bool { return r.Chosen != "" && r.Fallback != "" }

// A Size is an amount of history, in the units of compaction.Stats.
type Size struct {
	Tokens   int `json:"tokens"`
	Chars    int `json:"chars"`
	Messages int `json:"messages,omitzero"`
}

// Append adds a record durably, then removes what is past the folder's limits.
func Append(dir string, record Record, limits store.Limits) error {
	unlock, err := datadir.Lock(dir, datadir.HistoryFolder)
	if err != nil {
		return err
	}
	defer unlock()

	record.Version = version
	if record.CreatedAt.IsZero() {
		record.CreatedAt = time.Now()
	}
	var line bytes.Buffer
	if err := WriteJSON(&line, record); err != nil {
		return err
	}
	line.WriteByte('\n')
	path := filepath.Join(dir, datadir.HistoryFolder, record.CreatedAt.UTC().Format(datadir.DayFileLayout))
	end, err := endOfLastLine(path)
	if err != nil {
		return err
	}
	if err := datadir.AppendAt(path, end, line.Bytes()); err != nil {
		return err
	}
	store.New(dir, limits).Expire()
	return nil
}

// endOfLastLine returns the size of a file without the unfinished line of a killed writer.
func endOfLastLine(path string) (int64, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	last := make([]byte, 1)
	if _, err := f.ReadAt(last, info.Size()-1); err == nil && last[0] == '\n' {
		return info.Size(), nil
	}
	data, err := io.ReadAll(f)
	return int64(bytes.LastIndexByte(data, '\n') + 1), err
}

// timeLayout is how JavaScript, and so save-token-jev, writes a time.
const timeLayout = "2006-01-02T15:04:05.000Z"

// WriteJSON writes records, or what is made of them, as one line. A list is never null.
func WriteJSON(w io.Writer, value any) error {
	times := jsonv2.MarshalToFunc(func(e *jsontext.Encoder, t time.Time) error {
		return e.WriteToken(jsontext.String(t.UTC().Format(timeLayout)))
	})
	data, err := rawjson.Marshal(value, jsonv2.WithMarshalers(times), jsonv2.FormatNilSliceAsNull(false))
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// readJSON accepts lone surrogates, since save-token-jev cuts a preview wherever its length runs out.
func readJSON(line []byte, record *Record) error {
	return jsonv2.Unmarshal(line, record, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
