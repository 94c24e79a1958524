package show

import "strings"

// Bar draws a value as its share of the largest, padded to a width. Anything above zero shows.
func Bar(value, largest, width int) string {
	filled := 0
	if value > 0 {
		filled = min(max((value*width+largest/2)/max(largest, 1), 1), width)
	}
	return strings.Repeat("█", filled) + strings.Repeat(" ", width-filled)
}
