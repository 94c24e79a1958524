package compaction

import (
	"github.com/tokenstamp/tokenstamp/compaction/activity"
	"github.com/tokenstamp/tokenstamp/compaction/internal/excerpt"
	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// smallTokens is the size up to which a result is not cut for a budget: its mark would take most of what that saves.
const smallTokens = 60

// A choice is a pair and what is to become of it.
type choice struct {
	*Pair
	age      int // how many pairs follow it
	activity activity.Activity
	preview  string // of the input
	subject  string
	score    Score
	callSize size

	output  output // the result as it came
	size    size
	found   marked // its text
	cutMark mark   // what it says when cut: the mark that it has, else a new one
	failure *excerpt.Failure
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
	c.callSize = c.Call.size()
	c.output = c.Result.readOutput()
	c.size = c.output.size()
	c.Text, c.Tokens = c.output.text, c.size.tokens
	c.activity = activity.Of(c.Call.Name, c.Call.Input).Given(c.Text, c.Result.IsError)
}

// readMarks is apart from prepare because an archive need not be safe for concurrent use.
func (c *choice) readMarks(archive Archive) {
	c.found = readMarks(c.Text, archive)
	c.now, c.cutMark = c.whole(), c.found.cut
}

// prepare works out how far the result can be cut.
func (c *choice) prepare(archive Archive) {
	if c.cutMark.line == "" {
		c.cutMark = newCutMark(c.found.body, archive)
	}
	c.failure = excerpt.FindFailure(c.found.body, c.Result.IsError, c.activity.Kind == activity.Run)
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
// Either way it says of removed calls what it says now.
func (c *choice) cutTo(body string) version {
	whole := c.with(marked{c.found.body, c.found.cut, c.now.removal})
	if body == c.found.body {
		return whole
	}
	if cut := c.with(marked{body, c.cutMark, c.now.removal}); cut.size.tokens < whole.size.tokens {
		return cut
	}
	return whole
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

// isRemovable is false for a result with an image too, which the archive cannot hold.
func (c *choice) isRemovable() bool {
	return !c.Call.Required && !c.Result.Required && c.output.isAllText()
}
