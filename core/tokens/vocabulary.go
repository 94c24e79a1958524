package tokens

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	slotBits   = 17
	slotCount  = 1 << slotBits
	filterBits = 20
	noRank     = 1<<valueBits - 1 // higher than any token's rank
)

// A vocabulary maps a token's bytes to its rank. Counting waits on memory more
// than on anything else, so each lookup is laid out to touch one cache line.
type vocabulary struct {
	*tables
	// long holds the two in a hundred tokens that do not fit in a key.
	long map[string]uint32
	// spareMemos counts the memos that have been taken from the tables.
	spareMemos atomic.Int64
}

// tables are the parts of a vocabulary that hold no pointer.
type tables struct {
	// slots is a hash table with linear probing. A key's value is its rank.
	slots [slotCount]key
	// filter has a bit set for each token's hash, which spares most misses the probing.
	filter [1 << filterBits / 64]uint64
	// pairs ranks the tokens of two bytes, with which every merge begins. It holds rank^noRank.
	pairs [1 << 16]uint32
	// firstMemos use the rest of the second huge page.
	firstMemos [4]memo
}

// home returns the slot at which the probing for a key starts.
func (k key) home() uint64 { return k.hash() >> (64 - slotBits) }

func (k key) filterBit() (word, mask uint64) {
	bit := k.hash() >> (64 - filterBits)
	return bit / 64, 1 << (bit % 64)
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
	if len(text) < keyReach {
		var padded [keyReach]byte
		copy(padded[:], text)
		text = string(padded[:])
	}
	k := keyOf(text, n)
	if word, mask := k.filterBit(); v.filter[word]&mask == 0 {
		return noRank
	}
	for slot := k.home(); ; slot = (slot + 1) % slotCount {
		switch s := v.slots[slot]; {
		case s.is(k):
			return s.value()
		case s.hi == 0:
			return noRank
		}
	}
}

func (v *vocabulary) pairRank(text string) uint32 {
	return v.pairs[uint16(text[0])|uint16(text[1])<<8] ^ noRank
}

const (
	keyBytes  = 13 // the longest text that a key holds
	keyReach  = 16 // how many bytes are read to make a key
	valueBits = 17
)

// A key packs a short text into two words, so that comparing takes no loop. From
// the low end it holds the bytes, their number, and a value that is no part of
// the comparison. The zero key is that of no text.
type key struct{ lo, hi uint64 }

