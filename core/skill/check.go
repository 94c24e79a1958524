package skill

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

// Rules is what Check holds a skill to, beyond its stamp and the specification.
type Rules struct {
	Placement Placement
	Budget    Budget
	// Baseline holds sizes that are allowed although they are over Budget. Its Exclude is not read.
	Baseline Budget
	// Folders are the names by which the skill's folder is reached. The skill's name must be one.
	Folders []string
}

// Check returns the skill's findings in file order.
func (s *Skill) Check(rules Rules) []Finding {
	if s.IsPlain {
		return s.checkBudget(rules)
	}
	findings := slices.Concat(s.checkStamp(rules.Placement), s.checkSpec(rules), s.checkBudget(rules))
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Start - b.Start })
	return findings
}

// Finding returns a finding about some of the file's text, with its code's usual severity.
func (s *Skill) Finding(code Code, span Span, message string) Finding {
	line, _ := s.Position(span.Start)
	return Finding{Code: code, Severity: code.Kind().Severity, Message: message, Line: line, Span: span}
}

func (s *Skill) checkStamp(placement Placement) []Finding {
	line, _ := s.StampLine()
	obstacle := s.checkStampable()
	var f Finding
	switch claimed, _ := s.Stamp(); {
	case s.front.unclosed:
		return []Finding{s.Finding(UnclosedFrontmatter, line, obstacle.Error())}
	case s.front.conflict != nil && !s.front.conflict.inStamps:
		return []Finding{s.Finding(MergeConflict, s.front.conflict.Span, obstacle.Error())}
	case s.front.conflict != nil:
		f = s.Finding(ConflictedStamp, s.front.conflict.Span, fmt.Sprintf("merge conflict in the stamp, measured %d tokens", s.Tokens))
	case s.Status() == Missing:
		f = s.Finding(MissingStamp, line, fmt.Sprintf("no stamp, measured %d tokens", s.Tokens))
	case len(s.stamps) > 1:
		first, _ := s.Position(line.Start)
		f = s.Finding(DuplicateStamp, s.stamps[1].line.Span, fmt.Sprintf("duplicate stamp, the first is on line %d; measured %d tokens", first, s.Tokens))
	case s.Status() == Invalid:
		f = s.Finding(BadStamp, line, fmt.Sprintf("stamp %.60q is not a number, measured %d tokens", s.stamps[0].line.content(), s.Tokens))
	case s.Status() == Stale:
		f = s.Finding(StaleStamp, line, fmt.Sprintf("stale stamp says %d tokens, measured %d", claimed, s.Tokens))
	case s.misplaced(placement):
		f = s.Finding(MisplacedStamp, line, "the stamp belongs under metadata:")
		if fix, _ := s.Restamp(placement); len(fix.Edits) == 0 {
			obstacle = errors.New("first make that a mapping with one key on each line")
		}
	default:
		return nil
	}
	f.Fixable = obstacle == nil
	if obstacle != nil {
		f.Message += "; " + obstacle.Error()
	}
	return []Finding{f}
}

// The limits of the Agent Skills specification. Lengths are in characters.
const (
	maxNameLen          = 64
	maxDescriptionLen   = 1024
	maxCompatibilityLen = 500
	advisedBodyTokens   = 5000
)

// specKeys are the top-level keys that the specification has. Its validator rejects any other.
var specKeys = []string{"name", "description", "license", "compatibility", metadataKey, "allowed-tools"}

// HasOnlySpecKeys reports whether the skill has a frontmatter that a top-level stamp would make invalid.
func (s *Skill) HasOnlySpecKeys() bool {
	isOther := func(e entry) bool { return !slices.Contains(specKeys, e.key) }
	return s.front.exists() && !slices.ContainsFunc(s.front.entries, isOther)
}

// checkSpec holds the frontmatter to the Agent Skills specification.
func (s *Skill) checkSpec(rules Rules) []Finding {
	if c := s.front.conflict; !s.front.exists() || c != nil && !c.inStamps {
		return nil
	}
	if s.fields.err != nil {
		span, cause := s.yamlProblem()
		return []Finding{s.Finding(InvalidYAML, span, "the frontmatter is invalid YAML: "+cause)}
	}
	var findings []Finding
	add := func(code Code, key, problem string) {
		if problem != "" {
			span, _ := s.FieldLine(key)
			findings = append(findings, s.Finding(code, span, key+" "+problem))
		}
	}
	add(BadName, "name", nameProblem(s.Field("name"), rules.Folders))
	add(BadDescription, "description", lengthProblem(s.Field("description"), maxDescriptionLen))
	if _, ok := s.fields.values["compatibility"]; ok {
		add(BadCompatibility, "compatibility", lengthProblem(s.Field("compatibility"), maxCompatibilityLen))
	}
	for _, key := range []string{"name", "description", "when_to_use", "compatibility"} {
		node, ok := s.fields.values[key]
		if !ok {
			continue
		}
		add(NotText, key, typeProblem(node))
		if key != "name" { // a name holds no space, so what follows one is meant as a comment
			add(CutText, key, s.commentProblem(key, node))
		}
	}
	return findings
}

// typeProblem finds a value that looks like text, and that a host's YAML reader does not give as text.
func typeProblem(node yaml.Node) string {
	var reading string
	switch node.Tag {
	case "!!int", "!!float":
		reading = "a number"
	case "!!bool":
		reading = "a truth value"
	case "!!timestamp":
		reading = "a date"
	default:
		return ""
	}
	return fmt.Sprintf("is not text: YAML reads %.60s as %s; put quotes around it", node.Value, reading)
}

// commentProblem finds a # that ends a value which has no quotes.
func (s *Skill) commentProblem(key string, node yaml.Node) string {
	e, ok := s.front.entry(key)
	if !ok || node.Kind != yaml.ScalarNode || node.Style != 0 {
		return ""
	}
	// A comment can stand only on the last line of such a value.
	last := e.lastLine()
	if len(e.lines) == 1 {
		last = e.value
	}
	at := strings.Index(strings.ReplaceAll(last.text, "\t", " "), " #")
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("is cut at %.30q, which YAML reads as a comment; put quotes around the value", last.text[at+1:])
}

func nameProblem(name string, folders []string) string {
	// macOS can store a folder's accents as characters of their own.
	name = norm.NFC.String(name)
	isName := func(folder string) bool { return norm.NFC.String(folder) == name }
	if problem := lengthProblem(name, maxNameLen); problem != "" {
		return problem
	}
	switch {
	case strings.ContainsFunc(name, notInName):
		return fmt.Sprintf("%q may hold only lower-case letters, digits and hyphens", name)
	case slices.Contains(strings.Split(name, "-"), ""):
		return fmt.Sprintf("%q may not have a hyphen first, last or doubled", name)
	case len(folders) > 0 && !slices.ContainsFunc(folders, isName):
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
