// Package tokens counts tokens exactly as OpenAI's tiktoken does with encode_ordinary.
// The vocabularies are built in, so counting needs no network and no cache.
package tokens

import (
	"hash/maphash"
	"math/bits"
	"sync"
)

// Encoding names the tokenizer of Count. Other models' tokenizers give other numbers.
const Encoding = "cl100k_base"

// Count returns the number of cl100k_base tokens in text. The spelling of a special
// token, such as <|endoftext|>, is ordinary text. It is safe for concurrent use,
// and takes time in proportion to the length of text.
func Count(text string) int {
	v := cl100k()
	seen := memos.Get().(*memo)
	defer memos.Put(seen)
	count := 0
	for len(text) > 0 {
		start := 0
		for ends := pieceEnds(text); ends != 0; ends &= ends - 1 {
			end := bits.TrailingZeros64(ends)
			count += seen.count(v, text[start:], end-start)
			start = end
		}
		end := pieceEnd(text, start)
		count += seen.count(v, text[start:], end-start)
		text = text[end:]
	}
	return count
}

// A memo holds the counts of recent pieces. Texts repeat their words, and unlike the vocabulary
// a memo fits in the processor's cache. A new piece takes the place of an old one.
type memo struct {
	short [1 << shortMemoBits]key
	long  [1 << 9]longPiece
	seed  maphash.Seed
}

const shortMemoBits = 14

// A longPiece is too long for a key. It fills one cache line.
type longPiece struct {
	text        [62]byte
	size, count uint8
}

// memos gives each core its own.
var memos = sync.Pool{New: func() any { return cl100k().newMemo() }}

func (v *vocabulary) newMemo() *memo {
	var m *memo
	if i := v.spareMemos.Add(1) - 1; i < int64(len(v.firstMemos)) {
		m = &v.firstMemos[i]
	} else {
		m = new(memo)
	}
	m.seed = maphash.MakeSeed()
	return m
}

// count returns the number of tokens in the piece text[:n].
func (m *memo) count(v *vocabulary, text string, n int) int {
	if n > keyBytes || len(text) < keyReach {
		return m.countLong(v, text, n)
	}
	k := keyOf(text, n)
	entry := &m.short[k.hash()>>(64-shortMemoBits)]
	if !entry.is(k) {
		*entry = k.with(uint32(v.countPiece(text, n)))
	}
	return int(entry.value())
}

// countLong returns the number of tokens in the piece text[:n], for which there is no key.
func (m *memo) countLong(v *vocabulary, text string, n int) int {
	if n > len(longPiece{}.text) {
		return v.countPiece(text, n)
	}
	entry := &m.long[maphash.String(m.seed, text[:n])%uint64(len(m.long))]
	if string(entry.text[:entry.size]) != text[:n] {
		entry.size, entry.count = uint8(copy(entry.text[:], text[:n])), uint8(v.countPiece(text, n))
	}
	return int(entry.count)
}

// firstWindow is how many bytes of a piece are merged at once. Merging costs the
// square of its length, and nearly every real piece is shorter than this.
const firstWindow = 64

// A part is one token of a piece that is being merged.
type part struct {
	start uint32 // offset in the piece
	rank  uint32 // of this part joined with the next, or noRank
}

// countPiece returns the number of tokens in the piece text[:n].
func (v *vocabulary) countPiece(text string, n int) int {
	if v.rank(text, n) != noRank {
		return 1
	}
	var buf [firstWindow + 1]part
	if n <= firstWindow {
		return len(v.merge(buf[:], text, n)) - 1
	}
	for size := firstWindow; ; size *= 2 {
		if count, ok := v.countInWindows(text[:n], size); ok {
			return count
		}
	}
}

// countInWindows counts a long piece in linear time by merging overlapping windows.
//
// A row of tokens is the encoding of its text exactly when each pair of neighbours
// is the encoding of theirs. So two windows join up if the second starts at a token
// of the first and arrives at that same token. If not, the windows are too small.
func (v *vocabulary) countInWindows(piece string, size int) (count int, ok bool) {
	parts := make([]part, 0, size+1)
	var merged string // the window that parts describes
	var shared uint32 // the length of the token that the last window ended on
	for {
		if window := piece[:min(size, len(piece))]; window != merged {
			parts, merged = v.merge(parts, piece, len(window)), window
		}
		if shared != 0 && parts[1].start != shared {
			return 0, false
		}
		if len(piece) <= size {
			return count + len(parts) - 1, true
		}
		// Tokens near the end of a window may be cut short, so leave them to the next.
		done := len(parts) - 1
		for int(parts[done].start) > size*3/4 {
			done--
		}
		if done == 0 {
			return 0, false
		}
		count += done
		shared = parts[done+1].start - parts[done].start
		piece = piece[parts[done].start:]
	}
}

// merge is byte-pair encoding: it starts from the single bytes of text[:n] and
// joins the neighbours of lowest rank, leftmost first, until none make a token.
// It returns the tokens, then one more part that starts at n. It overwrites buf.
func (v *vocabulary) merge(buf []part, text string, n int) []part {
	parts := buf[:0]
	for i := range n - 1 {
		parts = append(parts, part{uint32(i), v.pairRank(text[i:])})
	}
	parts = append(parts, part{uint32(n - 1), noRank}, part{uint32(n), noRank})

	rerank := func(i int) {
		parts[i].rank = noRank
		if i+2 < len(parts) {
			parts[i].rank = v.rank(text[parts[i].start:], int(parts[i+2].start-parts[i].start))
		}
	}
	for {
		// The index rides under the rank, so that finding the lowest takes no branch.
		lowest := uint64(noRank) << 32
		for i, p := range parts {
			lowest = min(lowest, uint64(p.rank)<<32|uint64(i))
		}
		if lowest>>32 == noRank {
			return parts
		}
		i := int(uint32(lowest))
		parts = append(parts[:i+1], parts[i+2:]...)
		rerank(i)
		if i > 0 {
			rerank(i - 1)
		}
	}
}