var keyMasks = func() (masks [keyBytes + 1]key) {
	for n := range masks {
		masks[n] = key{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// keyOf returns the key of text[:n]. The text must have keyReach bytes.
func keyOf(text string, n int) key {
	return key{load(text), load(text[8:])}.cut(n)
}

// cut makes a key of the first n of sixteen packed bytes.
func (k key) cut(n int) key {
	return key{k.lo & keyMasks[n].lo, k.hi&keyMasks[n].hi | uint64(n)<<(8*(keyBytes-8))}
}

func (k key) with(value uint32) key { return key{k.lo, k.hi | uint64(value)<<(64-valueBits)} }
func (k key) value() uint32         { return uint32(k.hi >> (64 - valueBits)) }
func (k key) withoutValue() key     { return key{k.lo, k.hi << valueBits >> valueBits} }
func (k key) is(other key) bool     { return (k.lo^other.lo)|(k.hi^other.hi)<<valueBits == 0 }

// hash returns a number whose high bits depend on all of a key without a value.
func (k key) hash() uint64 {
	return (k.lo + k.hi*0x10001) * 0x9e3779b97f4a7c15
}

// load packs eight bytes, the first lowest. It compiles to one instruction.
func load(s string) uint64 {
	return binary.LittleEndian.Uint64([]byte(s[:8]))
}

const (
	vocabularyFile = "cl100k_base.tiktoken"
	tokenCount     = 100_256
	batchSize      = 256
	longestLine    = 256 // with room to read past a short one
)

var cl100k = sync.OnceValue(loadVocabulary)

// loadVocabulary reads lines of "BASE64 RANK". They come in rank order, so the common
// tokens go in first and are found at the first probe. Every run of the program waits
// for this, so it neither copies the whole file nor branches on a token's length.
func loadVocabulary() *vocabulary {
	file, err := assets.Assets.Open(vocabularyFile)
	if err != nil {
		panic(err) // the file is compiled in
	}
	b := newBuilder()
	chunk := make([]byte, 32<<10)
	var rest []byte
	for rank := range uint32(tokenCount) {
		if len(rest) < longestLine {
			// The last chunk is short, and what is left over after it is never used.
			_, _ = io.ReadFull(file, chunk[copy(chunk, rest):])
			rest = chunk
		}
		b.add(rest, rank)
		rest = rest[bytes.IndexByte(rest, '\n')+1:]
	}
	b.flush()
	return b.vocabulary
}

// A builder fills a vocabulary.
type builder struct {
	*vocabulary
	// taken has a bit for each slot in use. It fits in the processor's cache, as the slots do not.
	taken   [slotCount / 64]uint64
	waiting []key      // with their ranks, for the next flush
	sextets [256]uint8 // the value of each base64 digit
}

func newBuilder() *builder {
	b := &builder{vocabulary: &vocabulary{tables: newOnHugePages[tables](), long: make(map[string]uint32, 2048)}}
	b.waiting = make([]key, 0, batchSize)
	for value, digit := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
		b.sextets[digit] = uint8(value)
	}
	return b
}

// add adds the token on the first line of text.
func (b *builder) add(text []byte, rank uint32) {
	digits := bytes.IndexByte(text, ' ')
	n := digits/4*3 - padding(text[digits-1]) - padding(text[digits-2])
	if n > keyBytes {
		token, _ := base64.StdEncoding.AppendDecode(nil, text[:digits])
		b.long[string(token)] = rank
		return
	}
	k := b.decode((*[20]byte)(text)).cut(n)
	if b.waiting = append(b.waiting, k.with(rank)); len(b.waiting) == cap(b.waiting) {
		b.flush()
	}
	if n == 2 {
		b.pairs[uint16(k.lo)] = rank ^ noRank
	}
}

// flush puts the waiting keys in the tables. Nearly each write misses the cache,
// and in loops as short as these the processor waits for many at once.
func (b *builder) flush() {
	var places [batchSize]uint32
	t := b.tables
	for i, k := range b.waiting {
		places[i] = uint32(b.take(k.withoutValue().home()))
	}
	for i, k := range b.waiting {
		t.slots[places[i]%slotCount] = k
	}
	for _, k := range b.waiting {
		word, mask := k.withoutValue().filterBit()
		t.filter[word] |= mask
	}
	b.waiting = b.waiting[:0]
}

func padding(digit byte) int {
	if digit == '=' {
		return 1
	}
	return 0
}

// decode packs the fifteen bytes that twenty base64 digits stand for. Past a token's end they are junk.
func (b *builder) decode(digits *[20]byte) key {
	triple := func(i int) uint64 {
		s := &b.sextets
		packed := uint32(s[digits[i]])<<26 | uint32(s[digits[i+1]])<<20 | uint32(s[digits[i+2]])<<14 | uint32(s[digits[i+3]])<<8
		return uint64(bits.ReverseBytes32(packed))
	}
	middle := triple(8)
	return key{triple(0) | triple(4)<<24 | middle<<48, middle>>16 | triple(12)<<8 | triple(16)<<32}
}

// take returns the first free slot from home on, and marks it as taken.
func (b *builder) take(home uint64) uint64 {
	for slot := home; ; slot = (slot/64 + 1) * 64 % slotCount {
		if free := ^b.taken[slot/64] >> (slot % 64); free != 0 {
			slot += uint64(bits.TrailingZeros64(free))
			b.taken[slot/64] |= 1 << (slot % 64)
			return slot
		}
	}
}
