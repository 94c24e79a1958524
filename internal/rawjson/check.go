package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is how deep arrays and objects may nest.
const maxDepth = 500

const whitespace = " \t\r\n"

var (
	errMoreFollows = errors.New("broken JSON: more follows the end of the value; a file holds one value, or a log's records one to a line")
	errTooDeep     = errors.New("JSON nests deeper than the limit")
	errNotUTF8     = errors.New("the text is not UTF-8; save the file as UTF-8")
)

// Check returns an error that names a line unless data is one JSON value in UTF-8.
func Check(data []byte) error {
	if new(Record).scan(trim(data)) {
		return nil
	}
	return explain(data, 1)
}

// explain says what is wrong with data, which starts on the given line. It is much slower than a scan, which can only say that something is.
func explain(data []byte, line int) error {
	offset, err := findFault(data)
	if err == nil {
		return nil
	}
	line += bytes.Count(data[:min(offset, len(data))], []byte("\n"))
	return fmt.Errorf("line %d: %w", line, err)
}

// findFault returns the first thing that is wrong with data, and an offset on the line where it is.
func findFault(data []byte) (offset int, err error) {
	// Hosts write lone surrogates as escapes, and JSON itself allows a repeated name.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	_, err = decoder.ReadToken()
	for err == nil && decoder.StackDepth() > 0 {
		if decoder.StackDepth() > maxDepth {
			return int(decoder.InputOffset()), fmt.Errorf("%w of %d levels", errTooDeep, maxDepth)
		}
		_, err = decoder.ReadToken()
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return int(syntax.ByteOffset), fmt.Errorf("broken JSON: %w", syntax.Err)
	}
	end := int(decoder.InputOffset())
	if err != nil {
		return end, err
	}
	if rest := bytes.TrimLeft(data[end:], whitespace); len(rest) > 0 {
		return len(data) - len(rest), errMoreFollows
	}
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) {
			return offset, errNotUTF8
		}
		offset += len(line)
	}
	return 0, nil
}

// ErrorLine returns the line, from 1, of the Offset in an error of encoding/json, which is just past the byte at fault.
func ErrorLine(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:max(offset-1, 0)], []byte("\n"))
}
