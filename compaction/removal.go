package compaction

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/redact"
)

// A removal is some removed pairs, and the note that stands for them.
type removal struct {
	note    mark
	carrier *choice // the result that ends with the note, or nil if there is none to
	label   string  // for the stored list of the pairs
}

// noteRemovals makes results that stay say which calls are gone, since a model that sees its words
// without their calls learns to report work it never did. A note goes on the next result that
// isFit, and after the last such, on the nearest that can take one.
func (p *plan) noteRemovals(isFit func(*choice) bool) {
	for _, r := range p.removals {
		if c := r.carrier; c != nil {
			c.now = c.with(marked{c.now.body, c.now.cut, c.found.removal})
		}
	}
	p.removals = nil

	var carriers, spare []*choice
	for _, c := range p.old {
		switch {
		case c.removed || !c.output.takesText():
		case isFit(c):
			carriers = append(carriers, c)
		case p.stats.Budget > 0:
			spare = append(spare, c)
		}
	}
	if len(carriers) == 0 {
		carriers = spare[max(len(spare)-1, 0):]
	}

	var gone []*choice
	for _, c := range p.old {
		if c.removed {
			gone = append(gone, c)
		} else if len(carriers) > 1 && c == carriers[0] {
			p.note(gone, c)
			gone, carriers = nil, carriers[1:]
		}
	}
	if len(carriers) == 0 {
		p.note(gone, nil)
	} else {
		p.note(gone, carriers[0])
	}
}

// isLong tells the results that take a note first. Small ones and guidance are better left as they are.
func (c *choice) isLong() bool {
	return c.isCut() || c.found.cut.line != "" || c.found.removal.line != ""
}

// note lists pairs, and has carrier say that they are gone. An earlier note of the carrier becomes part of the new one.
func (p *plan) note(gone []*choice, carrier *choice) {
	if len(gone) == 0 {
		return
	}
	var list strings.Builder
	var done deeds
	if carrier != nil && carrier.found.removal.line != "" {
		done.addNote(carrier.found.removal)
		fmt.Fprintf(&list, "%s\n\n", carrier.found.removal)
	}
	for _, c := range gone {
		done.addNote(c.found.removal)
		done.add(c)
		fmt.Fprintf(&list, "%s %s\n%s\n\n", c.Call.Name, inputText(c.Call.Input), marked{"", c.cutMark, c.found.removal})
	}
	r := removal{newRemovalMark(done, list.String(), p.options.Archive), carrier, removalLabel(gone)}
	if carrier != nil {
		carrier.now = carrier.with(marked{carrier.now.body, carrier.now.cut, r.note})
	}
	p.removals = append(p.removals, r)
}

// removalLabel names the files of some pairs, so that a search for one finds their list.
func removalLabel(gone []*choice) string {
	const mostFiles = 12
	var files []string
	for _, c := range gone {
		for _, file := range c.activity.Files {
			if c.activity.Kind.Changes() && len(files) < mostFiles && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return strings.TrimSuffix("removed tool calls: "+redact.Line(strings.Join(files, ", ")), ": ")
}

func (p *plan) undoRemovals() {
	for _, c := range p.old {
		c.removed = false
	}
	p.removals = nil
}
