package loading

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// maxFileSize is twice the largest instruction file that Claude Code loads.
const maxFileSize = 8 * files.MiB

// Files remembers what was read, so that scans for several hosts read each file once.
type Files struct {
	// Unsaved holds texts that stand in for the files on disk, by path with links resolved.
	Unsaved map[string]string
	// OnRead, if set, is told of each path the first time that it is asked for.
	OnRead func(path string)

	read map[string]outcome
}

type outcome struct {
	doc *Document
	err error
}

// A Document is a file as a host reads it: as UTF-8, whatever it holds.
type Document struct {
	Path string // as it was asked for
	File string // with links resolved
	Text string
}

func (f *Files) open(path string) (*Document, error) {
	known, ok := f.read[path]
	if !ok {
		if f.read == nil {
			f.read = map[string]outcome{}
		}
		if f.OnRead != nil {
			f.OnRead(path)
		}
		known.doc, known.err = f.load(path)
		f.read[path] = known
	}
	return known.doc, known.err
}

func (f *Files) load(path string) (*Document, error) {
	if text, ok := f.Unsaved[path]; ok {
		return &Document{path, path, text}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if text, ok := f.Unsaved[file]; ok {
		return &Document{path, file, text}, nil
	}
	data, err := files.Read(file, maxFileSize)
	if err != nil {
		return nil, err
	}
	return &Document{path, file, string(data)}, nil
}

// Read returns a file, or nil. One that is there and cannot be read is reported.
func (s *Scan) Read(path string) *Document {
	if path == "" {
		return nil
	}
	doc, err := s.Files.open(path)
	if err != nil {
		s.reportUnreadable(path, err)
	} else if !utf8.ValidString(doc.Text) {
		s.Report(path, "is not saved as UTF-8, so a host misreads it or skips it")
	}
	return doc
}

func (s *Scan) reportUnreadable(path string, err error) {
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		s.Report(path, "cannot be read: %v", files.Cause(err))
	} else if target, err := os.Readlink(path); err == nil {
		s.Report(path, "is a link to %s, which does not exist", target)
	}
}

// Item returns the item that a document gives, still without a state.
func (d *Document) Item(kind Kind, name string) Item {
	return Item{Kind: kind, Name: name, Path: d.Path, File: d.File}
}

// Folder returns the name of the folder that holds the document.
func (d *Document) Folder() string { return filepath.Base(filepath.Dir(d.Path)) }
