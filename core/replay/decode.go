package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// schema is the version of both the corpus and the records format.
const schema = 1

// readJSON decodes a corpus or a records file, and returns its bytes as they were saved.
func readJSON(path string, limit int64, into any) ([]byte, error) {
	saved, err := files.Read(path, limit)
	if err != nil {
		return nil, files.Cause(err)
	}
	text, err := files.DecodeStrictly(saved)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty")
	}
	// A later format may not decode, and its version is then the cause to name.
	var version struct{ Schema int }
	if json.Unmarshal(text, &version) == nil && version.Schema > schema {
		return nil, fmt.Errorf("schema %d is newer than this tokenstamp, which reads schema %d; upgrade it", version.Schema, schema)
	}
	return saved, explain(text, json.Unmarshal(text, into))
}

// explain puts a decoding error in the file's terms instead of Go's.
func explain(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:max(offset-1, 0)], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON on line %d: %w", line(syntax.Offset), syntax)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	if mismatch.Field == "" {
		return fmt.Errorf("found a JSON %s where an object is needed", mismatch.Value)
	}
	return fmt.Errorf("line %d: %s must be %s; found %s", line(mismatch.Offset), mismatch.Field, jsonName(mismatch.Type), mismatch.Value)
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

func hash(data []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(data))
}
