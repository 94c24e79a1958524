package startup

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const (
	// minRepeatTokens leaves out headings and stock phrases, which a link would not shorten.
	minRepeatTokens = 20
	openingChars    = 70
)

// Repeats is the text that stands in several files, the most wasteful first.
type Repeats struct {
	Files   int       `json:"files"`
	Tokens  int       `json:"tokens"` // of all the files
	Wasted  int       `json:"wasted"`
	Repeats []*Repeat `json:"repeats"`
	// LeftOut has a sentence for each way in which the project leads to a file outside itself.
	LeftOut []string `json:"leftOut,omitempty"`

	all bool
}

// A Repeat is a paragraph, or several that follow each other wherever they stand.
type Repeat struct {
	Opening    string  `json:"opening"`
	Paragraphs int     `json:"paragraphs"`
	Tokens     int     `json:"tokens"` // of one copy
	Wasted     int     `json:"wasted"` // the tokens of all copies but one
	Places     []Place `json:"places"` // the first in each file
}

// A Place is where a repeat begins.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// A paragraph is one text with all its places. Only one that repeats keeps its text, so memory stays small.
type paragraph struct {
	text   string
	places []Place
	// follows is the paragraph that stands before this one in every place, if there is one.
	follows *paragraph
	repeat  *Repeat
}

// FindRepeats looks through the files of the report, and the project's other skills.
func (v View) FindRepeats() *Repeats {
	found := &Repeats{Repeats: []*Repeat{}, all: v.All}
	isSkipped := map[string]bool{}
	for _, h := range v.Hosts {
		for _, item := range h.Items {
			// A prompt or a sub-agent can stand in a file of settings, beside keys.
			if slices.Contains([]string{".toml", ".json", ".jsonc"}, filepath.Ext(item.File)) {
				isSkipped[item.File] = true
			}
			if item.IsForeign {
				isSkipped[item.File] = true
				found.LeftOut = append(found.LeftOut, v.short(item.Path)+" lies outside the root, so it was not compared")
			}
		}
		for _, problem := range h.Problems {
			if problem.isOutside {
				found.LeftOut = append(found.LeftOut, v.short(problem.Path)+" "+problem.Message)
			}
		}
	}
	slices.Sort(found.LeftOut)
	found.LeftOut = slices.Compact(found.LeftOut)

	list := slices.DeleteFunc(slices.Concat(v.Files(), v.elsewhere), func(file string) bool { return isSkipped[file] })
	slices.Sort(list)
	index := paragraphIndex{seed: maphash.MakeSeed(), byHash: map[uint64]*paragraph{}}
	for _, file := range slices.Compact(list) {
		data, err := files.ReadDecoded(file, skill.MaxSize)
		if err != nil {
			continue // check and the report itself name such a file
		}
		found.Files++
		found.Tokens += skill.Count(string(data))
		index.add(v.short(file), string(data))
	}
	for _, repeat := range index.repeats() {
		if repeat.Tokens >= minRepeatTokens {
			repeat.Wasted = repeat.Tokens * (len(repeat.Places) - 1)
			found.Wasted += repeat.Wasted
			found.Repeats = append(found.Repeats, repeat)
		}
	}
	slices.SortStableFunc(found.Repeats, func(a, b *Repeat) int { return cmp.Compare(b.Wasted, a.Wasted) })
	return found
}

type paragraphIndex struct {
	seed    maphash.Seed
	byHash  map[uint64]*paragraph
	ordered []*paragraph // as first seen
}

// add splits a file at its blank lines and at the end of its frontmatter.
// Paragraphs are equal however they are wrapped or indented.
func (x *paragraphIndex) add(path, text string) {
	var previous *paragraph
	var words []string
	start, offset, number, firstLine := 0, 0, 0, 0
	for line := range strings.Lines(text + "\n\n") {
		number++
		if len(words) == 0 {
			start, firstLine = offset, number
		}
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed != "---" {
			words = slices.AppendSeq(words, strings.FieldsSeq(line))
		} else if len(words) > 0 {
			hash := maphash.String(x.seed, strings.Join(words, " "))
			previous = x.note(hash, text[start:min(offset, len(text))], Place{path, firstLine}, previous)
			words = words[:0]
		}
		offset += len(line)
	}
}

