package lsp

import (
	"maps"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

func (s *server) didOpen(params *protocol.DidOpenTextDocumentParams) {
	item := params.TextDocument
	d := &document{uri: item.URI, kind: kindOf(item.URI), text: item.Text, version: &item.Version}
	if d.kind == files.None {
		return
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
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return
	}
	before := d.entry
	for _, change := range params.ContentChanges {
		d.apply(change)
	}
	d.version = &params.TextDocument.Version
	d.setEntry(d.project.view.Revise(before, d.text))
	d.noteRestamp(before)
	// At the start a host reads only a skill's frontmatter.
	if d.kind != files.Skill || frontmatterOf(before) != frontmatterOf(d.entry) {
		d.project.requestForecast()
	}
	s.updateView(d)
}

func (s *server) didClose(params *protocol.DidCloseTextDocumentParams) {
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return
	}
	s.restampSavedFile(d)
	d.track(nil)
	delete(s.open, d.uri)
	d.project.requestForecast()

	// It may have been saved a moment ago, and must not show its old faults until the next scan.
	p, saved := d.project, d.project.disk.Entry(d.file)
	if saved != nil {
		if now := p.disk.Reread(saved); now.Skill != nil && now.Skill != saved.Skill {
			p.disk, saved = p.disk.With(map[string]*catalog.Entry{d.file: now}), now
		}
	}
	if saved != nil && !p.isOutside && p.uriOf(saved.Path) == d.uri && !s.isOpen(d.file) {
		s.updateView(p.savedDocument(saved))
		return
	}
	s.stopUnusedOutsideProjects()
	p.overlay(s.openDocuments())
	s.publishAll()
}

// isOpen reports whether a real file is open under any of its names.
func (s *server) isOpen(file string) bool {
	for _, d := range s.open {
		if d.file == file {
			return true
		}
	}
	return false
}

// updateView lays one document over its project's view, and publishes what that changes. Other
// skills' findings depend on no body, so opening a file or typing in it rarely visits them.
func (s *server) updateView(d *document) {
	p := d.project
	before, usedStamps := p.view.Entry(d.file), p.usesStamps
	if before != d.entry {
		if before != nil {
			p.view = p.view.With(map[string]*catalog.Entry{d.file: d.entry})
		}
		p.usesStamps = p.hasStamps(maps.Values(s.open))
	}
	if p.usesStamps != usedStamps || before != nil && frontmatterOf(before) != frontmatterOf(d.entry) {
		s.publishAll()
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
