package show

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

// A Page is a report, which can be drawn for a terminal or as Markdown. The zero value is an empty page.
//
//	var page show.Page
//	s := page.Section("Skills in ", folder)
//	table := s.Table("Skill", show.Right("Tokens"))
//	table.Row(name, 1200)
//	s.Line("To restamp them, run ", show.Code("tokenstamp write"), ".")
//
// Wherever a page takes parts or cells, a string is literal text, so nobody has to escape what users wrote.
// An int gets thousands separators, and a Text brings its own markup.
type Page struct {
	Title    string // only Markdown shows it, since in a terminal the command stands above the report
	sections []*Section
}

// A Section is a title, and the lines, lists and tables under it.
type Section struct {
	title  Text
	blocks []block
}

// A block is a table, or else a line.
type block struct {
	kind  blockKind
	text  Text
	table *Table
}

type blockKind int

const (
	lineBlock blockKind = iota
	itemBlock
	detailBlock
	tableBlock
)

// A Table is headings and rows. One without rows is not drawn.
type Table struct {
	headings []Text
	toRight  []int
	rows     [][]Text
}

// Right is the heading of a column that is aligned to the right.
type Right string

// Section adds a section. Its title may be left out.
func (p *Page) Section(title ...any) *Section {
	s := &Section{title: Join(title...)}
	p.sections = append(p.sections, s)
	return s
}

// Line adds a line. In Markdown, lines that follow each other are one paragraph, and an empty one ends it.
func (s *Section) Line(parts ...any) { s.add(lineBlock, parts) }

// Item adds an entry to a list.
func (s *Section) Item(parts ...any) { s.add(itemBlock, parts) }

// Detail adds an indented line to the item before.
func (s *Section) Detail(parts ...any) { s.add(detailBlock, parts) }

func (s *Section) add(kind blockKind, parts []any) {
	s.blocks = append(s.blocks, block{kind: kind, text: Join(parts...)})
}

// Table adds a table. In a terminal, one that opens its section and has "" as its first heading
// shares a line with the title, and one whose headings are all "" has no line for them.
func (s *Section) Table(headings ...any) *Table {
	t := &Table{}
	for i, heading := range headings {
		if _, ok := heading.(Right); ok {
			t.toRight = append(t.toRight, i)
		}
		t.headings = append(t.headings, Join(heading))
	}
	s.blocks = append(s.blocks, block{kind: tableBlock, table: t})
	return t
}

// Row adds a row. Cells that are left out at its end are empty.
func (t *Table) Row(cells ...any) {
	row := make([]Text, len(t.headings))
	for i, cell := range cells {
		row[i] = Join(cell)
	}
	t.rows = append(t.rows, row)
}

// A Text is part of a line, ready for a terminal and for Markdown.
type Text struct{ plain, markdown string }

// Join puts parts together, with nothing between them.
func Join(parts ...any) Text {
	var plain, marked strings.Builder
	for _, part := range parts {
		text := textOf(part)
		plain.WriteString(text.plain)
		marked.WriteString(text.markdown)
	}
	return Text{plain.String(), marked.String()}
}

func textOf(part any) Text {
	switch part := part.(type) {
	case Text:
		return part
	case int:
		return Text{Comma(part), Comma(part)}
	}
	literal := fmt.Sprint(part)
	return Text{OneLine(literal), markdown.Escape(literal)}
}

// Bold is strong in Markdown.
func Bold(parts ...any) Text {
	text := Join(parts...)
	return Text{text.plain, "**" + text.markdown + "**"}
}

// Code is a command or a setting. One that a code span could not hold in a table is left as plain text.
func Code(code string) Text {
	if code == "" || OneLine(code) != code || strings.ContainsAny(code, "`|") {
		return Join(code)
	}
	return Text{code, "`" + code + "`"}
}

// Link is a link in Markdown, and its label alone in a terminal. The address must be percent-encoded.
func Link(label any, address string) Text {
	text := Join(label)
	return Text{text.plain, "[" + text.markdown + "](" + address + ")"}
}

// WriteText writes the page for a terminal.
func (p *Page) WriteText(w io.Writer) error {
	_, err := io.WriteString(w, p.Text())
	return err
}

// WriteMarkdown writes the page as Markdown.
func (p *Page) WriteMarkdown(w io.Writer) error {
	_, err := io.WriteString(w, p.Markdown())
	return err
}

// Text draws the page for a terminal. What stands under a title is indented.
func (p *Page) Text() string {
	var sections []string
	for _, s := range p.sections {
		if text := s.text(); text != "" {
			sections = append(sections, text)
		}
	}
	return strings.Join(sections, "\n")
}

