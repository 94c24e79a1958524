package report

import (
	"io"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// object keeps the deep and mostly constant structure of SARIF readable.
type object = map[string]any

// SARIF writes the findings as SARIF 2.1.0, with a fix for each stamp.
func (c Check) SARIF(w io.Writer) error {
	descriptors, results := []object{}, []object{}
	ruleIndex := map[skill.Code]int{}
	// In a SARIF message, braces hold a placeholder and brackets a link.
	literal := strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)
	for f, e := range c.all {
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
		artifact := object{"uri": escapePath(c.checkoutPath(f, e))}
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
