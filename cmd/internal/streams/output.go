package streams

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// CheckOutput refuses a path that holds a host's log, which nothing could bring back.
func CheckOutput(path string) error {
	if info, err := os.Stat(path); isStandardStream(path) || err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // There is no file to lose.
	}
	data, err := files.Read(path, adapters.MaxSize)
	if errors.Is(err, files.ErrTooLarge) {
		return fmt.Errorf("%s is not written: it is too large to tell whether it is a host's log; remove it first, or name another --output", show.OneLine(path))
	}
	if adapters.IsHostLog(data) {
		return fmt.Errorf("%s is not written: it is a host's log of a session; name another --output", show.OneLine(path))
	}
	return nil
}

// Write lets write fill a file or stdout. A regular file changes all at once or not at all.
func Write(path string, stdout io.Writer, write func(io.Writer) error) error {
	if isStandardStream(path) || isSameFile(path, stdout) {
		return buffered(stdout, write)
	}
	if err := CheckOutput(path); err != nil {
		return err
	}
	replace := replaceFile
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		replace = writeDevice
	}
	if err := replace(path, write); err != nil {
		return fmt.Errorf("%s is not written: %w", show.OneLine(path), files.Cause(err))
	}
	return nil
}

// isSameFile recognises /dev/stdout, which must not be replaced even if it leads to a regular file.
func isSameFile(path string, w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	named, err1 := os.Stat(path)
	open, err2 := f.Stat()
	return err1 == nil && err2 == nil && os.SameFile(named, open)
}

func writeDevice(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(buffered(f, write), f.Close())
}

func replaceFile(path string, write func(io.Writer) error) error {
	target, err := files.Destination(path)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(target)); err != nil {
		return err // the error of the write would name a temporary file
	}
	r, w := io.Pipe()
	defer r.Close() // which stops the writer if the file cannot be made
	go func() { w.CloseWithError(buffered(w, write)) }()
	return atomic.WriteFile(target, r)
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	return cmp.Or(write(buffer), buffer.Flush())
}
