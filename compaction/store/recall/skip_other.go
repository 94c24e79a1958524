//go:build !amd64

package recall

func (f *finder) skip(firsts, lasts []byte) int { return f.skipByWords(firsts, lasts) }
