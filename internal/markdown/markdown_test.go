package markdown

import (
	"html"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

func TestEscapedTextStaysTextInATable(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough))
	for _, text := range []string{"a|b", `a\|b`, "two\nlines", "*a* _b_ snake_case ~~c~~", "[a](b) ![c](d)", "<b>&amp;</b>", "`a`", "日本語"} {
		var page strings.Builder
		if err := renderer.Convert([]byte("| x |\n|---|\n| "+Escape(text)+" |\n"), &page); err != nil {
			t.Fatal(err)
		}
		_, cell, _ := strings.Cut(page.String(), "<td>")
		cell, _, _ = strings.Cut(cell, "</td>")
		if strings.Contains(cell, "<") || html.UnescapeString(cell) != text {
			t.Errorf("%q is rendered as %q", text, cell)
		}
	}
}
