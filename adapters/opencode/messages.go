package opencode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
)

// The tags around OpenCode's summary, and around its copy of the newest messages.
const (
	summaryTag = "<conversation-checkpoint>"
	tailTag    = "<recent-context>"
)

// expand returns a history with an earlier summary or hand-over of ours taken apart again.
func expand(sent []*compaction.Message) ([]*compaction.Message, error) {
	var messages []*compaction.Message
	for _, message := range sent {
		text := textOf(message)
		if saved := gjson.GetBytes(message.Metadata, "tokenstamp"); saved.Exists() && strings.Contains(text, compaction.ContextTag) {
			earlier, err := host.ReadCheckpoint(saved)
			if err != nil {
				return nil, fmt.Errorf("the last compaction cannot be read: %w", err)
			}
			messages = append(messages, earlier...)
			if tail := gjson.GetBytes(message.Metadata, "recent").Str; tail != "" {
				messages = append(messages, host.Says(message.Role, tailTag+"\n"+tail+"\n</"+tailTag[1:]))
			}
		} else if earlier, ok := compaction.ParseContext(text); ok && message.Role == compaction.RoleUser {
			messages = append(messages, withoutCopied(earlier, textOf(sent[0]))...)
		} else {
			messages = append(messages, message)
		}
	}
	return messages, nil
}

// withoutCopied leaves out the user's words that OpenCode has copied to the end of its summary.
func withoutCopied(messages []*compaction.Message, summary string) []*compaction.Message {
	_, tail, _ := strings.Cut(summary, tailTag)
	return slices.DeleteFunc(messages, func(m *compaction.Message) bool {
		return m.Role == compaction.RoleUser && strings.Contains(tail, "\n[User]: "+textOf(m)+"\n")
	})
}

// leaving returns the history for a hand-over, in which what OpenCode has written does not pass for the user's words.
func leaving(messages []*compaction.Message) []*compaction.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if text := textOf(m); strings.HasPrefix(text, summaryTag) || strings.HasPrefix(text, tailTag) {
			messages[i] = &compaction.Message{Role: compaction.RoleSystem, Parts: m.Parts}
		}
	}
	return messages
}

// imageTokens is about what providers bill for a screenshot.
const imageTokens = 2000

// newestImages returns those that the work in hand is about: the images of the
// last prompt, and any that the model has yet to see. A few are all that fit.
func newestImages(sent []*compaction.Message) []compaction.Attachment {
	const most = 4
	var images []compaction.Attachment
	isSeen := false
	for _, m := range slices.Backward(sent) {
		isSeen = isSeen || m.Role == compaction.RoleAssistant
		isPrompt := m.Role == compaction.RoleUser && !compaction.IsMark(textOf(m))
		if isSeen && !isPrompt {
			continue
		}
		var own []compaction.Attachment
		for _, part := range m.Parts {
			own = append(own, part.Attachments()...)
		}
		images = append(own, images...)
		if isPrompt {
			break
		}
	}
	images = slices.DeleteFunc(images, func(a compaction.Attachment) bool { return !a.IsImage() || a.Data == nil })
	return images[max(len(images)-most, 0):]
}

// textOf returns the first text of a message, if it begins with one.
func textOf(m *compaction.Message) string {
	if len(m.Parts) == 0 {
		return ""
	}
	return m.Parts[0].Text
}

// tailTokens estimates OpenCode's copy of the newest turns, which ends its own summary.
// It takes whole turns as far as they fit, but never the first, and shortens their results.
func tailTokens(messages []*compaction.Message) int {
	const maxTail, maxResult = 15_000, 400
	tail, size := 0, 0
	for i, m := range slices.Backward(messages) {
		tokens := compaction.Tokens(m)
		if m.Role == compaction.RoleTool {
			tokens = min(tokens, maxResult)
		}
		if size += tokens; size > maxTail || i == 0 {
			break
		}
		if m.Role == compaction.RoleUser {
			tail = size
		}
	}
	return tail
}
