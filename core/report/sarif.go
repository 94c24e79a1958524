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
	ruleIndex := map[string]int{}
	// In a SARIF message, braces hold a placeholder and brackets a link.
	literal := strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)
	for _, p := range c.problems() {
		if _, ok := ruleIndex[p.Code]; !ok {
			ruleIndex[p.Code] = len(descriptors)
			r := rules[skill.Code(p.Code)]
			descriptors = append(descriptors, object{
				"id":               p.Code,
				"shortDescription": object{"text": r.title},
				"fullDescription":  object{"text": r.description},
				"help":             object{"text": r.help},
			})
		}
		artifact := object{"uri": escapePath(c.checkoutPath(p))}
		result := object{
			"ruleId":    p.Code,
			"ruleIndex": ruleIndex[p.Code],
			"level":     p.Level,
			"message":   object{"text": literal.Replace(p.Message)},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": artifact,
				"region":           region(p.Line, p.Column, p.endLine, p.endColumn),
			}}},
		}
		if replacements := c.replacements(p.fixable); len(replacements) > 0 {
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

func (c Check) replacements(e *catalog.Entry) []object {
	if e == nil {
		return nil
	}
	fix, err := c.Catalog.Restamp(e)
	if err != nil {
		return nil
	}
	var replacements []object
	for _, edit := range fix.Edits {
		startLine, startColumn := e.Skill.Position(edit.Start)
		endLine, endColumn := e.Skill.Position(edit.End)
		replacements = append(replacements, object{
			"deletedRegion":   region(startLine, startColumn, endLine, endColumn),
			"insertedContent": object{"text": edit.Text},
		})
	}
	return replacements
}

func region(startLine, startColumn, endLine, endColumn int) object {
	return object{"startLine": startLine, "startColumn": startColumn, "endLine": endLine, "endColumn": endColumn}
}
