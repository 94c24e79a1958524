package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const tableNote = "Tokenizer: `" + tokens.Encoding + "`, as OpenAI's tiktoken counts; other models' tokenizers give other numbers.\n" +
	"Method: the whole file as UTF-8 with LF line endings, less its `measured_tokens:` line.\n\n"

// TableOptions choose the columns and the order of a table.
type TableOptions struct {
	Tiers   bool   // adds each skill's tiers, largest section and budgets
	Totals  bool   // adds a last row of sums
	NoLinks bool   // gives plain names, for a page that is in no folder
	SortBy  string // one of SortColumns; by name if it is empty
}

// SortColumns are the columns by which a table can be sorted. After the name they are in the order of counts.
var SortColumns = []string{"name", "tokens", "always", "on-use", "on-demand"}

// counts are the numbers in a row: the whole file, then its three tiers.
type counts [4]int

type tableRow struct {
	entry  *catalog.Entry
	counts counts
}

// Table returns the Markdown table of counts. Its links suit a page one folder below the root.
func Table(c *catalog.Catalog, options TableOptions) string {
	var table strings.Builder
	table.WriteString(tableNote)
	if options.Tiers {
		table.WriteString("| Skill file | Measured tokens | Always loaded | On use | On demand | Largest section | Budgets used |\n")
		table.WriteString("|---|---:|---:|---:|---:|---|---|\n")
	} else {
		table.WriteString("| Skill file | Measured tokens |\n|---|---:|\n")
	}
	var total counts
	for _, r := range options.rows(c) {
		name := markdown.Escape(Name(r.entry.Path))
		if !options.NoLinks {
			name = fmt.Sprintf("[%s](../%s)", name, escapePath(r.entry.Path))
		}
		cells := options.cells(name, r.counts)
		if options.Tiers {
			cells = append(cells, largestSectionCell(r.entry.Skill), budgetsCell(c.Budgets(r.entry)))
		}
		table.WriteString(markdown.Row(cells...))
		for i, n := range r.counts {
			total[i] += n
		}
	}
	if options.Totals {
		cells := options.cells("**Total**", total)
		if options.Tiers {
			cells = append(cells, "", "")
		}
		table.WriteString(markdown.Row(cells...))
	}
	return table.String()
}

// rows measures the skills, and sorts them with the largest first.
func (o TableOptions) rows(c *catalog.Catalog) []tableRow {
	var rows []tableRow
	for _, e := range slices.Concat(c.Entries, c.Instructions) {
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

func (o TableOptions) cells(name string, numbers counts) []string {
	cells := []string{name, show.Comma(numbers[0])}
	if o.Tiers {
		for _, tier := range numbers[1:] {
			cells = append(cells, show.Comma(tier))
		}
	}
	return cells
}

func largestSectionCell(s *skill.Skill) string {
	largest := largestSections(s, 1)
	if len(largest) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s)", markdown.Escape(largest[0].Title), show.Comma(largest[0].Own))
}

func budgetsCell(budgets []catalog.Budget) string {
	var shares []string
	for _, b := range budgets {
		shares = append(shares, b.Name+" "+share(b.Used, b.Limit))
	}
	return strings.Join(shares, ", ")
}

// Name returns what a table calls the skill at a path: its folder, without a leading skills/.
func Name(file string) string {
	if files.KindOf(file) != files.Skill || path.Dir(file) == "." {
		return file
	}
	return strings.TrimPrefix(path.Dir(file), "skills/")
}

func share(part, whole int) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}
