package usage

import (
	"cmp"
	"iter"
	"math"
)

// requests yields the steps whose request was sent the log's own context, and was billed for it.
func (d *digest) requests() iter.Seq[*step] {
	return func(yield func(*step) bool) {
		for i := range d.Steps {
			if s := &d.Steps[i]; s.isOwnRequest() && !yield(s) {
				return
			}
		}
	}
}

func (s *step) isOwnRequest() bool { return !s.Aside && s.Billed.Sent() > 0 }

// A contents follows what the requests of one log were sent.
type contents struct {
	*digest
	byLabel []int // in cl100k_base
	history int   // all of those but the listed skills
	// startup is what each request holds besides the history, in the model's tokens. No log shows all of it,
	// so it is the first request less the history then, and never more than the smallest request.
	startup  float64
	smallest float64
}

func newContents(d *digest) *contents {
	c := &contents{digest: d, byLabel: make([]int, len(d.Labels)), startup: -1, smallest: math.Inf(1)}
	for s := range d.requests() {
		c.smallest = min(c.smallest, float64(s.Billed.Sent()))
	}
	return c
}

// advance moves on to a step.
func (c *contents) advance(s *step) {
	if s.Compacted {
		for i, l := range c.Labels {
			if l.Kind != kindListedSkill {
				c.byLabel[i] = 0
			}
		}
		c.history = 0
	}
	for _, a := range s.Added {
		if c.Labels[a.Label].Kind == kindListedSkill {
			c.byLabel[a.Label] = int(a.Tokens)
		} else {
			c.byLabel[a.Label] += int(a.Tokens)
			c.history += int(a.Tokens)
		}
	}
}

// scales returns how many of a request's billed tokens one of ours stands for, in the listing and in the history.
// Both are the model's ratio, unless the bill has no room for that: the host may have cleared old results.
func (c *contents) scales(s *step, ratios map[string]Ratio) (listing, history float64) {
	ratio, sent := cmp.Or(ratios[c.Models[s.Model]].Value, 1), float64(s.Billed.Sent())
	if c.startup < 0 {
		c.startup = min(max(sent-ratio*float64(c.history), 0), c.smallest)
	}
	return ratio, min(ratio, (sent-c.startup)/float64(max(c.history, 1)))
}
