package lsp

import (
	"cmp"
	"maps"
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

	lastMapper mapper // since one keystroke needs it three times
	outliner   skill.Outliner
	saving     saving
	target     *target // for its description, if a host has no room for all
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
		if d.lastMapper.starts == nil || d.lastMapper.text != d.text {
			d.lastMapper = newMapper(d.text, 0)
		}
		return d.lastMapper
	}
	// An editor drops the byte order mark of a file that it reads.
	mark, _ := files.CutMark(d.text)
	return newMapper(d.text, len(mark))
}

// measure brings the entry up to date with the text and a catalog. It shares the catalog's if the text is the same.
func (d *document) measure(c *catalog.Catalog) {
	e := c.Entry(d.file)
	if e == nil || e.Skill == nil || e.Skill.Source != d.text {
		e = c.Edit(d.file, d.text)
	}
	d.setEntry(e)
}

func (d *document) setEntry(e *catalog.Entry) {
	if d.entry = e; e.Skill != nil {
		d.text = e.Skill.Source // one copy is enough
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

func (s *server) didOpen(params *protocol.DidOpenTextDocumentParams) {
	item := params.TextDocument
	d := &document{uri: item.URI, kind: kindOf(item.URI), text: item.Text, version: &item.Version}
	if d.kind == files.None {
		if d.uri.IsFile() {
			d.file = realFile(pathOf(d.uri))
			s.others[d.uri] = d
			s.noteOther(d)
		}
		return
	}
	if earlier := s.open[d.uri]; earlier != nil {
		earlier.leaveProject()
	}
	s.assignProject(d)
	d.measure(d.project.view)
	s.open[d.uri] = d
	// An agent that is the client shows no lens, so its server reads no logs.
	if d.kind == files.Skill && s.client.can.codeActions {
		s.renewUsage()
	}
	// A skill that is listed under a link's name has had its diagnostics there.
	if listed := d.project.uriOf(d.entry.Path); s.open[listed] == nil {
		s.retract(listed)
	}
	s.updateView(d)
}

func (s *server) didChange(params *protocol.DidChangeTextDocumentParams) {
	d := cmp.Or(s.open[params.TextDocument.URI], s.others[params.TextDocument.URI])
	if d == nil {
		return
	}
	before := d.entry
	for _, change := range params.ContentChanges {
		d.apply(change)
	}
	d.version = &params.TextDocument.Version
	if d.kind == files.None {
		s.noteOther(d)
		return
	}
	d.setEntry(d.project.view.Revise(before, d.text))
	d.noteRestamp(before)
	// At the start a host reads only a skill's frontmatter.
	if d.kind != files.Skill || frontmatterOf(before) != frontmatterOf(d.entry) {
		d.project.requestForecast()
	}
	s.updateView(d)
}

func (s *server) didClose(params *protocol.DidCloseTextDocumentParams) {
	if d := s.others[params.TextDocument.URI]; d != nil {
		delete(s.others, d.uri)
		s.noteOther(d)
	}
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return
	}
	s.leaveBuffer(d)
	d.leaveProject()
	delete(s.open, d.uri)
	d.project.published = append(d.project.published, d.uri)
	d.project.requestForecast()

	// It may have been saved a moment ago, and must not show its old faults until the next scan.
	p, saved := d.project, d.project.disk.Entry(d.file)
	if saved != nil {
		if now := p.disk.Reread(saved); now.Skill != nil && now.Skill != saved.Skill {
			p.disk, saved = p.disk.With(map[string]*catalog.Entry{d.file: now}), now
		}
	}
	if saved != nil && !p.isOutside && p.uriOf(saved.Path) == d.uri && !p.isOpen(d.file) {
		s.updateView(p.savedDocument(saved))
		return
	}
	p.overlay()
	s.republish(p)
	s.stopIfUnused(p)
}

// noteOther renews what was worked out from a file of no kind, whose text has changed.
func (s *server) noteOther(d *document) {
	for _, p := range s.everyProject() {
		if slices.Contains(p.scanner.trackedFiles(), d.file) {
			p.requestForecast()
			s.client.tellChanged()
		}
	}
}

// updateView lays one document over its project's view, and publishes what that changes. Other files'
// findings depend on it only through the project's, so opening a file or typing in it rarely visits them.
func (s *server) updateView(d *document) {
	p := d.project
	before, usedStamps := p.view.Entry(d.file), p.usesStamps
	if before != d.entry {
		if before != nil {
			p.view = p.view.With(map[string]*catalog.Entry{d.file: d.entry})
		}
		p.usesStamps = p.hasStamps()
	}
	if p.usesStamps != usedStamps || !maps.EqualFunc(p.findings, p.findingsByPath(), slices.Equal) {
		s.republish(p)
	} else {
		s.publish(d)
	}
}

func frontmatterOf(e *catalog.Entry) string {
	if e.Skill == nil {
		return ""
	}
	return e.Skill.Source[:e.Skill.Body().Start]
}

func pathOf(location uri.URI) string {
	return filepath.Clean(location.FsPath())
}

// realFile resolves the links in a file's folder, which need not exist. The result identifies a skill.
func realFile(path string) string {
	folder, err := files.Destination(filepath.Dir(path))
	if err != nil {
		return path
	}
	return filepath.Join(folder, filepath.Base(path))
}
