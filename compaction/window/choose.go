package window

import (
	"slices"

	"github.com/tokenstamp/tokenstamp/compaction"
)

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
