package tokens

import "unicode/utf8"

// A class is what cl100k_base's splitting pattern can tell about a character.
type class uint8

const (
	symbol class = iota // anything else, including a byte that is not UTF-8
	letter
	number
	space   // white space other than a line break
	newline // CR or LF
	nothing // past the end of the text
)

// A classRange gives the class of the characters from lo to hi. The ranges are
// pinned to tiktoken's Unicode 16 and do not come from package unicode, so that
// a Go upgrade cannot change a count.
type classRange struct {
	lo, hi rune
	class  class
}

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for c := range classes {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
			classes[c] = letter
		case '0' <= c && c <= '9':
			classes[c] = number
		case c == '\r', c == '\n':
			classes[c] = newline
		case c == ' ', c == '\t', c == '\v', c == '\f':
			classes[c] = space
		}
	}
	return classes
}()

// classAt returns the class of the character at text[i] and the offset after it.
func classAt(text string, i int) (class, int) {
	if i >= len(text) {
		return nothing, i
	}
	if c := text[i]; c < utf8.RuneSelf {
		return asciiClasses[c], i + 1
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	return classOf(r), i + size
}

// classOf returns the class of a character outside ASCII.
func classOf(r rune) class {
	lo, hi := 0, len(classRanges)
	for lo < hi {
		mid := (lo + hi) / 2
		switch {
		case r < classRanges[mid].lo:
			hi = mid
		case r > classRanges[mid].hi:
			lo = mid + 1
		default:
			return classRanges[mid].class
		}
	}
	return symbol
}
