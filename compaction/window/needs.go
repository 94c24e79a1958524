package window

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// A Share counts how many of some things were still there when the agent used them.
type Share struct {
	Kept int `json:"kept"`
	Of   int `json:"of"`
}

// Add adds another count.
func (s *Share) Add(other Share) {
	s.Kept += other.Kept
	s.Of += other.Of
}

// Value returns the share, from 0 to 1. It is 1 if nothing was used.
func (s Share) Value() float64 {
	if s.Of == 0 {
		return 1
	}
	return float64(s.Kept) / float64(s.Of)
}

// A Seen is what a model can take from a history: its names, and text that an edit can quote.
type Seen struct {
	names map[string]bool
	texts []string // as plainLines returns them
}

// NewSeen returns what some messages show.
func NewSeen(messages ...*compaction.Message) *Seen {
	s := &Seen{names: map[string]bool{}}
	s.Add(messages...)
	return s
}

// Add enters more messages.
func (s *Seen) Add(messages ...*compaction.Message) {
	for _, m := range messages {
		for _, part := range m.Parts {
			eachText(part, func(_, text string) {
				eachName(text, func(name string) { s.names[name] = true })
				s.texts = append(s.texts, plainLines(text))
			})
		}
	}
}

func (s *Seen) quotes(text string) bool {
	for _, seen := range slices.Backward(s.texts) {
		if strings.Contains(seen, text) {
			return true
		}
	}
	return false
}

// Needs returns how many of the names and the edits' old texts in a reply's calls are in what is left of
// a history. Only those count that the whole history had shown. An old text has to be there in one piece.
func Needs(reply []*compaction.Message, whole, left *Seen) (names, edits Share) {
	counted := map[string]bool{}
	count := func(share *Share, isKept bool) {
		share.Of++
		if isKept {
			share.Kept++
		}
	}
	for _, m := range reply {
		for _, part := range m.Parts {
			if part.Type != compaction.TypeToolCall {
				continue
			}
			eachText(part, func(key, text string) {
				eachName(text, func(name string) {
					if whole.names[name] && !counted[name] {
						counted[name] = true
						count(&names, left.names[name])
					}
				})
				for _, old := range oldTexts(key, text) {
					if old = plainLines(old); old != "" && whole.quotes(old) {
						count(&edits, left == whole || left.quotes(old))
					}
				}
			})
		}
	}
	return names, edits
}

// eachText visits the words, the result's text, or each string of a call's input with its key.
func eachText(part *compaction.Part, visit func(key, text string)) {
	var walk func(key, value gjson.Result) bool
	walk = func(key, value gjson.Result) bool {
		switch value.Type {
		case gjson.String:
			visit(key.Str, value.Str)
		case gjson.JSON:
			value.ForEach(walk)
		}
		return true
	}
	switch part.Type {
	case compaction.TypeText:
		visit("", part.Text)
	case compaction.TypeToolResult:
		visit("", part.OutputText())
	case compaction.TypeToolCall:
		walk(gjson.Result{}, gjson.ParseBytes(part.Input))
	}
}

// eachName visits the words that a model cannot guess: those of 8 or more
// characters with a digit, an underscore, or a capital after a small letter.
func eachName(text string, visit func(name string)) {
	const shortest = 8
	start, isOdd := -1, false
	for i := 0; i <= len(text); i++ {
		var c byte
		if i < len(text) {
			c = text[i]
		}
		isUpper, isDigit := 'A' <= c && c <= 'Z', '0' <= c && c <= '9'
		switch {
		case isUpper || isLower(c) || c == '_' || isDigit && start >= 0:
			isOdd = isOdd || isDigit || c == '_' || isUpper && start >= 0 && isLower(text[i-1])
			if start < 0 {
				start = i
			}
		case start >= 0:
			if isOdd && i-start >= shortest {
				visit(text[start:i])
			}
			start, isOdd = -1, false
		}
	}
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

// oldTexts returns what a string of a call's input quotes from a file: an edit's old text, or each hunk of a patch.
func oldTexts(key, text string) []string {
	if slices.Contains([]string{"old_string", "oldString", "old_str", "oldText"}, key) {
		return []string{text}
	}
	if !strings.Contains(text, "*** Begin Patch") {
		return nil
	}
	var hunks []string
	var hunk strings.Builder
	for line := range strings.Lines(text) {
		switch line[0] {
		case ' ', '-':
			hunk.WriteString(line[1:])
		case '@', '*':
			hunks = append(hunks, hunk.String())
			hunk.Reset()
		}
	}
	return hunks
}

// plainLines returns a text without line numbers, indentation and blank lines.
func plainLines(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for line := range strings.Lines(text) {
		line = strings.TrimLeft(line, " \t")
		if rest := strings.TrimLeft(line, "0123456789"); len(rest) < len(line) {
			for _, separator := range []string{"\t", "→", ":", "|"} {
				if after, ok := strings.CutPrefix(rest, separator); ok {
					line = after
				}
			}
		}
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if plain.Len() > 0 {
			plain.WriteByte('\n')
		}
		plain.WriteString(line)
	}
	return plain.String()
}
