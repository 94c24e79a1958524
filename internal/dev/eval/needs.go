package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// A need is an identifier or a line that a later call uses.
type need struct {
	text string
	file string // for a line, the file that the edit names

	isShownAgain bool // a later text or result has it before its use
}

// needs are what the rest of a session takes from the texts that are at stake in a compaction.
type needs struct{ identifiers, editLines []need }

// needsOf returns what later calls use that stands in atStake and not in safe.
func needsOf(atStake, safe string, later []*compaction.Part) needs {
	var n needs
	var shown strings.Builder
	namesAtStake, safeNames, shownNames := setOf(identifiersIn(atStake)), setOf(identifiersIn(safe)), map[string]bool{}
	usedNames, usedLines := map[string]bool{}, map[string]bool{}
	for _, part := range later {
		text, isCall := textOf(part), part.Type == compaction.TypeToolCall
		for _, name := range identifiersIn(text) {
			if isCall && namesAtStake[name] && !safeNames[name] && !usedNames[name] {
				usedNames[name] = true
				n.identifiers = append(n.identifiers, need{text: name, isShownAgain: shownNames[name]})
			}
			shownNames[name] = true
		}
		for _, line := range quotedLines(part) {
			if !usedLines[line.text] && line.isIn(atStake) && !line.isIn(safe) {
				usedLines[line.text], line.isShownAgain = true, line.isIn(shown.String())
				n.editLines = append(n.editLines, line)
			}
		}
		shown.WriteString("\n" + text)
	}
	return n
}

// notShownAgain returns the needs that the session itself did not bring back before their use, as by reading a file again.
func (n needs) notShownAgain() needs {
	return n.without(func(n need) bool { return n.isShownAgain })
}

// missingFrom returns the needs that a text does not meet.
func (n needs) missingFrom(text string) needs {
	return n.without(func(n need) bool { return n.isIn(text) })
}

func (n needs) without(test func(need) bool) needs {
	return needs{slices.DeleteFunc(slices.Clone(n.identifiers), test), slices.DeleteFunc(slices.Clone(n.editLines), test)}
}

func textOf(part *compaction.Part) string {
	var texts []string
	eachString(gjson.ParseBytes(part.Input), "", func(_, text string) { texts = append(texts, text) })
	return part.Text + part.OutputText() + strings.Join(texts, "\n")
}

func eachString(value gjson.Result, key string, yield func(key, text string)) {
	if value.Type == gjson.String {
		yield(key, value.Str)
	}
	if value.Type == gjson.JSON {
		value.ForEach(func(key, child gjson.Result) bool {
			eachString(child, key.Str, yield)
			return true
		})
	}
}

var (
	longWord   = regexp.MustCompile(`[A-Za-z_][A-Za-z0-9_]{7,}`)
	distinctly = regexp.MustCompile(`[0-9_]|[a-z][A-Z]`)
)

func identifiersIn(text string) []string {
	return slices.DeleteFunc(longWord.FindAllString(text, -1), func(word string) bool { return !distinctly.MatchString(word) })
}

// quotedLines returns the lines of a file that an edit has to repeat.
func quotedLines(call *compaction.Part) []need {
	const shortest = 20
	var lines []need
	input := gjson.ParseBytes(call.Input)
	file := rawjson.First(input, "file_path", "filePath", "path").Str
	eachString(input, "", func(key, text string) {
		isOld := slices.Contains([]string{"old_string", "oldString", "old_str", "oldText"}, key)
		isPatch := strings.Contains(text, "*** Begin Patch")
		for line := range strings.Lines(text) {
			if path, ok := strings.CutPrefix(line, "*** Update File: "); ok {
				file = strings.TrimSpace(path)
			}
			if isPatch && (line[0] == '-' || line[0] == ' ') {
				line = line[1:]
			} else if !isOld {
				continue
			}
			if line = strings.TrimSpace(line); len([]rune(line)) >= shortest {
				lines = append(lines, need{text: line, file: file})
			}
		}
	})
	return lines
}

func setOf(words []string) map[string]bool {
	set := map[string]bool{}
	for _, word := range words {
		set[word] = true
	}
	return set
}
