package compaction

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A gap is removed calls with nothing between them that stays. Each gap gets a mark where the calls stood,
// since a model that sees its words without their calls learns to report work that it never did:
//
//	assistant: Now let me apply the fix:
//	[changed auth.go]
//	[tool calls removed]
//	assistant: The tests pass, so I will commit.
//	[ran `git commit -m "Stop the prompt"`: b2a248a]
//	[14 earlier tool calls removed: tokenstamp recall 175046639049606]
//
// An id takes twice the tokens of a bare mark, so only some gaps have one. Its list also has the calls of the gaps before.
type gap struct {
	// end is the result after which the mark goes, or an earlier mark that it replaces.
	end      *Part
	contents []gone
	oldMarks []*oldMark // those among contents

	lines  []string // that tell actions
	list   mark     // if it has one
	listed []gone   // what a new list holds
	told   []string // the lines of all the gaps that it covers
	added  size     // by its mark, less the earlier ones that it replaces
}

// A gone is a removed pair, or an earlier mark that stands for some.
type gone struct {
	pair *choice
	old  *oldMark
}

// An oldMark is the mark of a gap that an earlier compaction left.
type oldMark struct {
	part     *Part
	size     size
	actions  []action
	list     mark // the zero mark if it is a bare one
	isPinned bool
}

func readOldMark(part *Part, age int, later *sequel) *oldMark {
	above, last := cutLastLine(part.Text)
	return &oldMark{part: part, size: part.size(), list: parseMark(last), actions: readActions(strings.Split(above, "\n"), age, later)}
}

// readActions leaves out the failures that were tried again, and adds the commands to the sequel.
func readActions(lines []string, age int, later *sequel) []action {
	var actions []action
	for _, line := range slices.Backward(lines) {
		a, ok := parseAction(line)
		if !ok {
			continue
		}
		commands := activity.CommandsOf(a.command)
		if a.outcome == ran && len(commands) > 0 {
			commands[0].Result = a.result
			a.result = later.latest(commands[0])
		}
		if isRetried := later.noteRun(commands); !isRetried || a.outcome == ran {
			a.age = age
			actions = append(actions, a)
		}
	}
	slices.Reverse(actions)
	return actions
}

// markGaps finds the gaps as the plan now stands, and words their marks.
func (p *plan) markGaps() {
	const listCalls = 12
	gaps := p.findGaps()
	last := len(gaps) - 1
	for last >= 0 && gaps[last].isOld() {
		last--
	}
	var unlisted []gone
	var told []string
	for i, g := range gaps {
		g.lines = actionLines(g.actions(), p.toldAge)
		if g.isOld() {
			g.list = g.oldMarks[0].list
		} else {
			unlisted = append(unlisted, g.contents...)
			told = append(told, g.lines...)
			hadList := slices.ContainsFunc(g.oldMarks, func(old *oldMark) bool { return old.list.calls > 0 })
			if calls := countCalls(unlisted); calls > 0 && (i == last || hadList || calls >= listCalls) {
				// All ids have the same size, so the list itself can wait until the plan is final.
				g.list = newRemovalMark(calls, "", p.options.Archive)
				g.listed, g.told = unlisted, told
				unlisted, told = nil, nil
			}
		}
		g.added = sizeOfText(g.text())
		for _, old := range g.oldMarks {
			g.added = g.added.minus(old.size)
		}
	}
	p.gaps = slices.DeleteFunc(gaps, func(g *gap) bool { return g.isOld() && g.text() == g.end.Text })
}

