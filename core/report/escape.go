package report

import (
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// ShellPath writes a path so that a shell passes it on as it is, and it is not taken for a flag.
func ShellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	quoted, _ := syntax.Quote(filepath.ToSlash(path), syntax.LangBash) // fails only for a NUL, which no path has
	return quoted
}

// escapeControls spells out the characters that could steer a terminal or a log viewer.
// It leaves line breaks, for which an annotation has escapes of its own.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\r' && r != '\n' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// escapePath percent-encodes all but the slashes and unreserved characters of a path.
func escapePath(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}
