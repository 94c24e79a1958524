package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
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
		r := diffRow{Path: c.Path, Kind: c.Kind, Status: "changed", Before: c.Before, After: c.After}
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

func (d Diff) isEmpty() bool { return len(d.Skills)+len(d.Files) == 0 }

func (d Diff) header() []string {
	first := "Skill"
	if len(d.Files) > 0 {
		first = "Skill or file"
	}
	return []string{first, "Status", "Before", "After", "Change", "Always", "On use", "On demand"}
}

// span words the revision: a range is not something that a change comes after.
func (d Diff) span(escape func(string) string) string {
	if strings.Contains(d.Revision, "..") {
		return "in " + escape(d.Revision)
	}
	return "since " + escape(d.Revision)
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
func (d Diff) Text(w io.Writer) error {
	if d.isEmpty() {
		return d.unchanged(w, show.OneLine)
	}
	rows := append([][]string{d.header()}, d.rows(show.OneLine)...)
	_, err := io.WriteString(w, show.Align(rows))
	return err
}

// Markdown writes the diff as a table, for a pull request or a job summary.
func (d Diff) Markdown(w io.Writer) error {
	if d.isEmpty() {
		return d.unchanged(w, markdown.Escape)
	}
	var table strings.Builder
	fmt.Fprintf(&table, "Skill tokens (`%s`) %s:\n\n", d.Encoding, d.span(markdown.Escape))
	table.WriteString(markdown.Row(d.header()...) + "|---|---|---:|---:|---:|---:|---:|---:|\n")
	for _, cells := range d.rows(markdown.Escape) {
		table.WriteString(markdown.Row(cells...))
	}
	_, err := io.WriteString(w, table.String())
	return err
}

func (d Diff) unchanged(w io.Writer, escape func(string) string) error {
	_, err := fmt.Fprintf(w, "No skill's tokens changed %s.\n", d.span(escape))
	return err
}

func (d Diff) rows(escape func(string) string) [][]string {
	var rows [][]string
	for _, s := range slices.Concat(d.Skills, d.Files) {
		rows = append(rows, append([]string{escape(Name(s.Path)), s.Status, count(s.Before), count(s.After)}, deltas(s.Delta)...))
	}
	return append(rows, append([]string{"Total", "", "", ""}, deltas(d.Sum())...))
}

func count(size *catalog.Size) string {
	if size == nil {
		return "-"
	}
	return show.Comma(size.Tokens)
}

func deltas(size catalog.Size) []string {
	var cells []string
	for _, n := range []int{size.Tokens, size.Always, size.OnUse, size.OnDemand} {
		if n > 0 {
			cells = append(cells, "+"+show.Comma(n))
		} else {
			cells = append(cells, show.Comma(n))
		}
	}
	return cells
}
