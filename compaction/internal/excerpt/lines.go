package excerpt

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// Gap is the line that stands for lines left out.
	Gap = "[…]"
	// bodyGap begins the gap after a signature, as in "[… to line 57]".
	bodyGap = "[… to line "
)

func isGap(line string) bool {
	line = strings.TrimSuffix(line, "\n")
	number, isBody := strings.CutPrefix(line, bodyGap)
	return line == Gap || isBody && strings.TrimLeft(number, "0123456789") == "]"
}

// maxLine is the length in bytes past which a line is handled in pieces.
const maxLine = 240

// A line is one line of a text, or one piece of a long line, with its line break.
type line struct {
	start, end int32
	// body is where the line starts when the line above is shown. The bytes before it are a line number that follows from that one.
	body int32

	shape  shape
	indent int16
	cost   int16 // in tokens, from body on
	// isSignature says that the line opens a function, a type or a section, and so belongs in an outline.
	isSignature bool

	text     fact
	namesEnd int32   // in source.names
	wordsEnd int32   // in source.words
	worth    float32 // without that of its names
}

// split returns the lines of a text, with only their places set.
func split(text string) []line {
	// Output of very short lines is handled in blocks, so that memory goes by its size.
	const manyLines, shortLine, block = 1000, 16, 100
	count, shortest := strings.Count(text, "\n")+1, 0
	if count > manyLines && len(text) < count*shortLine {
		count, shortest = len(text)/block+1, block
	}
	lines := make([]line, 0, count)
	for start := 0; start < len(text); {
		for end := lineEnd(text, start+shortest); start < end; {
			next := start + pieceLen(text[start:end])
			lines = append(lines, line{start: int32(start), body: int32(start), end: int32(next)})
			start = next
		}
	}
	return lines
}

// lineEnd returns where the line that holds text[at] ends.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[min(at, len(text)):], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// pieceLen returns how much of a line to take as one piece. If it can, it ends
// between two JSON records, else after an escaped line break, else before a space.
func pieceLen(line string) int {
	if len(line) <= maxLine {
		return len(line)
	}
	for _, between := range []string{"},{", "}, {"} {
		if i := strings.LastIndex(line[:maxLine], between); i >= 0 {
			return i + len(between) - 1
		}
	}
	const shortest, longest = maxLine / 4, maxLine * 2 / 3
	if i := strings.LastIndex(line[shortest:longest], escapedBreak); i >= 0 {
		return shortest + i + len(escapedBreak)
	}
	if i := strings.LastIndexAny(line[shortest:longest], " ,"); i >= 0 {
		return shortest + i
	}
	n := longest
	for n > shortest && !utf8.RuneStart(line[n]) {
		n--
	}
	return n
}

// join returns the kept lines of a text, with a gap for each run of others. gapAfter
// gives the gap that follows a kept line. Without it, the last run is left to the mark below.
func join(text string, lines []line, kept []bool, gapAfter func(i int) string) string {
	var out strings.Builder
	endsInGap := false
	addGap := func(gap string) {
		if endsInGap {
			return
		}
		if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteString("\n")
		}
		out.WriteString(strings.TrimSuffix(gap, "\n") + "\n")
		endsInGap = true
	}
	for i, l := range lines {
		if !kept[i] {
			continue
		}
		shown := text[l.body:l.end]
		if i > 0 && !kept[i-1] {
			addGap(Gap)
			shown = text[l.start:l.end]
		}
		if isGap(shown) { // of an earlier excerpt
			addGap(shown)
			continue
		}
		out.WriteString(shown)
		endsInGap = false
		if gapAfter != nil && i+1 < len(lines) && !kept[i+1] {
			addGap(gapAfter(i))
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// render returns the excerpt with the kept lines. It changes kept.
func (s *source) render(kept []bool) string {
	for i := len(kept) - 2; i >= 0; i-- { // blank lines before a gap say nothing
		if !kept[i+1] && s.lines[i].shape == blank && !strings.HasPrefix(s.textOf(i), bodyGap) {
			kept[i] = false
		}
	}
	return join(s.Text, s.lines, kept, func(i int) string {
		if !s.isNumbered || !s.lines[i].isSignature {
			return Gap
		}
		last := i
		for next := i + 1; next < len(kept) && !kept[next]; next++ {
			l := s.lines[next]
			if l.shape == plain && l.indent <= s.lines[i].indent && (s.lines[i+1].indent > l.indent || l.isSignature) {
				break
			}
			if l.shape == plain || l.shape == closer {
				last = next
			}
		}
		if number := readLabel(s.textOf(last)).number; last > i && number > 0 {
			return bodyGap + strconv.Itoa(number) + "]"
		}
		return Gap
	})
}

// IsOf reports whether each line of an excerpt, gaps apart, is found in original, in order.
func IsOf(excerpt, original string) bool {
	for line := range strings.SplitSeq(excerpt, "\n") {
		found := true
		if !isGap(line) && !strings.HasPrefix(Gap, line) {
			_, original, found = strings.Cut(original, line)
		}
		if !found {
			return false
		}
	}
	return true
}

// A label is how a tool says where a line is from: "  12\t", "12→", "12: " or "main.go:12:".
type label struct {
	number  int
	length  int
	hasPath bool
}

// bare returns what a line says, however a tool has labelled or indented it.
func bare(line string) string { return strings.TrimSpace(line[readLabel(line).length:]) }

func readLabel(line string) label {
	number, rest := cutNumber(strings.TrimLeft(line, " "))
	if number > 0 {
		for _, separator := range []string{"\t", "→", ": ", "| ", ":", "-"} {
			if strings.HasPrefix(rest, separator) {
				return label{number: number, length: len(line) - len(rest) + len(separator)}
			}
		}
		return label{}
	}
	// grep writes a dash for the lines around a match, and a path can hold dashes too.
	for i := 0; i < min(len(line), maxLine) && line[i] > ' '; i++ {
		if c := line[i]; i > 0 && (c == ':' || c == '-') && strings.Contains(line[:i], ".") {
			if number, rest := cutNumber(line[i+1:]); number > 0 && rest != "" && rest[0] == c {
				return label{number: number, length: len(line) - len(rest) + 1, hasPath: true}
			}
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

func isDigit(c byte) bool { return c-'0' < 10 }

// Spread splits an excerpt of several texts, a line apart, into a part for each. A text of which nothing
// is left gets a Gap. Lines that are in none of them, such as marks, go with the next line, or else last.
func Spread(excerpt string, texts []string) []string {
	parts := make([][]string, len(texts))
	var pending []string
	at, rest := 0, texts[0]
	for line := range strings.SplitSeq(excerpt, "\n") {
		pending = append(pending, line)
		if isGap(line) {
			continue
		}
		for i, text := at, rest; i < len(texts); i++ {
			if i > at {
				text = texts[i]
			}
			if _, after, found := strings.Cut(text, line); found {
				at, rest = i, after
				parts[at], pending = append(parts[at], pending...), nil
				break
			}
		}
	}
	last := len(texts) - 1
	parts[last] = append(parts[last], pending...)

	joined := make([]string, len(texts))
	for i, lines := range parts {
		if joined[i] = strings.Join(lines, "\n"); strings.TrimSpace(joined[i]) == "" {
			joined[i] = Gap
		}
	}
	return joined
}
