package loading

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Decode reads a file of settings over a value, and reports whether that worked.
// A file with any fault is reported and changes nothing, since hosts take none of it.
func Decode[T any](s *Scan, path string, unmarshal func([]byte, any) error, into *T) bool {
	doc := s.Read(path)
	if doc == nil {
		return false
	}
	data, err := files.Decode([]byte(doc.Text))
	if err == nil {
		err = unmarshal(data, new(T)) // a trial, since decoders keep what came before a fault
	}
	if err != nil {
		s.Report(path, "is not valid, so none of its settings apply: %s", explain(err, data))
		return false
	}
	return unmarshal(data, into) == nil
}

// explain points to the place in the user's file, where a decoder would name our Go types.
func explain(err error, data []byte) string {
	if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s has the wrong type (%s)", cmp.Or(fault.Field, "its value"), fault.Value)
	}
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("line %d: %v", 1+bytes.Count(data[:max(fault.Offset-1, 0)], []byte("\n")), fault)
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		text, _, _ := strings.Cut(strings.TrimPrefix(fault.Error(), "toml: "), " into ")
		return fmt.Sprintf("line %d: %s", line, text)
	}
	return err.Error()
}
