package tokens

import (
	"bytes"
	"encoding/base64"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	vocabularyFile = "cl100k_base.tiktoken"
	tokenCount     = 100_256
	tokenBytes     = 643_830 // of all tokens together

	slotBits = 18 // a table that is 38% full
	rankBits = 17
	noRank   = 1<<rankBits - 1 // higher than any token's rank
)

// A vocabulary maps a token's bytes to its rank. It is a few flat arrays, so it
// is built without an allocation per token and the collector never scans it.
type vocabulary struct {
	// slots is a hash table with linear probing. A slot holds a rank under some bits
	// of the token's hash, which settle most misses without a look at the token.
	slots [1 << slotBits]uint32
	// tokens holds every token in rank order, and starts where each begins.
	tokens string
	starts [tokenCount + 1]uint32
}

var cl100k = sync.OnceValue(func() *vocabulary {
	source, err := assets.Assets.ReadFile(vocabularyFile)
	if err != nil {
		panic(err) // the file is compiled in
	}
	return parseVocabulary(source)
})

// parseVocabulary reads lines of "BASE64 RANK", which come in rank order.
func parseVocabulary(source []byte) *vocabulary {
	v := new(vocabulary)
	decoded := make([]byte, tokenBytes+8) // padded, so that a load never runs off the end
	end := 0
	for rank := range tokenCount {
		n, err := base64.StdEncoding.Decode(decoded[end:], source[:bytes.IndexByte(source, ' ')])
		if err != nil {
			panic(err)
		}
		end += n
		v.starts[rank+1] = uint32(end)
		source = source[bytes.IndexByte(source, '\n')+1:]
	}
	v.tokens = unsafe.String(&decoded[0], len(decoded))

	// Common tokens have low ranks, so they go in first and are found at the first probe.
	for rank := range uint32(tokenCount) {
		rest, n := v.tokens[v.starts[rank]:], int(v.starts[rank+1]-v.starts[rank])
		slot, tag := hash(rest, n, head(rest, n))
		for v.slots[slot] != 0 {
			slot = (slot + 1) % uint32(len(v.slots))
		}
		v.slots[slot] = tag | rank
	}
	return v
}

// rank returns the rank of the token text[:n], or noRank. It takes the rest of
// the text, and not the token alone, to read eight bytes at once.
func (v *vocabulary) rank(text string, n int) uint32 {
	first := head(text, n)
	slot, tag := hash(text, n, first)
	for ; v.slots[slot] != 0; slot = (slot + 1) % uint32(len(v.slots)) {
		rank := v.slots[slot] ^ tag
		if rank >= tokenCount {
			continue
		}
		token := v.tokens[v.starts[rank]:]
		if int(v.starts[rank+1]-v.starts[rank]) == n && load(token)&mask(n) == first && (n <= 8 || token[:n] == text[:n]) {
			return rank
		}
	}
	return noRank
}

// hash returns the first slot to probe for text[:n] and its tag, which is never 0.
func hash(text string, n int, head uint64) (slot, tag uint32) {
	if n > 8 {
		head += bits.RotateLeft64(load(text[n-8:]), 29)
	}
	h := (head + uint64(n)<<56) * 0x9e3779b97f4a7c15
	return uint32(h >> (64 - slotBits)), (uint32(h>>14) | 1<<rankBits) &^ noRank
}

// head packs the first bytes of text[:n], eight at most.
func head(text string, n int) uint64 {
	if len(text) < 8 {
		var padded [8]byte
		copy(padded[:], text)
		text = string(padded[:])
	}
	return load(text) & mask(n)
}

// mask covers the low n bytes of a word.
func mask(n int) uint64 {
	return 1<<(8*uint(n)) - 1
}

// load packs eight bytes, the first lowest. It compiles to one instruction.
func load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
