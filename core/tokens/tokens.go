// Package tokens counts tokens exactly as OpenAI's tiktoken does.
package tokens

import (
	"sync"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

var reference = sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	return tiktoken.GetEncoding("cl100k_base")
})

// Count returns the number of cl100k_base tokens in text.
func Count(text string) int {
	encoding, err := reference()
	if err != nil {
		panic(err)
	}
	return len(encoding.EncodeOrdinary(text))
}
