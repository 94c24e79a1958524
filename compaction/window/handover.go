package window

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"unicode/utf16"

	"github.com/tokenstamp/tokenstamp/compaction"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/show"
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

	history *History
	isKept  Filter
	named   []compaction.Original // what the notes in Text stand for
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
	h := &Handover{Choice: choice, Messages: without(choice.Messages, isKept), history: w, isKept: isKept}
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
	if err := h.history.store(h.named); err != nil {
		return err
	}
	if h.Result == nil {
		return nil
	}
	return h.Result.Store()
}

// store puts every message into the archive, and some more texts.
func (w *History) store(more []compaction.Original) error {
	originals := slices.Concat(originalsOf(slices.Concat(w.background, w.messages)), w.attachments, more)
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
	all, given := sizeOf(without(h.history.messages, h.isKept)), sizeOf(h.Messages)
	return given, Amount{Tokens: all.Tokens - given.Tokens, Chars: all.Chars - given.Chars, Messages: all.Messages - given.Messages}
}

func sizeOf(messages []*compaction.Message) Amount {
	size := Amount{Tokens: compaction.Tokens(messages...), Messages: len(messages)}
	for _, r := range compaction.Context(messages) {
		size.Chars += utf16.RuneLen(r)
	}
	return size
}

// maxRounds limits how often Plan compacts to find the budget that fills the room.
const maxRounds = 5

// Plan chooses what to give back in at most limit tokens, and cuts no more than that takes.
// It stores nothing. IsKept picks the messages that the host keeps itself, which take none of the room.
func (w *History) Plan(ctx context.Context, options compaction.Options, limit int, isKept Filter) (*Handover, error) {
	if len(without(w.messages, isKept)) == 0 {
		return nil, errors.New("nothing to restore, since the model has not worked yet")
	}
	tooSmall := fmt.Errorf("not even the newest message fits in %s", show.Plural(limit, "token"))
	room := limit - w.Render(&Choice{}, isKept).Tokens
	if room <= 0 {
		return nil, tooSmall
	}
	chosen, pinned := choose(w.messages, isKept, room, options.PreserveRecent)

	// The compaction pins the first message. An empty one takes that place, so that any of ours can be cut.
	history := append([]*compaction.Message{{Role: compaction.RoleSystem}}, chosen...)
	options.PreserveRecent, options.Ceiling, options.MinReduction = pinned, 0, 0
	options.Scorer, options.Fallback = askedOnce(options.Scorer), askedOnce(options.Fallback)
	// What the host keeps tells the scorer what matters, so it is in the history and in the budget.
	kept := compaction.Tokens(only(chosen, isKept)...)

	// A budget does not count headings and fences, so each round corrects it by what the last one came to.
	var h *Handover
	for budget, round := room, 0; round < maxRounds; round++ {
		options.Budget = kept + max(budget, 1)
		result, err := compaction.Decide(ctx, history, options)
		if err != nil {
			return nil, err
		}
		next := w.Render(&Choice{result.Messages[1:], limit}, isKept)
		next.Result = result
		if h == nil || next.isBetterThan(h) {
			h = next
		}
		spare := limit - next.Tokens
		isWhole := result.Stats.TokensAfter == result.Stats.TokensBefore
		if spare >= 0 && (isWhole || spare <= room/25) || spare < 0 && result.Stats.OverBudget {
			break
		}
		budget = (result.Stats.TokensAfter - kept) * (room - room/100) / max(room-spare, 1)
	}
	if h = h.trimmed(); len(h.Messages) == 0 {
		return nil, tooSmall
	}
	return h, nil
}

// isBetterThan prefers the longer of two texts that fit, and otherwise the shorter.
func (h *Handover) isBetterThan(other *Handover) bool {
	bothFit := max(h.Tokens, other.Tokens) <= h.Choice.Cap
	return bothFit == (h.Tokens > other.Tokens)
}

