package tokens

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
	"github.com/pkoukk/tiktoken-go-loader/assets"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

// maxReferenceRun bounds the pieces that tiktoken-go merges, which takes it quadratic time.
const maxReferenceRun = 16 << 10

var encodings = []string{Encoding, "o200k_base", "p50k_base", "r50k_base"}

// Counter returns the counting function of an encoding: cl100k_base, o200k_base,
// p50k_base or r50k_base. The first is Count, and never fails. The others come from
// tiktoken-go, which is far slower, and refuse a word or other run of over 16 KiB.
//
// Asking for one of those sets tiktoken-go's loader, which the whole process shares, to the
// offline one. A program that has set a loader of its own must set it again afterwards.
func Counter(encoding string) (func(text string) (int, error), error) {
	if !slices.Contains(encodings, encoding) {
		return nil, fmt.Errorf("unknown encoding %q; use one of %s", encoding, strings.Join(encodings, ", "))
	}
	if encoding == Encoding {
		return func(text string) (int, error) { return Count(text), nil }, nil
	}
	count, err := referenceCounter(encoding)
	if err != nil {
		return nil, err
	}
	return func(text string) (int, error) {
		if longestRun(text) > maxReferenceRun {
			return 0, fmt.Errorf("has an unbroken run of over %d KiB, which only %s can count", maxReferenceRun>>10, Encoding)
		}
		return count(text), nil
	}, nil
}

// longestRun returns the length of the longest run of letters, digits, symbols or white space.
func longestRun(text string) int {
	longest, start, running := 0, 0, nothing
	for i := 0; i < len(text); {
		c, next := classAt(text, i)
		if c == newline {
			c = space
		}
		if c != running {
			start, running = i, c
		}
		i, longest = next, max(longest, next-start)
	}
	return longest
}

// referenceCounter counts with tiktoken-go. That takes a vocabulary only from its one
// global loader, so this replaces the loader for every other user in the process.
func referenceCounter(encoding string) (func(string) int, error) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoder, err := tiktoken.GetEncoding(encoding)
	if err != nil {
		return nil, err
	}
	return func(text string) int { return len(encoder.EncodeOrdinary(text)) }, nil
}

const (
	vocabularyURL    = "https://openaipublic.blob.core.windows.net/encodings/" + vocabularyFile
	vocabularySHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
)

// Verify checks the built-in vocabulary against OpenAI's checksum, and Count
// against tiktoken-go on texts that use every rule of the splitter. Like Counter,
// it sets tiktoken-go's loader for the whole process.
func Verify() error {
	if _, err := checkedVocabulary(); err != nil {
		return err
	}
	reference, err := referenceCounter(Encoding)
	if err != nil {
		return err
	}
	for _, text := range []string{
		"It's 1234567 tokens, and THEY'LL pay for each.\r\n\r\n  \tIndented <|endoftext|>  ",
		"func main() {\n\tfmt.Println(\"héllo\")\n}\n",
		"日本語のスキル、한국어, Türkçe, русский Ⅻ½ 👩‍💻",
		strings.Repeat("ab", 200) + strings.Repeat(" ", 400) + "x",
	} {
		if got, want := Count(text), reference(text); got != want {
			return fmt.Errorf("counted %d tokens in %.20q, but tiktoken-go counts %d", got, text, want)
		}
	}
	return nil
}

// WriteCache verifies the built-in vocabulary and saves it in dir under the name
// that tiktoken looks for. It returns the file's path.
func WriteCache(dir string) (string, error) {
	source, err := checkedVocabulary()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, fmt.Sprintf("%x", sha1.Sum([]byte(vocabularyURL))))
	if cached, err := os.ReadFile(path); err == nil && bytes.Equal(cached, source) {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	// A cache is often filled by one account and read by another.
	return path, files.Replace(path, source, 0o644)
}

func checkedVocabulary() ([]byte, error) {
	source, err := assets.Assets.ReadFile(vocabularyFile)
	if err != nil {
		return nil, err
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(source)); sum != vocabularySHA256 {
		return nil, fmt.Errorf("the built-in vocabulary has SHA-256 %s, not %s; install tokenstamp again", sum, vocabularySHA256)
	}
	return source, nil
}
