package store

import "golang.org/x/sys/cpu"

// skip is skipByWords, but tests 32 places at a time where the processor can. Nearly
// all of a search is spent here, once for each word, while grep makes a single pass.
func (f *finder) skip(firsts, lasts []byte) int {
	const placesAtOnce = 32
	if !cpu.X86.HasAVX2 || len(firsts) < placesAtOnce {
		return f.skipByWords(firsts, lasts)
	}
	return skipAVX2(firsts, lasts[:len(firsts)], &f.first, &f.last)
}

// skipAVX2 needs slices of one length, which is 32 or more.
//
//go:noescape
func skipAVX2(firsts, lasts []byte, first, last *probe) int
