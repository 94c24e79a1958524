package compaction

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/internal/parallel"
	"github.com/tokenstamp/tokenstamp/internal/redact"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// decide compacts messages once. They and the options are valid.
func decide(ctx context.Context, messages []*Message, options Options) (*Result, error) {
	start := time.Now()
	p := newPlan(messages, options)
	scores, err := p.score(ctx)
	if err != nil {
		return nil, err
	}
	if budget, ok := p.budget(scores.Ranked); ok {
		p.fill(budget)
	} else {
		p.applyThreshold()
	}
	result := p.holdToMinimum(p.result())
	result.Stats.Milliseconds = time.Since(start).Milliseconds()
	return result, nil
}

// A plan is one compaction while it is being decided.
type plan struct {
	options  Options
	history  *History
	pairs    []*choice // one for each pair of the history
	old      []*choice // those that are not pinned
	byPart   map[*Part]*choice
	thinking []thought // the bound parts, in order
	before   size
	stats    Stats
	notes    []string

	calls    int // that the conversation has made, also those that an earlier compaction removed
	notices  []*notice
	oldMarks map[*Part]*oldMark // the marks of earlier compactions that stand where calls stood
	gaps     []*gap
	// toldAge is the age from which the marks no longer tell what a call did. It falls when room is short.
	toldAge int
}

func newPlan(messages []*Message, options Options) *plan {
	p := &plan{options: options, toldAge: math.MaxInt, byPart: map[*Part]*choice{}, oldMarks: map[*Part]*oldMark{}}
	p.history = &History{
		Messages: messages,
		Pairs:    findPairs(messages),
		Goal:     cmp.Or(options.Goal, findGoal(messages)),
		Focus:    options.Goal,
	}
	if doubtful := pin(p.history.Pairs, len(messages), options); doubtful > 0 {
		p.notes = append(p.notes, "left "+show.Plural(doubtful, "call")+" uncut, since neither id nor position tells which result answers which")
	}
	for _, pair := range p.history.Pairs {
		c := &choice{Pair: pair}
		p.pairs = append(p.pairs, c)
		if !pair.Pinned {
			p.old = append(p.old, c)
		}
		p.byPart[pair.Result] = c
		if pair.repeat == 0 {
			p.byPart[pair.Call] = c
		}
	}
	p.measure()
	for _, c := range p.old {
		c.readMarks(options.Archive)
	}
	parallel.Each(len(p.pairs), func(i int) { p.pairs[i].prepare(options.Archive) })
	p.lookBack()
	p.setPriorities()
	return p
}

// lookBack goes from the newest part to the oldest. It finds the notices and the marks of
// earlier compactions, the age of each pair, and which outcomes a later call has overtaken.
func (p *plan) lookBack() {
	age, later, isOurs := 0, &sequel{ran: map[string]bool{}}, p.toldLines()
	files := activity.Paths{}
	for _, c := range p.pairs {
		files.Add(c.Activity.Files...)
	}
	for at, m := range slices.Backward(p.history.Messages) {
		isOld := at > 0 && at < len(p.history.Messages)-p.options.PreserveRecent
		for _, part := range slices.Backward(m.Parts) {
			switch c := p.byPart[part]; {
			case c != nil && part == c.Call:
				c.Age = age
				c.inheritActions(isOurs, later)
				c.findActions(later, files)
				age += 1 + c.found.removal.calls
			case c != nil:
				c.Age = age // stands only for a later result of an asynchronous call
			case part.Type != TypeText || m.Role == RoleAssistant:
			case IsMark(part.Text):
				old := readOldMark(part, age, later)
				old.isPinned = part.Pinned || !isOld
				p.oldMarks[part] = old
				age += old.list.calls
			case isOld && !part.Pinned && activity.IsNotice(part.Text):
				if n := newNotice(part, age, p.options.Archive); n != nil {
					p.notices = append(p.notices, n)
				}
			}
		}
	}
	p.calls = age
}

// measure counts every part.
func (p *plan) measure() {
	var others []*Part
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			if p.byPart[part] == nil {
				others = append(others, part)
			}
		}
	}
	sizes := make([]size, len(others))
	parallel.Each(len(others), func(i int) { sizes[i] = others[i].size() })
	parallel.Each(len(p.pairs), func(i int) { p.pairs[i].measure() })
	for i, part := range others {
		p.before = p.before.plus(sizes[i])
		if part.isBound() {
			p.thinking = append(p.thinking, thought{part, sizes[i]})
		}
	}
	for _, c := range p.pairs {
		p.before = p.before.plus(c.callSize).plus(c.size)
	}
}

// tokens returns the size of the output as the plan now stands.
func (p *plan) tokens() int {
	total := p.before.tokens - sizeOfThoughts(p.staleThinking()).tokens
	for _, c := range p.old {
		total -= c.saved().tokens
	}
	for _, n := range p.notices {
		total -= n.saved().tokens
	}
	for _, g := range p.gaps {
		total += g.added.tokens
	}
	return total
}

