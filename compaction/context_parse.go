package compaction

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// heading matches a heading of Context. Its groups are a role; a call's number and tool; a result's kind and number.
var heading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\[(?:(system|developer|user|assistant|tool|unknown)|call (\d+): (.*)|(result|error)(?: of call (\d+))?)\]$`)
})

// ParseContext takes apart a text that Context returned, so that it can be compacted again. Each part
// gets a message of its own, and each call an id such as "context-1". For any other text ok is false.
func ParseContext(text string) (messages []*Message, ok bool) {
	inside, starts := strings.CutPrefix(strings.TrimSpace(text), ContextTag+"\n")
	inside, ends := strings.CutSuffix(inside, "\n"+contextEnd)
	if !starts || !ends {
		return nil, false
	}
	// The preamble is skipped unread, since another release words it otherwise.
	lines := strings.Split(inside, "\n")
	lines = lines[nextHeading(lines):]
	body := strings.Join(lines, "\n")
	for len(lines) > 0 {
		var message *Message
		if message, lines = parsePart(lines); message == nil {
			return nil, false
		}
		messages = append(messages, message)
	}
	if strings.TrimSpace(contextBody(messages)) != strings.TrimSpace(body) {
		return nil, false
	}
	return messages, true
}

func nextHeading(lines []string) int {
	for i, line := range lines {
		if strings.HasPrefix(line, "[") && heading().MatchString(line) {
			return i
		}
	}
	return len(lines)
}

// parsePart reads the part whose heading is the first line. It returns nil if that is none.
func parsePart(lines []string) (message *Message, rest []string) {
	match := heading().FindStringSubmatch(lines[0])
	if match == nil {
		return nil, nil
	}
	role, callNumber, tool, kind, resultNumber := match[1], match[2], match[3], match[4], match[5]
	lines = lines[1:]
	if role != "" {
		end := nextHeading(lines)
		words := strings.Join(lines[:end], "\n")
		if end < len(lines) && heading().FindStringSubmatch(lines[end])[4] == "" {
			words = strings.TrimSuffix(words, "\n") // the blank line before any heading but a result's
		}
		return &Message{Role: Role(role), Parts: []*Part{Text(words)}}, lines[end:]
	}

	data, rest, ok := cutFenced(lines)
	if !ok {
		return nil, nil
	}
	if kind != "" {
		result := ToolResult("context-"+resultNumber, data)
		result.IsError = kind == "error"
		return &Message{Role: RoleTool, Parts: []*Part{result}}, rest
	}
	if name, err := strconv.Unquote(tool); err == nil && word(name) == tool {
		tool = name
	}
	return &Message{Role: RoleAssistant, Parts: []*Part{ToolCall("context-"+callNumber, tool, parseInput(data))}}, rest
}

// cutFenced undoes fenced, and skips a blank line after it.
func cutFenced(lines []string) (data string, rest []string, ok bool) {
	for end := 1; end < len(lines); end++ {
		if lines[end] != lines[0] {
			continue
		}
		if data, rest = strings.Join(lines[1:end], "\n"), lines[end+1:]; strings.HasSuffix(data, "\n") {
			data += "\n"
		}
		if len(rest) > 0 && rest[0] == "" {
			rest = rest[1:]
		}
		return data, rest, true
	}
	return "", nil, false
}

// parseInput undoes inputText. What was spelled out comes back as one object of strings.
func parseInput(text string) json.RawMessage {
	for _, raw := range []json.RawMessage{json.RawMessage(text), rawjson.ParseInput(text)} {
		if json.Valid(raw) && fenced(inputText(raw)) == fenced(text) {
			return raw
		}
	}
	return quote(text)
}
