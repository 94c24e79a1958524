package skill

import (
	"fmt"
	"slices"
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
	findings := s.checkBudget(rules)
	if !s.isPlain {
		findings = slices.Concat(s.checkStamp(rules.Placement), s.checkSpec(rules), findings)
		slices.SortStableFunc(findings, func(a, b Finding) int { return a.Start - b.Start })
	}
	for i, f := range findings {
		findings[i] = s.Finding(f.Code, f.Span, f.Message)
		findings[i].Fixable = f.Fixable
	}
	return findings
}

// Finding returns a finding about some of the file's text, with its code's usual severity.
func (s *Skill) Finding(code Code, span Span, message string) Finding {
	line, _ := s.Position(span.Start)
	return Finding{Code: code, Severity: code.Kind().Severity, Message: message, Line: line, Span: span}
}

func (s *Skill) checkStamp(placement Placement) []Finding {
	f := Finding{}
	f.Span, _ = s.StampLine()
	switch claimed, _ := s.Stamp(); {
	case s.front.unclosed:
		return []Finding{{Code: UnclosedFrontmatter, Span: f.Span, Message: s.checkStampable().Error()}}
	case s.front.conflict != nil && !s.front.conflict.inStamps:
		return []Finding{{Code: MergeConflict, Span: s.front.conflict.Span, Message: s.checkStampable().Error()}}
	case s.front.conflict != nil:
		f.Span = s.front.conflict.Span
		f.Code, f.Message = ConflictedStamp, fmt.Sprintf("merge conflict in the stamp, measured %d tokens", s.Tokens)
	case s.Status() == Missing:
		f.Code, f.Message = MissingStamp, fmt.Sprintf("no stamp, measured %d tokens", s.Tokens)
	case len(s.stamps) > 1:
		first, _ := s.Position(f.Start)
		f.Span = s.stamps[1].line.Span
		f.Code, f.Message = DuplicateStamp, fmt.Sprintf("duplicate stamp, the first is on line %d; measured %d tokens", first, s.Tokens)
	case s.Status() == Invalid:
		f.Code, f.Message = BadStamp, fmt.Sprintf("stamp %.60q is not a number, measured %d tokens", s.stamps[0].line.content(), s.Tokens)
	case s.Status() == Stale:
		f.Code, f.Message = StaleStamp, fmt.Sprintf("stale stamp says %d tokens, measured %d", claimed, s.Tokens)
	case s.misplaced(placement):
		f.Code, f.Message = MisplacedStamp, "the stamp belongs under metadata:"
		if fix, _ := s.Restamp(placement); len(fix.Edits) == 0 {
			f.Message += "; first make that a mapping with one key on each line"
			return []Finding{f}
		}
	default:
		return nil
	}
	if err := s.checkStampable(); err != nil {
		f.Message += "; " + err.Error()
	} else {
		f.Fixable = true
	}
	return []Finding{f}
}