func (s *Section) drawn() []block {
	return slices.DeleteFunc(slices.Clone(s.blocks), func(b block) bool { return b.kind == tableBlock && len(b.table.rows) == 0 })
}

func (s *Section) text() string {
	var out strings.Builder
	blocks, indent := s.drawn(), ""
	if s.title.plain != "" {
		indent = "  "
		if len(blocks) > 0 && blocks[0].kind == tableBlock && blocks[0].table.headings[0].plain == "" && blocks[0].table.hasHeadings() {
			out.WriteString(blocks[0].table.text(s.title.plain, indent))
			blocks = blocks[1:]
		} else {
			out.WriteString(s.title.plain + "\n")
		}
	}
	for _, b := range blocks {
		switch {
		case b.kind == tableBlock:
			out.WriteString(b.table.text(indent+b.table.headings[0].plain, indent))
		case b.kind == detailBlock:
			out.WriteString(indent + "  " + b.text.plain + "\n")
		case b.text.plain == "":
			out.WriteString("\n")
		default:
			out.WriteString(indent + b.text.plain + "\n")
		}
	}
	return out.String()
}

func (t *Table) hasHeadings() bool {
	return slices.ContainsFunc(t.headings, func(heading Text) bool { return heading.plain != "" })
}

func (t *Table) text(firstHeading, indent string) string {
	var rows [][]string
	for _, row := range slices.Concat([][]Text{t.headings}, t.rows) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cell.plain
		}
		cells[0] = indent + cells[0]
		rows = append(rows, cells)
	}
	rows[0][0] = firstHeading
	if !t.hasHeadings() {
		rows = rows[1:]
	}
	return Align(rows, t.toRight...)
}

// Markdown draws the page. Without a title it has small headings, to go into a comment or another page.
func (p *Page) Markdown() string {
	var blocks []string
	heading := "### "
	if p.Title != "" {
		blocks, heading = append(blocks, "# "+markdown.Escape(p.Title)+"\n"), "## "
	}
	for _, s := range p.sections {
		if s.title.markdown != "" {
			blocks = append(blocks, heading+s.title.markdown+"\n")
		}
		blocks = append(blocks, s.markdown()...)
	}
	return strings.Join(blocks, "\n")
}

// markdown returns the section's paragraphs, lists and tables.
func (s *Section) markdown() []string {
	var out strings.Builder
	inList := false
	for _, b := range s.drawn() {
		if isList := b.kind == itemBlock || b.kind == detailBlock; isList != inList {
			out.WriteString("\n")
			inList = isList
		}
		switch b.kind {
		case lineBlock:
			out.WriteString(asLine(b.text) + "\n")
		case itemBlock:
			out.WriteString("- " + asLine(b.text) + "\n")
		case detailBlock:
			out.WriteString("  " + asLine(b.text) + "\n")
		case tableBlock:
			out.WriteString("\n" + b.table.markdown() + "\n")
		}
	}
	var blocks []string
	for block := range strings.SplitSeq(out.String(), "\n\n") {
		if block = strings.Trim(block, "\n"); block != "" {
			blocks = append(blocks, block+"\n")
		}
	}
	return blocks
}

// asLine keeps the start of a line from being read as a heading, a list or code.
func asLine(text Text) string {
	line := strings.TrimLeft(text.markdown, " ")
	digits := len(line) - len(strings.TrimLeft(line, "0123456789"))
	rest := line[digits:] + " "
	isNumbered := digits > 0 && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") "))
	if isNumbered || digits == 0 && strings.ContainsAny(rest[:1], "#+-=") {
		return line[:digits] + `\` + line[digits:]
	}
	return line
}

func (t *Table) markdown() string {
	var out strings.Builder
	writeRow := func(row []Text) {
		for _, cell := range row {
			out.WriteString("| " + cell.markdown + " ")
		}
		out.WriteString("|\n")
	}
	writeRow(t.headings)
	for i := range t.headings {
		if slices.Contains(t.toRight, i) {
			out.WriteString("|---:")
		} else {
			out.WriteString("|---")
		}
	}
	out.WriteString("|\n")
	for _, row := range t.rows {
		writeRow(row)
	}
	return out.String()
}

// Align returns a line for each row.
// The columns whose indexes are in toRight are aligned to the right.
func Align(rows [][]string, toRight ...int) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if slices.Contains(toRight, i) {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		table.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return table.String()
}
