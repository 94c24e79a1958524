package window

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// A History is what the user and the model have said and done, and the host is about to forget.
type History struct {
	// Each of messages is one call, one result, or words. Its ID tells it from the others.
	messages []*compaction.Message
	// background is stored, and never given back. Most of it is what the host said, such as its last summary.
	background []*compaction.Message
	archive    compaction.Archive // nil if nothing is stored
}

// A Filter picks some messages. A nil Filter picks none.
type Filter func(*compaction.Message) bool

// NewHistory returns the work in a history, without the reasoning and images that text cannot carry.
//
// Text in the user's role counts as the user's own words. So give a host's summary the role "system",
// give what else it delivers the role "tool", and leave out what it sends again. The text of an earlier
// hand-over may stay in, in any role. It is never nested: the user's words that it lists take its place.
func NewHistory(messages []*compaction.Message, archive compaction.Archive) *History {
	w := &History{archive: archive}
	var earlier []string
	for _, m := range messages {
		var words []*compaction.Part
		for _, part := range m.Parts {
			switch part.Type {
			case compaction.TypeText:
				rest, listed := w.takeOutEarlier(m.Role, part.Text)
				earlier = append(earlier, listed...)
				if strings.TrimSpace(rest) != "" {
					words = append(words, compaction.Text(rest))
				}
			case compaction.TypeToolCall, compaction.TypeToolResult:
				w.add(m.Role, words...)
				w.add(roleOf(part), Plain(part))
				words = nil
			}
		}
		w.add(m.Role, words...)
	}
	w.putFirst(earlier)
	return w
}

// roleOf returns who speaks in a call or a result. Some providers give a result the user's role.
func roleOf(part *compaction.Part) compaction.Role {
	if part.Type == compaction.TypeToolCall {
		return compaction.RoleAssistant
	}
	return compaction.RoleTool
}

func (w *History) add(role compaction.Role, parts ...*compaction.Part) {
	switch {
	case len(parts) == 0:
	case role == compaction.RoleSystem || role == compaction.RoleDeveloper:
		w.background = append(w.background, &compaction.Message{Role: role, Parts: parts})
	default:
		w.messages = append(w.messages, &compaction.Message{ID: strconv.Itoa(len(w.messages)), Role: role, Parts: parts})
	}
}

// putFirst puts the user's words of earlier rounds before the work, unless the history still has them.
func (w *History) putFirst(earlier []string) {
	isThere := Among(w.messages)
	var first []*compaction.Message
	for i, text := range earlier {
		m := &compaction.Message{ID: "earlier " + strconv.Itoa(i), Role: compaction.RoleUser, Parts: []*compaction.Part{compaction.Text(text)}}
		if !isThere(m) {
			first = append(first, m)
		}
	}
	w.messages = append(first, w.messages...)
}

// SetAside takes the model's words, calls and results in some messages out of what is given back. They are still stored.
func (w *History) SetAside(messages []*compaction.Message) {
	calls := map[string]bool{}
	for _, m := range messages {
		for _, part := range m.Parts {
			if part.Type == compaction.TypeToolCall && part.ID != "" {
				calls[part.ID] = true
			}
		}
	}
	isSaid := Among(messages)
	isAside := func(m *compaction.Message) bool {
		return calls[m.Parts[0].ID] || calls[m.Parts[0].CallID] || isSaid(m) && !isUsers(m)
	}
	w.background = append(w.background, only(w.messages, isAside)...)
	w.messages = without(w.messages, isAside)
}

// Among returns a test for the words that some messages have too, whole and from the same speaker.
func Among(messages []*compaction.Message) Filter {
	// A host may join the parts of a message that it keeps.
	key := func(m *compaction.Message) string {
		return string(m.Role) + ":" + strings.ReplaceAll(textOf(m), "\n", "")
	}
	known := map[string]bool{}
	for _, m := range messages {
		known[key(m)] = true
	}
	return func(m *compaction.Message) bool { return isWords(m) && known[key(m)] }
}

func textOf(m *compaction.Message) string {
	var texts []string
	for _, part := range m.Parts {
		if part.Type == compaction.TypeText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func isWords(m *compaction.Message) bool { return m.Parts[0].Type == compaction.TypeText }

func isUsers(m *compaction.Message) bool { return m.Role == compaction.RoleUser }

func (test Filter) picks(m *compaction.Message) bool { return test != nil && test(m) }

// without returns the messages that a test does not pick.
func without(messages []*compaction.Message, test Filter) []*compaction.Message {
	return slices.DeleteFunc(slices.Clone(messages), test.picks)
}

// only returns the messages that a test picks.
func only(messages []*compaction.Message, test Filter) []*compaction.Message {
	return without(messages, func(m *compaction.Message) bool { return !test.picks(m) })
}
