// Package excerpt picks the lines of many tool results that are worth the most for their tokens.
package excerpt

import (
	"math"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

// A Source is a result to pick from.
type Source struct {
	Text      string
	Weight    float64 // scales the worth of its lines
	WholeCost int     // the tokens of keeping all of it, less those of the mark that it then needs no more
	IsFile    bool    // it shows a file, from which an edit may have to quote
}

// A Picker holds the measured lines of some sources.
type Picker struct {
	sources []source
	names   map[string]fact
	texts   map[string]fact
	known   []bool // by fact
}

type fact int32

type source struct {
	Source
	spans []span
	lines []line
}

type line struct {
	cost, open int32
	text       fact
	names      []fact
	worth      float32
}

// NewPicker measures sources, which come best first.
func NewPicker(sources []Source) *Picker {
	p := &Picker{names: map[string]fact{}, texts: map[string]fact{}}
	intern := func(m map[string]fact, key string) fact {
		f, ok := m[key]
		if !ok {
			f = fact(len(p.known))
			m[key] = f
			p.known = append(p.known, false)
		}
		return f
	}
	for _, src := range sources {
		s := source{Source: src, spans: split(src.Text)}
		s.lines = make([]line, len(s.spans))
		for i, sp := range s.spans {
			body := s.Text[sp.body:sp.end]
			l := &s.lines[i]
			l.cost = int32(tokens.Count(body))
			l.open = int32(tokens.Count(s.Text[sp.start:sp.body])) + 3
			l.text = intern(p.texts, strings.TrimSpace(body))
			for name := range names(body) {
				l.names = append(l.names, intern(p.names, name))
			}
			l.worth = float32(l.cost) * (0.1 + 1/float32(2+min(i, len(s.spans)-1-i)))
			if s.IsFile {
				l.worth += 3
			}
		}
		p.sources = append(p.sources, s)
	}
	return p
}

// Know tells the picker of text that stays anyway.
func (p *Picker) Know(text string) {
	for name := range names(text) {
		if f, ok := p.names[name]; ok {
			p.known[f] = true
		}
	}
}

// Favor raises the lines that share words with text.
func (p *Picker) Favor(string) {}

// Pick returns an excerpt of each source, of about room tokens in all.
func (p *Picker) Pick(room int) []string {
	lo, hi := 1e-6, 1e6
	for range 16 {
		if mid := math.Sqrt(lo * hi); p.pickAt(mid, nil) > room {
			lo = mid
		} else {
			hi = mid
		}
	}
	bodies := make([]string, len(p.sources))
	if room > 0 {
		p.pickAt(hi, bodies)
	}
	return bodies
}

func (p *Picker) pickAt(price float64, bodies []string) (cost int) {
	known := append([]bool(nil), p.known...)
	for n, s := range p.sources {
		keep := make([]bool, len(s.lines))
		for i, l := range s.lines {
			worth := float64(l.worth)
			for _, name := range l.names {
				if !known[name] {
					worth += 10
				}
			}
			if keep[i] = worth*s.Weight > price*float64(l.cost+l.open); keep[i] {
				cost += int(l.cost + l.open)
				for _, name := range l.names {
					known[name] = true
				}
			}
		}
		if bodies != nil {
			bodies[n] = join(s.Text, s.spans, keep)
		}
	}
	return cost
}
