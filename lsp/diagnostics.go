package lsp

import (
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"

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
		diagnostics = append(diagnostics, diagnostic(m.spanRange(f.Span), d.project.level(f), string(f.Code), message))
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

// findings leaves out a missing stamp until the first scan, which says whether the project has stamps, and where.
func (d *document) findings() []skill.Finding {
	findings := d.project.view.Findings(d.entry)
	if !d.project.isScanned() {
		return slices.DeleteFunc(slices.Clone(findings), func(f skill.Finding) bool { return f.Code == skill.MissingStamp })
	}
	return findings
}

func (p *project) level(f skill.Finding) protocol.DiagnosticSeverity {
	if f.Code == skill.MissingStamp && !p.usesStamps {
		return protocol.DiagnosticSeverityHint
	}
	return levelOf(f.Severity)
}

func levelOf(severity skill.Severity) protocol.DiagnosticSeverity {
	switch severity {
	case skill.Fatal:
		return protocol.DiagnosticSeverityError
	case skill.Failure:
		return protocol.DiagnosticSeverityWarning
	default:
		return protocol.DiagnosticSeverityInformation
	}
}

func problemDiagnostics(problems []skill.Finding) []protocol.Diagnostic {
	var diagnostics []protocol.Diagnostic
	for _, problem := range problems {
		line := uint32(max(problem.Line, 1))
		wholeLine := protocol.Range{Start: protocol.Position{Line: line - 1}, End: protocol.Position{Line: line}}
		diagnostics = append(diagnostics, diagnostic(wholeLine, levelOf(problem.Severity), string(problem.Code), problem.Message))
	}
	return diagnostics
}

func diagnostic(at protocol.Range, severity protocol.DiagnosticSeverity, code, message string) protocol.Diagnostic {
	return protocol.Diagnostic{
		Range:    at,
		Severity: severity,
		Code:     protocol.String(code),
		Source:   protocol.NewOptional(serverName),
		Message:  protocol.String(message),
	}
}
