package report

import (
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
)

// A problem is a finding, or a problem of the project, placed in its file.
type problem struct {
	Code    string `json:"code"`
	Level   string `json:"level"` // "error" if it fails the check, else "note"
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`

	path               string // from the root
	file               string // absolute, with links resolved
	endLine, endColumn int
	severity           skill.Severity
	fixable            *catalog.Entry
}

const (
	levelError = "error"
	levelNote  = "note"
)

func levelOf(severity skill.Severity) string {
	if severity == skill.Note {
		return levelNote
	}
	return levelError
}

// problems returns all that is to be shown: first of the project, then of each file.
func (c Check) problems() []problem {
	problems := c.projectProblems()
	for _, e := range c.entries() {
		problems = append(problems, c.problemsOf(e)...)
	}
	return problems
}

func (c Check) entries() []*catalog.Entry {
	return slices.Concat(c.Catalog.Entries, c.Catalog.Instructions)
}

func (c Check) ofProject() []catalog.Problem {
	return append(c.Catalog.Problems(), c.OfHosts...)
}

func (c Check) projectProblems() []problem {
	var problems []problem
	for _, p := range c.ofProject() {
		if c.Quiet && p.Severity == skill.Note {
			continue
		}
		problems = append(problems, problem{
			Code: string(p.Code), Level: levelOf(p.Severity), Line: p.Line, Column: 1, Message: p.Message,
			path: p.Path, file: filepath.Join(c.Catalog.Root, p.Path), endLine: p.Line, endColumn: 1, severity: p.Severity,
		})
	}
	return problems
}

func (c Check) problemsOf(e *catalog.Entry) []problem {
	problems := []problem{}
	for _, f := range c.Catalog.Findings(e) {
		severity := c.severity(f)
		if c.Quiet && severity == skill.Note {
			continue
		}
		p := problem{
			Code: string(f.Code), Level: levelOf(severity), Line: 1, Column: 1, Message: f.Message,
			path: e.Path, file: e.File, endLine: 1, endColumn: 1, severity: severity,
		}
		if e.Skill != nil {
			p.Line, p.Column = e.Skill.Position(f.Start)
			p.endLine, p.endColumn = e.Skill.Position(f.End)
		}
		if f.Fixable {
			p.fixable = e
			if c.FixCommand != nil {
				p.Message += "; run: " + c.FixCommand(e)
			}
		}
		problems = append(problems, p)
	}
	return problems
}

func (c Check) severity(f skill.Finding) skill.Severity {
	severity := c.Catalog.Severity(f.Code)
	if c.Strict && !f.Code.IsAdvice() {
		return max(severity, skill.Failure)
	}
	return severity
}
