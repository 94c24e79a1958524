package tokens

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

var encodings = []string{Encoding, "o200k_base", "p50k_base", "r50k_base"}

// Counter returns the counting function of an encoding: cl100k_base, o200k_base,
// p50k_base or r50k_base. The first is Count. The others come from tiktoken-go,
// which is far slower and takes quadratic time on a long run of one character.
func Counter(encoding string) (func(text string) int, error) {
	if !slices.Contains(encodings, encoding) {
		return nil, fmt.Errorf("unknown encoding %q; use one of %s", encoding, strings.Join(encodings, ", "))
	}
	if encoding == Encoding {
		return Count, nil
	}
	return referenceCounter(encoding)
}

func referenceCounter(encoding string) (func(string) int, error) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoder, err := tiktoken.GetEncoding(encoding)
	if err != nil {
		return nil, err
	}
	return func(text string) int { return len(encoder.EncodeOrdinary(text)) }, nil
}
