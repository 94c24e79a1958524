package tokens

import (
	"strings"
	"unicode/utf8"
)

// pieceEnd returns the end of the piece that starts at text[i]. No token spans
// two pieces. It is cl100k_base's pattern, written out by hand:
//
//	'(?i:[sdmt]|ll|ve|re)                 a contraction
//	[^\r\n\p{L}\p{N}]?+\p{L}++            a word, with one space or symbol before it
//	\p{N}{1,3}+                           up to three digits
//	 ?[^\s\p{L}\p{N}]++[\r\n]*+           symbols, and the line breaks after them
//	\s++$ | \s*[\r\n] | \s+(?!\S) | \s    white space
func pieceEnd(text string, i int) int {
	first, next := classAt(text, i)
	switch first {
	case letter:
		return runEnd(text, next, letter)
	case number:
		return digitsEnd(text, next)
	case newline:
		return spaceEnd(text, i)
	}
	if text[i] == '\'' {
		if n := contractionLen(text[next:]); n > 0 {
			return next + n
		}
	}
	switch second, third := classAt(text, next); {
	case second == letter:
		return runEnd(text, third, letter)
	case first == symbol, second == symbol && text[i] == ' ':
		return symbolsEnd(text, next)
	default:
		return spaceEnd(text, i)
	}
}

// contractionLen returns the length of the contraction that follows an apostrophe, or 0.
func contractionLen(rest string) int {
	// The long s is the one letter outside ASCII that folds to any of these.
	for _, suffix := range [...]string{"s", "d", "m", "t", "ll", "ve", "re", "ſ"} {
		if len(rest) >= len(suffix) && strings.EqualFold(rest[:len(suffix)], suffix) {
			return len(suffix)
		}
	}
	return 0
}

// digitsEnd takes up to two more digits.
func digitsEnd(text string, i int) int {
	for range 2 {
		if c, next := classAt(text, i); c == number {
			i = next
		}
	}
	return i
}

func symbolsEnd(text string, i int) int {
	return runEnd(text, runEnd(text, i, symbol), newline)
}

// runEnd skips the characters of one class.
func runEnd(text string, i int, want class) int {
	for i < len(text) {
		if c := text[i]; c < utf8.RuneSelf {
			if asciiClasses[c] != want {
				break
			}
			i++
		} else if c, next := classAt(text, i); c == want {
			i = next
		} else {
			break
		}
	}
	return i
}

// spaceEnd ends white space after its last line break. Without one, it leaves
// the last space to lead the piece that follows.
func spaceEnd(text string, start int) int {
	afterBreak, lastSpace := start, start
	for i := start; i < len(text); {
		c, next := classAt(text, i)
		switch {
		case c == newline:
			afterBreak = next
		case c == space:
			lastSpace = i
		case afterBreak > start:
			return afterBreak
		case lastSpace > start:
			return lastSpace
		default:
			return i
		}
		i = next
	}
	return len(text)
}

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
