package skill

import (
	"bytes"
	"net/url"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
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
// It reads 2 KiB of a line and 1,000 lines of a paragraph, and nothing of a body over 1 MiB.
func (s *Skill) Outline() Outline {
	var outline Outline
	if len(s.text(s.Body())) > maxOutlineBody {
		return outline
	}
	body := s.markdown()
	document := newParser().Parse(text.NewReader(body))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Heading:
			if entering && node.Parent() == document && node.Lines().Len() > 0 {
				title := node.Lines().At(0)
				outline.Sections = append(outline.Sections, Section{
					Heading: lineAround(s.Source, s.front.body+title.Start).Span,
					Title:   string(bytes.TrimSpace(title.Value(body))),
					Level:   node.Level,
				})
			}
		case *ast.Link:
			if path := relativePath(string(node.Destination)); entering && path != "" {
				outline.Links = append(outline.Links, Link{s.front.body + linkEnd(body, node), path})
			}
		}
		return ast.WalkContinue, nil
	})
	s.measure(outline.Sections)
	return outline
}

// newParser leaves out the inline syntax that has no bearing on links, such as emphasis.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(parser.DefaultBlockParsers()...),
		parser.WithParagraphTransformers(util.Prioritized(paragraphCutter{}, 1)),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2)),
	)
}

// A paragraphCutter shortens a paragraph to maxParagraphLines, and then reads its link definitions.
type paragraphCutter struct{}

func (paragraphCutter) Transform(paragraph *ast.Paragraph, reader text.Reader, context parser.Context) {
	paragraph.Lines().SetSliced(0, min(paragraph.Lines().Len(), maxParagraphLines))
	parser.LinkReferenceParagraphTransformer.Transform(paragraph, reader, context)
}

// markdown returns the body with spaces for the ends of long lines, and with each
// lone CR as LF, which goldmark needs. Offsets do not move.
func (s *Skill) markdown() []byte {
	source := s.text(s.Body())
	body := []byte(source)
	for l := range lines(source, Span{0, len(source)}) {
		for i := l.Start + maxOutlineLine; i < l.End; i++ {
			body[i] = ' '
		}
		if l.eol == "\r" {
			body[l.End] = '\n'
		}
	}
	return body
}

// measure counts each stretch between two headings once, and adds it to the sections that hold it.
func (s *Skill) measure(sections []Section) {
	var open []*Section
	for i := range sections {
		section, end := &sections[i], len(s.Source)
		if i+1 < len(sections) {
			end = sections[i+1].Heading.Start
		}
		section.Own = Count(s.Source[section.Heading.Start:end])
		for len(open) > 0 && open[len(open)-1].Level >= section.Level {
			open = open[:len(open)-1]
		}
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

// linkEnd finds the end of a link, since goldmark records only where things start.
func linkEnd(body []byte, link *ast.Link) int {
	end := closing(body, link.Pos(), '[', ']')
	if bytes.HasPrefix(body[end:], []byte("(")) {
		return closing(body, end, '(', ')')
	}
	if bytes.HasPrefix(body[end:], []byte("[")) {
		return closing(body, end, '[', ']')
	}
	return end
}

// closing returns the offset after the bracket that closes the one at start.
// If none does nearby, it returns start.
func closing(body []byte, start int, left, right byte) int {
	const reach = 2048
	depth := 0
	for i := start; i < min(len(body), start+reach); i++ {
		switch body[i] {
		case '\\':
			i++
		case left:
			depth++
		case right:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return start
}
