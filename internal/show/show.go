// Package show puts results in front of people: numbers, users' text, reports and progress.
package show

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Comma writes a number with thousands separators.
func Comma(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Short writes a count to three digits: 950, 12.3K, 305M.
func Short(n int) string {
	if n < 0 {
		return "-" + Short(-n)
	}
	value := float64(n)
	for _, unit := range []string{"", "K", "M"} {
		if value < 999.5 {
			return fmt.Sprintf("%.3g%s", value, unit)
		}
		value /= 1000
	}
	return fmt.Sprintf("%.2fB", value)
}

// Plural writes a count of things: "1 skill", "1,200 tokens".
func Plural(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Comma(n) + " " + thing
}

// Bar draws a value as its share of the largest, padded to a width. Anything above zero shows.
func Bar(value, largest, width int) string {
	filled := 0
	if value > 0 {
		filled = min(max((value*width+largest/2)/max(largest, 1), 1), width)
	}
	return strings.Repeat("█", filled) + strings.Repeat(" ", width-filled)
}

// OneLine quotes text that would break a line, steer a terminal or give a command to a CI runner, and leaves other text alone.
// GitHub Actions obeys a line that begins with "::", and "##[" anywhere in a line.
func OneLine(text string) string {
	steers := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
	if strings.ContainsFunc(text, steers) || strings.HasPrefix(strings.TrimSpace(text), "::") || strings.Contains(text, "##[") {
		return strings.ReplaceAll(strconv.Quote(text), "##[", `##\x5b`)
	}
	return text
}
