// Package files reads the files that people hand to tokenstamp, within a size limit
// and however they were saved, and creates those that people keep.
package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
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
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	size := sizeOf(r)
	if size > limit {
		return nil, tooLarge(limit)
	}
	// A file takes one chunk. A stream takes many, which are joined only once it is known to fit.
	// io.ReadAll joins them in any case, and so needs twice the memory to refuse one that is too large.
	want := cmp.Or(size, 64<<10) + 1
	var chunks [][]byte
	for total := int64(0); total <= limit; {
		chunk := bytes.NewBuffer(make([]byte, 0, want+bytes.MinRead))
		n, err := chunk.ReadFrom(io.LimitReader(r, want))
		total, chunks = total+n, append(chunks, chunk.Bytes())
		if err != nil {
			return nil, err
		}
		if ended := n < want; !ended || total > limit {
			continue
		}
		if len(chunks) == 1 {
			return chunks[0], nil
		}
		return slices.Concat(chunks...), nil
	}
	return nil, tooLarge(limit)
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
