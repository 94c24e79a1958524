package jev

import (
	"encoding/json"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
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
