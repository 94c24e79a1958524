package compaction

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/internal/parallel"
)

const (
	// defaultShare is the part of the old results that the default budget has room for.
	defaultShare = 0.25
	// callShare is the part of the free room that old calls and their marks may take without competing for it.
	callShare = 1.0 / 3
	// wholeShare is the part of a crowded budget that results may take for their priority, and of any imposed one that reports may.
	wholeShare = 0.5
	// leastWeight keeps a score from being so low that spare room goes unused.
	leastWeight = 0.00001
)

// budget returns the tokens to fill, or false if the threshold alone decides.
func (p *plan) budget(ranked bool) (int, bool) {
	switch {
	case p.options.Budget > 0:
		return p.options.Budget, true
	case p.options.Ceiling > 0:
		return min(p.defaultBudget(ranked), p.options.Ceiling), true
	case ranked:
		return p.defaultBudget(ranked), true
	}
	return 0, false
}

// defaultBudget has room for all that is small or has priority, and for a share of the other old results.
// That share always holds their marks and the causes of failures, since nobody asked for calls to go.
func (p *plan) defaultBudget(ranked bool) int {
	others, needed := 0, 0
	for _, c := range p.old {
		if c.cuttable() == 0 || c.priority > ordinary || !ranked && c.score.Result >= p.options.KeepThreshold {
			continue
		}
		others += c.Tokens
		if c.failure == nil {
			needed += c.shortest.size.tokens
		} else {
			needed += c.cutTo(c.failure.Account(0)).size.tokens
		}
	}
	return p.before.tokens - others + max(int(defaultShare*float64(others)), needed)
}

// fill shares out a budget. It first takes away all that it can, and then gives back what is needed most.
//
// Say that the budget is 30,000, of which the words and the pinned pairs take 18,000:
//
//  1. Each old result is cut to its mark. The old calls then still take 9,000 of the 12,000 that are free.
//     That is over a third, so the budget is crowded: the calls go too, and must win their place back.
//  2. Marks stand where they stood, and tell of commits and changed files. That takes 1,500.
//  3. What has priority comes back whole, in at most half of the 10,500 left: the open tasks and
//     the issue that the user named, 2,500 in all.
//  4. The other 8,000 go to whichever functions, paragraphs and calls are worth the most for their tokens.
//
// In a budget that is not crowded every call stays, and step 3 may take all the room, though not for reports.
func (p *plan) fill(budget int) {
	p.stats.Budget = budget
	if p.before.tokens <= budget {
		return
	}
	for _, c := range p.old {
		c.now = c.shortest
	}
	isImposed := p.isImposed(budget)
	for _, n := range p.notices {
		n.isCut = isImposed
	}
	p.markGaps()
	isCrowded := isImposed && p.isCrowded(budget)
	if isCrowded {
		for _, c := range p.old {
			c.removed = c.isRemovable()
		}
		p.limitActions(budget)
	}
	if p.tokens() > budget {
		p.shrinkMost()
		return
	}
	p.share(p.keepWhole(budget, isCrowded), budget)
	p.restoreNotices(budget-p.tokens(), func(*notice) bool { return true })
}

// isImposed tells a budget that the caller has set from the default one, which has room for all that has priority.
func (p *plan) isImposed(budget int) bool {
	return budget == p.options.Budget || budget == p.options.Ceiling
}

// isCrowded reports whether the old calls, with their results at the shortest, leave too little of the budget.
func (p *plan) isCrowded(budget int) bool {
	calls := 0
	for _, c := range p.old {
		if c.isRemovable() {
			calls += c.leastTokens()
		}
	}
	free := budget - p.tokens() + calls
	return float64(calls) > callShare*float64(free)
}

