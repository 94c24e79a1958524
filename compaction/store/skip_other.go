//go:build !amd64

package store

func (f *finder) skip(firsts, lasts []byte) int { return f.skipByWords(firsts, lasts) }
