package recall

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
