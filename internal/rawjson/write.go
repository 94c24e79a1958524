package rawjson

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/go-json-experiment/json/v1"
)

var asEncodingJSON = json.JoinOptions(v1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// Marshal returns a value as encoding/json would, on one line unless the options say otherwise.
func Marshal(value any, options ...json.Options) ([]byte, error) {
	return json.Marshal(value, asEncodingJSON, json.JoinOptions(options...))
}

// WriteLine writes what Marshal returns, and a newline.
func WriteLine(w io.Writer, value any, options ...json.Options) error {
	data, err := Marshal(value, options...)
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// Write writes a value with an indent of two spaces, and a newline. It never holds all of the output.
func Write(w io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, asEncodingJSON, jsontext.WithIndent("  ")), value)
}