func (x *paragraphIndex) note(hash uint64, text string, place Place, previous *paragraph) *paragraph {
	p := x.byHash[hash]
	switch {
	case p == nil:
		p = &paragraph{places: []Place{place}, follows: previous}
		x.byHash[hash], x.ordered = p, append(x.ordered, p)
	case p.places[len(p.places)-1].Path != place.Path:
		p.places = append(p.places, place)
		if p.text == "" {
			p.text = strings.Clone(text)
		}
		if p.follows != previous {
			p.follows = nil
		}
	}
	return p
}

// repeats joins each paragraph to the one before it, if the two are always together.
func (x *paragraphIndex) repeats() []*Repeat {
	var repeats []*Repeat
	for _, p := range x.ordered {
		if len(p.places) < 2 {
			continue
		}
		if p.follows != nil && len(p.follows.places) == len(p.places) {
			p.repeat = p.follows.repeat
		} else {
			p.repeat = &Repeat{Opening: opening(p.text), Places: p.places}
			repeats = append(repeats, p.repeat)
		}
		p.repeat.Paragraphs++
		p.repeat.Tokens += skill.Count(p.text)
	}
	return repeats
}

func opening(text string) string {
	chars := []rune(strings.Join(strings.Fields(text), " "))
	if len(chars) > openingChars {
		return string(chars[:openingChars-1]) + "…"
	}
	return string(chars)
}

const repeatsShown = 8

// JSON writes every repeat with all its places.
func (r *Repeats) JSON(w io.Writer) error { return rawjson.Write(w, r) }

// Text writes the repeats for a terminal.
func (r *Repeats) Text(w io.Writer) error {
	var page show.Page
	page.Section().Line(r.summary())
	shown, more := firstOf(r.all, r.Repeats, repeatsShown)
	for _, repeat := range shown {
		const indent = "           "
		size := show.Plural(repeat.Tokens, "token") + " in " + show.Plural(len(repeat.Places), "file")
		s := page.Section()
		s.Line(fmt.Sprintf("%9s  ", show.Comma(repeat.Wasted)), repeat.Opening)
		if !r.all {
			s.Line(indent, size, ", such as ", repeat.Places[0])
			continue
		}
		s.Line(indent, size, ":")
		for _, place := range repeat.Places {
			s.Detail(indent, place)
		}
	}
	if more > 0 {
		page.Section().Line(more, " smaller ones; --all shows them, and every place.")
	}
	addProblems(page.Section(), r.all, "Left out: ", r.LeftOut, ".")
	return page.WriteText(w)
}

// Markdown writes every repeat as a row of a table.
func (r *Repeats) Markdown(w io.Writer) error {
	page := show.Page{Title: "Repeated text"}
	s := page.Section()
	s.Line(r.summary())
	table := s.Table(show.Right("Wasted"), show.Right("Tokens"), show.Right("Files"), "Begins with", "First place")
	for _, repeat := range r.Repeats {
		table.Row(repeat.Wasted, repeat.Tokens, len(repeat.Places), repeat.Opening, repeat.Places[0])
	}
	addProblems(page.Section(), true, "Left out: ", r.LeftOut, ".")
	return page.WriteMarkdown(w)
}

func (r *Repeats) summary() string {
	if len(r.Repeats) == 0 {
		return fmt.Sprintf("No text of %d tokens or more is repeated in %s.", minRepeatTokens, show.Plural(r.Files, "file"))
	}
	return fmt.Sprintf("Repeated text wastes %s of %s in %s (%.0f%%).",
		show.Comma(r.Wasted), show.Plural(r.Tokens, "token"), show.Plural(r.Files, "file"), 100*float64(r.Wasted)/float64(r.Tokens))
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.Path, p.Line) }
