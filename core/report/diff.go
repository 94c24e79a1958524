package report

import (
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Diff is the change in a catalog since a revision.
type Diff struct {
	Encoding string           `json:"encoding"`
	Revision string           `json:"revision"`
	Skills   []catalog.Change `json:"skills"`
	Total    catalog.Size     `json:"total"` // the net change of the skills
	// Files are the instruction files, rules, commands and sub-agents.
	Files      []catalog.Change `json:"files,omitzero"`
	FilesTotal catalog.Size     `json:"filesTotal,omitzero"`
}

// NewDiff adds up the changes since a revision.
func NewDiff(revision string, changes []catalog.Change) Diff {
	d := Diff{Encoding: tokens.Encoding, Revision: revision, Skills: []catalog.Change{}}
	for _, c := range changes {
		if c.Kind == "" {
			d.Skills, d.Total = append(d.Skills, c), d.Total.Plus(1, c.Delta)
		} else {
			d.Files, d.FilesTotal = append(d.Files, c), d.FilesTotal.Plus(1, c.Delta)
		}
	}
	return d
}

// Sum returns the net change of the skills and the other files together.
func (d Diff) Sum() catalog.Size { return d.Total.Plus(1, d.FilesTotal) }

// span words the revision: a range is not something that a change comes after.
func (d Diff) span() show.Text {
	if strings.Contains(d.Revision, "..") {
		return show.Join("in ", d.Revision)
	}
	return show.Join("since ", d.Revision)
}

// JSON writes the diff for a program.
func (d Diff) JSON(w io.Writer) error { return rawjson.Write(w, d) }

// Text writes the diff in columns.
func (d Diff) Text(w io.Writer) error { return d.page(false).WriteText(w) }

// Markdown writes the diff as a table, for a pull request or a job summary.
func (d Diff) Markdown(w io.Writer) error { return d.page(true).WriteMarkdown(w) }

// page says what is compared if it is to stand alone, with no command above it.
func (d Diff) page(standsAlone bool) *show.Page {
	var page show.Page
	section := page.Section()
	if len(d.Skills)+len(d.Files) == 0 {
		section.Line("No skill's tokens changed ", d.span(), ".")
		return &page
	}
	if standsAlone {
		section.Line("Skill tokens (", show.Code(d.Encoding), ") ", d.span(), ":")
	}
	headings := []any{"Skill", "Status"}
	if len(d.Files) > 0 {
		headings[0] = "Skill or file"
	}
	for _, heading := range []show.Right{"Before", "After", "Change", "Always", "On use", "On demand"} {
		if standsAlone {
			headings = append(headings, heading)
		} else {
			headings = append(headings, string(heading))
		}
	}
	table := section.Table(headings...)
	for _, s := range slices.Concat(d.Skills, d.Files) {
		name := show.Join(shortName(s.Path))
		if s.From != "" {
			name = show.Join(shortName(s.From), " → ", name)
		}
		table.Row(append([]any{name, s.Status, count(s.Before), count(s.After)}, deltas(s.Delta)...)...)
	}
	table.Row(append([]any{"Total", "", "", ""}, deltas(d.Sum())...)...)
	return &page
}

func count(size *catalog.Size) string {
	if size == nil {
		return "-"
	}
	return show.Comma(size.Tokens)
}

func deltas(size catalog.Size) []any {
	var cells []any
	for _, n := range []int{size.Tokens, size.Always, size.OnUse, size.OnDemand} {
		if n > 0 {
			cells = append(cells, "+"+show.Comma(n))
		} else {
			cells = append(cells, show.Comma(n))
		}
	}
	return cells
}
