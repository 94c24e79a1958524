package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// MaxFileSize is the limit for a host's settings file.
const MaxFileSize = 1 * files.MiB

// A Plan lists the files that must change. A dry run prints it, and a real run applies it.
type Plan struct {
	Changes []Change
	// Notes say what is left for the user to do.
	Notes []string

	tidy []string // folders to remove afterwards if they are empty, the deepest last
}

// An Action is what happens to a file.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Remove Action = "remove"
)

// A Change is one file's part in a plan.
type Change struct {
	Action  Action
	Path    string
	content []byte
}

// Apply makes the changes in order. Each file is replaced atomically and keeps its mode and its owner.
func (p *Plan) Apply() error {
	for _, change := range p.Changes {
		if err := change.apply(); err != nil {
			return fmt.Errorf("%s %s: %w", change.Action, change.Path, err)
		}
	}
	for _, dir := range slices.Backward(p.tidy) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // fails, as it should, if someone else's file is there
		}
	}
	return nil
}

func (c Change) apply() error {
	if c.Action == Remove {
		return os.Remove(c.Path)
	}
	return replaceFile(c.Path, c.content)
}

// Tidy plans that folders go afterwards if they are empty. The deepest come last.
func (p *Plan) Tidy(dirs ...string) { p.tidy = append(p.tidy, dirs...) }

// Note adds a sentence on what is left for the user to do.
func (p *Plan) Note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// write plans that a file holds content.
func (p *Plan) write(path string, content []byte) error {
	old, err := files.Read(path, MaxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.Changes = append(p.Changes, Change{Create, path, content})
	case err != nil:
		return err
	case !bytes.Equal(old, content):
		p.Changes = append(p.Changes, Change{Update, path, content})
	}
	return nil
}

// remove plans that a file is gone.
func (p *Plan) remove(path string) {
	if _, err := os.Lstat(path); err == nil {
		p.Changes = append(p.Changes, Change{Action: Remove, Path: path})
	}
}

// EditJSON plans an edit of a settings file, which need not exist. A file that the edit empties is removed.
func (p *Plan) EditJSON(path string, edit func(*Document) error) error {
	doc, err := ReadDocument(path, StrictJSON)
	if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	before := doc.bytes()
	if err := edit(doc); err != nil {
		return fmt.Errorf("%s: %w; nothing was changed", path, err)
	}
	return p.change(path, before, doc.bytes(), doc.isEmpty())
}

// EditText is EditJSON for a file of any other kind. One that is missing is empty.
func (p *Plan) EditText(path string, edit func(text string) (string, error)) error {
	before, err := files.Read(path, MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	after, err := edit(string(before))
	if err != nil {
		return fmt.Errorf("%s: %w; nothing was changed", path, err)
	}
	return p.change(path, before, []byte(after), after == "")
}

func (p *Plan) change(path string, before, after []byte, isEmpty bool) error {
	if bytes.Equal(before, after) {
		return nil
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && isEmpty {
		p.remove(path)
		return nil
	}
	return p.write(path, after)
}
