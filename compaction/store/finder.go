package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A finder finds one text in any case.
//
// To lower the case of all that is stored would take longer than grep's whole search. Instead it
// tests two bytes of the text at many places at once, and compares in full only where both fit.
type finder struct {
	text        []byte
	first, last probe
}

// A probe tests the last byte of one character. Its masks repeat a byte eight times.
type probe struct {
	offset int
	differ uint64 // the bits in which the cases of the character differ
	want   uint64 // the byte, with those bits set
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// newFinder needs a text that is not empty.
func newFinder(text string) finder {
	var ends []int // of the characters
	for end := 0; end < len(text); ends = append(ends, end) {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	// Neighbours often come together, as in "ng", so the second probe keeps its distance from the first if it can.
	byRarity := func(a, b int) int { return cmp.Compare(rarityOf(text[a-1]), rarityOf(text[b-1])) }
	rarest := slices.MaxFunc(ends, byRarity)
	second := rarest
	for distance := 2; distance > 0 && second == rarest; distance-- {
		others := slices.DeleteFunc(slices.Clone(ends), func(end int) bool { return max(end-rarest, rarest-end) < distance })
		if len(others) > 0 {
			second = slices.MaxFunc(others, byRarity)
		}
	}
	first, last := min(rarest, second), max(rarest, second)
	return finder{[]byte(text), newProbe(text[:first]), newProbe(text[:last])}
}

// commonBytes are those of English and of code, the most common first.
const commonBytes = " etaoinsrlcdpumhfg./_bvwyk"

func rarityOf(c byte) int {
	if place := strings.IndexRune(commonBytes, unicode.ToLower(rune(c))); place >= 0 {
		return place
	}
	return len(commonBytes)
}

// newProbe returns the probe for the character that ends text.
func newProbe(text string) probe {
	last := text[len(text)-1]
	r, size := utf8.DecodeLastRuneInString(text)
	var differ byte
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		// A case of another length, such as the Kelvin sign for k, is not found.
		if encoded := string(other); len(encoded) == size {
			differ |= last ^ encoded[size-1]
		}
	}
	return probe{len(text) - 1, uint64(differ) * lowBits, uint64(last|differ) * lowBits}
}

// index returns the offset of the first match at or after from, or -1.
func (f *finder) index(data []byte, from int) int {
	end := len(data) - len(f.text) + 1 // of the places where a match can start
	for at := from; at < end; at++ {
		at += f.skip(data[at+f.first.offset:end+f.first.offset], data[at+f.last.offset:end+f.last.offset])
		if at < end && bytes.EqualFold(data[at:at+len(f.text)], f.text) {
			return at
		}
	}
	return -1
}

// skipByWords returns how many of the leading places fail a probe, given the bytes
// that each probe sees there. It tests eight places at a time, in one machine word.
func (f *finder) skipByWords(firsts, lasts []byte) int {
	first, last := f.first, f.last
	lasts = lasts[:len(firsts)]
	at := 0
	for ; at+8 <= len(firsts); at += 8 {
		wrong := first.wrongBits(binary.LittleEndian.Uint64(firsts[at:])) | last.wrongBits(binary.LittleEndian.Uint64(lasts[at:]))
		// This sets the high bit of the lowest byte that is zero.
		if fits := (wrong - lowBits) &^ wrong & highBits; fits != 0 {
			return at + bits.TrailingZeros64(fits)/8
		}
	}
	for at < len(firsts) && byte(first.wrongBits(uint64(firsts[at]))|last.wrongBits(uint64(lasts[at]))) != 0 {
		at++
	}
	return at
}

func (p probe) wrongBits(seen uint64) uint64 { return (seen | p.differ) ^ p.want }
