// Package excerpt picks the lines of many tool results that are worth the most for their tokens.
package excerpt

import (
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/parallel"
)

// A Source is a result to pick from.
type Source struct {
	Text      string
	Weight    float64  // scales the worth of its lines
	WholeCost int      // the tokens of keeping all of it, less those of the mark that it then needs no more
	IsFile    bool     // it shows a file, from which an edit may have to quote
	IsCommand bool     // it is what a command printed, which says how that went
	Failure   *Failure // if set, its status is in every excerpt at no cost, and its causes come first
	Call      *Call    // if set, the source stays only if ChooseCalls says so
}

// A Said is a text of the transcript that is not picked from.
type Said struct {
	Text string
	// MayGo is for the text of a Call. It tells what the work is about, but cannot be relied on to show anything.
	MayGo bool
}

// A Picker holds the lines of some sources, measured and valued.
type Picker struct {
	sources []source
	// facts has the worth of each name, and 1 for each line's text. It is 0 for what the transcript says anyway.
	facts []float32
	stays []bool // by source
}

type source struct {
	Source
	lines []line
	first int    // the first line after the host's wrapper, which is worth nothing
	names []fact // of all lines, in order

	call     *source // the lines of Call.Text
	isCall   bool
	presence float32 // of a call: its worth as a step of the story, whatever it holds
}

type line struct {
	span
	cost     int16 // in tokens, when the line above is shown
	opening  int16 // what it costs more after a gap
	text     fact
	namesEnd int32
	worth    float32 // without that of its names
}

// NewPicker prepares to pick from sources. Said is the rest of the transcript,
// oldest first, and focus is what the user asked to keep, if anything.
func NewPicker(sources []Source, said []Said, focus string) *Picker {
	p := &Picker{sources: make([]source, len(sources)), stays: make([]bool, len(sources))}
	parallel.Each(len(sources), func(i int) { p.sources[i] = measure(sources[i]) })
	index := newIndex(p.sources)
	topics := index.read(said)
	parallel.Each(len(sources), func(i int) { p.sources[i].value(index, topics) })
	p.favor(focus)
	p.facts = index.worths()
	for s, source := range sources {
		p.stays[s] = source.Call == nil
	}
	return p
}

// measure splits a source into lines and counts their tokens.
func measure(from Source) source {
	const gapCost = 2
	s := source{Source: from}
	if from.Failure == nil {
		s.lines = split(from.Text, dropLabels)
	} else {
		s.lines = slices.Clone(from.Failure.lines)
	}
	outputStart := wrapperEnd(from.Text)
	for i := range s.lines {
		l := &s.lines[i]
		if int(l.start) < outputStart {
			s.first = i + 1
		}
		// A blank line joins the token of the line break above it.
		if body := s.Text[l.body:l.end]; strings.TrimSpace(body) != "" {
			l.cost = int16(tokens.Count(body))
		}
		if i > 0 {
			l.opening = gapCost + int16(tokens.Count(s.Text[l.start:l.body]))
		}
	}
	if c := from.Call; c != nil {
		call := measure(Source{Text: c.Text, Weight: c.Weight, IsFile: c.IsFile})
		call.isCall, s.call = true, &call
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
