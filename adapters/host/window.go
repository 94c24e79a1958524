package host

import (
	"cmp"

	"github.com/tokenstamp/tokenstamp/compaction"
)

// Shares of the window, for a host whose history we replace.
const (
	// aimShare is how full the context should be at most afterwards.
	aimShare = 0.59
	// stretchShare is how far the aim may rise if much must stay. It keeps a margin to a full window, since our sizes are estimates.
	stretchShare = 0.67
	// fullShare is how full it may be. With less headroom the host would soon
	// compact again, and its own summary, which is smaller, serves better.
	fullShare = 0.7
	// wordsShare is how much of the room words may take. We never shorten them,
	// so past this they would push out the work, and the host's summary has its turn.
	wordsShare = 0.5
	// workShare is how much of the room the older work should have, if need be by passing the aim.
	// With under half of that, little but marks would be left of it.
	workShare = 0.25
)

// summaryTokens is the room that a hand-over leaves for the host's summary, in our tokens.
const summaryTokens = 3000

// DefaultWindow is assumed when a host does not say how large its model's window is.
const DefaultWindow = 200_000

// maxScale is well above what any known tokenizer takes for each token of cl100k_base.
const maxScale = 3

// A Window is a model's context, up to where the host compacts it. It is in the host's tokens.
type Window struct {
	Size int // 0 if the host does not say
	// Fixed is what the host sends besides the messages, such as its system prompt and its tools.
	Fixed int
	// Scale is how many tokens the host counts for each of ours. It is 0 if the host does not say.
	Scale float64
}

// Scale compares the host's count of some text with ours. It is at least 1, since a host that has
// no bill to go by guesses low. It has an upper limit, since in a short history the error in a
// host's estimate of its own prompt outweighs the messages.
func Scale(hosts, ours int) float64 {
	return min(max(float64(hosts)/float64(max(ours, 1)), 1), maxScale)
}

// Room returns how many of our tokens fill a share of the window. It can be negative.
func (w Window) Room(share float64) int {
	return int((share*float64(cmp.Or(w.Size, DefaultWindow)) - float64(w.Fixed)) / cmp.Or(w.Scale, 1))
}

// aim returns how many of our tokens a history should have afterwards, if so many of them cannot be cut.
// It is false if not even the highest aim leaves the older work room worth having.
func (w Window) aim(uncuttable int) (tokens int, ok bool) {
	usual, highest := w.Room(aimShare), w.Room(stretchShare)
	work := max(int(workShare*float64(usual)), 0)
	return max(usual, min(uncuttable+work, highest), 1), uncuttable+work/2 <= highest
}

// pinnedTokens counts the calls and results that a compaction leaves as they are.
func pinnedTokens(messages []*compaction.Message, recent int) int {
	pinned := &compaction.Message{}
	for i, m := range messages {
		for _, part := range m.Parts {
			if part.Type != compaction.TypeText && (part.Pinned || i >= len(messages)-recent) {
				pinned.Parts = append(pinned.Parts, part)
			}
		}
	}
	return compaction.Tokens(pinned)
}

// handOverRoom returns how many of our tokens may follow the host's summary and the tail that it keeps.
// If that tail is long, the work may pass the aim to get half of its usual room.
func (w Window) handOverRoom(tail int) int {
	usual := w.Room(aimShare)
	w = w.With(tail + summaryTokens)
	return max(w.Room(aimShare), min(usual/2, w.Room(stretchShare)))
}

// With returns the window with more that is fixed, given in our tokens.
func (w Window) With(tokens int) Window {
	w.Fixed += int(float64(tokens) * cmp.Or(w.Scale, 1))
	return w
}
