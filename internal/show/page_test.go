package show

import (
	"bytes"
	"html"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

func TestAlignGoesByTheWidthOnScreen(t *testing.T) {
	got := Align([][]string{
		{"skill", "uses", "remark"},
		{"翻訳する", "7", ""},
		{"cafe\u0301", "120", "new"},
	}, 1)
	want := "" +
		"skill     uses  remark\n" +
		"翻訳する     7\n" +
		"cafe\u0301       120  new\n"
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestOnePageIsDrawnBothWays(t *testing.T) {
	page := Page{Title: "Report"}
	s := page.Section("Skills")
	table := s.Table("", Right("tokens"), "remark")
	table.Row(Link("pdf", "../pdf/SKILL.md"), 1200, "new")
	table.Row(Bold("Total"), 1200)
	s.Table("never", "drawn")
	s.Line("Run ", Code("tokenstamp write"), ".")
	s.Line("Then commit.")
	s = page.Section()
	s.Item("One is cut.")
	s.Detail("Fix: shorten it.")
	s.Line("The end.")

	wantText := `Skills   tokens  remark
  pdf     1,200  new
  Total   1,200
  Run tokenstamp write.
  Then commit.

One is cut.
  Fix: shorten it.
The end.
`
	if got := page.Text(); got != wantText {
		t.Errorf("got:\n%swant:\n%s", got, wantText)
	}
	wantMarkdown := `# Report

## Skills

|  | tokens | remark |
|---|---:|---|
| [pdf](../pdf/SKILL.md) | 1,200 | new |
| **Total** | 1,200 |  |

Run ` + "`tokenstamp write`" + `.
Then commit.

- One is cut.
  Fix: shorten it.

The end.
`
	if got := page.Markdown(); got != wantMarkdown {
		t.Errorf("got:\n%swant:\n%s", got, wantMarkdown)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	for _, text := range []string{"# a", "- a", "1. a", "12) a", "===", "+ a", "> a", "a|b", "*a*", "<b>", "[a](b)", "`a`|", "a\n# b", "\x1b[2J", "::error::a", "a ##[error]b"} {
		var page Page
		s := page.Section("In ", text, ".")
		s.Line(text)
		s.Item(text)
		s.Table("name").Row(text)

		var rendered bytes.Buffer
		if err := goldmark.New(goldmark.WithExtensions(extension.Table)).Convert([]byte(page.Markdown()), &rendered); err != nil {
			t.Fatal(err)
		}
		for _, element := range []string{"<h3>In %s.</h3>", "<p>%s</p>", "<li>%s</li>", "<td>%s</td>"} {
			if want := strings.Replace(element, "%s", html.EscapeString(text), 1); !strings.Contains(rendered.String(), want) {
				t.Errorf("%q: no %q in\n%s", text, want, &rendered)
			}
		}
		plain := page.Text()
		if strings.Count(plain, "\n") != 5 || strings.Contains(plain, "\x1b") || strings.Contains(plain, "  ::") || strings.Contains(plain, "##[") {
			t.Errorf("%q is drawn as\n%s", text, plain)
		}
	}
}
