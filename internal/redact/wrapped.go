package redact

import (
	"slices"
	"strings"
)

// plainHostTags are the few tags of hosts whose names have no dash or underscore.
var plainHostTags = []string{"skill", "file", "content", "entries", "output", "stdout", "stderr", "subagent", "shell"}

// hostOpenings begin a line from which on a text is the host's, although it has no tag.
var hostOpenings = []string{
	"Base directory for this skill:",
	"# AGENTS.md instructions",
	"Called the Read tool with the following input:",
	"Result of calling the ",
	"Attached file: ",
	"The following shell command was executed by the user",
}

// UserWords returns a text in the user's role without what a host has put there: the output of the user's
// shell commands, skills, attached files, reminders and sub-agents' notices. It is empty if nothing is left.
//
// Hosts keep adding such tags, so any tag counts whose name has a dash or an
// underscore, as in <bash-stdout>. The tags of HTML have neither.
func UserWords(text string) string {
	text = strings.TrimLeft(text, "\uFEFF \t")
	var kept strings.Builder
	copied := 0
	for _, element := range hostElements(text) {
		if element.start > copied {
			kept.WriteString(text[copied:element.start])
		}
		copied = max(copied, element.end)
	}
	words := strings.TrimSpace(kept.String() + text[copied:])

	end := 0
	for line := range strings.Lines(words) {
		if slices.ContainsFunc(hostOpenings, func(opening string) bool { return strings.HasPrefix(line, opening) }) {
			break
		}
		// A shell command that pi ran for the user has its output below it.
		if end += len(line); strings.HasPrefix(words, "$ ") {
			break
		}
	}
	return strings.TrimSpace(words[:end])
}

// hostElements returns what hosts' tags enclose, with the tags, in the order of their starts.
func hostElements(text string) []span {
	var elements []span
	type state struct{ element, depth int }
	states := map[string]*state{} // by the tag's name
	for at := range len(text) {
		name, isClosing := hostTagAt(text, at)
		s := states[name]
		switch {
		case name == "", isClosing && s == nil:
		case isClosing:
			// Output may hold the closing tag itself, so one too many extends the element.
			s.depth--
			elements[s.element].end = at + len("</>") + len(name)
		case s != nil && s.depth > 0 && (elements[s.element].found() || !startsLine(text, at)):
			s.depth++
		default:
			states[name] = &state{len(elements), 1}
			elements = append(elements, span{at, at})
			// If it is never closed, it was cut short. But in a sentence, <file_name> is a placeholder.
			if startsLine(text, at) {
				elements[len(elements)-1].end = len(text)
			}
		}
	}
	return slices.DeleteFunc(elements, func(s span) bool { return !s.found() })
}

func hostTagAt(text string, at int) (name string, isClosing bool) {
	if text[at] != '<' {
		return "", false
	}
	start := at + 1
	if isClosing = strings.HasPrefix(text[start:], "/"); isClosing {
		start++
	}
	end := skip(text, start, isWordByte)
	name = text[start:end]
	isTag := end > start && isLower(name[0]) && end < len(text) && (text[end] == '>' || text[end] == ' ' && !isClosing)
	if !isTag || !strings.ContainsAny(name, "-_") && !slices.Contains(plainHostTags, name) {
		return "", false
	}
	return name, isClosing
}

func startsLine(text string, at int) bool { return at == 0 || text[at-1] == '\n' }
