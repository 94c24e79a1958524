package rollout

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/adapters/internal/responses"
	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
)

// kindsPath leads to the labels that say where each part of a message came from.
const kindsPath = "internal_chat_message_metadata_passthrough.content_item_kinds"

const summaryOpening = "Another language model started to solve this problem"

// hostOpenings begin the messages that Codex writes in the user's role. Older releases do not label them.
var hostOpenings = []string{
	"<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>",
	"<skill>", "<subagent_notification>", "<user_shell_command>", summaryOpening,
}

// An Item is one input of the Responses API.
type Item struct{ gjson.Result }

func summaryItem(text gjson.Result) Item {
	item := gjson.Parse(`{"type":"message","role":"user","content":""}`)
	if text.Type == gjson.String {
		item = gjson.Parse(rawjson.Set(item, "content", text.Raw))
	}
	return Item{gjson.Parse(rawjson.Set(item, kindsPath, `["compaction.summary"]`))}
}

// Message returns the item in the form that compaction works on.
func (i Item) Message() *compaction.Message { return responses.Message(i.Result) }

// Role returns who wrote a message, and nothing for other items.
func (i Item) Role() compaction.Role { return compaction.Role(i.Get("role").Str) }

// Text returns the words of a message.
func (i Item) Text() string {
	var texts []string
	for _, part := range i.Message().Parts {
		if part.Type == compaction.TypeText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// IsWork reports whether the item is something that the model said or did, or a tool's answer.
func (i Item) IsWork() bool {
	if kind := i.Get("type").Str; kind != "message" {
		return strings.HasSuffix(kind, "_call") || strings.HasSuffix(kind, "_call_output")
	}
	return i.Role() == compaction.RoleAssistant
}

// IsSummary reports whether the item is the message in which Codex hands its summary to the model.
func (i Item) IsSummary() bool {
	isLabelled := i.Get(kindsPath + `.#(=="compaction.summary")`).Exists()
	return i.Role() == compaction.RoleUser && (isLabelled || strings.HasPrefix(i.Text(), summaryOpening))
}

// IsTyped reports whether the item is a message that the user wrote, and not Codex in the user's role.
func (i Item) IsTyped() bool {
	if i.Get("type").Str != "message" || i.Role() != compaction.RoleUser {
		return false
	}
	isLabelled := false
	for _, kind := range rawjson.Elements(i.Get(kindsPath)) {
		if strings.HasPrefix(kind.Str, "user.") {
			return true
		}
		isLabelled = isLabelled || kind.Str != "unknown"
	}
	text := strings.TrimSpace(i.Text())
	return !isLabelled && !slices.ContainsFunc(hostOpenings, func(opening string) bool { return strings.HasPrefix(text, opening) })
}
