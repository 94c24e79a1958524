package adapters

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/internal/rollout"
	"github.com/tokenstamp/tokenstamp/adapters/internal/unpack"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// MaxSize is the size in bytes of the largest transcript that is read.
const MaxSize = 512 * files.MiB

// ErrUnknown is wrapped by the error for input that is in none of the formats.
var ErrUnknown = errors.New("the transcript is in an unknown format")

// documents are the formats that hold a list of messages in one JSON value.
// Of two that fit equally well, the earlier one is chosen.
func documents() []document {
	return []document{generic{}, openAIChat{}, anthropic{}, openAIResponses{}, gemini{}, bedrock{}, vercel{}, openCode{}}
}

// logs are the formats in which a host appends one record per line.
func logs() []Reader {
	return []Reader{
		{"codex-jsonl", rollout.Sniff, readCodex},
		{"claude-jsonl", isClaudeLog, readClaude},
		{"pi-jsonl", isPiLog, readPi},
	}
}

// A Reader reads a format that is no single JSON value.
type Reader struct {
	Name string
	// Fits reports whether data looks like the format. It need not check all of it.
	Fits func(data []byte) bool
	Read func(in Input) (*Session, error)
}

// Names returns the names of the formats.
func Names() []string {
	var names []string
	for _, format := range documents() {
		names = append(names, format.name())
	}
	for _, format := range logs() {
		names = append(names, format.Name)
	}
	return names
}

// An Input is a transcript, and how to read it.
type Input struct {
	Data []byte
	// Path is the file that Data came from, if any. A Codex thread that was
	// forked or reverted gets its earlier turns from the files near it.
	Path string
	// Format is one of Names. It is detected if it is "auto" or empty.
	Format string
	// Extra readers come before the built-in formats.
	Extra []Reader
	// LiveOnly spares the work for all but Session.Live, which is most of a long log.
	LiveOnly bool
}

// Read returns the whole session in data.
func Read(data []byte, format string) (*Session, error) {
	return Input{Data: data, Format: format}.Read()
}

// ReadFile returns the whole session in a file.
func ReadFile(path, format string) (*Session, error) {
	return Input{Path: path, Format: format}.ReadFile()
}

// ReadFile is Read for the data at Path. A file of more than MaxSize is refused unread. An error names the file.
func (in Input) ReadFile() (*Session, error) {
	var err error
	if in.Data, err = files.Read(in.Path, MaxSize); err != nil {
		return nil, err
	}
	session, err := in.Read()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Path, err)
	}
	return session, nil
}

// Read returns the session in Data.
func (in Input) Read() (*Session, error) {
	known := Names()
	for _, format := range in.Extra {
		known = append(known, format.Name)
	}
	auto := in.Format == "" || in.Format == "auto"
	if !auto && !slices.Contains(known, in.Format) {
		return nil, fmt.Errorf("unknown format %q; the formats are %s", in.Format, strings.Join(known, ", "))
	}
	if len(in.Data) > MaxSize {
		return nil, fmt.Errorf("the transcript is %w of %d MiB", files.ErrTooLarge, MaxSize/files.MiB)
	}
	var err error
	if in.Data, err = unpack.Text(in.Data, MaxSize); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(in.Data)) == 0 {
		return nil, errors.New("the transcript is empty")
	}
	if !auto {
		return in.readAs(in.Format)
	}
	session, err := in.detect()
	if errors.Is(err, ErrUnknown) {
		return nil, fmt.Errorf("%w; the formats are %s", err, strings.Join(known, ", "))
	}
	return session, err
}
