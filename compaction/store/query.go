package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// maxWords is the most words in a query. A set of them fits a wordSet.
const maxWords = 64

// A wordSet has a bit for each word of a query.
type wordSet uint64

const everyWord = ^wordSet(0)

func (s wordSet) size() int { return bits.OnesCount64(uint64(s)) }

func (s wordSet) weight(weights []float64) (sum float64) {
	for i, weight := range weights {
		if s>>i&1 == 1 {
			sum += weight
		}
	}
	return sum
}

// A query is what is searched for: words in any order and any case.
type query struct {
	words     []word
	phrase    finder // all of it, as it was typed
	describes traits // what its words ask for
}

func parseQuery(text string) (*query, error) {
	var q query
	var seen []string
	text = asToolsSayIt(text)
	fields := strings.Fields(text)
	if len(fields) > maxWords {
		return nil, fmt.Errorf("a query can have at most %d words; a few telling ones find the most", maxWords)
	}
	for _, field := range fields {
		for _, piece := range wordsIn(withoutPunctuation(field)) {
			if len(seen) < maxWords && !slices.ContainsFunc(seen, func(other string) bool { return strings.EqualFold(other, piece) }) {
				seen = append(seen, piece)
				w := newWord(piece)
				q.words = append(q.words, w)
				q.describes |= w.describes
			}
		}
	}
	if len(q.words) == 0 {
		return nil, errors.New("a query needs a word to look for")
	}
	hasOnlyFillers := !slices.ContainsFunc(q.words, func(w word) bool { return !w.isFiller })
	for i := range q.words {
		w := &q.words[i]
		w.isFiller = w.isFiller && !hasOnlyFillers
		w.isName = w.isName || q.describes&definition != 0
	}
	q.phrase = newFinder(withoutPunctuation(strings.TrimSuffix(strings.TrimSpace(text), " -m"))) // other flags may come before that one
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

var qualifiedName = lazy.Regexp(`^(\w+)\.([A-Z][a-z]\w*)$`)

// wordsIn returns the words of a field, which is nearly always one. A name such as auth.Resolve has two, since its
// definition does not spell it so. In a script without spaces it is not known where words begin, so each
// two neighbours count as one: 烤箱校准 gives 烤箱, 箱校 and 校准, of which two are words.
func wordsIn(field string) []string {
	if parts := qualifiedName().FindStringSubmatch(field); parts != nil {
		return parts[1:]
	}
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
	folders []string
	// isFiller says that the word counts only in a text that has another word of the query.
	isFiller bool
	// isCamelCase says that the word was copied from code, where includeTags and IncludeTags are two names.
	isCamelCase bool
	// mustBeWhole is for a number or a short word, which is inside others by chance.
	mustBeWhole bool
	isNumber    bool
	// isName says that it looks like something that code defines.
	isName bool
	// describes is the kind of call that the word asks for, if any.
	describes traits
}

// fillers are in nearly every text, or describe any, so to look for them everywhere would take long and tell nothing.
var fillers = []string{
	"a", "about", "an", "and", "are", "as", "at", "be", "by", "did", "do", "for", "from", "how", "i", "if", "in", "is", "it", "no", "not",
	"of", "on", "or", "that", "the", "this", "to", "was", "we", "what", "when", "where", "which", "with", "you",
	"after", "am", "before", "current", "does", "has", "have", "last", "latest", "most", "my", "recent", "were", "who", "why",
}

// traits are kinds of calls, one to a bit.
type traits uint8

const (
	failure    traits = 1 << iota // it failed
	refusal                       // and that because the user turned it down
	change                        // it edits or writes a file
	source                        // it shows code, as a read or an edit does
	definition                    // and that code defines a word of the query, whatever that looks like
	lookup                        // it finds where something is
	run                           // it is a command
	tasks                         // it writes or shows the agent's list of tasks
)

// descriptions are words that say what kind of answer is wanted, and need not be in it.
var descriptions = map[traits]string{
	failure:             "fail failed failing fails failure failures error errors",
	failure | refusal:   "rejected",
	change:              "edit edits edited change changes fix added wrote written",
	source:              "body code contents fields script source",
	source | definition: "definition defined function implementation method signature",
	lookup:              "callers calls files mentions references usage usages used uses",
	run:                 "output result results run",
	tasks:               "task tasks todo todos",
}

func traitsOf(call compaction.CallFacts) (has traits) {
	switch {
	case call.Kind.Changes():
		has = change | source
	case call.Kind == activity.Read:
		has = source
	case call.Kind == activity.Search:
		has = lookup
	case call.Kind == activity.Run:
		has = run
	}
	if call.Failed {
		has |= failure
	}
	return has
}

// endings are those of English words that a query and a text need not agree on.
var endings = []string{"ing", "ures", "ure", "ed", "es", "s"}

// synonyms are how tools write what a query is likely to call by another name.
var synonyms = map[string][]string{"url": {"http", "https"}, "link": {"http", "https"}, "pr": {"pull"}, "description": {"body"}, "-m": {"-F", "-am", "--message"}}

// phrases are the usual ways to ask for calls that do not have them. That for a commit's
// message is a git commit with a flag for one, which an amend with --no-edit lacks.
var phrases = map[string]string{"commit message": "git commit -m", "pull request": "pr", "call site": "callers"}

var anyPhrase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(` + strings.Join(slices.Collect(maps.Keys(phrases)), "|") + `)s?\b`)
})

func asToolsSayIt(text string) string {
	return anyPhrase().ReplaceAllStringFunc(text, func(phrase string) string {
		return cmp.Or(phrases[strings.TrimSuffix(strings.ToLower(phrase), "s")], phrase)
	})
}

func newWord(text string) word {
	const shortestFileName, shortestStem = len("a.go"), 4
	cut := strings.LastIndexAny(text, `/\`) + 1
	if name := text[cut:]; len(name) >= shortestFileName && strings.Contains(name, ".") {
		return word{spellings: spellingsOf(name), isFile: true, folders: foldersOf(text[:cut])}
	}
	_, firstSize := utf8.DecodeRuneInString(text)
	lower := strings.ToLower(text)
	w := word{
		isFiller:    slices.Contains(fillers, lower),
		isCamelCase: strings.ContainsFunc(text, unicode.IsLower) && strings.ContainsFunc(text[firstSize:], unicode.IsUpper),
		isNumber:    strings.Trim(text, "0123456789") == "",
	}
	w.isName = strings.ContainsFunc(text, unicode.IsLower) && strings.ContainsFunc(text, unicode.IsUpper) || strings.Contains(text, "_")
	for trait, words := range descriptions {
		if slices.Contains(strings.Fields(words), text) {
			w.describes, w.isFiller = trait, trait&(failure|tasks) == 0
		}
	}
	w.mustBeWhole = w.isNumber || len(text) < shortestStem && len(text) == utf8.RuneCountInString(text)
	w.isPlain = !w.isCamelCase && !w.isFiller && len(text) > 2 && strings.Trim(lower, "abcdefghijklmnopqrstuvwxyz") == ""
	for _, ending := range endings {
		if stem, ok := strings.CutSuffix(lower, ending); ok && w.isPlain && len(stem) >= shortestStem {
			text, lower, w.ending = text[:len(stem)], stem, ending
			break
		}
	}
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
