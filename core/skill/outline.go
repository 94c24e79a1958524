package skill

import (
	"bytes"
	"math"
	"net/url"
	"slices"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// The Markdown parser takes up to 400 bytes of memory for each one that it reads, and time
// that can grow with the square of the length of a line or a paragraph.
const (
	maxOutlineBody    = 1 << 20
	maxOutlineLine    = 2 << 10
	maxParagraphLines = 1000
)

// An Outline is the Markdown structure of a skill's body.
type Outline struct {
	Sections []Section
	Links    []Link
}

// A Section runs from a heading to the next of the same or a higher level.
type Section struct {
	Heading Span // the heading's line
	Title   string
	Level   int
	Tokens  int // with its subsections
	Own     int // without them
}

// A Link is a Markdown link to a relative path.
type Link struct {
	End  int    // the offset just after it
	Path string // with slashes, and without a query or fragment
}

// Outline parses the body as CommonMark, so nothing in a code block is a heading or a link.
// It reads 2 KiB of a line, 1,000 lines of a paragraph and 20 levels of a list, and nothing
// of a body over 1 MiB.
func (s *Skill) Outline() Outline {
	return new(Outliner).Outline(s)
}

// outlineOf outlines a span of the source that begins outside any block. Its sections have no
// counts yet. It also reports whether the span defines the target of a link, as "[label]: path" does.
func (s *Skill) outlineOf(span Span) (outline Outline, definesLinks bool) {
	read := excerptOf(s.Source, span)
	tree := markdown.Parse(read.text, markdown.Limits{Lines: maxParagraphLines, Brackets: math.MaxInt})
	for node := range markdown.Nodes(tree.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			if node.Parent() == tree.Node && node.Lines().Len() > 0 {
				title := node.Lines().At(0)
				outline.Sections = append(outline.Sections, Section{
					Heading: lineAround(s.Source, read.sourceOffset(title.Start)).Span,
					Title:   string(bytes.TrimSpace(title.Value(read.text))),
					Level:   node.Level,
				})
			}
		case *ast.Link:
			if path := relativePath(string(node.Destination)); path != "" {
				lastByte := read.sourceOffset(tree.Tails[node].Stop - 1)
				outline.Links = append(outline.Links, Link{lastByte + 1, path})
			}
		case *ast.LinkReferenceDefinition:
			definesLinks = true
		}
	}
	return outline, definesLinks
}

// countOwn counts each stretch between two headings. The last one ends at end.
func (s *Skill) countOwn(sections []Section, end int) {
	for i := range slices.Backward(sections) {
		start := sections[i].Heading.Start
		sections[i].Own, end = s.count(Span{start, end}), start
	}
}

// addUp gives each section its own tokens and those of its subsections.
func addUp(sections []Section) {
	var open []*Section
	for i := range sections {
		section := &sections[i]
		for len(open) > 0 && open[len(open)-1].Level >= section.Level {
			open = open[:len(open)-1]
		}
		section.Tokens = 0
		open = append(open, section)
		for _, holder := range open {
			holder.Tokens += section.Own
		}
	}
}

func relativePath(destination string) string {
	u, err := url.Parse(destination)
	if err != nil || u.Scheme != "" || u.Host != "" || strings.HasPrefix(u.Path, "/") {
		return ""
	}
	return u.Path
}

// An excerpt is what the Markdown parser gets of a source. It leaves out the ends of long lines
// and all but the first of a run of blank lines, and has LF for a lone CR, which goldmark needs.
type excerpt struct {
	text   []byte
	pieces []piece // in order
}

// A piece is a stretch of the source that an excerpt has whole.
type piece struct{ inExcerpt, inSource int }

func excerptOf(source string, span Span) excerpt {
	e := excerpt{pieces: []piece{{0, span.Start}}}
	next := span.Start // where the last piece ends in the source
	add := func(at int, text string) {
		if at != next {
			e.pieces = append(e.pieces, piece{len(e.text), at})
		}
		e.text, next = append(e.text, text...), at+len(text)
	}
	afterBlank := false
	for l := range lines(source, span) {
		isBlank := l.content() == ""
		if isBlank && afterBlank {
			continue
		}
		afterBlank = isBlank
		add(l.Start, l.text[:min(len(l.text), maxOutlineLine)])
		if l.eol == "\r" {
			l.eol = "\n"
		}
		add(l.End, l.eol)
	}
	return e
}

