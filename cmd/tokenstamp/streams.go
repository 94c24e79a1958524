package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The transcript that a command is given, and its output. A path of "" or "-" is the standard stream.

func isStandardStream(path string) bool { return path == "" || path == "-" }

// A transcriptInput is what was read of a file or a stream.
type transcriptInput struct {
	path string // empty for the stream
	data []byte
	err  error // which names the input
}

func readInput(path string, stdin io.Reader) *transcriptInput {
	in := &transcriptInput{}
	switch {
	case !isStandardStream(path):
		in.path = path
		in.data, in.err = files.Read(path, adapters.MaxSize)
	case show.IsTerminal(stdin):
		in.err = errors.New("it is a terminal; name a transcript, or pipe one in")
	default:
		in.data, in.err = files.ReadAll(stdin, adapters.MaxSize)
	}
	in.err = in.named(in.err)
	return in
}

func (in *transcriptInput) decode(format string) (*adapters.Transcript, error) {
	if in.err != nil {
		return nil, in.err
	}
	transcript, err := adapters.DecodeFrom(in.data, in.path, format)
	return transcript, in.named(err)
}

// named puts the input's name before an error.
func (in *transcriptInput) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", cmp.Or(show.OneLine(in.path), "standard input"), files.Cause(err))
}

// checkOutput refuses a path that holds a host's log, which nothing could bring back.
func checkOutput(path string) error {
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

// writeOutput lets write fill a file or stdout. A regular file changes all at once or not at all.
func writeOutput(path string, stdout io.Writer, write func(io.Writer) error) error {
	if isStandardStream(path) || isSameFile(path, stdout) {
		return buffered(stdout, write)
	}
	if err := checkOutput(path); err != nil {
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
	// Windows gives all devices and pipes one identity, so NUL would pass for a piped output.
	return err1 == nil && err2 == nil && named.Mode().Type() == open.Mode().Type() && os.SameFile(named, open)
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
	return files.ReplaceWith(target, 0o600, func(w io.Writer) error { return buffered(w, write) })
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	return cmp.Or(write(buffer), buffer.Flush())
}
