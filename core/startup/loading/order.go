package loading

import (
	"slices"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// SortedBy sorts values in place as JavaScript's localeCompare does: a_b, a-b, ab, b10, b2, Zed.
func SortedBy[T any](values []T, name func(T) string) []T {
	if len(values) > 1 {
		order := collate.New(language.Und)
		slices.SortStableFunc(values, func(a, b T) int { return order.CompareString(name(a), name(b)) })
	}
	return values
}
