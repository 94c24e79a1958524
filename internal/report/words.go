package report

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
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

// ShellPath writes a path so that a shell passes it on as it is, and it is not taken for a flag.
func ShellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	quoted, _ := syntax.Quote(filepath.ToSlash(path), syntax.LangBash) // fails only for a NUL, which no path has
	return quoted
}

// escapePath percent-encodes all but the slashes and unreserved characters of a path.
func escapePath(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
