package markdown

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Without these limits, goldmark's time grows with the square of its input.
const (
	// MaxNesting is how deep blocks may nest. A level of a list takes two: the list and its item.
	MaxNesting = 40
	// maxMarks is how many brackets, and how many marks of emphasis, are read in one paragraph.
	maxMarks = 250
)

// BlockParsers returns CommonMark's parsers of blocks. They read what nests deeper than MaxNesting as plain text.
func BlockParsers() []util.PrioritizedValue {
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

// parseBlocks leaves the text of each block unread.
func parseBlocks(source string) ast.Node {
	return parser.NewParser(parser.WithBlockParsers(BlockParsers()...)).Parse(text.NewReader([]byte(source)))
}

// parse reads the text of each block too.
func parse(source string) ast.Node {
	inline := []util.PrioritizedValue{
		util.Prioritized(parser.NewCodeSpanParser(), 1),
		util.Prioritized(&rationedParser{InlineParser: parser.NewLinkParser()}, 2),
		util.Prioritized(parser.NewRawHTMLParser(), 3),
		util.Prioritized(&rationedParser{InlineParser: parser.NewEmphasisParser()}, 4),
	}
	return parser.NewParser(parser.WithBlockParsers(BlockParsers()...), parser.WithInlineParsers(inline...)).Parse(text.NewReader([]byte(source)))
}

// A rationedParser reads maxMarks of a block's marks, and leaves the rest as plain text.
// For each of them, the parser that it wraps may search the whole block.
type rationedParser struct {
	parser.InlineParser
	marks int
}

func (p *rationedParser) Parse(parent ast.Node, reader text.Reader, context parser.Context) ast.Node {
	if p.marks++; p.marks > maxMarks {
		return nil
	}
	return p.InlineParser.Parse(parent, reader, context)
}

func (p *rationedParser) CloseBlock(parent ast.Node, reader text.Reader, context parser.Context) {
	p.marks = 0
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, reader, context)
	}
}
