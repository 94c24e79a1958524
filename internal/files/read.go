// Package files reads the files that people hand to tokenstamp, within a size limit
// and however they were saved, and creates those that people keep.
package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MiB is the unit of most size limits.
const MiB = 1 << 20

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("larger than the limit")

// Read returns the bytes of a file. One of more than limit bytes is refused unread.
// An error is an *fs.PathError.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := ReadAll(f, limit)
	if errors.Is(err, ErrTooLarge) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}

// ReadAll is Read for a stream, such as standard input.
func ReadAll(r io.Reader, limit int64) (data []byte, err error) {
	switch size := sizeOf(r); {
	case size > limit:
		return nil, tooLarge(limit)
	case size > 0: // with room for all of it, nothing is copied
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(io.LimitReader(r, limit+1))
		data = buffer.Bytes()
	default:
		data, err = io.ReadAll(io.LimitReader(r, limit+1))
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

// sizeOf returns the size of the file behind r, or 0 if r is a stream.
func sizeOf(r io.Reader) int64 {
	if f, ok := r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

func tooLarge(limit int64) error {
	if limit < MiB {
		return fmt.Errorf("%w of %d KiB", ErrTooLarge, limit>>10)
	}
	return fmt.Errorf("%w of %d MiB", ErrTooLarge, limit/MiB)
}

const byteOrderMark = "\ufeff"

// Decode returns data as UTF-8 without a byte order mark. The mark tells
// UTF-16, which Windows PowerShell writes, from UTF-8.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// ReadDecoded is Read followed by Decode.
func ReadDecoded(file string, limit int64) ([]byte, error) {
	data, err := Read(file, limit)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// DecodeStrictly is Decode for text that is counted or sent on. It refuses bytes of another encoding.
func DecodeStrictly(data []byte) ([]byte, error) {
	text, err := Decode(data)
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("not UTF-8; save it as UTF-8")
	}
	return text, nil
}

// WithLF returns text with LF in place of each CRLF and CR.
func WithLF(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// CutMark splits UTF-8 into its byte order mark, which may be empty, and the rest.
// It is for a file that is edited in place, where Decode would lose the mark and shift every offset.
func CutMark[T string | []byte](data T) (mark, text T) {
	size := len(byteOrderMark)
	if len(data) < size || string(data[:size]) != byteOrderMark {
		size = 0
	}
	return data[:size], data[size:]
}