// shrinkMost is for a budget that not even the marks fit into. It keeps the calls if they take less than their marks.
func (p *plan) shrinkMost() {
	withMarks, wasRemoved := p.tokens(), make([]bool, len(p.old))
	for i, c := range p.old {
		wasRemoved[i], c.removed = c.removed, false
	}
	if p.markGaps(); p.tokens() <= withMarks {
		return
	}
	for i, c := range p.old {
		c.removed = wasRemoved[i]
	}
	p.markGaps()
}

// keepWhole restores the results that have priority or score at the threshold, as far as they fit.
// It returns the pairs that are left to compete for room, the weightiest first.
func (p *plan) keepWhole(budget int, isCrowded bool) []*choice {
	contenders := slices.Clone(p.old)
	slices.Reverse(contenders)
	slices.SortStableFunc(contenders, func(a, b *choice) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(b.score.Result, a.score.Result))
	})
	room := budget - p.tokens()
	share := int(wholeShare * float64(room))
	if isCrowded {
		room = share
	}
	// Reports add up, and would push out all the work that was done from them. The newest is exempt from the share.
	reports := 0 // the tokens of those so far
	isSurplus := func(c *choice) bool {
		isNewest := reports == 0
		reports += c.saved().tokens
		return isCrowded && c.Age >= reportCalls || p.isImposed(budget) && !isNewest && reports > share
	}
	stale := sizeOfThoughts(p.staleThinking()).tokens
	restore := func(c *choice) bool {
		now, removed, cost := c.now, c.removed, c.saved().tokens
		if removed {
			cost += gapTokens
		}
		if cost > room {
			return false
		}
		c.now, c.removed = c.whole(), false
		// Thinking is valid again if this was the first change.
		stillStale := sizeOfThoughts(p.staleThinking()).tokens
		cost += stale - stillStale
		if cost > room {
			c.now, c.removed = now, removed
			return false
		}
		room, stale = room-cost, stillStale
		return true
	}
	priorityFits := true
	contenders = slices.DeleteFunc(contenders, func(c *choice) bool {
		switch {
		case !c.isChanged(), c.priority == obsolete:
			return true
		case c.priority == report && isSurplus(c):
			return false
		case c.priority > ordinary:
			fits := restore(c)
			priorityFits = priorityFits && fits
			return fits
		}
		return priorityFits && c.score.Result >= p.options.KeepThreshold && restore(c)
	})
	p.restoreNotices(room, func(n *notice) bool { return n.age < recentCalls })
	p.markGaps()
	return contenders
}

// gapTokens is what a call that stays adds by parting a gap in two.
const gapTokens = 5

// share spends what is left of the budget on contenders, which are at their shortest or removed.
func (p *plan) share(contenders []*choice, budget int) {
	contenders = withoutHopeless(contenders, budget)
	edits := p.findEdits()
	sources := make([]excerpt.Source, len(contenders))
	parallel.Each(len(contenders), func(i int) { sources[i] = contenders[i].source(edits, p.options.KeepThreshold) })
	picker := excerpt.NewPicker(sources, p.saidTexts(), p.options.Goal)

	// The picker only estimates, since a token can span two lines and a call that stays changes the marks.
	// So count its answer. Ask for more once if much is left over, and then for less until it fits.
	aim := budget - p.tokens()
	aim -= aim / 200
	for round, caution := 0, 1; ; round++ {
		excerpts := picker.Pick(aim)
		parallel.Each(len(contenders), func(i int) {
			c := contenders[i]
			c.removed, c.now = !excerpts[i].Stays, c.shortest
			if !c.removed && c.cuttable() > 0 && aim > 0 {
				c.now = c.cutTo(excerpts[i].Text)
			}
		})
		p.markGaps()
		switch spare := budget - p.tokens(); {
		case round == 0 && spare > aim/50:
			aim += spare * 3 / 4
		case spare >= 0 || aim <= 0:
			return
		default:
			aim += spare * caution
			caution *= 2
		}
	}
}

