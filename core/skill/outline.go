package skill

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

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
	source, context := read.text, parser.NewContext()
	document := newParser().Parse(text.NewReader(source), parser.WithContext(context))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Heading:
			if entering && node.Parent() == document && node.Lines().Len() > 0 {
				title := node.Lines().At(0)
				outline.Sections = append(outline.Sections, Section{
					Heading: lineAround(s.Source, read.sourceOffset(title.Start)).Span,
					Title:   string(bytes.TrimSpace(title.Value(source))),
					Level:   node.Level,
				})
			}
		case *ast.Link:
			if path := relativePath(string(node.Destination)); entering && path != "" {
				lastByte := read.sourceOffset(linkEnd(source, node) - 1)
				outline.Links = append(outline.Links, Link{lastByte + 1, path})
			}
		}
		return ast.WalkContinue, nil
	})
	return outline, len(context.References()) > 0
}

// newParser leaves out the inline syntax that has no bearing on links, such as emphasis.
func newParser() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(markdown.BlockParsers()...),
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
