package lsp

import (
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// methodCount tells a client that asked for it the count of an open document, for its status bar.
const methodCount = "tokenstamp/count"

type countParams struct {
	URI    uri.URI      `json:"uri"`
	Tokens *int         `json:"tokens"`           // null if the document cannot be measured
	Status skill.Status `json:"status,omitempty"` // only a skill has a stamp
}

// A publication is all that went into a file's diagnostics, to tell whether they need sending again.
type publication struct {
	text     string
	version  *int32 // a new pointer for every change
	findings []skill.Finding
	levels   []protocol.DiagnosticSeverity // of the findings
	problems []skill.Finding

	round int // of the last publishAll that came by it
}

func (p *publication) equal(other *publication) bool {
	return p.version == other.version && p.text == other.text && slices.Equal(p.findings, other.findings) &&
		slices.Equal(p.levels, other.levels) && slices.Equal(p.problems, other.problems)
}

// publishAll sends the diagnostics that have changed, those of open documents first.
func (s *server) publishAll() {
	s.round++
	for _, p := range s.projects {
		p.problems = map[string][]skill.Finding{}
		for _, problem := range slices.Concat(p.view.Problems(), p.forecast.problems) {
			p.problems[problem.Path] = append(p.problems[problem.Path], problem)
		}
	}
	for _, d := range slices.Concat(s.openDocuments(), s.savedWithFaults()) {
		s.publish(d)
	}
	for _, p := range s.projects {
		s.publishProblems(p)
	}
	for location, last := range s.published {
		if last.round != s.round {
			s.retract(location)
		}
	}
}

// savedWithFaults lists the workspace's files that have something to report. It takes
// each real file once, and none that is open under any of its names.
func (s *server) savedWithFaults() []*document {
	listed := map[string]bool{}
	for _, d := range s.open {
		listed[d.file] = true
	}
	var saved []*document
	for _, p := range s.workspaceProjects() {
		for _, e := range slices.Concat(p.view.Entries, p.view.Instructions) {
			if !listed[e.File] && len(p.view.Findings(e))+len(p.problems[e.Path]) > 0 {
				saved = append(saved, p.savedDocument(e))
			}
			listed[e.File] = true
		}
	}
	return saved
}

// publishProblems reports on the files that are no documents, such as the configuration.
func (s *server) publishProblems(p *project) {
	for path, problems := range p.problems {
		location := p.uriOf(path)
		if last := s.published[location]; last != nil && last.round == s.round {
			continue
		}
		if s.record(location, publication{problems: problems}) {
			s.send(location, nil, problemDiagnostics(problems))
		}
	}
}

func (s *server) retract(location uri.URI) {
	if s.published[location] != nil {
		delete(s.published, location)
		s.send(location, nil, nil)
	}
}

// publish sends one document's diagnostics, if they have changed.
func (s *server) publish(d *document) {
	findings, problems := d.findings(), d.problems()
	if len(findings)+len(problems) == 0 && !d.isOpen() {
		s.retract(d.uri)
		return
	}
	now := publication{text: d.text, version: d.version, findings: findings, problems: problems}
	for _, f := range findings {
		now.levels = append(now.levels, d.project.level(f))
	}
	if !s.record(d.uri, now) {
		return
	}
	s.send(d.uri, d.version, append(s.diagnostics(d, findings), problemDiagnostics(problems)...))
	if d.isOpen() && s.client.can.showCount {
		count := countParams{URI: d.uri}
		if d.kind == files.Skill {
			count.Status = d.entry.Status()
		}
		if d.entry.Skill != nil {
			count.Tokens = &d.entry.Skill.Tokens
		}
		s.client.notify(methodCount, count)
	}
}

// record notes what a file's diagnostics are now, and reports whether that is news.
func (s *server) record(location uri.URI, now publication) bool {
	last, known := s.published[location]
	if !known {
		last = new(publication)
		s.published[location] = last
	}
	isNews := !known || !last.equal(&now)
	*last, last.round = now, s.round
	return isNews
}

func (s *server) send(location uri.URI, version *int32, diagnostics []protocol.Diagnostic) {
	params := &protocol.PublishDiagnosticsParams{URI: location, Diagnostics: diagnostics}
	if version != nil {
		params.Version.Set(*version)
	}
	s.client.notify(protocol.MethodTextDocumentPublishDiagnostics, params)
}
