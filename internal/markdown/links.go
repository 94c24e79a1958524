package markdown

import (
	"bytes"
	"html"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// Links is all in a text that leads somewhere or can be led to. Each list is in the order of the text's blocks.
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

// An Anchor is what a #fragment can name: a heading, an HTML id, or an id in braces such as {#set-up}.
type Anchor struct {
	At        int
	Name      string // without the number that tells headings of one name apart
	IsHeading bool
}

// ReadLinks reads a text as CommonMark. It reports false if a paragraph is past its limits, and may hold more.
func ReadLinks(source string) (Links, bool) {
	// goldmark knows no lone CR or byte order mark, and would take a footnote of one word for a definition.
	prepared := []byte(source)
	for i, c := range prepared {
		if c == '\r' && !strings.HasPrefix(source[i:], "\r\n") {
			prepared[i] = '\n'
		}
	}
	mark, _ := files.CutMark(source)
	copy(prepared, strings.Repeat("\n", len(mark)))
	for _, at := range footnotePattern().FindAllIndex(prepared, -1) {
		prepared[at[0]] = '('
	}
	r := &linkReader{source: prepared}
	r.tree = Parse(prepared, Limits{Lines: 2000, Brackets: 5000}, parser.NewAutoLinkParser(), parser.NewRawHTMLParser(), emphasisParser())
	for node := range Nodes(r.tree.Node) {
		r.visit(node)
	}
	return r.links, !r.tree.IsPastLimit
}

var (
	footnotePattern  = lazy.Regexp(`(?m)^\[\^[^\]\s]+\]:`)
	tagPattern       = lazy.Regexp(`<!--(?s:.*?)-->|<([A-Za-z][\w-]*)\s[^<>]*>`)
	attributePattern = lazy.Regexp(`(?i)\s(href|src|srcset|poster|id|name)\s*=\s*("[^"]*"|'[^']*'|[^\s"'>]+)`)
	sourcePattern    = lazy.Regexp(`([^\s,]\S*[^\s,])(?:\s[^,]*)?`) // one of a srcset, with its size
	idPattern        = lazy.Regexp(`\{:?(?:[^{}]*\s)?#([^\s{}]+)[^{}]*\}\s*$`)
	dividerPattern   = lazy.Regexp(`^(<!--.*-->|<a\s[^<>]*>\s*</a>)[ \t]*\r?(\n|$)`)
)

type linkReader struct {
	source []byte
	tree   *Tree
	links  Links
}

func (r *linkReader) visit(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		if node.Lines().Len() > 0 {
			r.links.Anchors = append(r.links.Anchors, Anchor{node.Lines().At(0).Start, slug(node, r.source), true})
		}
		r.addBracedID(node)
	case *ast.Paragraph, *ast.TextBlock:
		r.addBracedID(node)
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
		if node.Kind() == ast.KindThematicBreak || isOneLine && dividerPattern().Match(r.source[node.Pos():]) {
			r.links.Dividers = append(r.links.Dividers, node.Pos())
		}
	}
}

// addBracedID adds the id with which Pandoc, MkDocs, Docusaurus and Jekyll let a block end.
// GitHub shows that as text, so a heading keeps the fragment of its whole title too.
func (r *linkReader) addBracedID(block ast.Node) {
	if block.Lines().Len() == 0 {
		return
	}
	last := block.Lines().At(block.Lines().Len() - 1)
	line := r.source[last.Start:last.Stop]
	if at := idPattern().FindSubmatchIndex(line); at != nil {
		r.links.Anchors = append(r.links.Anchors, Anchor{At: last.Start + at[2], Name: string(line[at[2]:at[3]])})
	}
}

func (r *linkReader) addLink(node ast.Node, address []byte, reference *ast.ReferenceLink) {
	if reference != nil {
		r.links.References = append(r.links.References, Reference{node.Pos(), util.ToLinkReference(reference.Value)})
	} else {
		r.addAddress(r.tree.Tails[node].Start+len("]("), address)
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
	for _, tag := range tagPattern().FindAllStringSubmatchIndex(code, -1) {
		if tag[2] < 0 {
			continue // a comment
		}
		element, attributes := strings.ToLower(code[tag[2]:tag[3]]), code[tag[3]:tag[1]]
		for _, at := range attributePattern().FindAllStringSubmatchIndex(attributes, -1) {
			name, quoted := strings.ToLower(attributes[at[2]:at[3]]), attributes[at[4]:at[5]]
			value := strings.Trim(quoted, `"'`)
			valueStart := start + tag[3] + at[4] + strings.Index(quoted, value)
			switch {
			case value == "":
			case name == "srcset":
				for _, at := range sourcePattern().FindAllStringSubmatchIndex(value, -1) {
					r.links.Addresses = append(r.links.Addresses, Address{valueStart + at[2], value[at[2]:at[3]]})
				}
			case name != "id" && name != "name":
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
	for node := range Nodes(heading) {
		if piece, ok := node.(*ast.Text); ok {
			title = append(title, piece.Segment.Value(source)...)
		}
	}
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