func (p *plan) isRemoved(part *Part) bool {
	c := p.byPart[part]
	return c != nil && c.removed
}

// undo leaves every pair as it came.
func (p *plan) undo() {
	for _, c := range p.old {
		c.now, c.removed = c.whole(), false
	}
	for _, n := range p.notices {
		n.isCut = false
	}
	p.gaps = nil
}

// smallTokens is the size up to which a result is not cut for a budget: its mark would take most of what that saves.
const smallTokens = 60

// A choice is a pair and what is to become of it.
type choice struct {
	*Pair
	preview  string // of the input
	subject  string
	score    Score
	callSize size

	output  output // the result as it came
	size    size
	found   marked // its text
	cutMark mark   // what it says when cut: the mark that it has, else a new one
	failure *excerpt.Failure
	// isRetried says that a later call ran the same command, so that this one's outcome is not the latest.
	isRetried bool
	priority  priority
	actions   []action // what a mark says of it if it is removed
	inherited []action // from a mark that ends its result
	// shortest is the least that can be left of the result: its mark, under the status of a failure.
	shortest version

	now     version // as it will leave
	removed bool
}

// A version is a text for a result, and the size that the result has with it.
type version struct {
	marked
	size size
}

func (c *choice) measure() {
	c.preview = redact.Preview(c.Call.Input)
	c.subject = activity.Subject(c.Call.Input)
	if c.repeat == 0 {
		c.callSize = c.Call.size()
	}
	c.output = c.Result.readOutput()
	c.size = c.output.size()
	c.Text, c.Tokens = c.output.text, c.size.tokens
	c.Activity = activity.Of(c.Call.Name, c.Call.Input)
}

// readMarks is apart from prepare because an archive need not be safe for concurrent use.
func (c *choice) readMarks(archive Archive) {
	c.found = readMarks(c.Text, archive)
	c.now = c.whole()
	c.cutMark = c.found.cut
}

// prepare works out how far the result can be cut.
func (c *choice) prepare(archive Archive) {
	c.Activity = c.Activity.Given(cmp.Or(c.found.cut.original, c.Text), c.Result.IsError)
	if c.Pinned {
		return
	}
	if c.cutMark.line == "" {
		c.cutMark = newCutMark(c.found.body, archive)
	}
	c.failure = excerpt.FindFailure(c.found.body, c.Result.IsError, c.Activity.Kind == activity.Run || len(c.Activity.Commands) > 0 && c.Activity.Kind != activity.Read)
	c.shortest = c.whole()
	if c.Tokens > smallTokens {
		c.shortest = c.cutTo(c.failure.Status())
	}
}

func (c *choice) whole() version { return version{c.found, c.size} }

func (c *choice) with(text marked) version {
	if text == c.found {
		return c.whole()
	}
	return version{text, c.output.withText(text.String()).size()}
}

// cutTo returns the result with only body left of its text, or whole if that is no larger.
func (c *choice) cutTo(body string) version {
	if body == c.found.body {
		return c.whole()
	}
	if cut := c.with(marked{body, c.cutMark, c.found.removal}); cut.size.tokens < c.Tokens {
		return cut
	}
	return c.whole()
}

// cuttable returns the tokens that cutting the result can save.
func (c *choice) cuttable() int { return c.Tokens - c.shortest.size.tokens }

// leastTokens returns what the pair takes if it stays.
func (c *choice) leastTokens() int { return c.callSize.tokens + c.shortest.size.tokens }

func (c *choice) saved() size {
	if c.removed {
		return c.callSize.plus(c.size)
	}
	return c.size.minus(c.now.size)
}

func (c *choice) isCut() bool     { return c.now.body != c.found.body }
func (c *choice) isChanged() bool { return c.removed || c.now.marked != c.found }

// isRemovable is false for a result with an image too, so that no image leaves the context unseen.
func (c *choice) isRemovable() bool {
	return !c.Call.Required && !c.Result.Required && c.output.isAllText()
}

// worthCutting is how many characters a result must have beyond its head for a mark to pay.
const worthCutting = 120

// applyThreshold is save-token-jev's rule: keep the result, else keep its head, else remove the pair.
// Beyond that rule, a failure keeps its status and its cause.
func (p *plan) applyThreshold() {
	threshold, headChars := p.options.KeepThreshold, p.options.HeadChars
	for _, c := range p.old {
		switch {
		case c.score.Result >= threshold:
		case c.score.Call < threshold && c.isRemovable():
			c.removed = true
		case utf16Len(c.found.body) > headChars+worthCutting:
			body := head(c.found.body, headChars)
			if c.failure != nil {
				body = c.failure.Account(len(body))
			}
			if len(body) < len(c.found.body) {
				c.now = c.with(marked{body, c.cutMark, c.found.removal})
			}
		}
	}
	if slices.ContainsFunc(p.old, (*choice).isChanged) {
		p.markGaps()
	}
}
