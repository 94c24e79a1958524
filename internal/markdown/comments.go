package markdown

import (
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
)

var commentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->`) })

// WithoutComments removes the HTML comments that stand as blocks of their own, and
// the blank lines after them. One inside a paragraph, a list or a code fence stays.
func WithoutComments(source string) string {
	var kept strings.Builder
	done := 0
	for node := parseBlocks(source).FirstChild(); node != nil; node = node.NextSibling() {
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
