package report

import (
	"fmt"
	"io"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A Stamp is a skill's count and what its stamp claims. A number that is not known is null.
type Stamp struct {
	Tokens *int         `json:"tokens"`
	Stamp  *int         `json:"stamp"`
	Status skill.Status `json:"status"`
}

// stampOf returns the state of a skill's stamp.
func stampOf(e *catalog.Entry) Stamp {
	s := Stamp{Status: e.Status()}
	if e.Skill != nil {
		s.Tokens = &e.Skill.Tokens
		if claimed, ok := e.Skill.Stamp(); ok {
			s.Stamp = &claimed
		}
	}
	return s
}

type jsonSkill struct {
	Path string `json:"path"`
	Stamp
	Findings []jsonFinding    `json:"findings"`
	Tiers    *catalog.Tiers   `json:"tiers,omitzero"`
	Sections []jsonSection    `json:"sections,omitzero"`
	Files    []catalog.File   `json:"files,omitzero"`
	Budgets  []catalog.Budget `json:"budgets,omitzero"`
}

type jsonInstruction struct {
	Path     string           `json:"path"`
	Tokens   *int             `json:"tokens"`
	Findings []jsonFinding    `json:"findings"`
	Budgets  []catalog.Budget `json:"budgets"`
}

type jsonSection struct {
	Title  string `json:"title"`
	Level  int    `json:"level"`
	Tokens int    `json:"tokens"`
}

type jsonFinding struct {
	Path    string     `json:"path,omitzero"` // only if it stands under no file
	Code    skill.Code `json:"code"`
	Level   string     `json:"level"`
	Line    int        `json:"line"`
	Column  int        `json:"column"`
	Message string     `json:"message"`
}

// jsonFindings returns the findings of an entry, or with nil those of the project.
func jsonFindings(findings []skill.Finding, e *catalog.Entry) []jsonFinding {
	list := []jsonFinding{}
	for _, f := range findings {
		item := jsonFinding{Code: f.Code, Level: level(f), Line: f.Line, Column: regionOf(f, e).StartColumn, Message: f.Message}
		if e == nil {
			item.Path = f.Path
		}
		list = append(list, item)
	}
	return list
}

// JSON writes every skill with its findings and its breakdown.
func (c Check) JSON(w io.Writer) error {
	document := struct {
		Encoding     string            `json:"encoding"`
		Skills       []jsonSkill       `json:"skills"`
		Instructions []jsonInstruction `json:"instructions,omitzero"`
		ConfigErrors []string          `json:"configErrors"`
		Problems     []jsonFinding     `json:"problems,omitzero"`
	}{Encoding: tokens.Encoding, Skills: []jsonSkill{}, ConfigErrors: []string{}}

	for _, fault := range c.Catalog.ConfigErrors {
		document.ConfigErrors = append(document.ConfigErrors, fmt.Sprintf("%s:%d: %s", fault.Path, fault.Line, fault.Message))
	}
	if findings := c.OfProject(); len(findings) > 0 {
		document.Problems = jsonFindings(findings, nil)
	}
	for _, e := range c.Catalog.Entries {
		s := jsonSkill{Path: e.Path, Stamp: stampOf(e), Findings: jsonFindings(c.OfEntry(e), e)}
		if e.Skill != nil {
			s.Files, s.Budgets, s.Sections = c.Catalog.Files(e), c.Catalog.Budgets(e), []jsonSection{}
			s.Tiers = new(e.Tiers(s.Files))
			for _, section := range e.Skill.Outline().Sections {
				s.Sections = append(s.Sections, jsonSection{section.Title, section.Level, section.Tokens})
			}
		}
		document.Skills = append(document.Skills, s)
	}
	for _, e := range c.Catalog.Instructions {
		document.Instructions = append(document.Instructions, jsonInstruction{e.Path, stampOf(e).Tokens, jsonFindings(c.OfEntry(e), e), c.Catalog.Budgets(e)})
	}
	return rawjson.Write(w, document)
}
