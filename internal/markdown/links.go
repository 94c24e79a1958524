package markdown

import (
	"bytes"
	"html"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The limits of ReadLinks, for one paragraph. A table is one paragraph too.
const (
	maxLinkedLines = 2000
	maxLinkedMarks = 5000
)

// Links is all in a text that leads somewhere or can be led to. Each list is in the order of the text.
type Links struct {
	Addresses   []Address
	References  []Reference
	Definitions []Definition
	Anchors     []Anchor
	// Dividers are the starts of the rules, comments and bare anchors that are blocks of their own.
	Dividers []int
}

// An Address is where a link, an image, a definition or an HTML tag leads, exactly as it is written.
type Address struct {
	Start int
	Text  string
}

// A Reference is a link that takes its address from a definition, as [text][label] does.
type Reference struct {
	At    int
	Label string // in the form in which labels are compared
}

// A Definition is a line such as [label]: address "title".
type Definition struct {
	Reference
	Written, Address, Title string // Written is the label as it stands
}

// An Anchor is what a #fragment can name: a heading, or an HTML id.
type Anchor struct {
	At        int
	Name      string // without the number that tells headings of one name apart
	IsHeading bool
}

// ReadLinks reads a text as CommonMark. It reports false if a paragraph is past its limits, and may hold more.
func ReadLinks(source string) (Links, bool) {
	// goldmark knows no lone CR, and would take a footnote of one word for a definition.
	prepared := []byte(source)
	for i, c := range prepared {
		if c == '\r' && !strings.HasPrefix(source[i:], "\r\n") {
			prepared[i] = '\n'
		}
	}
	for _, at := range linkPatterns().footnote.FindAllIndex(prepared, -1) {
		prepared[at[0]] = '('
	}
	r := &linkReader{InlineParser: parser.NewLinkParser(), source: prepared, addressStarts: map[ast.Node]int{}}
	document := parser.NewParser(
		parser.WithBlockParsers(BlockParsers()...),
		parser.WithParagraphTransformers(util.Prioritized(r, 1)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(r, 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3),
			util.Prioritized(parser.NewRawHTMLParser(), 4),
			util.Prioritized(&rationedParser{InlineParser: parser.NewEmphasisParser()}, 5),
		),
	).Parse(text.NewReader(prepared))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			r.visit(node)
		}
		return ast.WalkContinue, nil
	})
	return r.links, !r.isPastLimit
}

type patterns struct{ footnote, tag, attribute, divider *regexp.Regexp }

var linkPatterns = sync.OnceValue(func() patterns {
	return patterns{
		footnote:  regexp.MustCompile(`(?m)^\[\^[^\]\s]+\]:`),
		tag:       regexp.MustCompile(`<!--(?s:.*?)-->|<([A-Za-z]+)\s[^<>]*>`),
		attribute: regexp.MustCompile(`(?i)\s(href|src|id|name)\s*=\s*("[^"]*"|'[^']*'|[^\s"'>]+)`),
		divider:   regexp.MustCompile(`^(<!--.*-->|<a\s[^<>]*>\s*</a>)[ \t]*\r?(\n|$)`),
	}
})

// A linkReader wraps goldmark's parser of links, which does not record where an address stands.
type linkReader struct {
	parser.InlineParser
	source        []byte
	addressStarts map[ast.Node]int // where to look for a link's address: after its text
	marks         int              // in this paragraph
	isPastLimit   bool
	links         Links
}

func (r *linkReader) Parse(parent ast.Node, reader text.Reader, context parser.Context) ast.Node {
	if r.marks++; r.marks > maxLinkedMarks {
		r.isPastLimit = true
		return nil
	}
	_, before := reader.Position()
	node := r.InlineParser.Parse(parent, reader, context)
	r.addressStarts[node] = before.Start + len("](")
	return node
}

func (r *linkReader) CloseBlock(parent ast.Node, reader text.Reader, context parser.Context) {
	r.marks = 0
	r.InlineParser.(parser.CloseBlocker).CloseBlock(parent, reader, context)
}

// Transform reads a paragraph's definitions.
func (r *linkReader) Transform(paragraph *ast.Paragraph, reader text.Reader, context parser.Context) {
	if paragraph.Lines().Len() > maxLinkedLines {
		r.isPastLimit = true
		paragraph.Lines().SetSliced(0, maxLinkedLines)
	}
	parser.LinkReferenceParagraphTransformer.Transform(paragraph, reader, context)
}

