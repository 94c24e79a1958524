// Package tokens counts tokens exactly as OpenAI's tiktoken does with encode_ordinary.
// The vocabularies are built in, so counting needs no network and no cache.
package tokens

import (
	"hash/maphash"
	"math/bits"
)

// Encoding names the tokenizer of Count. Other models' tokenizers give other numbers.
const Encoding = "cl100k_base"

// Count returns the number of cl100k_base tokens in text. The spelling of a special
// token, such as <|endoftext|>, is ordinary text. It is safe for concurrent use,
// and takes time in proportion to the length of text.
func Count(text string) int {
	v := cl100k()
	memo := newMemo(len(text))
	count := 0
	for len(text) > 0 {
		n := shortWordLen(text)
		if n == 0 {
			n = pieceEnd(text, 0)
		}
		if n == 1 || v.rank(text, n) != noRank {
			count++
		} else {
			count += memo.count(v, text, n)
		}
		text = text[n:]
	}
	return count
}

// A memo remembers the pieces of one text that took more than one token. They
// are the slow ones, and a text tends to repeat its rare words.
type memo []memoEntry

type memoEntry struct {
	piece string
	count int
}

var memoSeed = maphash.MakeSeed()

func newMemo(textLen int) memo {
	const bytesPerEntry, minEntries, maxEntries = 64, 16, 4096
	entries := min(textLen/bytesPerEntry, maxEntries)
	if entries < minEntries {
		return nil
	}
	return make(memo, 1<<bits.Len(uint(entries-1)))
}

// count returns the number of tokens in the piece text[:n].
func (m memo) count(v *vocabulary, text string, n int) int {
	if m == nil {
		return v.countMerged(text, n)
	}
	entry := &m[maphash.String(memoSeed, text[:n])&uint64(len(m)-1)]
	if entry.piece != text[:n] {
		*entry = memoEntry{text[:n], v.countMerged(text, n)}
	}
	return entry.count
}
