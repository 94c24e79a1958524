// Package streams reads the transcript that a command is given, and writes its output. A path of "" or "-" is the standard stream.
package streams

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func isStandardStream(path string) bool { return path == "" || path == "-" }

// An Input is a file, or a stream that is read at most once.
type Input struct {
	Path  string
	Stdin io.Reader

	data []byte
	err  error
}

// Read returns the input's bytes. An error names the input.
func (in *Input) Read() ([]byte, error) {
	if in.data != nil || in.err != nil {
		return in.data, in.err
	}
	switch {
	case !isStandardStream(in.Path):
		in.data, in.err = files.Read(in.Path, adapters.MaxSize)
	case isTerminal(in.Stdin):
		in.err = errors.New("it is a terminal; name a transcript, or pipe one in")
	default:
		in.data, in.err = files.ReadAll(in.Stdin, adapters.MaxSize)
	}
	in.err = in.named(in.err)
	return in.data, in.err
}

// Event returns the input if it may be a hook's event, and otherwise nil. Whoever reads next gets any error.
func (in *Input) Event() []byte {
	if size, _ := in.fileSize(); size > files.MiB {
		return nil // no event is that large, and Decode reads a file by itself
	}
	data, _ := in.Read()
	return data
}

// Decode reads the input as a transcript.
func (in *Input) Decode(format string) (*adapters.Transcript, error) {
	// A file may continue another, which is found from its path.
	if _, isFile := in.fileSize(); isFile && in.err == nil {
		return adapters.DecodeFile(in.Path, format)
	}
	data, err := in.Read()
	if err != nil {
		return nil, err
	}
	transcript, err := adapters.Decode(data, format)
	return transcript, in.named(err)
}

// named puts the input's name before an error.
func (in *Input) named(err error) error {
	switch {
	case err == nil:
		return nil
	case isStandardStream(in.Path):
		return fmt.Errorf("standard input: %w", files.Cause(err))
	}
	return fmt.Errorf("%s: %w", show.OneLine(in.Path), files.Cause(err))
}

// fileSize returns false for a stream.
func (in *Input) fileSize() (int64, bool) {
	info, err := os.Stat(in.Path)
	if isStandardStream(in.Path) || err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	return info.Size(), true
}

func isTerminal(r io.Reader) bool {
	f, ok := r.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
