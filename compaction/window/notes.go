package window

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The notes that open a hand-over. Later releases must know the second,
// because it lives on in hosts' histories and carries the user's words forward.
const (
	leftOutNote = "[%s did not fit: %s]"
	listNote    = "[all that the user has said: tokenstamp recall %s]"
)

var (
	contextPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?ms)^` + compaction.ContextTag + `$.*^</` + compaction.ContextTag[1:] + `$\n?`)
	})
	listPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A(?:\[.* did not fit: .*\]\n)?` + fmt.Sprintf(regexp.QuoteMeta(listNote), `(\d{15})`) + `$`)
	})
)

// notes returns the message that says where the rest is, if there is any. It enters the texts that it names in h.
func (h *Handover) notes(leftOut []*compaction.Message) []*compaction.Message {
	w := h.work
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
			where = "tokenstamp recall " + h.LeftOutID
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
