package compaction

import (
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/internal/parallel"
)

// share spends what is left of the budget on rivals, which are at their shortest or removed.
// It fails if not even the note on the removed ones fits.
func (p *plan) share(rivals []*choice, budget int) bool {
	isCrowded := slices.ContainsFunc(rivals, func(c *choice) bool { return c.removed })
	rivals = withoutHopeless(rivals, budget)
	sources := make([]excerpt.Source, len(rivals))
	for i, c := range rivals {
		sources[i] = c.source(isCrowded)
	}
	picker := excerpt.NewPicker(sources, p.saidTexts(), p.options.Goal)
	if isCrowded && !p.keepCalls(rivals, picker, budget) {
		return false
	}
	p.keepLines(rivals, picker, budget)
	return true
}

// withoutHopeless leaves out the removed pairs that stand behind many budgets' worth of weightier
// ones. They would not win their place back, and in a huge history weighing their lines takes most of the time.
func withoutHopeless(rivals []*choice, budget int) []*choice {
	const budgets, leastTokens = 5, 500_000
	ahead := 0
	return slices.DeleteFunc(rivals, func(c *choice) bool {
		isHopeless := c.removed && ahead > max(budgets*budget, leastTokens)
		ahead += c.callSize.tokens + c.Tokens
		return isHopeless
	})
}

// source describes a pair to the picker. A call that is removed so far has to win its place back.
func (c *choice) source(isCrowded bool) excerpt.Source {
	s := excerpt.Source{
		Text:      c.found.body,
		Weight:    c.weight(),
		WholeCost: c.cuttable(),
		IsFile:    c.activity.Kind == activity.Read,
		IsCommand: c.activity.Kind == activity.Run,
		Failure:   c.failure,
	}
	if isCrowded && c.isGuidance() {
		// Its place at the head of the line has passed, so it competes like a result that is needed more.
		const guidanceFactor = 4
		s.Weight = guidanceFactor * (leastWeight + c.score.Result)
	}
	if c.removed {
		s.Call = &excerpt.Call{
			Text:   strings.Join(slices.Collect(activity.NewStrings(c.Call.Input)), "\n"),
			Weight: leastWeight + c.score.Call,
			Cost:   c.leastTokens(),
			IsFile: c.activity.Kind.Changes(),
		}
	}
	if c.cuttable() == 0 {
		if s.Text, s.Failure = "", nil; c.removed {
			s.Call.Text += "\n" + c.found.body
		}
	}
	return s
}

// keepCalls brings back the calls that are worth their room, and notes the others as removed.
func (p *plan) keepCalls(rivals []*choice, picker *excerpt.Picker, budget int) bool {
	// The picker only estimates the notes. Count them, and ask for less until all fits.
	for aim, caution := budget-p.tokens(), 1; ; caution *= 2 {
		for i, stays := range picker.ChooseCalls(aim) {
			rivals[i].removed = !stays
		}
		p.noteRemovals((*choice).isLong)
		over := p.tokens() - budget
		if over <= 0 || aim <= 0 {
			return over <= 0
		}
		aim -= over * caution
	}
}

// keepLines spends the room that is left on the best lines of the results that stay.
func (p *plan) keepLines(rivals []*choice, picker *excerpt.Picker, budget int) {
	// The picker adds up lines, and a token can span two. Count its answer, and ask for less until it fits.
	// A small margin spares most runs a second round.
	room := budget - p.tokens()
	for aim, caution := room-room/400, 1; ; caution *= 2 {
		bodies := picker.Pick(aim)
		parallel.Each(len(rivals), func(i int) {
			switch c := rivals[i]; {
			case c.removed || c.cuttable() == 0:
			case aim <= 0:
				c.now = c.with(marked{c.shortest.body, c.shortest.cut, c.now.removal})
			default:
				c.now = c.cutTo(bodies[i])
			}
		})
		over := p.tokens() - budget
		if over <= 0 || aim <= 0 {
			return
		}
		aim -= over * caution
	}
}

// saidTexts returns the words, the inputs and the uncut results of the transcript, oldest first.
func (p *plan) saidTexts() []excerpt.Said {
	var texts []excerpt.Said
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			switch c := p.byPart[part]; {
			case part.Type == TypeText:
				texts = append(texts, excerpt.Said{Text: part.Text})
			case part.Type == TypeToolCall:
				input := strings.Join(slices.Collect(activity.Strings(part.Input)), "\n")
				texts = append(texts, excerpt.Said{Text: input, MayGo: p.isRemoved(part)})
			case c != nil && (c.Pinned || !c.isCut()):
				texts = append(texts, excerpt.Said{Text: c.Text, MayGo: c.removed})
			}
		}
	}
	return texts
}
