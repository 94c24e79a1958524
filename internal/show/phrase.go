// Package show words numbers and users' text for messages.
package show

import (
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

// Plural writes a count of things: "1 skill", "1,200 tokens".
func Plural(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Comma(n) + " " + thing
}

// OneLine quotes text that would break a line or steer a terminal, and leaves other text alone.
func OneLine(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
