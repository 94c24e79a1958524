package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWords is the most words in a query. A set of them fits a wordSet.
const maxWords = 64

// A wordSet has a bit for each word of a query.
type wordSet uint64

// A query is what is searched for: words in any order and any case.
type query struct {
	words  []word
	phrase finder // all of it, as it was typed
}

func parseQuery(text string) (*query, error) {
	var q query
	var seen []string
	for field := range strings.FieldsSeq(text) {
		field = withoutPunctuation(field)
		if slices.ContainsFunc(seen, func(other string) bool { return strings.EqualFold(other, field) }) {
			continue
		}
		if len(seen) == maxWords {
			return nil, fmt.Errorf("a query can have at most %d words; a few telling ones find the most", maxWords)
		}
		seen, q.words = append(seen, field), append(q.words, newWord(field))
	}
	if len(q.words) == 0 {
		return nil, errors.New("a query needs a word to look for")
	}
	if !slices.ContainsFunc(q.words, func(w word) bool { return !w.isFiller }) {
		for i := range q.words {
			q.words[i].isFiller = false
		}
	}
	q.phrase = newFinder(withoutPunctuation(strings.TrimSpace(text)))
	return &q, nil
}

// withoutPunctuation drops what a sentence or a quotation puts around a word, unless that is all there is.
func withoutPunctuation(field string) string {
	if bare := strings.TrimRight(strings.TrimLeft(field, "\"'`([{“‘"), "\"'`()]}”’.,;:?!"); bare != "" {
		return bare
	}
	return field
}

// A word of a query is anything between spaces.
type word struct {
	finder
	// For a path, the finder has only the name of the file, since calls spell its folders in many ways.
	isFile  bool
	folders []byte
	// isFiller says that the word counts only in a text that has another word of the query.
	isFiller bool
	// isCamelCase says that the word was copied from code, where includeTags and IncludeTags are two names.
	isCamelCase bool
}

// fillers are in nearly every text, so to look for them everywhere would take long and tell nothing.
var fillers = []string{
	"a", "an", "and", "are", "as", "at", "be", "by", "did", "do", "for", "from", "how", "i", "if", "in", "is", "it", "no", "not",
	"of", "on", "or", "that", "the", "this", "to", "was", "we", "what", "when", "where", "which", "with", "you",
}

func newWord(text string) word {
	const shortestFileName = len("a.go")
	cut := strings.LastIndexAny(text, `/\`) + 1
	if name := text[cut:]; len(name) >= shortestFileName && strings.Contains(name, ".") {
		return word{finder: newFinder(name), isFile: true, folders: []byte(text[:cut])}
	}
	_, firstSize := utf8.DecodeRuneInString(text)
	isCamelCase := strings.ContainsFunc(text, unicode.IsLower) && strings.ContainsFunc(text[firstSize:], unicode.IsUpper)
	return word{finder: newFinder(text), isFiller: slices.Contains(fillers, strings.ToLower(text)), isCamelCase: isCamelCase}
}

// A tally says how a word occurs in a text and its label.
type tally struct {
	count   float32 // of the matches, each by its worth
	best    float32 // the worth of the best match
	inLabel float32 // and of the best in the label
	isFound bool    // as it was typed, if only inside a longer word
	isWhole bool    // as a word of its own, if only in another folder
}

const (
	// enough is the count from which more matches hardly raise a score, so the rest of the text is not read.
	enough = 8
	// lesserWorth is that of a match inside a longer word, in another folder, or of a name in another case. Any other is worth 1.
	lesserWorth = 0.25
)

// count adds the matches in data to a tally.
func (w *word) count(data []byte, t *tally) {
	for at := w.index(data, 0); at >= 0; at = w.index(data, at+len(w.text)) {
		isFound, isWhole := true, isBoundary(data, at) && isBoundary(data, at+len(w.text))
		if w.isFile {
			// The name store.ts is not whole in fsStore.ts, or in old_store.ts.
			isWhole = isWhole && (startsPath(data, at) || isSlash(data[at-1]))
			isFound = len(w.folders) == 0 || isWhole && w.fitsFolders(data[:at])
		}
		isOtherName := w.isCamelCase && !bytes.HasPrefix(data[at:], w.text)
		var worth float32
		if isFound && isWhole && !isOtherName {
			worth = 1
		} else if isFound || isWhole {
			worth = lesserWorth
		}
		t.count, t.best = t.count+worth, max(t.best, worth)
		t.isFound, t.isWhole = t.isFound || isFound, t.isWhole || isWhole
		if t.count >= enough && t.best == 1 {
			return
		}
	}
}

// fitsFolders reports whether the path at the end of before may be the word's: one of the two ends in the other.
func (w *word) fitsFolders(before []byte) bool {
	for folders := w.folders; ; {
		wanted, restWanted := lastFolder(folders)
		found, rest := lastFolder(before)
		// A diff puts a/ and b/ before its paths.
		if len(wanted) == 0 || len(found) == 0 || len(found) == 1 && startsPath(before, len(rest)) {
			return true
		}
		if !bytes.EqualFold(found, wanted) {
			return false
		}
		folders, before = restWanted, rest
	}
}

// lastFolder splits off the folder that ends a path such as "a/b/". It is empty if the path has none, or only dots.
func lastFolder(path []byte) (folder, rest []byte) {
	end := len(bytes.TrimRight(path, `/\`))
	if end == len(path) {
		return nil, nil
	}
	start := end
	for !startsPath(path, start) && !isSlash(path[start-1]) {
		start--
	}
	return bytes.TrimLeft(path[start:end], ".~"), path[:start]
}

// startsPath reports whether what comes before an offset is no part of a path.
func startsPath(data []byte, at int) bool {
	return at == 0 || data[at-1] <= ' ' || strings.IndexByte("\"'`=:,;|*([{<", data[at-1]) >= 0 || bytes.HasSuffix(data[:at], []byte("…"))
}

func isSlash(c byte) bool { return c == '/' || c == '\\' }

// isBoundary reports whether a word begins or ends at an offset. Each part of snake_case or camelCase
// is a word, and so is anything in a script that may not put spaces between its words.
func isBoundary(data []byte, at int) bool {
	if at == 0 || at == len(data) {
		return true
	}
	before, after := data[at-1], data[at]
	// In a call's label a line break is spelled \n.
	followsEscape := at > 1 && data[at-2] == '\\'
	return !isLetterOrDigit(before) || !isLetterOrDigit(after) || isUpper(after) && !isUpper(before) || followsEscape
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLetterOrDigit(c byte) bool {
	return isUpper(c) || 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
}
