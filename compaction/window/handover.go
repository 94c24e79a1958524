package window

import (
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// A Handover is what the model is given after the host's own summary: the recent work, the user's
// own words as far as they fit, and how to search. All that leaves the context is stored, words included.
//
//	history := NewHistory(messages, options.Archive)
//	h, err := history.Plan(ctx, options, limit, nil) // stores nothing
//	err = h.Store()                                  // or history.Store(), if there is no plan
type Handover struct {
	Text   string
	Tokens int // of Text
	// Messages are those that Text spells out.
	Messages []*compaction.Message
	// Choice is all that Render needs to give the same again, in another process.
	Choice *Choice
	// Result reports on the calls and results. It is nil unless Plan made the Handover.
	Result *compaction.Result

	work   *History
	isKept Filter
	named  []compaction.Original // what the notes in Text stand for
	// LeftOutID names the messages that did not fit, if there are any and they are stored.
	LeftOutID string
}

// A Choice is the part of some work that is given back, with old results cut. It is saved as JSON.
type Choice struct {
	// Messages has those that the host was expected to keep too, since only its compaction shows if it does.
	Messages []*compaction.Message `json:"messages"`
	Cap      int                   `json:"cap"` // on the tokens of the text
}

// Render writes out a choice that was made for this work, without the messages that the host has kept.
// The text can be over the cap if the host has kept less than was expected.
func (w *History) Render(choice *Choice, isKept Filter) *Handover {
	h := &Handover{Choice: choice, Messages: without(choice.Messages, isKept), work: w, isKept: isKept}
	given := map[string]bool{}
	for _, m := range h.Messages {
		given[m.ID] = true
	}
	leftOut := without(without(w.messages, isKept), func(m *compaction.Message) bool { return given[m.ID] })

	h.Text = compaction.Context(slices.Concat(h.notes(leftOut), h.Messages))
	h.Tokens = tokens.Count(h.Text)
	return h
}

// Store stores the whole work, and what the marks and notes in the text stand for.
func (h *Handover) Store() error {
	if err := h.work.store(h.named); err != nil {
		return err
	}
	if h.Result == nil {
		return nil
	}
	return h.Result.Store()
}

// store puts every message into the archive, and some more texts.
func (w *History) store(more []compaction.Original) error {
	originals := append(originalsOf(slices.Concat(w.background, w.messages)), more...)
	if w.archive == nil || len(originals) == 0 {
		return nil
	}
	if err := w.archive.Put(originals); err != nil {
		return fmt.Errorf("storing what leaves the context: %w", err)
	}
	return nil
}

// Store is for a compaction after which nothing is given back. The recall tool still finds the work.
func (w *History) Store() error { return w.store(nil) }

// An Amount is a size of history, in the units of compaction.Stats.
type Amount struct{ Tokens, Chars, Messages int }

// Sizes returns how much of the work is given back, and how much is not. What the host keeps is in neither.
func (h *Handover) Sizes() (given, leftOut Amount) {
	all, given := sizeOf(without(h.work.messages, h.isKept)), sizeOf(h.Messages)
	return given, Amount{Tokens: all.Tokens - given.Tokens, Chars: all.Chars - given.Chars, Messages: all.Messages - given.Messages}
}

func sizeOf(messages []*compaction.Message) Amount {
	size := Amount{Tokens: compaction.Tokens(messages...), Messages: len(messages)}
	for _, r := range compaction.Context(messages) {
		size.Chars += utf16.RuneLen(r)
	}
	return size
}
