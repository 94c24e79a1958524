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
	Encoding string       `json:"encoding"`
	Revision string       `json:"revision"`
	Skills   []diffRow    `json:"skills"`
	Total    catalog.Size `json:"total"` // the net change of the skills
	// Files are the instruction files, rules, commands and sub-agents.
	Files      []diffRow    `json:"files,omitzero"`
	FilesTotal catalog.Size `json:"filesTotal,omitzero"`
}

type diffRow struct {
	Path   string        `json:"path"`
	From   string        `json:"from,omitzero"`
	Kind   string        `json:"kind,omitzero"`
	Status string        `json:"status"`
	Before *catalog.Size `json:"before"`
	After  *catalog.Size `json:"after"`
	Delta  catalog.Size  `json:"delta"`
}

// NewDiff adds up the changes since a revision.
func NewDiff(revision string, changes []catalog.Change) Diff {
	d := Diff{Encoding: tokens.Encoding, Revision: revision, Skills: []diffRow{}}
	for _, c := range changes {
		r := diffRow{Path: c.Path, From: c.From, Kind: c.Kind, Status: "changed", Before: c.Before, After: c.After}
		if c.From != "" {
			r.Status = "renamed"
		}
		if c.Before == nil {
			r.Status = "added"
		} else {
			add(&r.Delta, *c.Before, -1)
		}
		if c.After == nil {
			r.Status = "removed"
		} else {
			add(&r.Delta, *c.After, +1)
		}
		if c.Kind == "" {
			add(&d.Total, r.Delta, +1)
			d.Skills = append(d.Skills, r)
		} else {
			add(&d.FilesTotal, r.Delta, +1)
			d.Files = append(d.Files, r)
		}
	}
	return d
}

// Sum returns the net change of the skills and the other files together.
func (d Diff) Sum() catalog.Size {
	sum := d.Total
	add(&sum, d.FilesTotal, +1)
	return sum
}

// span words the revision: a range is not something that a change comes after.
func (d Diff) span() show.Text {
	if strings.Contains(d.Revision, "..") {
		return show.Join("in ", d.Revision)
	}
	return show.Join("since ", d.Revision)
}

func add(sum *catalog.Size, size catalog.Size, sign int) {
	sum.Tokens += sign * size.Tokens
	sum.Always += sign * size.Always
	sum.OnUse += sign * size.OnUse
	sum.OnDemand += sign * size.OnDemand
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
		name := show.Join(Name(s.Path))
		if s.From != "" {
			name = show.Join(Name(s.From), " → ", name)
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
