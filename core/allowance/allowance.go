// Package allowance decides whether a size is over its budget, and words that the same way for every budget.
package allowance

import "fmt"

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
