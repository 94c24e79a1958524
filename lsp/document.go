package lsp

import (
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// A document is one file as the client knows it: its buffer if it is open, else its saved text.
type document struct {
	uri     uri.URI
	file    string // its path without links
	kind    files.Kind
	text    string
	version *int32 // nil unless it is open
	project *project
	entry   *catalog.Entry // the text, measured

	outliner skill.Outliner
	tracked  []string // the other files whose counts its hints show
	saving   saving
}

func (p *project) savedDocument(e *catalog.Entry) *document {
	d := &document{uri: p.uriOf(e.Path), file: e.File, kind: files.KindOfAnyCase(e.File), project: p, entry: e}
	if e.Skill != nil {
		d.text = e.Skill.Source
	}
	return d
}

func (d *document) isOpen() bool { return d.version != nil }

// isMeasured is false for a nil document, and for a file that is too large or no text.
func (d *document) isMeasured() bool { return d != nil && d.entry.Skill != nil }

func (d *document) mapper() mapper {
	if d.isOpen() {
		return newMapper(d.text, 0)
	}
	// An editor drops the byte order mark of a file that it reads.
	mark, _ := files.CutMark(d.text)
	return newMapper(d.text, len(mark))
}

// measure brings the entry up to date with the text and a catalog. It shares the catalog's if the text is the same.
func (d *document) measure(c *catalog.Catalog) {
	e := c.Entry(d.file)
	if e == nil || e.Skill == nil || e.Skill.Source != d.text {
		e = c.Edit(d.file, []byte(d.text))
	}
	d.setEntry(e)
}

func (d *document) setEntry(e *catalog.Entry) {
	if d.entry = e; e.Skill != nil {
		d.text = e.Skill.Source // one copy is enough
	}
}

// track has the hints of an open document renewed when one of these files changes.
func (d *document) track(files []string) {
	if d.isOpen() && !slices.Equal(files, d.tracked) {
		d.tracked = files
		d.project.scanner.track(d.uri, files)
	}
}

func (d *document) apply(change protocol.TextDocumentContentChangeEvent) {
	switch change := change.(type) {
	case *protocol.TextDocumentContentChangeWholeDocument:
		d.text = change.Text
	case *protocol.TextDocumentContentChangePartial:
		span := d.mapper().rangeSpan(change.Range)
		d.text = d.text[:span.Start] + change.Text + d.text[span.End:]
	}
}

// document returns the open document at a URI, or else a listed file as it is this moment, or else nil.
func (s *server) document(location uri.URI) *document {
	if d := s.open[location]; d != nil || !location.IsFile() {
		return d
	}
	path := pathOf(location)
	file := realFile(path)
	p := s.owner(path, file)
	if p == nil || p.disk.Entry(file) == nil {
		return nil
	}
	d := p.savedDocument(p.disk.Reread(p.disk.Entry(file)))
	d.uri = location
	return d
}

// withDocument answers a request about a document, which may be nil. A closed one is known only after a scan.
func (s *server) withDocument(location uri.URI, answer func(*document) (any, error)) (any, error) {
	if d := s.open[location]; d != nil || kindOf(location) == files.None {
		return answer(d)
	}
	return s.whenScanned(s.projects, func() (any, error) { return answer(s.document(location)) })
}

// kindOf filters by path, since clients choose a server by language and send all Markdown.
func kindOf(location uri.URI) files.Kind {
	if !location.IsFile() || filepath.Ext(location.FsPath()) == ".toml" {
		return files.None
	}
	return files.KindOfFile(pathOf(location))
}
