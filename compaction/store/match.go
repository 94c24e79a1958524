package store

import (
	"bytes"
	"slices"
	"strings"
)

// A tally says how a word occurs in a text and its label.
type tally struct {
	count     float32 // of the matches, each by its worth
	best      float32 // the worth of the best match
	inSubject float32 // and of the best in the subject of the call
	at        int32   // the offset of the first match of that worth
	isFound   bool    // as it was typed, if only inside a longer word
	isWhole   bool    // as a word of its own, if only in another folder
	isAlone   bool    // and not as a part of a path or a name with hyphens
	isDefined bool    // by a line of code, if it is a name
}

// add counts the matches of another tally too.
func (t *tally) add(other tally) {
	t.count += other.count
	t.best = max(t.best, other.best)
	t.inSubject = max(t.inSubject, other.inSubject)
	t.isFound = t.isFound || other.isFound
	t.isWhole = t.isWhole || other.isWhole
	t.isDefined = t.isDefined || other.isDefined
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
			if t.count >= enough && t.best == 1 && (t.isDefined || !w.isName) {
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
	t.isDefined = t.isDefined || w.isName && bytes.HasPrefix(data[at:], spelling) && isDefinition(data[:at], data[end:])
}

// definers are the words that come before a name where common languages define it.
var definers = strings.Fields("async class const def default enum export fn fun func function interface let private pub public static struct trait type var")

// isDefinition reports whether the name between two texts is defined there. Its line then
// starts like "12\tfunc (s *Store) " or "export class ", or with the name and " = ".
func isDefinition(before, after []byte) bool {
	const longestStart = 80
	if len(after) > 0 && isLetterOrDigit(after[0]) {
		return false
	}
	line := before[max(len(before)-longestStart, 0):]
	line = bytes.TrimLeft(line[bytes.LastIndexByte(line, '\n')+1:], "0123456789 \t→:|+")
	if len(line) == 0 {
		return bytes.HasPrefix(bytes.TrimLeft(after, " "), []byte("= "))
	}
	if !bytes.HasSuffix(line, []byte(" ")) {
		return false
	}
	if receiver, isMethod := bytes.CutPrefix(line, []byte("func (")); isMethod {
		return bytes.IndexByte(receiver, ')') == len(receiver)-len(") ")
	}
	for field := range bytes.FieldsSeq(line) {
		if !slices.Contains(definers, string(field)) {
			return false
		}
	}
	return true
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
	const longestPath = 1024
	start := len(before)
	for len(before)-start < longestPath && !startsPath(before, start) {
		start--
	}
	found := foldersOf(string(before[start:]))
	// A diff puts a/ and b/ before its paths.
	if len(found) > 0 && len(found[0]) == 1 {
		found = found[1:]
	}
	shared := min(len(found), len(w.folders))
	return slices.EqualFunc(found[len(found)-shared:], w.folders[len(w.folders)-shared:], strings.EqualFold)
}

// foldersOf returns the names in a path such as "../a/b/". One such as ".." or "~" could stand for any, so they begin after it.
func foldersOf(path string) []string {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	for i, name := range slices.Backward(names) {
		if strings.Trim(name, ".~") == "" {
			return names[i+1:]
		}
	}
	return names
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
