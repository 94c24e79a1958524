package markdown

import (
	"iter"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Without these limits, goldmark's time grows with the square of its input.
const (
	// MaxNesting is how deep blocks may nest. A level of a list takes two: the list and its item.
	MaxNesting = 40
	// maxMarks is how many marks of emphasis are read in one paragraph, and how many brackets in a search for imports.
	maxMarks = 250
)

// blockParsers returns CommonMark's parsers of blocks. They read what nests deeper than MaxNesting as plain text.
func blockParsers() []util.PrioritizedValue {
	blocks := parser.DefaultBlockParsers()
	for i, block := range blocks {
		blocks[i].Value = shallowParser{block.Value.(parser.BlockParser)}
	}
	return blocks
}

// A shallowParser opens no list or quotation deeper than MaxNesting. Every later line would visit each level.
type shallowParser struct{ parser.BlockParser }

func (p shallowParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	depth := 0
	for holder := parent.Parent(); holder != nil; holder = holder.Parent() {
		depth++
	}
	// A list that is open must get its item, and a parser without triggers reads plain text.
	if depth >= MaxNesting && parent.Kind() != ast.KindList && p.Trigger() != nil {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, context)
}

// Limits say how much of one paragraph is read. A table is one paragraph too.
type Limits struct {
	Lines    int // 0 is all of them, and then a link's definition is read as plain text
	Brackets int
}

// A Tree is a text as CommonMark reads it.
type Tree struct {
	ast.Node
	// Tails has the place of each link and image from its "]" on, since goldmark records only where things start.
	Tails map[ast.Node]text.Segment
	// IsPastLimit says that some paragraph was not read whole.
	IsPastLimit bool
}

// Parse reads a text's blocks, and in them code, links and whatever more the other parsers know.
func Parse(source []byte, limits Limits, others ...parser.InlineParser) *Tree {
	t := &Tree{Tails: map[ast.Node]text.Segment{}}
	links := &rationedParser{InlineParser: parser.NewLinkParser(), limit: limits.Brackets, tails: t.Tails}
	options := []parser.Option{parser.WithBlockParsers(blockParsers()...)}
	for i, inline := range append(others, parser.NewCodeSpanParser(), links) {
		options = append(options, parser.WithInlineParsers(util.Prioritized(inline, i)))
	}
	if limits.Lines > 0 {
		options = append(options, parser.WithParagraphTransformers(util.Prioritized(paragraphCutter{t, limits.Lines}, 1)))
	}
	t.Node = parser.NewParser(options...).Parse(text.NewReader(source))
	t.IsPastLimit = t.IsPastLimit || links.isPastLimit
	return t
}

// Nodes yields a node and all that it holds, in the order of the text.
func Nodes(top ast.Node) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		_ = ast.Walk(top, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && !yield(node) {
				return ast.WalkStop, nil
			}
			return ast.WalkContinue, nil
		})
	}
}

// A paragraphCutter shortens a paragraph to some lines, and then reads its link definitions.
type paragraphCutter struct {
	tree  *Tree
	limit int
}

func (c paragraphCutter) Transform(paragraph *ast.Paragraph, reader text.Reader, context parser.Context) {
	if paragraph.Lines().Len() > c.limit {
		c.tree.IsPastLimit = true
		paragraph.Lines().SetSliced(0, c.limit)
	}
	parser.LinkReferenceParagraphTransformer.Transform(paragraph, reader, context)
}

func emphasisParser() parser.InlineParser {
	return &rationedParser{InlineParser: parser.NewEmphasisParser(), limit: maxMarks}
}

// A rationedParser reads only so many of a block's marks, and leaves the rest as plain text.
// For each of them, the parser that it wraps may search the whole block.
type rationedParser struct {
	parser.InlineParser
	limit, marks int
	isPastLimit  bool
	tails        map[ast.Node]text.Segment // if set, it gets the text that was read for each node
}

func (p *rationedParser) Parse(parent ast.Node, reader text.Reader, context parser.Context) ast.Node {
	if p.marks++; p.marks > p.limit {
		p.isPastLimit = true
		return nil
	}
	_, before := reader.Position()
	node := p.InlineParser.Parse(parent, reader, context)
	if _, after := reader.Position(); p.tails != nil {
		p.tails[node] = text.NewSegment(before.Start, after.Start)
	}
	return node
}

func (p *rationedParser) CloseBlock(parent ast.Node, reader text.Reader, context parser.Context) {
	p.marks = 0
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, reader, context)
	}
}
