package tokens

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkoukk/tiktoken-go-loader/assets"

	"github.com/tokenstamp/tokenstamp/internal/files"
)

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
