package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Lines calls visit with each record of a JSON Lines log. It skips blank lines, and a last line
// that is still being written. It also skips a line that a crash or a second writer tore, and
// returns a note that names it. For any other broken line, the error names that.
// The record is used again for the next line, but the values taken from it last.
//
// Unread names bulky members that the caller never looks at. Only their brackets and quotes are checked, which is much quicker.
func Lines(data []byte, visit func(record *Record), unread ...string) (notes []string, err error) {
	record := &Record{unread: unread}
	var torn []string // the numbers of those lines
	hasRecord := false
	for number := 1; len(data) > 0; number++ {
		var line []byte
		line, data, _ = bytes.Cut(data, []byte("\n"))
		if line = trim(line); len(line) == 0 {
			continue
		}
		if record.scan(line) {
			hasRecord = true
			visit(record)
			continue
		}
		err := explain(line, number)
		isCutShort := errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case isCutShort && len(trim(data)) == 0:
		case !hasRecord || !isTorn(line, err):
			return nil, err
		default:
			torn = append(torn, strconv.Itoa(number))
			// The writer that came next went on in the same line.
			if !isCutShort && record.scan(lastObject(bytes.Trim(line, "\x00"))) {
				visit(record)
			}
		}
	}
	return tornNotes(torn), nil
}

// isTorn reports whether a broken line is the start or the end of a record, or holds the zeros
// that a file system leaves of a write that never reached the disk.
func isTorn(line []byte, fault error) bool {
	if errors.Is(fault, errNotUTF8) || errors.Is(fault, errTooDeep) {
		return false
	}
	return line[0] == '{' || line[len(line)-1] == '}' || bytes.IndexByte(line, 0) >= 0
}

// lastObject returns the end of line from the brace that the last one closes, or nil.
// It is nil too if that is a value inside something larger, rather than a record.
func lastObject(line []byte) []byte {
	if !bytes.HasSuffix(line, []byte("}")) {
		return nil
	}
	depth, inString := 0, false
	for i, c := range slices.Backward(line) {
		switch {
		case c == '"':
			backslashes := i - len(bytes.TrimRight(line[:i], `\`))
			inString = inString != (backslashes%2 == 0)
		case inString:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth > 0 {
				continue
			}
			if bytes.HasSuffix(trim(line[:i]), []byte(`":`)) {
				return nil
			}
			return line[i:]
		}
	}
	return nil
}

func tornNotes(lines []string) []string {
	const mostNamed = 5
	switch n := len(lines); {
	case n == 0:
		return nil
	case n == 1:
		return []string{"skipped a torn record on line " + lines[0] + " of the log"}
	case n > mostNamed:
		lines = append(lines[:mostNamed], fmt.Sprintf("and %d more", n-mostNamed))
	}
	return []string{"skipped torn records on lines " + strings.Join(lines, ", ") + " of the log"}
}

// FirstLine returns the first line that is not blank, which in a log is a record.
func FirstLine(data []byte) []byte {
	line, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	return line
}

func trim(data []byte) []byte { return bytes.Trim(data, whitespace) }
