// Package excerpt picks the parts of many tool results that are worth the most for their tokens.
//
// It never picks a lone line. Each result is divided into units (units.go): a function, a paragraph, a record,
// a hunk. Each unit is valued by what it shows that nothing else does (worth.go). Pick then takes the unit with
// the most worth for its tokens, again and again, until the room is spent.
//
// Say that there is room for 500 tokens, and that the agent read cart.go twice and is working on Total:
//
//	unit                       tokens   worth   for each token
//	new read, func Total          200    1200   6
//	old read, func Total          200     800   4
//	new read, func Discount       400     800   2
//	new read, its outline          60      90   1.5
//
// The new Total goes first. The old one is next in line, but on a second look it adds nothing, since its lines
// are shown now, so it goes to the back. Discount does not fit into the 300 tokens that are left. The outline
// does, and tells the agent that Discount exists and where it is.
package excerpt

import (
	"container/heap"
	"math"
	"slices"

	"github.com/tokenstamp/tokenstamp/internal/parallel"
)

// A Source is a result to pick from.
type Source struct {
	Text      string
	Weight    float64 // scales the worth of its lines
	WholeCost int     // the tokens of keeping all of it, less those of the mark that it then needs no more
	IsFile    bool    // it shows a file, from which an edit may have to quote
	IsCommand bool    // a command printed it, so its last paragraph is likely to say how that ended
	// Failure, if set, has its status in every excerpt at no cost.
	Failure *Failure
	// IsUnresolved says that the failed call was not tried again, so that its causes come before all else.
	IsUnresolved bool
	// IsReplaced, if set, tells the lines of Text and of Call.Text that a later edit has taken out of their file.
	IsReplaced func(line string) bool
	// Call, if set, must be paid for before anything of Text is picked. If it is not, the source goes.
	Call *Call
}

// A Call is the input that a source answers. It stays whole or goes with its result.
type Call struct {
	Text   string  // all that stays with it, whatever else is picked
	Weight float64 // scales the worth of that
	Worth  float32 // of the call as a step of the story, whatever it holds
	Cost   int     // the tokens of the pair with nothing picked
	IsFile bool    // it writes to a file, from which a later edit may have to quote
}

// A Said is a text of the transcript that is not picked from.
type Said struct {
	Text string
	// MayGo is for the text of a Call. It tells what the work is about, but cannot be relied on to show anything.
	MayGo bool
}

// An Excerpt is what is left of a source.
type Excerpt struct {
	Text  string
	Stays bool // false if its Call was not worth its tokens
}

// A Picker holds some sources, divided and valued.
type Picker struct {
	sources []source
	facts   []factState // before anything is picked
	queue   queue       // likewise
}

// NewPicker prepares to pick from sources, of which the weightiest come first. Said is the
// rest of the transcript, oldest first, and focus is what the user asked to keep, if anything.
func NewPicker(sources []Source, said []Said, focus string) *Picker {
	p := &Picker{sources: make([]source, len(sources))}
	parallel.Each(len(sources), func(i int) { p.sources[i] = newSource(sources[i]) })
	index := newIndex(p.sources)
	index.read(said)
	parallel.Each(len(sources), func(i int) { p.sources[i].value(index) })
	p.favor(focus)
	p.facts = index.worths()

	first := newPick(p, math.MaxInt)
	for s := range p.sources {
		first.enqueue(s)
	}
	p.queue = first.queue
	return p
}

// Pick returns an excerpt of each source, of about room tokens in all.
func (p *Picker) Pick(room int) []Excerpt {
	pk := newPick(p, room)
	pk.takeCauses()
	pk.takeBest()

	excerpts := make([]Excerpt, len(p.sources))
	for i := range p.sources {
		source, state := &p.sources[i], &pk.states[i]
		switch rest := source.WholeCost - state.spent; {
		case !state.stays:
		case rest <= max(pk.room, 0):
			excerpts[i] = Excerpt{source.Text, true}
			pk.room -= rest
		default:
			excerpts[i] = Excerpt{source.render(state.kept), true}
		}
	}
	return excerpts
}

// A pick is one run of Pick.
type pick struct {
	sources []source
	states  []sourceState
	facts   []factState
	room    int
	queue   queue
	looks   int32 // at offers, so far
}

type factState struct {
	worth float32 // 0 once it is shown
	// countedIn is the last look that counted it, since a fact counts once in an offer.
	countedIn int32
}

type sourceState struct {
	stays bool
	kept  []bool // by line
	spent int    // on those lines
}

