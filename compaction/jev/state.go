package jev

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

const situation = "An agent's conversation, oldest first, is being shortened. Tool outputs are hidden here, and messages may be abridged or missing."

// A state is what Jev is shown with every question.
type state struct {
	Context string  `json:"context"`
	Goal    string  `json:"goal"`
	History []entry `json:"history"`
}

// A window is a state in the making, and the calls that are asked about with it.
type window struct {
	entries []entry
	tokens  int   // of the entries
	stage   stage // the last that any entry needed
	asked   []call
}

// fit shows entries at the first stage, from one on, at which they take no more than room tokens.
func fit(entries []entry, from stage, room int) (window, bool) {
	for s := from; s < stageCount; s++ {
		if w, ok := fitAt(entries, s, room); ok {
			return w, true
		}
	}
	return window{}, false
}

func fitAt(entries []entry, s stage, room int) (window, bool) {
	w := window{stage: s}
	for _, e := range entries {
		shown, ok := s.show(e)
		if !ok {
			continue
		}
		// A text of megabytes is not worth counting.
		if w.tokens+tokensForBytes(len(shown.Text)) > room {
			return window{}, false
		}
		if w.tokens += estimate(shown); w.tokens > room {
			return window{}, false
		}
		w.entries = append(w.entries, shown)
		for _, c := range e.Calls {
			if !c.isPinned {
				w.asked = append(w.asked, c)
			}
		}
	}
	return w, true
}

func (w *window) add(next window) {
	w.entries = append(w.entries, next.entries...)
	w.asked = append(w.asked, next.asked...)
	w.tokens += next.tokens
	w.stage = max(w.stage, next.stage)
}

// split returns one window if the entries fit in room tokens at any stage. Otherwise it
// returns a run of them, each ending in the newest entries, which say where the work stands.
// It returns nil if even one call does not fit.
func split(entries []entry, room int) []window {
	if whole, ok := fit(entries, full, room); ok {
		return []window{whole}
	}
	older, newest := splitOffNewest(oneCallEach(entries), room/4)
	room -= newest.tokens

	windows := []window{{}}
	for _, e := range older {
		e.isOld = true // so that every stage applies, if it must
		next, ok := fit([]entry{e}, textsAbridged, room)
		if !ok {
			return nil
		}
		if windows[len(windows)-1].tokens+next.tokens > room {
			windows = append(windows, window{})
		}
		windows[len(windows)-1].add(next)
	}
	for i := range slices.Backward(windows) {
		windows[i].add(newest)
		newest.asked = nil // once is enough
	}
	return windows
}

func splitOffNewest(entries []entry, room int) (older []entry, newest window) {
	for at := max(len(entries)-recentEntries, 0); at < len(entries); at++ {
		if w, ok := fitAt(entries[at:], textsAbridged, room); ok {
			return entries[:at], w
		}
	}
	return entries, window{}
}

// oneCallEach lets a window end inside a message with many calls.
func oneCallEach(entries []entry) []entry {
	var single []entry
	for _, e := range entries {
		if len(e.Calls) == 0 {
			single = append(single, e)
		}
		for calls := range slices.Chunk(e.Calls, 1) {
			e.Calls = calls
			single = append(single, e)
			e.Text = ""
		}
	}
	return single
}

// estimate returns the tokens of a value and the comma after it. Jev's tokenizer is not
// published, so this is the larger of two guesses: cl100k_base, and one for 3.5 bytes.
func estimate(value any) int {
	data := encode(value)
	return max(tokens.Count(string(data)), tokensForBytes(len(data))) + 1
}

func tokensForBytes(n int) int { return (2*n + 6) / 7 }

// encode returns JSON that is valid UTF-8. It is for this package's types, which always have such a form.
func encode(value any) json.RawMessage {
	data, _ := rawjson.Marshal(value)
	return data
}

const (
	maxToolChars  = 80
	maxInputChars = 1000
	// recentEntries is how many of the newest entries are not old.
	recentEntries = 6
)

// An outline is all that Jev may learn of a history. Whatever is sent is cut from
// it, so this file is the only place where secrets have to be masked.
type outline struct {
	goal    string
	entries []entry
}

