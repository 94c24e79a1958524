package lsp

import (
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

func (s *server) diagnostics(d *document, findings []skill.Finding) []protocol.Diagnostic {
	m := d.mapper()
	var diagnostics []protocol.Diagnostic
	for _, f := range findings {
		// An agent that is the client is shown only the file's name, and every skill has the same.
		message := f.Message
		if d.kind == files.Skill {
			message = show.OneLine(filepath.Base(filepath.Dir(d.uri.FsPath()))) + ": " + message
		}
		if f.Fixable && !s.client.can.codeActions {
			message += "; run: tokenstamp --write " + report.ShellPath(d.commandPath())
		}
		diagnostics = append(diagnostics, protocol.Diagnostic{
			Range:    m.findingRange(f),
			Severity: d.project.level(f),
			Code:     protocol.String(f.Code),
			Source:   protocol.NewOptional(serverName),
			Message:  protocol.String(message),
		})
	}
	return diagnostics
}

// commandPath names the document for a command that runs in the workspace.
func (d *document) commandPath() string {
	if d.project.isOutside {
		return d.entry.File
	}
	return d.entry.Path
}

// check is what --check would say of the project, if the open documents were saved.
func (p *project) check() report.Check {
	return report.Check{Catalog: p.view, OfHosts: p.forecast.findings}
}

// findingsByPath returns those of the project as a whole.
func (p *project) findingsByPath() map[string][]skill.Finding {
	byPath := map[string][]skill.Finding{}
	for _, f := range p.check().OfProject() {
		byPath[f.Path] = append(byPath[f.Path], f)
	}
	return byPath
}

// findings returns what --check reports of a document. For an open one it adds, as
// notes, what else a host would lose of it on this user's machine.
func (d *document) findings() []skill.Finding {
	p := d.project
	findings := append(p.check().OfEntry(d.entry), p.findings[d.entry.Path]...)
	if !p.isScanned() {
		// Only the first scan says whether the project has stamps, and where.
		findings = slices.DeleteFunc(findings, func(f skill.Finding) bool { return f.Code == skill.MissingStamp })
	}
	if !d.isOpen() || !d.isMeasured() {
		return findings
	}
	for _, loss := range p.forecast.losses[d.file] {
		note := loss.Finding(d.entry)
		isReported := slices.ContainsFunc(p.findings[d.entry.Path], func(f skill.Finding) bool { return f.Code == note.Code })
		if !isReported && !p.view.IsDisabled(note.Code, note.Path) {
			findings = append(findings, note)
		}
	}
	return findings
}

func (p *project) level(f skill.Finding) protocol.DiagnosticSeverity {
	switch {
	case f.Code == skill.MissingStamp && !p.usesStamps:
		return protocol.DiagnosticSeverityHint
	case f.Severity == skill.Fatal:
		return protocol.DiagnosticSeverityError
	case f.Severity == skill.Failure:
		return protocol.DiagnosticSeverityWarning
	}
	return protocol.DiagnosticSeverityInformation
}

// methodCount tells a client that asked for it the count of an open document, for its status bar.
const methodCount = "tokenstamp/count"

type countParams struct {
	URI    uri.URI      `json:"uri"`
	Tokens *int         `json:"tokens"`           // null if the document cannot be measured
	Status skill.Status `json:"status,omitempty"` // only a skill has a stamp
}

// A publication is all that went into a file's diagnostics, to tell whether they need sending again.
type publication struct {
	text       string
	version    *int32 // a new pointer for every change
	findings   []skill.Finding
	usesStamps bool // which decides how a missing stamp is shown
}

func (p publication) equal(other publication) bool {
	return p.version == other.version && p.text == other.text && p.usesStamps == other.usesStamps && slices.Equal(p.findings, other.findings)
}

// republish sends what has changed in a project's diagnostics. Those of the workspace go together, since their folders can overlap.
func (s *server) republish(p *project) {
	if p.isOutside {
		s.publishProjects([]*project{p})
	} else {
		s.publishProjects(s.projects)
	}
}

// publishProjects sends the diagnostics that have changed, those of open documents first. It returns the files that it came by.
func (s *server) publishProjects(projects []*project) map[uri.URI]bool {
	var earlier []uri.URI
	var open []*document
	for _, p := range projects {
		earlier, p.published = append(earlier, p.published...), nil
		open = append(open, p.documents...)
		p.findings = p.findingsByPath()
	}
	current := map[uri.URI]bool{}
	for _, d := range slices.Concat(open, closedWithFaults(projects, open)) {
		if current[d.uri] {
			continue
		}
		current[d.uri] = true
		if !d.isOpen() {
			d.project.published = append(d.project.published, d.uri)
		}
		s.publish(d)
	}
	for _, location := range earlier {
		if !current[location] && s.open[location] == nil {
			s.retract(location)
		}
	}
	return current
}

// closedWithFaults lists the workspace's entries that have something to report: each real file once, and none that
// is open under any of its names. Then come the other files that findings are about, such as the configuration.
func closedWithFaults(projects []*project, open []*document) []*document {
	listed := map[string]bool{}
	for _, d := range open {
		listed[d.file] = true
	}
	var entries, others []*document
	for _, p := range projects {
		for path := range p.findings {
			others = append(others, p.savedDocument(&catalog.Entry{Path: path}))
		}
		if p.isOutside {
			continue
		}
		for _, e := range p.view.Everything {
			if !listed[e.File] && len(e.Findings)+len(p.findings[e.Path]) > 0 {
				entries = append(entries, p.savedDocument(e))
			}
			listed[e.File] = true
		}
	}
	return append(entries, others...)
}

func (s *server) retract(location uri.URI) {
	if _, ok := s.published[location]; ok {
		delete(s.published, location)
		s.send(location, nil, nil)
	}
}

// publish sends one document's diagnostics, if they have changed.
func (s *server) publish(d *document) {
	findings := d.findings()
	if len(findings) == 0 && !d.isOpen() {
		s.retract(d.uri)
		return
	}
	isMissing := func(f skill.Finding) bool { return f.Code == skill.MissingStamp }
	now := publication{d.text, d.version, findings, d.project.usesStamps && slices.ContainsFunc(findings, isMissing)}
	if last, ok := s.published[d.uri]; ok && last.equal(now) {
		return
	}
	s.published[d.uri] = now
	s.send(d.uri, d.version, s.diagnostics(d, findings))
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

func (s *server) send(location uri.URI, version *int32, diagnostics []protocol.Diagnostic) {
	params := &protocol.PublishDiagnosticsParams{URI: location, Diagnostics: diagnostics}
	if version != nil {
		params.Version.Set(*version)
	}
	s.client.notify(protocol.MethodTextDocumentPublishDiagnostics, params)
}
