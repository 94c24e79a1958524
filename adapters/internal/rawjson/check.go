package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 500

var errTooDeep = fmt.Errorf("JSON nests deeper than the limit of %d levels", MaxDepth)

// Check returns an error that names a line unless data is one JSON value.
func Check(data []byte) error {
	return check(new(jsontext.Decoder), data, 1)
}

// Lines calls visit with each record of a JSON Lines log. It skips blank lines and a
// last line that is still being written. For any other broken line, the error names it.
func Lines(data []byte, visit func(record gjson.Result)) error {
	decoder := new(jsontext.Decoder)
	for number := 1; len(data) > 0; number++ {
		line, rest, finished := bytes.Cut(data, []byte("\n"))
		data = rest
		if line = trim(line); len(line) == 0 {
			continue
		}
		switch err := check(decoder, line, number); {
		case err == nil:
			visit(Parse(line))
		case errors.Is(err, errTooDeep):
			return err
		case !finished, errors.Is(err, io.ErrUnexpectedEOF) && len(trim(rest)) == 0:
			return nil
		default:
			return err
		}
	}
	return nil
}

func trim(data []byte) []byte { return bytes.Trim(data, " \t\r\n") }

// check is Check for data that starts on the given line.
func check(decoder *jsontext.Decoder, data []byte, line int) error {
	// Hosts write lone surrogates, and JSON itself allows a repeated name.
	lenient := jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	decoder.Reset(bytes.NewBuffer(data), lenient)
	err := skipValue(decoder, data)
	offset := int(decoder.InputOffset())
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntax.ByteOffset), fmt.Errorf("broken JSON: %w", syntax.Err)
	}
	if err == nil {
		rest := bytes.TrimLeft(data[offset:], " \t\r\n")
		if len(rest) == 0 {
			return nil
		}
		offset, err = len(data)-len(rest), errors.New("broken JSON: more follows the end of the value")
	}
	line += bytes.Count(data[:min(offset, len(data))], []byte("\n"))
	return fmt.Errorf("line %d: %w", line, err)
}

// skipValue reads the first value of data. Going token by token
// is slower, and needed only where there are brackets enough to nest too deep.
func skipValue(decoder *jsontext.Decoder, data []byte) error {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDepth {
		_, err := decoder.ReadValue()
		return err
	}
	for {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return err
		}
		if decoder.StackDepth() > MaxDepth {
			return errTooDeep
		}
	}
}
