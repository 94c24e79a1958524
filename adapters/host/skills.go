package host

import (
	"iter"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/adapters"
	"github.com/tokenstamp/tokenstamp/compaction"
)

// Skills is the evidence in one log.
type Skills struct {
	Listed []ListedSkill
	Uses   []SkillUse
}

// A ListedSkill is an entry of the list from which the model chooses.
type ListedSkill struct {
	Event int // an index into the session's events
	Name  string
	Path  string // of its file, if the list gives that
	// IsBundled says that the log shows it to be the host's own.
	IsBundled bool
	Entry     string // the text that it adds to each request
}

// A SkillUse is one invocation, by the user or by the model.
type SkillUse struct {
	Event int
	Name  string
	Body  []*compaction.Part // what it loaded, if the log shows that
}

// SkillIn returns the name of the skill in a folder: the folder's own,
// or plugin:name under plugins/cache/MARKETPLACE/PLUGIN, where hosts install plugins.
func SkillIn(folder string) string {
	parts := strings.FieldsFunc(folder, func(r rune) bool { return r == '/' || r == '\\' })
	if len(parts) == 0 {
		return ""
	}
	name := parts[len(parts)-1]
	if i := slices.Index(parts, "plugins"); i >= 0 && i+4 < len(parts) && parts[i+1] == "cache" {
		return parts[i+3] + ":" + name
	}
	return name
}

// Between returns the text between the first open and the close that follows it, or "".
func Between(text, open, end string) string {
	_, rest, _ := strings.Cut(text, open)
	if inside, _, found := strings.Cut(rest, end); found {
		return inside
	}
	return ""
}

// ToolUses returns the calls of a host's tool for loading skills, each with its result as the body.
// A call that failed is no use, and neither is the copy of a call that a compaction wrote again.
func ToolUses(events []adapters.Event, skillOf func(call *compaction.Part) string) []SkillUse {
	var uses []SkillUse
	byCall := map[string]int{}
	for i, part := range Parts(events) {
		switch part.Type {
		case compaction.TypeToolCall:
			_, isCopy := byCall[part.ID]
			if name := skillOf(part); name != "" && !isCopy {
				byCall[part.ID], uses = len(uses), append(uses, SkillUse{Event: i, Name: name})
			}
		case compaction.TypeToolResult:
			if at, ok := byCall[part.CallID]; ok && part.IsError {
				uses[at].Name = ""
			} else if ok {
				uses[at].Body = append(uses[at].Body, part)
			}
		}
	}
	return slices.DeleteFunc(uses, func(use SkillUse) bool { return use.Name == "" })
}

// Parts yields each part of each message, with the index of its event.
func Parts(events []adapters.Event) iter.Seq2[int, *compaction.Part] {
	return func(yield func(int, *compaction.Part) bool) {
		for i, event := range events {
			if event.Message == nil {
				continue
			}
			for _, part := range event.Message.Parts {
				if !yield(i, part) {
					return
				}
			}
		}
	}
}
