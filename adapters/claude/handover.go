package claude

import (
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters/host"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// summaryOpening begins the row in which Claude Code gives its own summary.
const summaryOpening = "This session is being continued from a previous conversation"

// How the tags begin in which Claude Code speaks in the user's role.
var (
	// deliveryTags hold work: a sub-agent's report, or a shell command of the user's and its output.
	deliveryTags = []string{"<task-notification", "<teammate-message", "<bash-"}
	// routineTags hold what nobody needs again, such as the echo of /compact.
	routineTags = []string{"<system-reminder", "<command-", "<local-command-", "<ide_", "<user-prompt-submit-hook"}
)

// interjection matches what the user typed while a tool ran. A last paragraph tells the model how to take it.
var interjection = lazy.Regexp(`(?s)\nThe user sent a new message while you were working:\n(.*?)(?:\n\n[^\n]*)?\n(?:</system-reminder>|\z)`)

// leaving returns the history for a hand-over, in which only what the user has said has the user's role.
// Attachments are messages of their own here, so that they are stored too.
func leaving(rows []*row) []*compaction.Message {
	var messages []*compaction.Message
	for _, g := range groupsOf(rows) {
		for _, m := range messagesOf(g) {
			if len(m.Parts) == 0 {
				continue
			}
			if m.Role == compaction.RoleUser && m.Parts[0].Type == compaction.TypeText {
				m = &compaction.Message{Role: speakerOf(m.Parts[0].Text), Parts: m.Parts}
			}
			messages = append(messages, m)
		}
		for _, part := range g[len(g)-1].media {
			messages = withMedia(messages, part)
		}
		for _, text := range g[len(g)-1].attached {
			for _, match := range interjection().FindAllStringSubmatch("\n"+text+"\n", -1) {
				messages = append(messages, host.Says(compaction.RoleUser, match[1]))
			}
			messages = append(messages, host.Says(compaction.RoleSystem, text))
		}
	}
	return messages
}

// withMedia adds an image of the user's, or puts a result with images in the place of its text.
func withMedia(messages []*compaction.Message, media *compaction.Part) []*compaction.Message {
	if media.Type != compaction.TypeToolResult {
		return append(messages, &compaction.Message{Role: compaction.RoleUser, Parts: []*compaction.Part{media}})
	}
	isSame := func(part *compaction.Part) bool { return part.Type == media.Type && part.CallID == media.CallID }
	for _, m := range slices.Backward(messages) {
		if i := slices.IndexFunc(m.Parts, isSame); i >= 0 {
			m.Parts[i] = media
			break
		}
	}
	return messages
}

// speakerOf tells whose a text in the user's role is. A tag that is not known here is taken for the
// user's own, since people structure their prompts with tags, and a mistake that way costs only room.
func speakerOf(text string) compaction.Role {
	text = strings.TrimSpace(text)
	opensWith := func(opening string) bool { return strings.HasPrefix(text, opening) }
	switch {
	case opensWith(summaryOpening):
		return compaction.RoleSystem
	case compaction.IsMark(text), opensWith(hiddenStart):
		return compaction.RoleTool
	case redact.UserWords(text) != "":
		return compaction.RoleUser
	case slices.ContainsFunc(deliveryTags, opensWith):
		return compaction.RoleTool
	case slices.ContainsFunc(routineTags, opensWith), !opensWith("<"):
		return compaction.RoleSystem
	default:
		return compaction.RoleUser
	}
}

// tail returns the last response and what follows it, which Claude Code keeps beside its summary.
func tail(messages []*compaction.Message) []*compaction.Message {
	for i, m := range slices.Backward(messages) {
		if m.Role == compaction.RoleAssistant {
			return messages[i:]
		}
	}
	return nil
}
