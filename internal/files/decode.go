package files

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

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
