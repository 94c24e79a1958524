package catalog

import (
	"errors"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Edit returns the entry for a file whose unsaved text is src. The file need not be in the catalog.
// An instruction file, a rule, a command or a sub-agent is measured by skill.ParsePlain.
func (c *Catalog) Edit(file string, src []byte) *Entry {
	saved := c.Entry(file)
	e := &Entry{Path: c.relative(file), File: file}
	if saved != nil {
		e = saved.unread()
	} else if kind := files.KindOfFile(file); kind != files.Skill {
		e.plainKind = kind
	}
	e.parse(string(src), saved)
	e.findings = c.check(e)
	return e
}

// Revise is Edit for the next text of an entry that Edit returned.
// It counts only what changed, even of a file that is not in the catalog.
func (c *Catalog) Revise(e *Entry, src string) *Entry {
	now := e.unread()
	now.parse(src, e)
	now.findings = c.check(now)
	return now
}

// Reread returns an entry as its file is now.
func (c *Catalog) Reread(e *Entry) *Entry {
	now := e.unread()
	now.read(e)
	now.findings = c.check(now)
	return now
}

// With returns a catalog in which edited entries, keyed by File, stand in for the saved ones.
func (c *Catalog) With(edited map[string]*Entry) *Catalog {
	view := *c
	view.Entries, view.Instructions = slices.Clone(c.Entries), slices.Clone(c.Instructions)
	for file, e := range edited {
		if list, i, ok := view.locate(file); ok {
			list[i] = e
		}
	}
	view.overflow = view.findOverflow()
	view.resetTally()
	return &view
}

// unread returns an entry for the same file, without all that depends on its text.
func (e *Entry) unread() *Entry {
	next := &Entry{Path: e.Path, File: e.File, plainKind: e.plainKind, linkNames: e.linkNames, files: e.files}
	if _, ok := errors.AsType[placeError](e.Err); ok {
		next.Err = e.Err
	}
	return next
}