func newPick(p *Picker, room int) *pick {
	pk := &pick{
		sources: p.sources, states: make([]sourceState, len(p.sources)),
		facts: slices.Clone(p.facts), queue: slices.Clone(p.queue), room: room,
	}
	for s := range p.sources {
		source := &p.sources[s]
		pk.states[s] = sourceState{stays: source.Call == nil, kept: make([]bool, len(source.lines))}
		if source.Failure != nil && len(source.lines) > 0 {
			pk.states[s].kept[source.Failure.status] = true
		}
	}
	return pk
}

// takeCauses takes the causes of the failures that are still open. Each gets its first before any gets the others.
func (pk *pick) takeCauses() {
	for _, isFirstRound := range []bool{true, false} {
		for s := range pk.sources {
			source := &pk.sources[s]
			if !source.IsUnresolved || !pk.states[s].stays {
				continue
			}
			for i, cause := range source.causes {
				if isFirstRound == (i == 0) {
					pk.take(s, cause)
				}
			}
		}
	}
}

// takeBest spends the room. Taking one offer can only lower the worth of the others, so the queue
// may hold old figures: the offer at its head is looked at again, and taken if it is still the best.
func (pk *pick) takeBest() {
	const leastOffer = 10 // tokens; looking through the whole queue for a smaller one is not worth the time
	for pk.room >= leastOffer && len(pk.queue) > 0 {
		next := heap.Pop(&pk.queue).(entry)
		o := pk.sources[next.source].offers[next.offer]
		if now := pk.density(next.source, o); now < next.density {
			if next.density = now; now > 0 {
				heap.Push(&pk.queue, next)
			}
			continue
		}
		stayed := pk.states[next.source].stays
		if pk.take(next.source, o) && !stayed {
			pk.enqueue(next.source) // its call is paid for, so its other offers have become cheaper
		}
	}
}

func (pk *pick) enqueue(s int) {
	for i, o := range pk.sources[s].offers {
		if density := pk.density(s, o); density > 0 {
			heap.Push(&pk.queue, entry{s, i, density})
		}
	}
}

// density returns the worth that an offer would add now for each of its tokens, or 0 if it does not fit.
func (pk *pick) density(s int, o offer) float32 {
	source, state := &pk.sources[s], &pk.states[s]
	cost := source.cost(o, state.kept)
	if !state.stays {
		cost += source.Call.Cost
	}
	if cost > pk.room {
		return 0
	}
	pk.looks++
	var worth float32
	if !state.stays {
		worth = source.Call.Worth
		for i := range source.call.lines {
			worth += pk.freshWorth(source.call, i)
		}
	}
	for i := range o.lines() {
		if !state.kept[i] {
			worth += pk.freshWorth(source, i)
		}
	}
	return worth / float32(max(cost, 1))
}

// freshWorth returns the worth of a line, without the facts that are shown or that this look has counted.
func (pk *pick) freshWorth(s *source, i int) float32 {
	once := func(f fact) float32 {
		state := &pk.facts[f]
		if state.countedIn == pk.looks {
			return 0
		}
		state.countedIn = pk.looks
		return state.worth
	}
	l := &s.lines[i]
	worth := l.worth * once(l.text)
	for _, name := range s.namesOf(i) {
		worth += once(name)
	}
	return worth
}

// take keeps the lines of an offer, and their call, if there is room.
func (pk *pick) take(s int, o offer) bool {
	source, state := &pk.sources[s], &pk.states[s]
	linesCost, callCost := source.cost(o, state.kept), 0
	if !state.stays {
		callCost = source.Call.Cost
	}
	if linesCost+callCost > pk.room {
		return false
	}
	pk.room -= linesCost + callCost
	state.spent += linesCost
	for i := range o.lines() {
		state.kept[i] = true
		pk.show(source, i)
	}
	if !state.stays {
		state.stays = true
		for i := range source.call.lines {
			pk.show(source.call, i)
		}
		if source.IsUnresolved {
			for _, cause := range source.causes {
				pk.take(s, cause)
			}
		}
	}
	return true
}

// show makes the facts of a line worthless elsewhere.
func (pk *pick) show(s *source, i int) {
	pk.facts[s.lines[i].text].worth = 0
	for _, name := range s.namesOf(i) {
		pk.facts[name].worth = 0
	}
}

// An entry is an offer in the queue, with the density that it had at the last look.
type entry struct {
	source, offer int
	density       float32
}

// A queue is a heap with the densest offer on top, and of equal ones the first.
type queue []entry

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(e any)   { *q = append(*q, e.(entry)) }

func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	if a.density != b.density {
		return a.density > b.density
	}
	return a.source < b.source || a.source == b.source && a.offer < b.offer
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
