package excerpt

import "strings"

// A label is how a tool says where a line is from: "  12\t", "12→", "12: " or "main.go:12:".
type label struct {
	path   string
	number int
	length int // of what a reader can do without, given the line above
}

// follows reports whether a reader can do without l after the label above.
func (l label) follows(above label) bool {
	if l.path == "" {
		return above.path == "" && l.number == above.number+1
	}
	return l.path == above.path && l.number > above.number
}

// bare returns what a line says, however a tool has labelled or indented it.
func bare(line string) string {
	l := readLabel(line)
	line = line[l.length:]
	if l.path != "" {
		_, line = cutNumber(line)
		line = line[1:]
	}
	return strings.TrimSpace(line)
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
	for i := 0; i < min(len(line), maxLine) && line[i] > ' '; i++ {
		if c := line[i]; i > 0 && (c == ':' || c == '-') && strings.Contains(line[:i], ".") {
			if number, rest := cutNumber(line[i+1:]); number > 0 && rest != "" && rest[0] == c {
				return label{line[:i], number, i + 1}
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
