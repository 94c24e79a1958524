package usage

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Format writes a report. With all it leaves out no row.
type Format func(w io.Writer, r *Report, all bool) error

// Formats returns the formats by their names.
func Formats() map[string]Format {
	return map[string]Format{
		"text":     writeText,
		"markdown": writeMarkdown,
		"json":     func(w io.Writer, r *Report, _ bool) error { return rawjson.Write(w, r) },
	}
}

// String names the log, and says what became of it.
func (p Problem) String() string {
	if p.Skipped {
		return fmt.Sprintf("skipped %s: %s", show.OneLine(p.Path), show.OneLine(p.Message))
	}
	return show.OneLine(p.Path) + ": " + show.OneLine(p.Message)
}

func writeText(w io.Writer, r *Report, all bool) error {
	var blocks []string
	for _, s := range r.sections(all) {
		lines := []string{s.title + "\n"}
		if len(s.rows) > 0 {
			lines[0] = s.aligned()
		}
		for _, note := range s.notes {
			lines = append(lines, "  "+note+"\n")
		}
		blocks = append(blocks, strings.Join(lines, ""))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func (s section) headings() []string {
	return mapped(s.columns, func(heading string) string { return strings.TrimPrefix(heading, ">") })
}

// aligned returns a table whose first heading is the section's title.
func (s section) aligned() string {
	table := [][]string{s.headings()}
	table[0][0] = s.title
	for _, row := range s.rows {
		cells := mapped(row, show.OneLine)
		cells[0] = "  " + cells[0]
		table = append(table, cells)
	}
	var numbers []int
	for i, heading := range s.columns {
		if strings.HasPrefix(heading, ">") {
			numbers = append(numbers, i)
		}
	}
	return show.Align(table, numbers...)
}

func writeMarkdown(w io.Writer, r *Report, all bool) error {
	escape := func(text string) string { return markdown.Escape(show.OneLine(text)) }
	rule := func(heading string) string {
		if strings.HasPrefix(heading, ">") {
			return "---:"
		}
		return "---"
	}
	var blocks []string
	for _, s := range r.sections(all) {
		blocks = append(blocks, "### "+escape(s.title)+"\n")
		if len(s.rows) > 0 {
			table := []string{markdown.Row(s.headings()...), markdown.Row(mapped(s.columns, rule)...)}
			for _, cells := range s.rows {
				table = append(table, markdown.Row(mapped(cells, escape)...))
			}
			blocks = append(blocks, strings.Join(table, ""))
		}
		if len(s.notes) > 0 {
			blocks = append(blocks, strings.Join(mapped(s.notes, escape), "\n")+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func mapped(texts []string, change func(string) string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = change(text)
	}
	return texts
}