// An entry is a message as Jev sees it.
type entry struct {
	Index int             `json:"i"`
	Role  compaction.Role `json:"role"`
	Text  string          `json:"text"`
	Calls []call          `json:"tool_calls,omitempty"`

	isOld bool
}

// A call is a pair as Jev sees it.
type call struct {
	ID     string `json:"id"`
	Tool   string `json:"tool"`
	Input  string `json:"input"`
	Result string `json:"result"` // "ok, 120 chars"

	isPinned bool
}

func newOutline(history *compaction.History) outline {
	calls := map[int][]call{}
	for _, pair := range history.Pairs {
		calls[pair.CallAt] = append(calls[pair.CallAt], newCall(pair))
	}
	var entries []entry
	for i, message := range history.Messages {
		if text := words(message); text != "" || len(calls[i]) > 0 {
			entries = append(entries, entry{Index: i, Role: message.Role, Text: redact.Text(text), Calls: calls[i]})
		}
	}
	for i := range len(entries) - recentEntries {
		entries[i].isOld = true
	}
	return outline{redact.Text(history.Goal), entries}
}

func newCall(pair *compaction.Pair) call {
	outcome := "ok"
	if pair.Result.IsError {
		outcome = "error"
	}
	return call{
		ID:       pair.ID,
		Tool:     redact.Clip(redact.Text(pair.Call.Name), maxToolChars),
		Input:    redact.Input(pair.Call.Input, maxInputChars),
		Result:   fmt.Sprintf("%s, %d chars", outcome, utf8.RuneCountInString(pair.Text)),
		isPinned: pair.Pinned,
	}
}

// words returns what the user or the assistant said. A system prompt is long,
// says nothing about this work, and would only blur the answers. Output that a host
// sends in the user's role is withheld, like any tool's.
func words(message *compaction.Message) string {
	if message.Role != compaction.RoleUser && message.Role != compaction.RoleAssistant {
		return ""
	}
	var texts []string
	for _, part := range message.Parts {
		if part.Type == compaction.TypeText && !part.FromHost && !compaction.IsMark(part.Text) {
			texts = append(texts, part.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if message.Role == compaction.RoleUser {
		return redact.UserWords(text)
	}
	return strings.TrimSpace(text)
}

// A stage is one degree of abridging the history. Each shows less than the one before.
type stage int

const (
	full stage = iota
	shortInputs
	shorterInputs
	textsAbridged
	oldMessagesCollapsed
	oldCallsCompacted
	oldMessagesLeftOut
	stageCount
)

// stageNames are those of a report's stateStage.
var stageNames = [stageCount]string{
	"full", "inputs<=200", "inputs<=60", "texts abridged", "old messages collapsed", "old calls compacted", "old messages left out",
}

// show returns an entry as it appears at this stage, or false if it does not.
func (s stage) show(e entry) (entry, bool) {
	e.Text = abridge(e.Text, s.textBytes(e.isOld))
	e.Calls = slices.Clone(e.Calls)
	for i, c := range e.Calls {
		c.Input = redact.Clip(c.Input, s.inputChars(e.isOld))
		if e.isOld && s >= oldCallsCompacted {
			c.Result, _, _ = strings.Cut(c.Result, ",")
		}
		e.Calls[i] = c
	}
	return e, e.Text != "" || len(e.Calls) > 0
}

func (s stage) textBytes(isOld bool) int {
	switch {
	case isOld && s >= oldMessagesLeftOut:
		return 0
	case isOld && s >= oldMessagesCollapsed:
		return 100
	case s >= textsAbridged:
		return 600
	}
	return math.MaxInt
}

func (s stage) inputChars(isOld bool) int {
	switch {
	case isOld && s >= oldCallsCompacted:
		return 30
	case s >= shorterInputs:
		return 60
	case s >= shortInputs:
		return 200
	}
	return maxInputChars
}

// abridge returns the start and the end of a text within a size, cut between characters.
func abridge(text string, size int) string {
	const gap = " […] "
	if len(text) <= size {
		return text
	}
	if size <= len(gap) {
		return ""
	}
	size -= len(gap)
	head, tail := size-size/3, len(text)-size/3
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + gap + text[tail:]
}
