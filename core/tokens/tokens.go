// Package tokens counts tokens exactly as OpenAI's tiktoken does with encode_ordinary.
// The vocabularies are built in, so counting needs no network and no cache.
package tokens

// Encoding names the tokenizer of Count. Other models' tokenizers give other numbers.
const Encoding = "cl100k_base"

// Count returns the number of cl100k_base tokens in text. The spelling of a special
// token, such as <|endoftext|>, is ordinary text. It is safe for concurrent use,
// and takes time in proportion to the length of text.
func Count(text string) int {
	v := cl100k()
	var seen *memo
	if len(text) >= minMemoText {
		seen = new(memo)
	}
	count := 0
	for len(text) > 0 {
		n := shortWordLen(text)
		if n == 0 {
			n = pieceEnd(text, 0)
		}
		if n > keyBytes || len(text) < keyReach {
			count += v.countPiece(text, n)
		} else if k := keyOf(text, n); v.slots[k.home()].is(k) {
			count++ // most pieces are one common token
		} else {
			count += seen.count(v, k, text, n)
		}
		text = text[n:]
	}
	return count
}

const (
	memoBits    = 10
	minMemoText = 512 // a shorter text does not repay the clearing of a memo
)

// A memo holds the counts of the slow pieces of one text, which tends to repeat
// its rare words. A nil memo remembers nothing.
type memo [1 << memoBits]key

// count returns the number of tokens in the piece text[:n], whose key is k.
func (m *memo) count(v *vocabulary, k key, text string, n int) int {
	if m == nil {
		return v.countPiece(text, n)
	}
	entry := &m[k.hash()>>(64-memoBits)]
	if !entry.is(k) {
		*entry = k.with(uint32(v.countPiece(text, n)))
	}
	return int(entry.value())
}
