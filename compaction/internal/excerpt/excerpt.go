// Package excerpt picks the lines of many tool results that are worth the most for their tokens.
package excerpt

import (
	"strings"

	"github.com/tokenstamp/tokenstamp/compaction/internal/parallel"
	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// A Source is a result to pick from.
type Source struct {
	Text      string
	Weight    float64 // scales the worth of its lines
	WholeCost int     // the tokens of keeping all of it, less those of the mark that it then needs no more
	IsFile    bool    // it shows a file, from which an edit may have to quote
	IsCommand bool    // it is what a command printed, which says how that went
}

// A Picker holds the lines of some sources, measured and valued.
type Picker struct {
	sources []source
	// facts has the worth of each name, and 1 for each line's text. It is 0 for what the transcript says anyway.
	facts []float32
}

type source struct {
	Source
	lines []line
	names []fact // of all lines, in order
}

type line struct {
	span
	cost     int16 // in tokens, when the line above is shown
	opening  int16 // what it costs more after a gap
	text     fact
	namesEnd int32
	worth    float32 // without that of its names
}

// NewPicker prepares to pick from sources. Kept is what the transcript says anyway,
// oldest first, and focus is what the user asked to keep, if anything.
func NewPicker(sources []Source, kept []string, focus string) *Picker {
	p := &Picker{sources: make([]source, len(sources))}
	parallel.Each(len(sources), func(i int) { p.sources[i] = measure(sources[i]) })
	index := newIndex(p.sources)
	topics := index.read(kept)
	parallel.Each(len(sources), func(i int) { p.sources[i].value(index, topics) })
	p.favor(focus)
	p.facts = index.worths()
	return p
}

// measure splits a source into lines and counts their tokens.
func measure(from Source) source {
	const gapCost = 2
	s := source{Source: from, lines: split(from.Text)}
	for i := range s.lines {
		l := &s.lines[i]
		// A blank line joins the token of the line break above it.
		if body := s.Text[l.body:l.end]; strings.TrimSpace(body) != "" {
			l.cost = int16(tokens.Count(body))
		}
		if i > 0 {
			l.opening = gapCost + int16(tokens.Count(s.Text[l.start:l.body]))
		}
	}
	return s
}

func (s *source) textOf(i int) string { return s.Text[s.lines[i].start:s.lines[i].end] }

func (s *source) namesOf(i int) []fact {
	if i == 0 {
		return s.names[:s.lines[0].namesEnd]
	}
	return s.names[s.lines[i-1].namesEnd:s.lines[i].namesEnd]
}
