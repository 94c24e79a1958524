package tokens

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	loader "github.com/pkoukk/tiktoken-go-loader"
)

var reference = sync.OnceValue(func() func(string) int {
	count, err := referenceCounter(Encoding)
	if err != nil {
		panic(err)
	}
	return count
})

// The expected numbers are from OpenAI's tiktoken.
func TestCount(t *testing.T) {
	for _, tc := range []struct {
		text string
		want int
	}{
		{"", 0},
		{"hello world", 2},
		{"<|endoftext|>", 7},
		{"\U000105C0'S\u216B", 7}, // a letter since Unicode 16; tiktoken-go says 8
		{strings.Repeat("a", 100_000), 12_500},
		{strings.Repeat(" ", 100_000), 782},
	} {
		if got := Count(tc.text); got != tc.want {
			t.Errorf("Count(%.20q) = %d, want %d", tc.text, got, tc.want)
		}
	}
}

func TestVerify(t *testing.T) {
	if err := Verify(); err != nil {
		t.Fatal(err)
	}
}

func TestEveryTokenIsFound(t *testing.T) {
	ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(vocabularyFile)
	if err != nil || len(ranks) != tokenCount {
		t.Fatalf("loaded %d tokens: %v", len(ranks), err)
	}
	for token, want := range ranks {
		for _, after := range []string{"", "\x00\x00 and more text"} {
			if got := cl100k().rank(token+after, len(token)); int(got) != want {
				t.Fatalf("rank of %q before %q = %d, want %d", token, after, got, want)
			}
		}
		if _, known := ranks[token+"\x00"]; !known && cl100k().rank(token+"\x00", len(token)+1) != noRank {
			t.Fatalf("found %q, which is no token", token+"\x00")
		}
	}
}

var fragments = []string{
	" ", "  ", "\t", "\n", "\r\n", "\n\n", "\u00a0", "\u2028", "\u3000", "\u0085", "\v", "\x1c", "\x00",
	"'", "'s", "'T", "'ll", "'Re", "'ve", "’", "\"", "`", "@", "[", "{", "---", "##", "...", "_", "/",
	"a", "Z", "the", "token", "stamp", "Unbelievably", "é", "e\u0301", "ß", "İ", "日本", "語", "한", "я", "ع",
	"0", "12", "3456", "½", "Ⅻ", "٣", "😀", "👩‍💻", "\ufeff", "\ufffd", "<|endoftext|>",
}

func randomText(r *rand.Rand, pieces int) string {
	var text strings.Builder
	for range pieces {
		fragment := fragments[r.IntN(len(fragments))]
		if r.IntN(20) == 0 {
			fragment = strings.Repeat(fragment, r.IntN(150))
		}
		text.WriteString(fragment)
	}
	return text.String()
}

func TestCountEqualsReference(t *testing.T) {
	for seed := range uint64(4) {
		t.Run("concurrent", func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			for range 500 {
				text := randomText(r, 1<<r.IntN(8))
				if got, want := Count(text), reference()(text); got != want {
					t.Fatalf("Count(%q) = %d, want %d", text, got, want)
				}
			}
		})
	}
}

// Windows far smaller than the real ones often fail to join up, and must say so.
func TestWindowsNeverMiscount(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	joined, refused := 0, 0
	for range 2000 {
		piece := "x" + strings.ReplaceAll(randomText(r, 12), " ", "")
		want := len(cl100k().merge(nil, piece, len(piece))) - 1
		switch got, ok := cl100k().countInWindows(piece, 4+r.IntN(20)); {
		case !ok:
			refused++
		case got == want:
			joined++
		default:
			t.Fatalf("%q: %d tokens in windows, %d at once", piece, got, want)
		}
	}
	if joined == 0 || refused == 0 {
		t.Errorf("%d joined and %d refused; the test needs both", joined, refused)
	}
}

// differsFromReference reports the characters that tiktoken-go reads otherwise
// than tiktoken: those newer than Go's Unicode, and the long s, which it does not fold.
func differsFromReference(r rune) bool {
	c, _ := classAt(string(r), 0)
	return r == 'ſ' || (c == letter) != unicode.IsLetter(r) || (c == number) != unicode.IsNumber(r)
}

func FuzzCount(f *testing.F) {
	f.Add("It's  12345 o'clock!\r\n\n  日本語 ")
	f.Add("\xff\xfe half a character \xe6\x97")
	f.Fuzz(func(t *testing.T, text string) {
		got := Count(text)
		if got > len(text) || (got == 0) != (text == "") {
			t.Fatalf("%d tokens in %d bytes", got, len(text))
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, differsFromReference) {
			return
		}
		if want := reference()(text); got != want {
			t.Fatalf("Count(%q) = %d, want %d", text, got, want)
		}
	})
}
