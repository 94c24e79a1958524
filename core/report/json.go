package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// tokensOf returns nil, which is null, for a file that could not be measured.
func tokensOf(e *catalog.Entry) *int {
	if e.Skill == nil {
		return nil
	}
	return &e.Skill.Tokens
}

type jsonSkill struct {
	Path     string           `json:"path"`
	Tokens   *int             `json:"tokens"`
	Stamp    *int             `json:"stamp"`
	Status   skill.Status     `json:"status"`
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
		Problems     []jsonFinding     `json:"problems,omitempty"`
	}{Encoding: tokens.Encoding, Skills: []jsonSkill{}, ConfigErrors: []string{}}

	for _, fault := range c.Catalog.ConfigErrors {
		document.ConfigErrors = append(document.ConfigErrors, fmt.Sprintf("%s:%d: %s", fault.Path, fault.Line, fault.Message))
	}
	document.Problems = jsonFindings(c.OfProject(), nil)
	for _, e := range c.Catalog.Entries {
		s := jsonSkill{Path: e.Path, Tokens: tokensOf(e), Status: e.Status(), Findings: jsonFindings(c.OfEntry(e), e)}
		if e.Skill != nil {
			if claimed, ok := e.Skill.Stamp(); ok {
				s.Stamp = &claimed
			}
			s.Files, s.Budgets, s.Sections = c.Catalog.Files(e), c.Catalog.Budgets(e), []jsonSection{}
			s.Tiers = new(e.Tiers(s.Files))
			for _, section := range e.Skill.Outline().Sections {
				s.Sections = append(s.Sections, jsonSection{section.Title, section.Level, section.Tokens})
			}
		}
		document.Skills = append(document.Skills, s)
	}
	for _, e := range c.Catalog.Instructions {
		document.Instructions = append(document.Instructions, jsonInstruction{e.Path, tokensOf(e), jsonFindings(c.OfEntry(e), e), c.Catalog.Budgets(e)})
	}
	return rawjson.Write(w, document)
}

// object keeps the deep and mostly constant structure of SARIF readable.
type object = map[string]any

// SARIF writes the findings as SARIF 2.1.0, with a fix for each stamp.
func (c Check) SARIF(w io.Writer) error {
	descriptors, results := []object{}, []object{}
	ruleIndex := map[skill.Code]int{}
	// In a SARIF message, braces hold a placeholder and brackets a link.
	literal := strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)
	for _, r := range c.all() {
		f, e := r.Finding, r.entry
		if _, ok := ruleIndex[f.Code]; !ok {
			ruleIndex[f.Code] = len(descriptors)
			kind := f.Code.Kind()
			descriptors = append(descriptors, object{
				"id":               f.Code,
				"shortDescription": object{"text": kind.Title},
				"fullDescription":  object{"text": kind.Description},
				"help":             object{"text": kind.Help},
			})
		}
		artifact := object{"uri": escapePath(c.checkoutPath(r))}
		result := object{
			"ruleId":    f.Code,
			"ruleIndex": ruleIndex[f.Code],
			"level":     level(f),
			"message":   object{"text": literal.Replace(f.Message)},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": artifact,
				"region":           regionOf(f, e),
			}}},
		}
		if replacements := c.replacements(f, e); len(replacements) > 0 {
			result["fixes"] = []object{{
				"description":     object{"text": "Restamp"},
				"artifactChanges": []object{{"artifactLocation": artifact, "replacements": replacements}},
			}}
		}
		results = append(results, result)
	}
	return rawjson.Write(w, object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":             object{"driver": object{"name": "tokenstamp", "version": show.Version, "rules": descriptors}},
			"columnKind":       "utf16CodeUnits",
			"newlineSequences": []string{"\r\n", "\n", "\r"},
			"results":          results,
		}},
	})
}

func (c Check) replacements(f skill.Finding, e *catalog.Entry) []object {
	if !f.Fixable {
		return nil
	}
	fix, err := c.Catalog.Restamp(e)
	if err != nil {
		return nil
	}
	var replacements []object
	for _, edit := range fix.Edits {
		replacements = append(replacements, object{
			"deletedRegion":   spanRegion(e.Skill, edit.Span),
			"insertedContent": object{"text": edit.Text},
		})
	}
	return replacements
}

// A region counts lines and UTF-16 columns from 1.
type region struct {
	EndColumn   int `json:"endColumn"`
	EndLine     int `json:"endLine"`
	StartColumn int `json:"startColumn"`
	StartLine   int `json:"startLine"`
}

// regionOf places a finding. The entry is nil for one of the project.
func regionOf(f skill.Finding, e *catalog.Entry) region {
	if e == nil || e.Skill == nil {
		return region{StartLine: f.Line, StartColumn: 1, EndLine: f.Line, EndColumn: 1}
	}
	return spanRegion(e.Skill, f.Span)
}

func spanRegion(s *skill.Skill, span skill.Span) (r region) {
	r.StartLine, r.StartColumn = s.Position(span.Start)
	r.EndLine, r.EndColumn = s.Position(span.End)
	return r
}
