package window

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A History is what the user and the model have said and done, and the host is about to forget.
type History struct {
	// Each of messages is one call, one result, or words. Its ID tells it from the others.
	messages []*compaction.Message
	// background is stored, and never given back. Most of it is what the host said, such as its last summary.
	background  []*compaction.Message
	attachments []compaction.Original // what the marks of its images and files stand for
	archive     compaction.Archive    // nil if nothing is stored
}

// A Filter picks some messages. A nil Filter picks none.
type Filter func(*compaction.Message) bool

// NewHistory returns the work in a history, without its reasoning, and with a mark for each image and file.
//
// Text in the user's role counts as the user's own words. So give a host's summary the role "system",
// give what else it delivers the role "tool", and leave out what it sends again. The text of an earlier
// hand-over may stay in, in any role. It is never nested: the user's words that it lists take its place.
func NewHistory(messages []*compaction.Message, archive compaction.Archive) *History {
	messages, attachments := compaction.NameAttachments(messages, archive)
	w := &History{archive: archive, attachments: attachments}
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

// Plain returns a part as far as a text can hold it, or nil for reasoning or an image.
// A call or a result is a copy, without what a provider demanded of the original.
func Plain(part *compaction.Part) *compaction.Part {
	switch part.Type {
	case compaction.TypeText:
		return part
	case compaction.TypeToolCall:
		return compaction.ToolCall(part.ID, part.Name, part.Input)
	case compaction.TypeToolResult:
		result := compaction.ToolResult(part.CallID, part.OutputText())
		result.IsError = part.IsError
		return result
	default:
		return nil
	}
}

// originalsOf returns each message as a text of its own, so that a search finds the one that matters.
func originalsOf(messages []*compaction.Message) []compaction.Original {
	var originals []compaction.Original
	seen := map[string]bool{"": true}
	add := func(o compaction.Original, role compaction.Role, text string) {
		if !seen[text] {
			seen[text] = true
			o.ID, o.Text, o.Role = compaction.RecallID(text), text, role
			originals = append(originals, o)
		}
	}
	calls := map[string]compaction.Original{} // the label and the facts, by call id
	for _, m := range messages {
		switch part := m.Parts[0]; part.Type {
		case compaction.TypeToolCall:
			preview := redact.Preview(part.Input)
			call := compaction.Original{Label: part.Name + " " + preview}
			call.Call = compaction.CallFacts{Step: len(calls) + 1, Kind: activity.Of(part.Name, part.Input).Kind}
			if call.Call.Kind == activity.Read || call.Call.Kind.Changes() {
				call.Call.File = activity.Path(part.Input)
			}
			calls[part.ID] = call
			// The label of its result holds the whole of a short call.
			if preview != gjson.GetBytes(part.Input, "@ugly").Raw {
				call.Call.IsInput = true
				add(call, m.Role, rawjson.InputText(part.Input))
			}
		case compaction.TypeToolResult:
			result := calls[part.CallID]
			result.Call.Failed = part.IsError
			add(result, m.Role, part.OutputText())
		default:
			add(compaction.Original{}, m.Role, textOf(m))
		}
	}
	return originals
}

// The notes that open a hand-over. Later releases must know the second,
// because it lives on in hosts' histories and carries the user's words forward.
const (
	leftOutNote = "[%s did not fit: %s]"
	listNote    = "[all that the user has said: " + compaction.RecallCommand + "%s]"
)

var (
	contextPattern = lazy.Regexp(`(?ms)^` + compaction.ContextTag + `$.*^</` + compaction.ContextTag[1:] + `$\n?`)
	listPattern    = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A(?:\[.* did not fit: .*\]\n)?` + fmt.Sprintf(regexp.QuoteMeta(listNote), `(\d{15})`) + `$`)
	})
)

// notes returns the message that says where the rest is, if there is any. It enters the texts that it names in h.
func (h *Handover) notes(leftOut []*compaction.Message) []*compaction.Message {
	w := h.history
	var lines []string
	name := func(text, label string) string {
		original := compaction.Original{ID: compaction.RecallID(text), Text: text, Label: label, Role: compaction.RoleSystem}
		h.named = append(h.named, original)
		return original.ID
	}
	if len(leftOut) > 0 {
		where := "not stored"
		if w.archive != nil {
			h.LeftOutID = name(compaction.Context(leftOut), "messages that did not fit after the host's summary")
			where = compaction.RecallCommand + h.LeftOutID
		}
		lines = append(lines, fmt.Sprintf(leftOutNote, show.Plural(len(leftOut), "earlier message"), where))
	}
	if said := only(w.messages, isUsers); len(said) > 0 && w.archive != nil {
		lines = append(lines, fmt.Sprintf(listNote, name(listOf(said), "all that the user has said")))
	}
	if len(lines) == 0 {
		return nil
	}
	return []*compaction.Message{{Role: compaction.RoleSystem, Parts: []*compaction.Part{compaction.Text(strings.Join(lines, "\n"))}}}
}

// listOf returns words as a JSON array with one message on each line.
func listOf(messages []*compaction.Message) string {
	var texts []string
	for _, m := range messages {
		texts = append(texts, textOf(m))
	}
	var list strings.Builder
	_ = rawjson.Write(&list, texts) // strings always encode
	return list.String()
}

// takeOutEarlier returns a text without what an earlier hand-over put there, and the user's words that
// this lists. A context of ours that lists none may not have been stored, so it joins the background.
func (w *History) takeOutEarlier(role compaction.Role, text string) (rest string, listed []string) {
	// A compaction since then has taken the hand-over apart, and left its notes as a message.
	if listed = w.listedIn(role, text); len(listed) > 0 {
		return "", listed
	}
	if !strings.Contains(text, compaction.ContextTag) {
		return text, nil
	}
	span := contextPattern().FindStringIndex(text)
	if span == nil {
		return text, nil
	}
	earlier := text[span[0]:span[1]]
	if messages, ok := compaction.ParseContext(earlier); ok && len(messages) > 0 {
		listed = w.listedIn(messages[0].Role, textOf(messages[0]))
	}
	if len(listed) == 0 {
		w.add(compaction.RoleSystem, compaction.Text(earlier))
	}
	return text[:span[0]] + text[span[1]:], listed
}

// listedIn returns the user's words, if a text is the notes of a hand-over. No tool and no user speaks as the system.
func (w *History) listedIn(role compaction.Role, notes string) []string {
	if role != compaction.RoleSystem || w.archive == nil {
		return nil
	}
	match := listPattern().FindStringSubmatch(notes)
	if match == nil {
		return nil
	}
	list, err := w.archive.Get(match[1])
	if err != nil {
		return nil // it has expired
	}
	var texts []string
	for _, text := range gjson.Parse(list).Array() {
		texts = append(texts, text.Str)
	}
	return texts
}