// findGaps ends a gap only where no call waits for its result, since providers refuse a text between the two.
func (p *plan) findGaps() []*gap {
	var gaps []*gap
	now, waiting := &gap{}, 0
	var thisTurn []gone // removed, while other calls still wait
	finish := func() {
		gaps = append(gaps, now)
		now = &gap{}
	}
	for _, m := range p.history.Messages {
		for _, part := range m.Parts {
			c, old := p.byPart[part], p.oldMarks[part]
			switch {
			case part.Type == TypeToolResult:
				if c != nil && c.repeat == 0 {
					waiting--
				}
				if p.isRemoved(part) {
					thisTurn = append(thisTurn, gone{pair: c})
				}
				if waiting == 0 {
					now.contents = append(now.contents, thisTurn...)
					now.end, thisTurn = part, nil
				}
			case old != nil && !old.isPinned && waiting == 0:
				now.contents = append(now.contents, gone{old: old})
				now.end = part
				now.oldMarks = append(now.oldMarks, old)
			case part.Type == TypeText, part.Type == TypeToolCall && !p.isRemoved(part):
				finish()
			}
			if c != nil && part == c.Call {
				waiting++
			}
		}
	}
	finish()
	return slices.DeleteFunc(gaps, func(g *gap) bool { return len(g.contents) == 0 })
}

// isOld reports whether a gap is just what an earlier compaction left.
func (g *gap) isOld() bool {
	return len(g.contents) == 1 && len(g.oldMarks) == 1 && g.end == g.oldMarks[0].part
}

func (g *gap) actions() []action {
	var actions []action
	for _, content := range g.contents {
		if content.pair != nil {
			actions = append(actions, content.pair.actions...)
			actions = append(actions, content.pair.inherited...)
		} else {
			actions = append(actions, content.old.actions...)
		}
	}
	return actions
}

func countCalls(contents []gone) (calls int) {
	for _, content := range contents {
		if content.pair != nil {
			calls += 1 + content.pair.found.removal.calls
		} else {
			calls += content.old.list.calls
		}
	}
	return calls
}

func (g *gap) text() string {
	return strings.Join(append(slices.Clip(g.lines), cmp.Or(g.list.line, bareRemoval)), "\n")
}

// toldHeading begins a list whose calls did something.
const toldHeading = "What these calls did:\n"

// writeList gives a gap's list its text: what the marks tell, then each call with its whole input, and the mark of its result.
func (g *gap) writeList(archive Archive) {
	if len(g.listed) == 0 {
		return
	}
	var list strings.Builder
	if len(g.told) > 0 {
		list.WriteString(toldHeading + strings.Join(g.told, "\n") + "\n\n")
	}
	for _, content := range g.listed {
		if c := content.pair; c != nil {
			fmt.Fprintf(&list, "%s %s\n%s\n\n", c.Call.Name, inputText(c.Call.Input), marked{"", c.cutMark, c.found.removal})
		} else if content.old.list.calls > 0 {
			fmt.Fprintf(&list, "%s\n\n", content.old.part.Text)
		}
	}
	g.list = newRemovalMark(g.list.calls, list.String(), archive)
}

// label names the changed files of a gap's list, so that a search for one finds it.
func (g *gap) label() string {
	const mostFiles = 12
	var files []string
	for _, content := range g.listed {
		if c := content.pair; c != nil && c.Activity.Kind.Changes() {
			for _, file := range c.Activity.Files {
				files = append(files, path.Base(file))
			}
		}
	}
	return strings.TrimSuffix("removed tool calls: "+redact.Line(strings.Join(newest(files, mostFiles), ", ")), ": ")
}

// limitActions has the marks tell only as many of the newest actions as fit into their share of the room.
func (p *plan) limitActions(budget int) {
	// They may take a third of the room, and all of a very small one.
	const share, always = 3, 300
	sizeWith := func(toldAge int) int {
		p.toldAge = toldAge
		p.markGaps()
		return p.tokens()
	}
	oldest := p.calls + 1
	bare := sizeWith(0)
	most := bare + max((budget-bare)/share, min(budget-bare, always))
	if bare > budget { // it is missed anyway, perhaps only while a large result is pinned
		most = bare + max(budget/10, always)
	}
	if sizeWith(oldest) > most {
		sizeWith(sort.Search(oldest, func(age int) bool { return sizeWith(age+1) > most }))
	}
}
