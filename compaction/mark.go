package compaction

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// The spellings of marks. Every later release must know them, because they live on in hosts' histories.
const (
	// cutFormat ends a result that was cut.
	cutFormat = "[cut from %s: %s]"
	// removalFormat ends a text that stands where calls stood. Its list has them, and those of each bareRemoval since
	// the last list. Either can also end a result: the first releases put it there, and so does a format
	// that may not have a text after a result.
	removalFormat = "[%s removed: %s]"
	bareRemoval   = "[tool calls removed]"
	notStored     = "not stored"
)

// RecallCommand stands before the id in every mark.
const RecallCommand = "tokenstamp recall "

// IsMark reports whether a text is nothing but a mark that stands where calls stood. See Result.MarkAfter.
func IsMark(text string) bool {
	if !strings.HasPrefix(text, "[") {
		return false
	}
	above, last := cutLastLine(text)
	if last != bareRemoval && parseMark(last).calls == 0 {
		return false
	}
	for line := range strings.Lines(above) {
		if _, ok := parseAction(strings.TrimSuffix(line, "\n")); !ok {
			return false
		}
	}
	return true
}

// MarkedIDs returns the ids in the marks of a text, whether they stand for a result, for calls or for an attachment.
func MarkedIDs(text string) []string {
	const idDigits = 15
	var ids []string
	for {
		_, rest, found := strings.Cut(text, ": "+RecallCommand)
		if !found {
			return ids
		}
		if len(rest) > idDigits && rest[idDigits] == ']' {
			ids = append(ids, rest[:idDigits])
		}
		text = rest
	}
}

// markPattern matches the line of a mark.
var markPattern = lazy.Regexp(`^\[(?:cut from \d+ lines?|(\d{1,9}) earlier tool calls? removed): (?:` + RecallCommand + `(\d{15})|` + notStored + `)\]$`)

// The groups of markPattern.
const (
	countGroup = 1 + iota
	idGroup
)

// RecallID returns the id under which a text is stored. It is 15 decimal digits
// of the text's SHA-256, because a model pays less for digits than for hex.
func RecallID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%015d", binary.BigEndian.Uint64(sum[:])%1e15)
}

// A mark is a line that stands for a text which is no longer there.
type mark struct {
	line     string // empty for no mark
	id       string // empty if the text is not stored
	original string
	calls    int    // how many removed calls it stands for; 0 for the mark of a cut result
	above    string // for a mark that ends a result: the lines above it that tell what those calls did
}

func (m mark) String() string {
	return m.above + m.line
}

func newMark(format, what, original string, archive Archive) mark {
	if archive == nil {
		return mark{line: fmt.Sprintf(format, what, notStored)}
	}
	id := RecallID(original)
	return mark{line: fmt.Sprintf(format, what, RecallCommand+id), id: id, original: original}
}

func newCutMark(original string, archive Archive) mark {
	lines := strings.Count(strings.TrimSuffix(original, "\n"), "\n") + 1
	return newMark(cutFormat, plural(lines, "line"), original, archive)
}

func newRemovalMark(calls int, list string, archive Archive) mark {
	m := newMark(removalFormat, plural(calls, "earlier tool call"), list, archive)
	m.calls = calls
	return m
}

// plural is not show.Plural, because a number in a mark has no commas.
func plural(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// A marked is a result's text, split from the marks that end it.
type marked struct {
	body    string
	cut     mark // says that body is what is left of a longer text
	removal mark // says that calls before this one are gone
}

func (m marked) String() string {
	text := m.body
	for _, line := range []string{m.cut.String(), m.removal.String()} {
		if text != "" && line != "" {
			text += "\n"
		}
		text += line
	}
	return text
}

// readMarks finds the marks of an earlier compaction. Any tool can print what looks
// like one, and to believe it would lose the text above, so the archive must agree.
func readMarks(text string, archive Archive) marked {
	m := marked{body: text}
	const mostLines = 200
	for range mostLines {
		rest, line := cutLastLine(m.body)
		_, last := lastMark(m.body, archive)
		_, isAction := parseAction(line)
		isClosing := last.calls > 0 || line == bareRemoval
		if !isClosing && (m.removal.line == "" || !isAction && !strings.HasPrefix(line, "[failed: ")) {
			break
		}
		if m.removal.line == "" {
			m.removal = last
			m.removal.line = line
		} else {
			m.removal.above = line + "\n" + m.removal.above
			m.removal.calls += last.calls
		}
		m.body = rest
	}
	body, last := lastMark(m.body, archive)
	if last.line != "" && last.calls == 0 && (last.original == "" || excerpt.IsOf(body, last.original)) {
		m.body, m.cut = body, last
	}
	return m
}

// lastMark splits off the last line of text, if it is a mark that could be ours.
func lastMark(text string, archive Archive) (before string, last mark) {
	before, line := cutLastLine(text)
	if last = parseMark(line); last.line == "" {
		return text, mark{}
	}
	if archive != nil {
		var err error
		if last.original, err = archive.Get(last.id); last.id == "" || err != nil {
			return text, mark{}
		}
	}
	return before, last
}

func cutLastLine(text string) (before, line string) {
	start := strings.LastIndexByte(text, '\n') + 1
	return text[:max(start-1, 0)], text[start:]
}

// parseMark returns the zero mark for a line that is none. It does not look up the original.
func parseMark(line string) mark {
	if !strings.HasPrefix(line, "[") {
		return mark{}
	}
	match := markPattern().FindStringSubmatch(line)
	if match == nil {
		return mark{}
	}
	calls, _ := strconv.Atoi(match[countGroup]) // a cut result's mark has no count
	return mark{line: line, id: match[idGroup], calls: calls}
}
