package excerpt

import "iter"

// words yields the words of a text, and whether each is a name: a long word with a digit, an
// underscore or a capital inside, such as a symbol, a hash or an id. A model cannot guess those.
func words(text string) iter.Seq2[string, bool] {
	const shortestWord, shortestName = 4, 7
	return func(yield func(string, bool) bool) {
		for i := 0; i < len(text); i++ {
			if !isLetter(text[i]) && text[i] != '_' {
				continue
			}
			start, isName := i, text[i] == '_'
			for i++; i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || text[i] == '_'); i++ {
				isName = isName || !isLetter(text[i]) || text[i] <= 'Z' && text[i-1] >= 'a'
			}
			if i-start >= shortestWord && !yield(text[start:i], isName && i-start >= shortestName) {
				return
			}
		}
	}
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