// sourceOffset returns where a byte of the excerpt stands in the source.
func (e excerpt) sourceOffset(offset int) int {
	after := sort.Search(len(e.pieces), func(i int) bool { return e.pieces[i].inExcerpt > offset })
	p := e.pieces[max(after-1, 0)]
	return p.inSource + offset - p.inExcerpt
}

// An Outliner outlines one version of a file after another, as an editor needs while someone
// types. It parses only the sections that changed. The zero value is ready to use.
type Outliner struct {
	skill   *Skill // the last version
	outline Outline
	// definesLinks is true if a link's target may stand in another section than the link.
	definesLinks bool
}

// Outline returns what s.Outline does. The result is the Outliner's, and must not be changed.
func (o *Outliner) Outline(s *Skill) Outline {
	if len(s.text(s.Body())) > maxOutlineBody {
		return Outline{}
	}
	if s == o.skill {
		return o.outline
	}
	if outline, ok := o.patched(s); ok {
		o.outline = outline
	} else {
		o.outline, o.definesLinks = s.outlineOf(s.Body())
		s.countOwn(o.outline.Sections, len(s.Source))
	}
	o.skill = s
	addUp(o.outline.Sections)
	return o.outline
}

// patched parses s between the two headings around its change, and takes the rest from
// the last version. It reports false if the change may reach further than that.
func (o *Outliner) patched(s *Skill) (Outline, bool) {
	last := o.skill
	if last == nil || o.definesLinks {
		return Outline{}, false
	}
	sameStart, sameEnd := commonEnds(last.text(last.Body()), s.text(s.Body()))
	span, next := o.around(Span{last.front.body + sameStart, len(last.Source) - sameEnd})
	startMoved, endMoved := s.front.body-last.front.body, len(s.Source)-len(last.Source)

	middle, definesLinks := s.outlineOf(Span{span.Start + startMoved, next.End + endMoved})
	if next.Start < next.End {
		// The next heading is one no longer if, say, the change opened a code block.
		n := len(middle.Sections)
		if n == 0 || middle.Sections[n-1].Heading.Start != next.Start+endMoved {
			return Outline{}, false
		}
		middle = middle.part(Span{0, next.Start + endMoved}, 0)
	}
	s.countOwn(middle.Sections, span.End+endMoved)
	before := o.outline.part(Span{0, span.Start}, startMoved)
	after := o.outline.part(Span{span.End, len(last.Source)}, endMoved)
	return Outline{
		Sections: slices.Concat(before.Sections, middle.Sections, after.Sections),
		Links:    slices.Concat(before.Links, middle.Links, after.Links),
	}, !definesLinks
}

// around widens a span of the last version to the nearest untouched "#" headings, before which
// every block has ended. It also returns the line of the heading that follows, which may be empty.
func (o *Outliner) around(changed Span) (span, next Span) {
	span = o.skill.Body()
	for _, section := range o.outline.Sections {
		if !strings.HasPrefix(o.skill.text(section.Heading), strings.Repeat("#", section.Level)+" ") {
			continue
		}
		if section.Heading.End < changed.Start {
			span.Start = section.Heading.Start
		} else if section.Heading.Start > changed.End {
			return Span{span.Start, section.Heading.Start}, section.Heading
		}
	}
	return span, Span{span.End, span.End}
}

// part returns the sections and links in a span, moved by some bytes.
func (o Outline) part(span Span, moved int) Outline {
	var part Outline
	for _, section := range o.Sections {
		if at := section.Heading; span.Start <= at.Start && at.Start < span.End {
			section.Heading = Span{at.Start + moved, at.End + moved}
			part.Sections = append(part.Sections, section)
		}
	}
	for _, link := range o.Links {
		if span.Start < link.End && link.End <= span.End {
			part.Links = append(part.Links, Link{link.End + moved, link.Path})
		}
	}
	return part
}

// commonEnds returns how many bytes two texts share at their start, and then at their end.
func commonEnds(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	// Comparing a block at once is many times as fast as a loop over its bytes.
	for _, step := range []int{256, 1} {
		for start+step <= shorter && a[start:start+step] == b[start:start+step] {
			start += step
		}
	}
	for _, step := range []int{256, 1} {
		for start+end+step <= shorter && a[len(a)-end-step:len(a)-end] == b[len(b)-end-step:len(b)-end] {
			end += step
		}
	}
	return start, end
}
