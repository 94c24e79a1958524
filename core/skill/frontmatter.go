package skill

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
)

// maxFrontmatterSize is over ten times that of real ones.
const maxFrontmatterSize = 64 << 10

// A frontmatter is the layout of the lines between the two "---". It is read
// line by line and not as YAML, so that invalid YAML does not prevent a stamp
// and an edit can leave every other byte alone.
type frontmatter struct {
	open     line   // the file's first line
	unclosed bool   // the first line is "---", and no other is
	lines    []line // from "---" to "---"; empty if there is no frontmatter
	entries  []entry
	body     int // the offset after the frontmatter, or after a byte order mark
	conflict *conflict
}

// An entry is a key of a YAML mapping with all the lines of its value.
type entry struct {
	key   string
	value line   // the rest of the key's line, after the colon
	lines []line // from the key's line to the last of its value
	below []line // every line under the key's, up to the next key
}

func scanFrontmatter(src string) (frontmatter, error) {
	start := textStart(src)
	f := frontmatter{open: lineFrom(src, start), body: start}
	if !isDelimiter(f.open) {
		return f, nil
	}
	for l := range lines(src, Span{f.open.next(), len(src)}) {
		if isDelimiter(l) {
			if l.next() > maxFrontmatterSize {
				return f, fmt.Errorf("larger than the limit of %d KiB before the --- that closes the frontmatter", maxFrontmatterSize>>10)
			}
			f.body = l.next()
			return f.withLines(slices.Collect(lines(src, Span{start, f.body}))), nil
		}
	}
	f.unclosed = true
	return f, nil
}

// withLines returns the frontmatter that these lines make, the two delimiters among them.
func (f frontmatter) withLines(lines []line) frontmatter {
	f.lines, f.entries = lines, scanEntries(lines[1:len(lines)-1])
	return f
}

func isDelimiter(l line) bool {
	return strings.TrimRight(l.text, " \t") == "---"
}

func (f frontmatter) exists() bool { return len(f.lines) > 0 }

// entry returns the first top-level entry with a key.
func (f frontmatter) entry(key string) (entry, bool) {
	for _, e := range f.entries {
		if e.key == key {
			return e, true
		}
	}
	return entry{}, false
}

// scanEntries finds the keys on the least indented lines of a block.
func scanEntries(block []line) []entry {
	depth := math.MaxInt
	for _, l := range block {
		if holdsData(l) {
			depth = min(depth, len(l.indent()))
		}
	}
	var entries []entry
	end := len(block)
	for i, l := range slices.Backward(block) {
		if len(l.indent()) != depth {
			continue
		}
		if e, ok := entryAt(block[i:end]); ok {
			entries = append(entries, e)
			end = i
		}
	}
	slices.Reverse(entries)
	return entries
}

// entryAt reads the entry whose key is on the first of some lines, and which
// owns the rest. It reports false if that line holds no key.
func entryAt(block []line) (entry, bool) {
	first := block[0]
	key, rest, found := strings.Cut(first.content(), ":")
	if !found || !holdsData(first) || strings.HasPrefix(key, "- ") {
		return entry{}, false
	}
	key = strings.Trim(key, " \t\"'")
	// Without a space after it, the colon is part of a value such as a URL.
	if rest != "" && rest[0] != ' ' && rest[0] != '\t' && key != stampKey {
		return entry{}, false
	}
	e := entry{key: key, below: block[1:]}
	e.value = line{Span{first.End - len(rest), first.End}, rest, first.eol}

	// In a block scalar, blank lines and indented comments are text.
	isText := strings.HasPrefix(e.value.content(), "|") || strings.HasPrefix(e.value.content(), ">")
	last := 0
	for i, l := range block {
		inText := isText && i == last+1 && (l.blank() || len(l.indent()) > len(first.indent()))
		if inText || holdsData(l) {
			last = i
		}
	}
	e.lines = block[:last+1]
	return e, true
}

// holdsData reports whether a line is neither blank nor a comment.
func holdsData(l line) bool {
	return !l.blank() && l.content()[0] != '#'
}

func (e entry) lastLine() line { return e.lines[len(e.lines)-1] }

// openingBrace finds the "{" of a mapping that is written in flow style.
func (e entry) openingBrace() (l line, ok bool) {
	l = e.value
	if i := slices.IndexFunc(e.below, holdsData); !holdsData(l) && i >= 0 {
		l = e.below[i]
	}
	return l, strings.HasPrefix(l.content(), "{")
}

// flowItems yields where each item of a mapping between braces begins: its line, and the offset in that.
// It passes over quoted text, comments and nested collections.
func (e entry) flowItems() iter.Seq2[line, int] {
	return func(yield func(line, int) bool) {
		var state flowState
		for _, l := range append([]line{e.value}, e.lines[1:]...) {
			for i := state.skip(l.text, 0); i < len(l.text); i = state.skip(l.text, i+1) {
				if state.depth == 1 && (state.last == '{' || state.last == ',') && !yield(l, i) {
					return
				}
				state.read(l.text[i])
			}
		}
	}
}

// A flowState is how far the reading of a value between braces has come.
type flowState struct {
	depth int
	quote byte // the quotation mark that is open, or 0
	last  byte // the last one that was read
}

// skip passes over spaces, a comment and the rest of a quoted text, and returns the next offset to read.
func (s *flowState) skip(text string, i int) int {
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case s.quote == '"' && c == '\\', s.quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case s.quote == c:
			s.quote = 0
		case s.quote != 0 || c == ' ' || c == '\t':
		case c == '#' && (i == 0 || text[i-1] == ' ' || text[i-1] == '\t'):
			return len(text)
		default:
			return i
		}
	}
	return i
}

func (s *flowState) read(c byte) {
	switch {
	case c == '{' || c == '[':
		s.depth++
	case c == '}' || c == ']':
		s.depth--
	case (c == '"' || c == '\'') && strings.IndexByte("{[,:", s.last) >= 0:
		s.quote = c // elsewhere it is an apostrophe
	}
	s.last = c
}
