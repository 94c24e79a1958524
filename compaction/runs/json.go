package runs

import (
	"io"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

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
