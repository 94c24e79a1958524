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
	Numbered bool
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
	lines := slices.Collect(strings.Lines(text))
	if s.Range.First > max(len(lines), 1) {
		return false, fmt.Errorf("there is no line %d: the text has %s", s.Range.First, show.Plural(len(lines), "line"))
	}
	lines = lines[s.Range.First-1 : min(s.Range.Last, len(lines))]
	context := min(s.Context, len(lines))

	out := bufio.NewWriter(w)
	next := 0 // the first line that is not written yet
	for i, line := range lines {
		if s.Pattern != nil && !s.Pattern.MatchString(strings.TrimRight(line, "\r\n")) {
			continue
		}
		if found && context > 0 && i-context > next {
			fmt.Fprintln(out, "--")
		}
		found = true
		for next = max(next, i-context); next <= i+context && next < len(lines); next++ {
			if s.Numbered {
				fmt.Fprintf(out, "%d:", s.Range.First+next)
			}
			fmt.Fprint(out, lines[next])
		}
	}
	return found || s.Pattern == nil, out.Flush()
}
