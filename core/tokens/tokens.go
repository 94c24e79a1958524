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
	seen := memos.Get().(*memo)
	defer memos.Put(seen)
	count := 0
	for len(text) > 0 {
		n := shortWordLen(text)
		if n == 0 {
			n = pieceEnd(text, 0)
		}
		if n > keyBytes || len(text) < keyReach {
			count += seen.countLong(v, text, n)
		} else {
			k := keyOf(text, n)
			entry := seen.entryFor(k)
			if !entry.is(k) {
				*entry = k.with(uint32(v.countPiece(text, n)))
			}
			count += int(entry.value())
		}
		text = text[n:]
	}
	return count
}