// withoutHopeless leaves out the removed pairs that stand behind many budgets' worth of weightier
// ones. They would not win their place back, and in a huge history weighing them takes most of the time.
func withoutHopeless(contenders []*choice, budget int) []*choice {
	const budgets, leastTokens = 5, 500_000
	ahead := 0
	return slices.DeleteFunc(contenders, func(c *choice) bool {
		isHopeless := c.removed && ahead > max(budgets*budget, leastTokens)
		ahead += c.callSize.tokens + c.Tokens
		return isHopeless
	})
}

// A fileLine is a line without its indentation, and the base name of its file.
type fileLine struct{ file, line string }

// findEdits returns the lines that edits have taken out of files, each with the age of the newest edit that did.
func (p *plan) findEdits() map[fileLine]int {
	replaced := map[fileLine]int{}
	for _, c := range p.pairs {
		if c.Activity.Kind != activity.Edit || c.Result.IsError {
			continue
		}
		added, removed := activity.Edited(c.Call.Input)
		for _, file := range c.Activity.Files {
			for line := range strings.Lines(removed) {
				replaced[fileLine{path.Base(file), strings.TrimSpace(line)}] = c.Age
			}
			for line := range strings.Lines(added) {
				delete(replaced, fileLine{path.Base(file), strings.TrimSpace(line)})
			}
		}
	}
	return replaced
}

// source describes a pair to the picker. A call that is removed so far has to win its place back.
func (c *choice) source(replaced map[fileLine]int, keepThreshold float64) excerpt.Source {
	// What has priority and was not kept whole competes like a result that is needed more.
	// Where calls do not compete, nothing else gets room before it, unless it is a report.
	boost := 1.0
	switch {
	case c.priority <= ordinary:
	case c.priority == report:
		boost = 2
	case !c.removed:
		boost = 1000
	default:
		boost = 8
	}
	s := excerpt.Source{
		Text:         c.found.body,
		Weight:       boost * (leastWeight + c.score.Result),
		WholeCost:    c.cuttable(),
		IsFile:       c.Activity.Kind == activity.Read && !slices.ContainsFunc(c.Activity.Files, isLog),
		IsCommand:    c.Activity.Kind == activity.Run,
		Failure:      c.failure,
		IsUnresolved: c.failure != nil && !c.isRetried,
		IsReplaced: func(line string) bool {
			return slices.ContainsFunc(c.Activity.Files, func(file string) bool {
				age, ok := replaced[fileLine{path.Base(file), line}]
				return ok && age < c.Age
			})
		},
	}
	if c.removed {
		added, _ := activity.Edited(c.Call.Input)
		s.Call = &excerpt.Call{
			Text:   added,
			Weight: c.score.Call + leastWeight,
			Cost:   c.leastTokens() + gapTokens,
			IsFile: c.Activity.Kind.Changes() && !c.Result.IsError,
		}
		// A call that shows nothing new is dead weight, unless the scorer says that the agent must remember it.
		if c.score.Call >= keepThreshold {
			const worthOfRemembering = 20
			s.Call.Worth = worthOfRemembering * float32(c.score.Call)
		}
	}
	if c.cuttable() == 0 {
		s.Text, s.Failure = "", nil
		if c.removed && !c.Activity.Kind.Changes() {
			s.Call.Text += c.found.body
		}
	}
	return s
}

// isLog tells the files that hold a program's output, which no edit will quote.
func isLog(file string) bool {
	return slices.Contains([]string{".log", ".out", ".output"}, path.Ext(file))
}

// saidTexts returns the words, the inputs and the uncut results of the transcript, oldest first.
func (p *plan) saidTexts() []excerpt.Said {
	isCut := map[*Part]bool{}
	for _, n := range p.notices {
		isCut[n.part] = n.isCut
	}
	var texts []excerpt.Said
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			switch c := p.byPart[part]; {
			case part.Type == TypeText && p.oldMarks[part] == nil:
				texts = append(texts, excerpt.Said{Text: part.Text, MayGo: isCut[part]})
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