// trimmed leaves out the oldest messages until the text is under its cap.
func (h *Handover) trimmed() *Handover {
	if h.Tokens <= h.Choice.Cap {
		return h
	}
	messages := h.Choice.Messages
	from := func(start int) *Handover {
		rest := slices.Concat(only(messages[:start], h.isKept), withoutOrphans(messages[start:]))
		shorter := h.history.Render(&Choice{rest, h.Choice.Cap}, h.isKept)
		shorter.Result = h.Result
		return shorter
	}
	return from(sort.Search(len(messages), func(start int) bool { return from(start).Tokens <= h.Choice.Cap }))
}

// withoutOrphans drops the results whose calls are not among messages.
func withoutOrphans(messages []*compaction.Message) []*compaction.Message {
	called := map[string]bool{}
	return without(messages, func(m *compaction.Message) bool {
		part := m.Parts[0]
		if part.Type == compaction.TypeToolCall {
			called[part.ID] = true
		}
		return part.Type == compaction.TypeToolResult && !called[part.CallID]
	})
}

// Shares of the room. Words get more when the calls and results leave some over, and the other way round.
// The next compaction cannot shorten words, so the more of them come back, the sooner the next hand-over is due.
const (
	pinnedShare    = 0.5 // at most, for the newest messages, which stay whole
	usersShare     = 0.6 // of the rest
	assistantShare = 0.1 // likewise
)

// headingTokens allows for a message's heading and fences. It only steers the choice: the text is counted exactly.
const headingTokens = 8

// choose returns the messages to compact, and how many of the newest can be pinned. The compaction
// never shortens words, so the older ones that have no room go here. Every call and result stays in.
func choose(messages []*compaction.Message, isKept Filter, room, recent int) (chosen []*compaction.Message, pinned int) {
	costs := costs{}
	for _, m := range without(messages, isKept) {
		costs[m] = headingTokens + compaction.Tokens(m)
	}
	old := messages
	for pinnedRoom := int(pinnedShare * float64(room)); pinned < recent && len(old) > 0; pinned++ {
		cost := costs[old[len(old)-1]]
		if pinnedRoom -= cost; pinnedRoom < 0 {
			break
		}
		old, room = old[:len(old)-1], room-cost
	}

	words := only(old, isWords)
	users, others := only(words, isUsers), without(words, isUsers)
	spare := room - costs.of(without(old, isWords))
	assistantRoom := min(int(assistantShare*float64(room)), costs.of(others))
	if len(others) > 0 && costs[others[len(others)-1]] <= room/3 {
		assistantRoom = max(assistantRoom, costs[others[len(others)-1]]) // its last words say where the work stands
	}
	fitting := costs.usersThatFit(users, max(int(usersShare*float64(room)), spare-assistantRoom))
	fitting = append(fitting, costs.newestThatFit(others, max(assistantRoom, spare-costs.of(fitting)))...)

	leftOut := map[*compaction.Message]bool{}
	for _, m := range words {
		leftOut[m] = true
	}
	for _, m := range fitting {
		delete(leftOut, m)
	}
	return without(messages, func(m *compaction.Message) bool { return leftOut[m] }), pinned
}

// costs has the room that each message takes when it is whole.
type costs map[*compaction.Message]int

func (c costs) of(messages []*compaction.Message) int {
	total := 0
	for _, m := range messages {
		total += c[m]
	}
	return total
}

// usersThatFit takes the newest message, then the first, which set the task, then the others from
// the newest. It passes over one that is too long, since an old rule is worth as much as a new one.
func (c costs) usersThatFit(messages []*compaction.Message, room int) []*compaction.Message {
	order := slices.Clone(messages)
	slices.Reverse(order)
	if last := len(order) - 1; last > 1 {
		order = slices.Insert(order[:last], 1, messages[0])
	}
	var fitting []*compaction.Message
	for _, m := range order {
		if c[m] <= room {
			fitting, room = append(fitting, m), room-c[m]
		}
	}
	return fitting
}

// newestThatFit takes messages from the newest until the room is full. Only one that is too long for all of it is passed over.
func (c costs) newestThatFit(messages []*compaction.Message, room int) []*compaction.Message {
	var fitting []*compaction.Message
	spent := 0
	for _, m := range slices.Backward(messages) {
		if c[m] > room {
			continue
		}
		if spent += c[m]; spent > room {
			break
		}
		fitting = append(fitting, m)
	}
	return fitting
}
