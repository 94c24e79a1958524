package report

import (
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
	Findings []problem        `json:"findings"`
	Tiers    *catalog.Tiers   `json:"tiers,omitzero"`
	Sections []jsonSection    `json:"sections,omitzero"`
	Files    []catalog.File   `json:"files,omitzero"`
	Budgets  []catalog.Budget `json:"budgets,omitzero"`
}

type jsonInstruction struct {
	Path     string           `json:"path"`
	Tokens   *int             `json:"tokens"`
	Findings []problem        `json:"findings"`
	Budgets  []catalog.Budget `json:"budgets"`
}

type jsonSection struct {
	Title  string `json:"title"`
	Level  int    `json:"level"`
	Tokens int    `json:"tokens"`
}

// A jsonProblem is one that stands under no skill, and so needs its path.
type jsonProblem struct {
	Path string `json:"path"`
	problem
}

// JSON writes every skill with its findings and its breakdown.
func (c Check) JSON(w io.Writer) error {
	document := struct {
		Encoding     string            `json:"encoding"`
		Skills       []jsonSkill       `json:"skills"`
		Instructions []jsonInstruction `json:"instructions,omitzero"`
		ConfigErrors []string          `json:"configErrors"`
		Problems     []jsonProblem     `json:"problems,omitzero"`
	}{Encoding: tokens.Encoding, Skills: []jsonSkill{}, ConfigErrors: []string{}}

	for _, fault := range c.Catalog.ConfigErrors {
		document.ConfigErrors = append(document.ConfigErrors, fault.Error())
	}
	for _, p := range c.projectProblems() {
		document.Problems = append(document.Problems, jsonProblem{p.path, p})
	}
	for _, e := range c.Catalog.Entries {
		s := jsonSkill{Path: e.Path, Stamp: stampOf(e), Findings: c.problemsOf(e)}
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
		document.Instructions = append(document.Instructions, jsonInstruction{e.Path, stampOf(e).Tokens, c.problemsOf(e), c.Catalog.Budgets(e)})
	}
	return rawjson.Write(w, document)
}
