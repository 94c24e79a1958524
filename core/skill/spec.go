package skill

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of the Agent Skills specification. Lengths are in characters.
const (
	maxNameLen        = 64
	maxDescriptionLen = 1024
	advisedBodyTokens = 5000
)

// checkSpec holds the frontmatter to the Agent Skills specification.
func (s *Skill) checkSpec(rules Rules) []Finding {
	if !s.front.exists() {
		return nil
	}
	if s.fields.err != nil {
		span, cause := s.yamlProblem()
		return []Finding{{Code: InvalidYAML, Span: span, Message: "the frontmatter is invalid YAML: " + cause}}
	}
	var findings []Finding
	if problem := nameProblem(s.Field("name"), rules.Folders); problem != "" {
		span, _ := s.FieldLine("name")
		findings = append(findings, Finding{Code: BadName, Span: span, Message: "name " + problem})
	}
	if problem := lengthProblem(s.Field("description"), maxDescriptionLen); problem != "" {
		span, _ := s.FieldLine("description")
		findings = append(findings, Finding{Code: BadDescription, Span: span, Message: "description " + problem})
	}
	return findings
}

func nameProblem(name string, folders []string) string {
	if problem := lengthProblem(name, maxNameLen); problem != "" {
		return problem
	}
	switch {
	case strings.ContainsFunc(name, notInName):
		return fmt.Sprintf("%q may hold only lower-case letters, digits and hyphens", name)
	case slices.Contains(strings.Split(name, "-"), ""):
		return fmt.Sprintf("%q may not have a hyphen first, last or doubled", name)
	case len(folders) > 0 && !slices.Contains(folders, name):
		return fmt.Sprintf("%q differs from its folder, %q", name, folders[0])
	}
	return ""
}

func notInName(r rune) bool {
	return r != '-' && !unicode.In(r, unicode.Letter, unicode.Number) || unicode.ToLower(r) != r
}

func lengthProblem(text string, limit int) string {
	switch length := utf8.RuneCountInString(text); {
	case length == 0:
		return "is missing, empty or not text"
	case length > limit:
		return fmt.Sprintf("has %d characters; the limit is %d", length, limit)
	}
	return ""
}
