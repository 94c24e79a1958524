package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// TableOptions choose the columns and the order of a table.
type TableOptions struct {
	Tiers     bool   // adds each skill's tiers, largest section and budgets
	Totals    bool   // adds a last row of sums
	ForEditor bool   // gives plain names and short titles, for a page that is in no folder and has a window to fit
	SortBy    string // one of SortColumns; by name if it is empty
}

// SortColumns are the columns by which a table can be sorted. After the name they are in the order of counts.
var SortColumns = []string{"name", "tokens", "always", "on-use", "on-demand"}

// counts are the numbers in a row: the whole file, then its three tiers.
type counts [4]int

type tableRow struct {
	entry  *catalog.Entry
	counts counts
}

// Table returns the table of counts. Its links suit a page one folder below the root.
func Table(c *catalog.Catalog, o TableOptions) *show.Page {
	var page show.Page
	section := page.Section()
	section.Line("Tokenizer: ", show.Code(tokens.Encoding), ", as OpenAI's tiktoken counts; other models' tokenizers give other numbers.")
	section.Line("Method: the whole file as UTF-8 with LF line endings, less its ", show.Code("measured_tokens:"), " line.")
	headings := []any{"Skill file", show.Right("Measured tokens")}
	if o.Tiers {
		headings = append(headings, show.Right("Always loaded"), show.Right("On use"), show.Right("On demand"), "Largest section", "Budgets used")
	}
	table := section.Table(headings...)
	var total counts
	for _, r := range o.rows(c) {
		name := show.Link(shortName(r.entry.Path), "../"+escapePath(r.entry.Path))
		if o.ForEditor {
			name = show.Join(shortName(r.entry.Path))
		}
		cells := o.cells(name, r.counts)
		if o.Tiers {
			cells = append(cells, o.largestSectionCell(r.entry.Skill), budgetsCell(c.Budgets(r.entry)))
		}
		table.Row(cells...)
		for i, n := range r.counts {
			total[i] += n
		}
	}
	if o.Totals {
		table.Row(o.cells(show.Bold("Total"), total)...)
	}
	return &page
}

// rows measures the skills, and sorts them with the largest first.
func (o TableOptions) rows(c *catalog.Catalog) []tableRow {
	var rows []tableRow
	for _, e := range c.Everything {
		if e.Skill == nil {
			continue
		}
		var files []catalog.File
		if o.Tiers || o.SortBy == "on-demand" {
			files = c.Files(e)
		}
		tiers := e.Tiers(files)
		rows = append(rows, tableRow{e, counts{e.Skill.Tokens, tiers.Always, tiers.OnUse, tiers.OnDemand}})
	}
	if column := slices.Index(SortColumns[1:], o.SortBy); column >= 0 {
		slices.SortStableFunc(rows, func(a, b tableRow) int { return cmp.Compare(b.counts[column], a.counts[column]) })
	}
	return rows
}

func (o TableOptions) cells(name show.Text, numbers counts) []any {
	if !o.Tiers {
		return []any{name, numbers[0]}
	}
	return []any{name, numbers[0], numbers[1], numbers[2], numbers[3]}
}

// editorTitleLength keeps a title that cannot wrap, such as a path, from pushing the last column out of the window.
const editorTitleLength = 24

func (o TableOptions) largestSectionCell(s *skill.Skill) show.Text {
	largest := largestSections(s, 1)
	if len(largest) == 0 {
		return show.Text{}
	}
	title := largest[0].Title
	if letters := []rune(title); o.ForEditor && len(letters) > editorTitleLength {
		title = string(letters[:editorTitleLength-1]) + "…"
	}
	return show.Join(title, " (", largest[0].Own, ")")
}

func budgetsCell(budgets []catalog.Budget) string {
	var shares []string
	for _, b := range budgets {
		shares = append(shares, b.Name+" "+share(b.Used, b.Limit))
	}
	return strings.Join(shares, ", ")
}

// shortName returns what a table calls the skill at a path: its folder, without a leading skills/.
func shortName(file string) string {
	if files.KindOf(file) != files.Skill || path.Dir(file) == "." {
		return file
	}
	return strings.TrimPrefix(path.Dir(file), "skills/")
}

func share(part, whole int) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

// Breakdown says where one file's tokens go.
func Breakdown(c *catalog.Catalog, e *catalog.Entry) *show.Page {
	var page show.Page
	section := page.Section()
	count := show.Join(show.Bold(show.Plural(e.Skill.Tokens, "token")), " (", show.Code(tokens.Encoding), ")")
	if e.Skill.IsPlain {
		section.Line(count)
	} else {
		files := c.Files(e)
		tiers := e.Tiers(files)
		always := "name, description, when_to_use"
		if !e.Skill.IsListed() {
			always = "nothing, since only the user can call it"
		}
		section.Line(count, ", stamp ", e.Status())
		table := section.Table("Tier", show.Right("Tokens"), "What")
		table.Row("Always loaded", tiers.Always, always)
		table.Row("On use", tiers.OnUse, "the body")
		table.Row("On demand", tiers.OnDemand, show.Plural(len(files), "other file"))
	}
	sections := section.Table("Largest sections", show.Right("Tokens"), show.Right("Of the body"))
	for _, s := range largestSections(e.Skill, 5) {
		sections.Row(s.Title, s.Own, share(s.Own, e.Skill.OnUse))
	}
	budgets := section.Table("Budget", show.Right("Tokens"), show.Right("Used"))
	for _, b := range c.Budgets(e) {
		budgets.Row(b.Name, show.Join(b.Used, " of ", b.Limit), share(b.Used, b.Limit))
	}
	return &page
}

// Sections lists the sections of each file, the largest first.
func Sections(c *catalog.Catalog) *show.Page {
	var page show.Page
	for _, e := range c.Everything {
		if e.Skill == nil {
			continue
		}
		file, body := e.Skill, e.Skill.Body()
		sections := file.Outline().Sections
		opening := skill.Section{Title: "(before the first heading)", Heading: skill.Span{Start: body.Start}}
		if len(sections) > 0 {
			body.End = sections[0].Heading.Start
		}
		if text := file.Source[body.Start:body.End]; strings.TrimSpace(text) != "" {
			opening.Own = skill.Count(text)
			opening.Tokens = opening.Own
			sections = slices.Insert(sections, 0, opening)
		}
		slices.SortStableFunc(sections, func(a, b skill.Section) int { return cmp.Compare(b.Own, a.Own) })

		section := page.Section(e.Path, ": ", show.Plural(file.OnUse, "token"), " in the body")
		table := section.Table("Section", show.Right("Line"), show.Right("Tokens"), show.Right("Of the body"), show.Right("With subsections"))
		for _, s := range sections {
			line, _ := file.Position(s.Heading.Start)
			table.Row(s.Title, strconv.Itoa(line), s.Own, share(s.Own, file.OnUse), s.Tokens)
		}
	}
	return &page
}

// largestSections ranks sections without their subsections, or a title would always win.
func largestSections(s *skill.Skill, n int) []skill.Section {
	sections := s.Outline().Sections
	slices.SortStableFunc(sections, func(a, b skill.Section) int { return cmp.Compare(b.Own, a.Own) })
	return sections[:min(n, len(sections))]
}
