package tokens

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"sync"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	vocabularyFile = "cl100k_base.tiktoken"
	tokenCount     = 100_256
	longestToken   = 128

	slotBits = 17
	rankBits = 17
	noRank   = 1<<rankBits - 1 // higher than any token's rank
)

// A vocabulary maps a token's bytes to its rank. Counting waits on memory more
// than on anything else, so each lookup is laid out to touch one cache line.
type vocabulary struct {
	// long holds the two in a hundred tokens that do not fit in a key.
	long map[string]uint32
	// slots is a hash table with linear probing. A slot is a key with a rank in its spare bits.
	slots [1 << slotBits]key
	// filter has a bit set for each token's hash, which spares most misses the probing.
	filter [1 << 14]uint64
	// pairs ranks the tokens of two bytes, with which every merge begins. It holds rank^noRank.
	pairs [1 << 16]uint32
}

var cl100k = sync.OnceValue(func() *vocabulary {
	source, err := assets.Assets.ReadFile(vocabularyFile)
	if err != nil {
		panic(err) // the file is compiled in
	}
	return parseVocabulary(source)
})

// parseVocabulary reads lines of "BASE64 RANK". They come in rank order, so the
// common tokens go in first and are found at the first probe.
func parseVocabulary(source []byte) *vocabulary {
	v := &vocabulary{long: make(map[string]uint32, 2048)}
	var buf [longestToken]byte
	for rank := range uint32(tokenCount) {
		n, err := base64.StdEncoding.Decode(buf[:], source[:bytes.IndexByte(source, ' ')])
		if err != nil {
			panic(err)
		}
		source = source[bytes.IndexByte(source, '\n')+1:]
		if n > keyBytes {
			v.long[string(buf[:n])] = rank
			continue
		}
		v.add(keyOf(string(buf[:16]), n), rank)
		if n == 2 {
			v.pairs[uint16(buf[0])|uint16(buf[1])<<8] = rank ^ noRank
		}
	}
	return v
}

func (v *vocabulary) add(k key, rank uint32) {
	h := k.hash()
	v.filter[h>>50] |= 1 << (h >> 44 % 64)
	slot := h >> (64 - slotBits)
	for v.slots[slot].hi != 0 {
		slot = (slot + 1) % (1 << slotBits)
	}
	v.slots[slot] = key{k.lo, k.hi | uint64(rank)<<(64-rankBits)}
}

// rank returns the rank of the token text[:n], or noRank. It takes the rest of
// the text, and not the token alone, to read whole words.
func (v *vocabulary) rank(text string, n int) uint32 {
	if n > keyBytes {
		if rank, ok := v.long[text[:n]]; ok {
			return rank
		}
		return noRank
	}
	if len(text) < 16 {
		var padded [16]byte
		copy(padded[:], text)
		text = string(padded[:])
	}
	k := keyOf(text, n)
	h := k.hash()
	if v.filter[h>>50]>>(h>>44%64)&1 == 0 {
		return noRank
	}
	for slot := h >> (64 - slotBits); ; slot = (slot + 1) % (1 << slotBits) {
		switch s := &v.slots[slot]; {
		case (s.lo^k.lo)|(s.hi^k.hi)<<rankBits == 0:
			return uint32(s.hi >> (64 - rankBits))
		case s.hi == 0:
			return noRank
		}
	}
}

func (v *vocabulary) pairRank(text string) uint32 {
	return v.pairs[uint16(text[0])|uint16(text[1])<<8] ^ noRank
}

const keyBytes = 13

type key struct{ lo, hi uint64 }

var keyMasks = func() (masks [keyBytes + 1]key) {
	for n := range masks {
		masks[n] = key{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func keyOf(text string, n int) key {
	return key{load(text) & keyMasks[n].lo, load(text[8:])&keyMasks[n].hi | uint64(n)<<40}
}

func (k key) hash() uint64 {
	return (k.lo + k.hi*0x10001) * 0x9e3779b97f4a7c15
}

// load packs eight bytes, the first lowest. It compiles to one instruction.
func load(s string) uint64 {
	return binary.LittleEndian.Uint64([]byte(s[:8]))
}
