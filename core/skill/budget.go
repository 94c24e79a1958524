package skill

import (
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// A Budget caps the tokens of one SKILL.md. Zero means no cap.
type Budget struct {
	Always  int
	OnUse   int
	File    int
	Exclude []Markers // blocks that no budget pays for
}

// A Limit is a budget, and the larger size that a baseline allows in its place, if any.
type Limit struct {
	Budget   int // 0 is no limit
	Baseline int
}

// Tokens returns the size that is allowed.
func (l Limit) Tokens() int { return max(l.Budget, l.Baseline) }

// IsExceededBy reports whether so many tokens are more than is allowed.
func (l Limit) IsExceededBy(used int) bool { return l.Budget > 0 && used > l.Tokens() }

// Excess says by how much some text is over the limit.
func (l Limit) Excess(what string, used int) string {
	limit := fmt.Sprintf("the budget of %d", l.Budget)
	if l.Baseline > l.Budget {
		limit = fmt.Sprintf("its baseline of %d (the budget is %d)", l.Baseline, l.Budget)
	}
	return fmt.Sprintf("%s has %d tokens, %d over %s", what, used, used-l.Tokens(), limit)
}

// Markers enclose a block, such as one that a tool generates. The block includes
// them. A Start with no End after it encloses nothing.
type Markers struct {
	Start string
	End   string
}

// Charged returns how many tokens of the skill's body and of its whole file count against b.
func (s *Skill) Charged(b Budget) (onUse, file int) {
	for _, span := range outside(s.Source, s.Body(), b.Exclude) {
		onUse += s.count(span)
	}
	return onUse, s.Tokens - s.OnUse + onUse
}

// Charge returns how much of a text counts against b, given the count of all of it.
func (b Budget) Charge(text string, count int) int {
	spans := outside(text, Span{0, len(text)}, b.Exclude)
	if len(spans) == 1 {
		return count
	}
	charged := 0
	for _, span := range spans {
		charged += Count(text[span.Start:span.End])
	}
	return charged
}

// outside returns the parts of a span that no markers enclose.
func outside(src string, span Span, markers []Markers) []Span {
	spans := []Span{span}
	for _, m := range markers {
		var kept []Span
		for _, rest := range spans {
			for m.Start != "" && m.End != "" {
				before, inside, _ := strings.Cut(src[rest.Start:rest.End], m.Start)
				_, after, closed := strings.Cut(inside, m.End)
				if !closed {
					break
				}
				kept = append(kept, Span{rest.Start, rest.Start + len(before)})
				rest.Start = rest.End - len(after)
			}
			kept = append(kept, rest)
		}
		spans = kept
	}
	return spans
}

func (s *Skill) checkBudget(rules Rules) []Finding {
	b, baseline := rules.Budget, rules.Baseline
	body := outside(s.Source, s.Body(), b.Exclude)
	onUse, file := s.Charged(b)

	var findings []Finding
	check := func(what string, used int, limit Limit, runsOut func(budget int) Span) {
		if limit.IsExceededBy(used) {
			findings = append(findings, s.Finding(OverBudget, runsOut(limit.Tokens()), limit.Excess(what, used)))
		}
	}
	check("the always-loaded text", s.Always, Limit{b.Always, baseline.Always}, s.alwaysRunsOut)
	check("the body", onUse, Limit{b.OnUse, baseline.OnUse}, func(budget int) Span { return s.runsOut(body, budget) })
	if b.OnUse == 0 && onUse > advisedBodyTokens && !s.IsPlain {
		blank, _ := cutBlankLines(s.text(s.Body()))
		message := fmt.Sprintf("the body has %d tokens; the specification advises at most %d", onUse, advisedBodyTokens)
		findings = append(findings, s.Finding(LargeBody, lineFrom(s.Source, s.front.body+len(blank)).Span, message))
	}
	check("the file", file, Limit{b.File, baseline.File}, func(budget int) Span { return s.fileRunsOut(body, budget) })
	return findings
}

// alwaysRunsOut returns the line of the frontmatter on which the always-loaded text passes budget.
func (s *Skill) alwaysRunsOut(budget int) Span {
	for _, key := range alwaysLoaded {
		used := tokens.Count(s.Field(key))
		if e, ok := s.front.entry(key); ok && used > budget {
			// The value as written has indentation and quotes that YAML drops, so go by share.
			written := Span{e.value.Start, e.lastLine().End}
			return s.runsOut([]Span{written}, budget*Count(s.text(written))/used)
		}
		budget -= used
	}
	return s.FirstLine()
}

func (s *Skill) fileRunsOut(body []Span, budget int) Span {
	var spans []Span
	start := s.front.open.Start
	for _, st := range s.stamps {
		spans = append(spans, Span{start, st.whole.Start})
		start = st.whole.End
	}
	spans = append(spans, Span{start, body[0].End})
	return s.runsOut(append(spans, body[1:]...), budget)
}

// runsOut returns the line on which the text in spans passes budget, or else its last line.
func (s *Skill) runsOut(spans []Span, budget int) Span {
	at := spans[0].Start // in the line that is being counted
	for _, span := range spans {
		span, budget = s.skipStretches(span, budget)
		start := span.Start
		for l := range lines(s.Source, span) {
			// Blank lines share a token with the line above, so they are counted with it.
			if l.blank() {
				continue
			}
			if budget -= s.count(Span{start, l.Start}); budget < 0 {
				return lineAround(s.Source, at).Span
			}
			start, at = l.Start, l.Start
		}
		if budget -= s.count(Span{start, span.End}); budget < 0 {
			break
		}
	}
	return lineAround(s.Source, at).Span
}

// skipStretches returns the rest of a span after the stretches that fit in a budget, and the rest
// of the budget. It leaves the last stretch, in which the span's last line may have to be found.
func (s *Skill) skipStretches(span Span, budget int) (Span, int) {
	whole := s.stretchesIn(span)
	if len(whole) == 0 {
		return span, budget
	}
	cost := s.countAfresh(Span{span.Start, whole[0].Start})
	for _, st := range whole {
		if cost > budget {
			break
		}
		span.Start, budget, cost = st.Start, budget-cost, st.tokens
	}
	return span, budget
}
