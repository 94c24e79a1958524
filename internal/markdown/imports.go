package markdown

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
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
var importPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\s)(@[\w.~/\pL](?:[^\s\\#]|\\ )*)`)
})

// Imports returns the imports of a text in order. What stands in code or in a comment is none.
func Imports(source string) []Import {
	if !strings.Contains(source, "@") {
		return nil
	}
	var imports []Import
	for _, prose := range proseOf(parse(source)) {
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
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		piece, isText := node.(*ast.Text)
		switch last := len(stretches) - 1; {
		case node.Kind() == ast.KindCodeSpan:
			return ast.WalkSkipChildren, nil
		case !isText || !entering:
		case last >= 0 && stretches[last].Stop == piece.Segment.Start:
			stretches[last].Stop = piece.Segment.Stop
		default:
			stretches = append(stretches, piece.Segment)
		}
		return ast.WalkContinue, nil
	})
	return stretches
}
