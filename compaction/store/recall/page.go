package recall

import (
	"fmt"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A page, with its last line, is below the caps that hosts put on a tool's output. The
// lowest are Codex's 40,000 bytes, which it may fill with JSON, and OpenCode's 2,000 lines.
const (
	pageBytes   = 32_000
	pageLines   = 1_500
	footerBytes = 200
)

// page returns one page of a text, counted from 1. Unless that is all of the text, a last line says so.
func page(text string, number int) (string, error) {
	var pages []string
	for rest := strings.ToValidUTF8(text, "\uFFFD"); rest != "" || len(pages) == 0; {
		end := endOfPage(rest)
		pages, rest = append(pages, rest[:end]), rest[end:]
	}
	if number > len(pages) {
		return "", fmt.Errorf("there is no page %d: the answer has %s", number, show.Plural(len(pages), "page"))
	}
	shown := pages[number-1]
	if len(pages) == 1 {
		return shown, nil
	}

	footer := fmt.Sprintf("page %d of %d", number, len(pages))
	if !strings.HasSuffix(shown, "\n") {
		shown += "\n"
		if number < len(pages) {
			footer += ", which ends inside a line"
		}
	}
	if number < len(pages) {
		footer += fmt.Sprintf("; for more, repeat the call with page=%d", number+1)
	}
	return shown + "[" + footer + "]", nil
}

// endOfPage returns the length of the first page of text. That ends with a line, unless the line is longer than a page.
func endOfPage(text string) int {
	size, lines, endOfLine := 0, 0, 0
	for at, r := range text {
		if size += bytesInJSON(r); size > pageBytes-footerBytes || lines == pageLines-1 {
			if endOfLine == 0 {
				return at
			}
			return endOfLine
		}
		if r == '\n' {
			lines, endOfLine = lines+1, at+1
		}
	}
	return len(text)
}

func bytesInJSON(r rune) int {
	switch {
	case strings.ContainsRune("\"\\\n\r\t", r):
		return len(`\n`)
	case r < ' ':
		return len(`\u001b`)
	}
	return len(string(r))
}