func (r *linkReader) visit(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		if node.Lines().Len() > 0 {
			r.links.Anchors = append(r.links.Anchors, Anchor{node.Lines().At(0).Start, slug(node, r.source), true})
		}
	case *ast.Link:
		r.addLink(node, node.Destination, node.Reference)
	case *ast.Image:
		r.addLink(node, node.Destination, node.Reference)
	case *ast.LinkReferenceDefinition:
		reference := Reference{node.Pos(), util.ToLinkReference(node.Label)}
		r.links.Definitions = append(r.links.Definitions, Definition{reference, string(node.Label), string(node.Destination), string(node.Title)})
		r.addAddress(node.Pos()+len(node.Label)+len("[]:"), node.Destination)
	case *ast.RawHTML:
		r.addHTML(node.Segments.At(0).Start, node.Segments.At(node.Segments.Len()-1).Stop)
	case *ast.HTMLBlock:
		r.addHTML(node.Lines().At(0).Start, max(node.Lines().At(node.Lines().Len()-1).Stop, node.ClosureLine.Stop))
	}
	if parent := node.Parent(); parent != nil && parent.Kind() == ast.KindDocument && node.Pos() >= 0 {
		isOneLine := node.Lines().Len() == 1 && node.Kind() != ast.KindCodeBlock
		if node.Kind() == ast.KindThematicBreak || isOneLine && linkPatterns().divider.Match(r.source[node.Pos():]) {
			r.links.Dividers = append(r.links.Dividers, node.Pos())
		}
	}
}

func (r *linkReader) addLink(node ast.Node, address []byte, reference *ast.ReferenceLink) {
	if reference != nil {
		r.links.References = append(r.links.References, Reference{node.Pos(), util.ToLinkReference(reference.Value)})
	} else {
		r.addAddress(r.addressStarts[node], address)
	}
}

// addAddress adds the address that follows an offset, with only spaces and marks between them.
func (r *linkReader) addAddress(from int, address []byte) {
	if i := bytes.Index(r.source[from:], address); i >= 0 && len(address) > 0 {
		r.links.Addresses = append(r.links.Addresses, Address{from + i, string(address)})
	}
}

func (r *linkReader) addHTML(start, end int) {
	code := string(r.source[start:end])
	for _, tag := range linkPatterns().tag.FindAllStringSubmatchIndex(code, -1) {
		if tag[2] < 0 {
			continue // a comment
		}
		element, attributes := strings.ToLower(code[tag[2]:tag[3]]), code[tag[3]:tag[1]]
		for _, at := range linkPatterns().attribute.FindAllStringSubmatchIndex(attributes, -1) {
			name, quoted := strings.ToLower(attributes[at[2]:at[3]]), attributes[at[4]:at[5]]
			value := strings.Trim(quoted, `"'`)
			valueStart := start + tag[3] + at[4] + strings.Index(quoted, value)
			switch {
			case value == "":
			case name == "href" || name == "src":
				r.links.Addresses = append(r.links.Addresses, Address{valueStart, value})
			case name == "id" || element == "a":
				r.links.Anchors = append(r.links.Anchors, Anchor{At: valueStart, Name: value})
			}
		}
	}
}

// slug returns the fragment that GitHub and VS Code give a heading: "Step 1: `Build`" has "step-1-build".
func slug(heading ast.Node, source []byte) string {
	var title []byte
	_ = ast.Walk(heading, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if piece, ok := node.(*ast.Text); ok && entering {
			title = append(title, piece.Segment.Value(source)...)
		}
		return ast.WalkContinue, nil
	})
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(r)
		}
		return -1
	}, html.UnescapeString(string(title)))
}

// Fragments returns the fragment of each anchor in a file that has just these, by its offset.
// The second heading named "Example" has "example-1".
func Fragments(anchors []Anchor) map[int]string {
	fragments, repeats := map[int]string{}, map[string]int{}
	for _, a := range anchors {
		name := a.Name
		if a.IsHeading {
			for repeats[name] > 0 {
				name = a.Name + "-" + strconv.Itoa(repeats[a.Name])
				repeats[a.Name]++
			}
			repeats[name]++
		}
		fragments[a.At] = name
	}
	return fragments
}
