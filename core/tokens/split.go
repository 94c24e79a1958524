package tokens

import (
	"math/bits"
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
		return lettersEnd(text, next)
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
	switch second, after := classAt(text, next); {
	case second == letter:
		return lettersEnd(text, after)
	case first == symbol, second == symbol && text[i] == ' ':
		return symbolsEnd(text, next)
	default:
		return spaceEnd(text, i)
	}
}

// shortWordLen is a short cut for two pieces in three: it returns the length of the
// piece at the start of text if that is an ASCII word of under 16 bytes, or else 0.
func shortWordLen(text string) int {
	if len(text) < 16 {
		return 0
	}
	n := leadingASCIILetters(load(text[1:]))
	if n == 8 {
		n += leadingASCIILetters(load(text[8:]) >> 8)
	}
	if n == 0 || !leadsWord[text[0]] || n == 15 || text[n+1] >= utf8.RuneSelf {
		return 0
	}
	return n + 1
}

// leadsWord holds the bytes that begin a word whenever a letter follows.
var leadsWord = func() (t [256]bool) {
	for c, class := range asciiClasses {
		t[c] = class != number && class != newline && c != '\''
	}
	return t
}()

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

func lettersEnd(text string, i int) int {
	// Eight bytes at a time: a loop over letters mispredicts its exit once per word.
	for i+8 <= len(text) {
		n := leadingASCIILetters(load(text[i:]))
		i += n
		if n < 8 {
			if text[i] < utf8.RuneSelf {
				return i
			}
			break
		}
	}
	return runEnd(text, i, letter)
}

// leadingASCIILetters counts the letters at the low end of eight packed bytes.
func leadingASCIILetters(word uint64) int {
	const each, top = 0x0101010101010101, 0x8080808080808080
	lower := (word | 0x20*each) &^ top
	fromA := lower + (0x80-'a')*each // sets the top bit of each byte from 'a' on
	pastZ := lower + (0x7f-'z')*each
	letters := fromA &^ pastZ &^ word
	return bits.TrailingZeros64(^letters&top) / 8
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
