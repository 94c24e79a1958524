package store

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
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
	text = commitMessage().ReplaceAllString(text, "git commit")
	fields := strings.Fields(text)
	if len(fields) > maxWords {
		return nil, fmt.Errorf("a query can have at most %d words; a few telling ones find the most", maxWords)
	}
	for _, field := range fields {
		for _, piece := range pieces(withoutPunctuation(field)) {
			if len(seen) < maxWords && !slices.ContainsFunc(seen, func(other string) bool { return strings.EqualFold(other, piece) }) {
				seen = append(seen, piece)
				q.words = append(q.words, newWord(piece))
			}
		}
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

// allowParts lets numbers and words of three letters match inside others, for when nothing has them whole.
// It reports whether that changes anything.
func (q *query) allowParts() (changed bool) {
	for i := range q.words {
		if w := &q.words[i]; w.mustBeWhole && len(w.spellings[0].text) > 2 {
			w.mustBeWhole, changed = false, true
		}
	}
	return changed
}

// withoutPunctuation drops what a sentence or a quotation puts around a word, unless that is all there is.
func withoutPunctuation(field string) string {
	if bare := strings.TrimRight(strings.TrimLeft(field, "\"'`([{“‘"), "\"'`()]}”’.,;:?!"); bare != "" {
		return bare
	}
	return field
}

// isUnspaced tells the letters of scripts that put no spaces between words.
func isUnspaced(r rune) bool {
	return r == 'ー' || r >= 'ก' && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// pieces returns a field itself, unless it is in a script without spaces. Where the words of that begin is not
// known, so each two neighbours count as one: 烤箱校准 gives 烤箱, 箱校 and 校准, of which two are words.
func pieces(field string) []string {
	if !strings.ContainsFunc(field, isUnspaced) {
		return []string{field}
	}
	found := strings.FieldsFunc(field, func(r rune) bool { return isUnspaced(r) || r >= utf8.RuneSelf && unicode.IsPunct(r) })
	for run := range strings.FieldsFuncSeq(field, func(r rune) bool { return !isUnspaced(r) }) {
		letters := []rune(run)
		for i := range max(len(letters)-1, 1) {
			found = append(found, string(letters[i:min(i+2, len(letters))]))
		}
	}
	return found
}

// A word of a query is anything between spaces.
type word struct {
	// spellings find it: as it was typed or by its stem, and then in any other way that a text may write it.
	spellings []finder
	ending    string // that was taken off for the stem
	// isPlain says that it is letters in one case, so that it may be English and have another ending in a text.
	isPlain bool
	// For a path, the spelling has only the name of the file, since calls spell its folders in many ways.
	isFile  bool
	folders []byte
	// isFiller says that the word counts only in a text that has another word of the query.
	isFiller bool
	// isCamelCase says that the word was copied from code, where includeTags and IncludeTags are two names.
	isCamelCase bool
	// mustBeWhole is for a number or a short word, which is inside others by chance.
	mustBeWhole bool
	isNumber    bool
	// meansFailure says that the word describes any call that failed, as one does that the user rejected.
	meansFailure bool
}

// fillers are in nearly every text, or describe any, so to look for them everywhere would take long and tell nothing.
var fillers = []string{
	"a", "about", "an", "and", "are", "as", "at", "be", "by", "did", "do", "for", "from", "how", "i", "if", "in", "is", "it", "no", "not",
	"of", "on", "or", "that", "the", "this", "to", "was", "we", "what", "when", "where", "which", "with", "you",
	"contents", "last", "latest", "output", "result", "results",
}

// endings are those of English words that a query and a text need not agree on.
var endings = []string{"ing", "ures", "ure", "ed", "es", "s"}

// synonyms are how tools write what a query is likely to call by another name.
var synonyms = map[string][]string{"url": {"http", "https"}, "link": {"http", "https"}, "pr": {"pull"}}

// commitMessage finds the usual way to ask for a call that has neither the phrase nor its second word.
var commitMessage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bcommit messages?\b`) })

func newWord(text string) word {
	const shortestFileName, shortestStem = len("a.go"), 4
	cut := strings.LastIndexAny(text, `/\`) + 1
	if name := text[cut:]; len(name) >= shortestFileName && strings.Contains(name, ".") {
		return word{spellings: spellingsOf(name), isFile: true, folders: []byte(text[:cut])}
	}
	_, firstSize := utf8.DecodeRuneInString(text)
	lower := strings.ToLower(text)
	w := word{
		isFiller:    slices.Contains(fillers, lower),
		isCamelCase: strings.ContainsFunc(text, unicode.IsLower) && strings.ContainsFunc(text[firstSize:], unicode.IsUpper),
		isNumber:    strings.Trim(text, "0123456789") == "",
	}
	w.mustBeWhole = w.isNumber || len(text) < shortestStem && len(text) == utf8.RuneCountInString(text)
	w.isPlain = !w.isCamelCase && !w.isFiller && len(text) > 2 && strings.Trim(lower, "abcdefghijklmnopqrstuvwxyz") == ""
	for _, ending := range endings {
		if stem, ok := strings.CutSuffix(lower, ending); ok && w.isPlain && len(stem) >= shortestStem {
			text, lower, w.ending = text[:len(stem)], stem, ending
			break
		}
	}
	w.meansFailure = lower == "fail" || lower == "error" || lower == "reject"
	w.spellings = spellingsOf(text)
	for _, synonym := range synonyms[lower] {
		w.spellings = append(w.spellings, newFinder(synonym))
	}
	return w
}

// spellingsOf returns finders for a text, and for its letters as JSON may escape them. An escape
// has no other case, so those of the usual cases are all listed.
func spellingsOf(text string) []finder {
	spellings := []string{text}
	_, firstSize := utf8.DecodeRuneInString(text)
	for _, variant := range []string{text, strings.ToLower(text), strings.ToUpper(text[:firstSize]) + strings.ToLower(text[firstSize:])} {
		var escaped strings.Builder
		for _, unit := range utf16.Encode([]rune(variant)) {
			if unit < utf8.RuneSelf {
				escaped.WriteByte(byte(unit))
			} else {
				fmt.Fprintf(&escaped, `\u%04x`, unit)
			}
		}
		if escaped.String() != variant && !slices.Contains(spellings, escaped.String()) {
			spellings = append(spellings, escaped.String())
		}
	}
	finders := make([]finder, len(spellings))
	for i, spelling := range spellings {
		finders[i] = newFinder(spelling)
	}
	return finders
}

// A tally says how a word occurs in a text and its label.
type tally struct {
	count   float32 // of the matches, each by its worth
	best    float32 // the worth of the best match
	inCall  float32 // and of the best in the call
	at      int32   // the offset of the first match of that worth
	isFound bool    // as it was typed, if only inside a longer word
	isWhole bool    // as a word of its own, if only in another folder
	isAlone bool    // and not as a part of a path or a name with hyphens
}

const (
	// enough is the count from which more matches hardly raise a score, so the rest of the text is not read.
	enough = 8
	// lesserWorth is that of a match inside a longer word, in another folder, or of a name in another case. Any other is worth 1.
	lesserWorth = 0.25
)

// count adds the matches in data to a tally.
func (w *word) count(data []byte, t *tally) {
	for i := range w.spellings {
		spelling := &w.spellings[i]
		for at := spelling.index(data, 0); at >= 0; at = spelling.index(data, at+len(spelling.text)) {
			w.countMatch(data, at, spelling.text, t)
			if t.count >= enough && t.best == 1 {
				return
			}
		}
	}
}

func (w *word) countMatch(data []byte, at int, spelling []byte, t *tally) {
	end := at + len(spelling)
	isWhole := isBoundary(data, at) && (isBoundary(data, end) || w.isPlain && hasEnding(data, end))
	isFound := isWhole || !w.mustBeWhole && (w.ending == "" || hasPrefixFold(data[end:], w.ending))
	switch {
	case w.isNumber && isLineNumber(data, at, end):
		return
	case w.isFile:
		// The name store.ts is not whole in fsStore.ts, or in old_store.ts.
		isWhole = isWhole && (startsPath(data, at) || isSlash(data[at-1]))
		isFound = len(w.folders) == 0 || isWhole && w.fitsFolders(data[:at])
	}
	isOtherName := w.isCamelCase && !bytes.HasPrefix(data[at:], spelling)
	var worth float32
	if isFound && isWhole && !isOtherName {
		worth = 1
	} else if isFound || isWhole {
		worth = lesserWorth
	}
	t.count += worth
	if worth > t.best {
		t.best, t.at = worth, int32(at)
	}
	t.isAlone = t.isAlone || isWhole && !isJoined(data, at, end)
	t.isFound = t.isFound || isFound
	t.isWhole = t.isWhole || isWhole
}

// isJoined reports whether a sign joins a word to another, as "build" is in /tmp/go-build.
func isJoined(data []byte, start, end int) bool {
	const signs = "/.-_"
	return start > 1 && strings.IndexByte(signs, data[start-1]) >= 0 && isLetterOrDigit(data[start-2]) ||
		end+1 < len(data) && strings.IndexByte(signs, data[end]) >= 0 && isLetterOrDigit(data[end+1])
}

// hasEnding reports whether the rest of a word, from an offset on, is an ending.
func hasEnding(data []byte, at int) bool {
	// A stem may have lost the e of its word, as when "changed" looks for "change".
	isEnding := func(ending string) bool { return hasPrefixFold(data[at:], ending) && isBoundary(data, at+len(ending)) }
	return slices.ContainsFunc(endings, isEnding) || isEnding("e") || isEnding("d")
}

func hasPrefixFold(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && strings.EqualFold(string(data[:len(prefix)]), prefix)
}

// isLineNumber reports whether some digits are the number that a tool put before a line, as in "  63\t" or "a.go:63:".
func isLineNumber(data []byte, start, end int) bool {
	before := bytes.TrimRight(data[:start], " ")
	startsLine := len(before) == 0 || before[len(before)-1] == '\n'
	if _, isLabel := cutSeparator(string(data[end:min(end+len("→"), len(data))])); isLabel && startsLine {
		return true
	}
	return start > 0 && data[start-1] == ':' && end < len(data) && data[end] == ':'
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
	// In a call's label a line break is spelled \n, and JSON may spell any letter as \u4e2d.
	followsEscape := at > 1 && data[at-2] == '\\' || at > 5 && data[at-6] == '\\' && data[at-5] == 'u'
	return !isLetterOrDigit(before) || !isLetterOrDigit(after) || isUpper(after) && !isUpper(before) || followsEscape || endsInColour(data[:at])
}

// endsInColour reports whether a text ends in a terminal's code such as ESC[1;31m.
func endsInColour(text []byte) bool {
	rest, ok := bytes.CutSuffix(text, []byte("m"))
	return ok && bytes.HasSuffix(bytes.TrimRight(rest, "0123456789;"), []byte("\x1b["))
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLetterOrDigit(c byte) bool {
	return isUpper(c) || 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
}
