package compaction

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// RecallID returns the id under which a text is stored. It is 15 decimal digits
// of the text's SHA-256, because a model pays less for digits than for hex.
func RecallID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%015d", binary.BigEndian.Uint64(sum[:])%1e15)
}
