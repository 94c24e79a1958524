package store

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Range is the lines from First to Last, counted from 1.
type Range struct{ First, Last int }

// parseRange reads "A:B", "A:", ":B" or "A".
func parseRange(text string) (Range, error) {
	first, last, isPair := strings.Cut(text, ":")
	if !isPair {
		last = first
	}
	r := Range{lineNumber(first, 1), lineNumber(last, math.MaxInt)}
	if r.First < 1 || r.Last < r.First {
		return Range{}, fmt.Errorf("%q is not a range of lines such as 10:20, 10: or :20; the first line is 1", text)
	}
	return r, nil
}

// lineNumber returns 0 for what is not a number.
func lineNumber(digits string, ifEmpty int) int {
	if digits == "" {
		return ifEmpty
	}
	n, _ := strconv.Atoi(digits)
	return n
}

// A Selection picks lines of a text.
type Selection struct {
	Range    Range
	Pattern  *regexp.Regexp // if set, a line must match it, or be near one that does
	Context  int            // how near, in lines
	Numbered bool           // a line that begins with its number gets no second one
	// IsBrief shortens a long line to the parts around its matches. It does not go with Context.
	IsBrief bool
}

// ParseSelection returns the selection of a range of lines and a regular expression. Either may be empty.
// An error begins with the name of the one at fault, "lines" or "grep".
func ParseSelection(lines, grep string) (s Selection, err error) {
	if s.Range, err = parseRange(lines); err != nil {
		return Selection{}, fmt.Errorf("lines: %w", err)
	}
	if grep != "" {
		if s.Pattern, err = regexp.Compile(grep); err != nil {
			return Selection{}, fmt.Errorf("grep: %w", err)
		}
	}
	return s, nil
}

// Write writes the selected lines byte for byte, each with the ending that it has.
// It reports whether the pattern matched, if there is one.
func (s Selection) Write(w io.Writer, text string) (found bool, err error) {
	lines, err := s.Range.of(text)
	if err != nil {
		return false, err
	}
	context := min(s.Context, len(lines))

	out := bufio.NewWriter(w)
	next := 0 // the first line that is not written yet
	for i, line := range lines {
		if s.Pattern != nil && !s.matches(line.text) {
			continue
		}
		if found && context > 0 && i-context > next {
			fmt.Fprintln(out, "--")
		}
		found = true
		for next = max(next, i-context); next <= i+context && next < len(lines); next++ {
			if s.Numbered && lines[next].labelBytes == 0 {
				fmt.Fprintf(out, "%d:", lines[next].number)
			}
			fmt.Fprint(out, s.shown(lines[next].text))
		}
	}
	return found || s.Pattern == nil, out.Flush()
}

func (s Selection) matches(line string) bool {
	line = strings.TrimRight(line, "\r\n")
	return s.Pattern.MatchString(line) || strings.Contains(line, `\u`) && s.Pattern.MatchString(unescaped(line))
}

// shown returns a line, or with IsBrief the parts of a long one that are around the first few matches.
func (s Selection) shown(line string) string {
	const longLine, mostParts = 2 * charsPerLine, 5
	if !s.IsBrief || s.Pattern == nil || len(line) <= longLine {
		return line
	}
	if plain := unescaped(line); s.Pattern.MatchString(plain) {
		line = plain
	}
	var parts []string
	end := 0 // of what the parts show
	for _, match := range s.Pattern.FindAllStringIndex(strings.TrimRight(line, "\r\n"), -1) {
		switch {
		case match[0] < end:
		case len(parts) == mostParts:
			return strings.Join(parts, " ") + " [and more matches in this line]\n"
		default:
			parts = append(parts, around(line, match[0]))
			end = match[0] + charsPerLine - charsBeforeMatch
		}
	}
	return strings.Join(parts, " ") + "\n"
}

var escapes = lazy.Regexp(`(\\u[0-9a-fA-F]{4})+`)

// unescaped writes as themselves the letters that JSON has escaped.
func unescaped(text string) string {
	if !strings.Contains(text, `\u`) {
		return text
	}
	return escapes().ReplaceAllStringFunc(text, func(escaped string) string { return gjson.Parse(`"` + escaped + `"`).Str })
}

// A numberedLine has the number that a model knows it by.
type numberedLine struct {
	text       string
	number     int
	labelBytes int // of that number and its separator, if the line begins with them
}

func (l numberedLine) content() string { return l.text[l.labelBytes:] }

// linesOf numbers the lines of a text from 1. But if a tool has numbered most of them in order,
// as when it read part of a file, those are the numbers. A line without one counts as the line before.
func linesOf(text string) []numberedLine {
	lines := make([]numberedLine, 0, strings.Count(text, "\n")+1)
	last, inOrder := 0, 0
	for content := range strings.Lines(text) {
		line := numberedLine{text: content, number: last}
		if number, rest, isLabel := cutLabel(content); isLabel {
			line.number, line.labelBytes = number, len(content)-len(rest)
			if number == last+1 {
				inOrder++
			}
			last = number
		}
		lines = append(lines, line)
	}
	if 2*inOrder < len(lines) {
		return byPlace(lines)
	}
	return lines
}

func byPlace(lines []numberedLine) []numberedLine {
	for i := range lines {
		lines[i].number, lines[i].labelBytes = i+1, 0
	}
	return lines
}

// cutLabel takes off the number that a line begins with, and its separator.
func cutLabel(line string) (number int, rest string, found bool) {
	line = strings.TrimLeft(line, " ")
	digits := strings.IndexFunc(line, func(r rune) bool { return r < '0' || r > '9' })
	if digits <= 0 {
		return 0, "", false
	}
	number, err := strconv.Atoi(line[:digits])
	rest, found = cutSeparator(line[digits:])
	return number, rest, found && err == nil
}

// cutSeparator takes off what tools put between a line's number and its text.
func cutSeparator(text string) (rest string, found bool) {
	for _, separator := range []string{"\t", "→", ":", "|"} {
		if rest, found := strings.CutPrefix(text, separator); found {
			return rest, true
		}
	}
	return text, false
}

// of returns the lines of a text that are in the range. If the text has none with such numbers, they go by their place in it.
func (r Range) of(text string) ([]numberedLine, error) {
	lines := linesOf(text)
	if r.First == 1 && r.Last == math.MaxInt {
		return lines, nil
	}
	isOutside := func(line numberedLine) bool { return line.number < r.First || line.number > r.Last }
	if inside := slices.DeleteFunc(slices.Clone(lines), isOutside); len(inside) > 0 {
		return inside, nil
	}
	if r.First <= max(len(lines), 1) {
		return slices.DeleteFunc(byPlace(lines), isOutside), nil
	}
	has := show.Plural(len(lines), "line")
	if first := slices.IndexFunc(lines, func(line numberedLine) bool { return line.labelBytes > 0 }); first >= 0 {
		has = fmt.Sprintf("lines %d to %d", lines[first].number, lines[len(lines)-1].number)
	}
	return nil, fmt.Errorf("there is no line %d: the text has %s", r.First, has)
}
