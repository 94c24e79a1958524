package lsp

import (
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

const bom = "\ufeff"

// A document is one skill as the client knows it: its buffer if it is open, else its saved file.
type document struct {
	uri     uri.URI
	text    string
	version *int32 // nil unless it is open
	project *project
	entry   *catalog.Entry // the text, measured
}

func savedDocument(p *project, location uri.URI, e *catalog.Entry) *document {
	d := &document{uri: location, project: p, entry: e}
	if e.Skill != nil {
		d.text = e.Skill.Source
	}
	return d
}

func (d *document) isOpen() bool { return d.version != nil }

func (d *document) mapper() mapper {
	// An editor drops the byte order mark of a file that it reads.
	if !d.isOpen() && strings.HasPrefix(d.text, bom) {
		return newMapper(d.text, len(bom))
	}
	return newMapper(d.text, 0)
}

// measure brings the entry up to date with the text. The file is the document's path without links.
func (d *document) measure(file string) {
	d.entry = d.project.disk.Edit(file, []byte(d.text))
	if d.entry.Skill != nil {
		d.text = d.entry.Skill.Source // one copy is enough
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

// measured returns the document at a URI, or nil unless it is a skill that could be measured.
func (s *server) measured(location uri.URI) *document {
	d := s.open[location]
	if d == nil {
		if i := slices.IndexFunc(s.saved, func(d *document) bool { return d.uri == location }); i >= 0 {
			d = s.saved[i].reread()
		}
	}
	if d == nil || d.entry.Skill == nil {
		return nil
	}
	return d
}

// reread returns a saved document as it is this moment, which the watcher may not know yet.
func (d *document) reread() *document {
	if d.isOpen() {
		return d
	}
	return savedDocument(d.project, d.uri, d.project.disk.Reread(d.entry))
}

// isSkill filters by name, since clients choose a server by language and send all Markdown.
func isSkill(location uri.URI) bool {
	return location.IsFile() && filepath.Base(location.FsPath()) == skill.FileName
}

func (s *server) didOpen(params *protocol.DidOpenTextDocumentParams) {
	item := params.TextDocument
	if isSkill(item.URI) {
		s.open[item.URI] = &document{uri: item.URI, text: item.Text, version: &item.Version}
		s.syncProjects()
	}
}

func (s *server) didChange(params *protocol.DidChangeTextDocumentParams) {
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return
	}
	for _, change := range params.ContentChanges {
		d.apply(change)
	}
	d.version = &params.TextDocument.Version
	d.measure(d.entry.File)
	s.overlay(d.project)
	s.publish()
}

// didSave rescans, for the file systems that send no events.
func (s *server) didSave(params *protocol.DidSaveTextDocumentParams) {
	if isSkill(params.TextDocument.URI) || filepath.Base(params.TextDocument.URI.FsPath()) == catalog.ConfigName {
		s.rescan()
	}
}

func (s *server) didClose(params *protocol.DidCloseTextDocumentParams) {
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return
	}
	delete(s.open, d.uri)
	// It may have been saved a moment ago, and must not show its old faults until the next scan.
	if saved := d.project.disk.Reread(d.entry); saved.Skill != nil {
		d.project.disk = d.project.disk.With(map[string]*catalog.Entry{saved.File: saved})
	}
	s.syncProjects()
}
