package tokens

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
