package markdown

import (
	"path"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"github.com/tokenstamp/tokenstamp/internal/lazy"
)

// An Import is an @path in an instruction file, with which Claude Code pulls in another file.
type Import struct {
	Path       string // as written, without the @, a #fragment or closing punctuation
	Start, End int    // of the @ and the path, in bytes
}

// MaxImportHops is how far Claude Code follows imports.
const MaxImportHops = 4

// closingMarks are what Claude Code drops after an import's extension. Quotes and the marks of other scripts stay.
const closingMarks = ".,;:!?)]}"

// importPattern allows a space in a path after a backslash.
var importPattern = lazy.Regexp(`(?:^|\s)(@[\w.~/\pL](?:[^\s\\#]|\\ )*)`)

// Imports returns the imports of a text in order. What stands in code or in a comment is none.
func Imports(source string) []Import {
	if !strings.Contains(source, "@") {
		return nil
	}
	var imports []Import
	tree := Parse([]byte(source), Limits{Brackets: maxMarks}, parser.NewRawHTMLParser(), emphasisParser())
	for _, prose := range proseOf(tree.Node) {
		for _, match := range importPattern().FindAllStringSubmatchIndex(source[prose.Start:prose.Stop], -1) {
			start := prose.Start + match[2]
			whole := source[start : prose.Start+match[3]]
			written := strings.TrimRight(whole, closingMarks)
			if written != whole && !hasExtension(written[1:]) {
				continue
			}
			imports = append(imports, Import{strings.ReplaceAll(written[1:], `\ `, " "), start, start + len(written)})
		}
	}
	return imports
}

func hasExtension(file string) bool {
	return path.Ext(strings.TrimPrefix(path.Base(file), ".")) != ""
}

// proseOf returns the stretches of plain text. The parser splits those at any "_" or "[", so neighbours are joined again.
func proseOf(document ast.Node) []text.Segment {
	var stretches []text.Segment
	for node := range Nodes(document) {
		piece, isText := node.(*ast.Text)
		switch last := len(stretches) - 1; {
		case !isText || node.Parent().Kind() == ast.KindCodeSpan:
		case last >= 0 && stretches[last].Stop == piece.Segment.Start:
			stretches[last].Stop = piece.Segment.Stop
		default:
			stretches = append(stretches, piece.Segment)
		}
	}
	return stretches
}

var commentPattern = lazy.Regexp(`(?s)<!--.*?-->`)

// WithoutComments removes the HTML comments that stand as blocks of their own, and
// the blank lines after them. One inside a paragraph, a list or a code fence stays.
func WithoutComments(source string) string {
	var kept strings.Builder
	done := 0
	for node := Parse([]byte(source), Limits{}).FirstChild(); node != nil; node = node.NextSibling() {
		block, ok := node.(*ast.HTMLBlock)
		if !ok || block.HTMLBlockType != ast.HTMLBlockType2 {
			continue
		}
		start, end := block.Lines().At(0).Start, block.Lines().At(block.Lines().Len()-1).Stop
		if block.HasClosure() {
			end = block.ClosureLine.Stop
		}
		kept.WriteString(source[done:start])
		if rest := commentPattern().ReplaceAllString(source[start:end], ""); strings.TrimSpace(rest) != "" {
			kept.WriteString(rest)
			done = end
		} else {
			done = len(source) - len(strings.TrimLeft(source[end:], "\r\n"))
		}
	}
	return kept.String() + source[done:]
}
