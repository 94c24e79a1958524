package excerpt

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// Gap is the line that stands for lines left out.
const Gap = "[…]"

// maxLine is the length in bytes past which a line is picked from in pieces.
const maxLine = 240

// A span is one line of a text, or one piece of a long line, with its line break.
// The bytes from start to body are a label: a line number, or a path that the line
// above has too. Only the first line of a run is shown with its label.
type span struct{ start, body, end int32 }

func split(text string) []span {
	spans := make([]span, 0, strings.Count(text, "\n")+1)
	start, above := 0, label{}
	for line := range strings.Lines(text) {
		l := readLabel(line)
		body := start
		if l.path == above.path && l.number > above.number && (l.path != "" || l.number == above.number+1) {
			body += l.length
		}
		for end := start + len(line); start < end; body = start {
			next := body + pieceLen(text[body:end])
			spans = append(spans, span{int32(start), int32(body), int32(next)})
			start = next
		}
		above = l
	}
	return spans
}

// A label is how a tool says where a line is from: "  12\t", "12→", "12: " or "main.go:12:".
type label struct {
	path   string
	number int
	length int // of what a reader can do without, given the line above
}

func readLabel(line string) label {
	digits := strings.TrimLeft(line, " ")
	number, rest := cutNumber(digits)
	if number > 0 {
		for _, separator := range []string{"\t", "→", ": ", "| ", ":", "-"} {
			if strings.HasPrefix(rest, separator) {
				return label{number: number, length: len(line) - len(rest) + len(separator)}
			}
		}
		return label{}
	}
	// grep writes a dash for the lines around a match, and a path can hold dashes too.
	for i := 0; i < len(line) && line[i] > ' '; i++ {
		if c := line[i]; i > 0 && (c == ':' || c == '-') && strings.Contains(line[:i], ".") {
			if number, rest := cutNumber(line[i+1:]); number > 0 && rest != "" && rest[0] == c {
				return label{line[:i], number, i + 1}
			}
		}
		if i > maxLine {
			break
		}
	}
	return label{}
}

func cutNumber(text string) (number int, rest string) {
	const maxDigits = 7
	i := 0
	for ; i < min(len(text), maxDigits) && isDigit(text[i]); i++ {
		number = number*10 + int(text[i]-'0')
	}
	return number, text[i:]
}

// pieceLen returns how much of a line to take as one piece. It ends before a space if it can.
func pieceLen(line string) int {
	if len(line) <= maxLine {
		return len(line)
	}
	const shortest, longest = maxLine / 4, maxLine * 2 / 3
	if i := strings.LastIndexAny(line[shortest:longest], " ,"); i >= 0 {
		return shortest + i
	}
	n := longest
	for n > shortest && !utf8.RuneStart(line[n]) {
		n--
	}
	return n
}

// names yields the words that a model cannot guess and must get right: the long ones
// with a digit, an underscore or a capital inside, such as symbols, hashes and ids.
func names(text string) iter.Seq[string] {
	const shortest = 7
	return func(yield func(string) bool) {
		for i := 0; i < len(text); i++ {
			if !isLetter(text[i]) && text[i] != '_' {
				continue
			}
			start, isName := i, text[i] == '_'
			for i++; i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || text[i] == '_'); i++ {
				isName = isName || !isLetter(text[i]) || text[i] <= 'Z' && text[i-1] >= 'a'
			}
			if isName && i-start >= shortest && !yield(text[start:i]) {
				return
			}
		}
	}
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }

// join returns the spans of text that keep selects, with a Gap for each run of others but the last.
func join(text string, spans []span, keep []bool) string {
	var out strings.Builder
	for i, s := range spans {
		switch {
		case !keep[i]:
		case i > 0 && keep[i-1]:
			out.WriteString(text[s.body:s.end])
		case i == 0:
			out.WriteString(text[s.start:s.end])
		default:
			if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
				out.WriteString("\n")
			}
			out.WriteString(Gap + "\n" + text[s.start:s.end])
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// IsOf reports whether each line of an excerpt, gaps apart, is found in original, in order.
func IsOf(excerpt, original string) bool {
	for line := range strings.SplitSeq(excerpt, "\n") {
		found := true
		if !strings.HasPrefix(Gap, line) {
			_, original, found = strings.Cut(original, line)
		}
		if !found {
			return false
		}
	}
	return true
}
