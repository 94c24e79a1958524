// Package report writes what a catalog found, for people and for CI.
package report

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Check is all that is wrong with a project. The command line prints it, and the editor publishes it.
type Check struct {
	Catalog *catalog.Catalog
	// OfHosts are the findings about what hosts load at the start, which a catalog does not know.
	OfHosts []skill.Finding
	Strict  bool // a skill.StrictNote fails too
	Quiet   bool // notes that do not fail are left out
	Verbose bool // notes of one code are not grouped
	// Checkout is the folder from which annotations and SARIF give paths.
	Checkout string
	// FixCommand, if set, returns the command that restamps a skill.
	FixCommand func(e *catalog.Entry) string
}

// OfProject returns the findings that depend on more than one file's text, or are about a file that is no entry.
func (c Check) OfProject() []skill.Finding {
	return c.judge(slices.Concat(c.Catalog.Problems(), c.OfHosts))
}

// OfEntry returns the findings about one file's text.
func (c Check) OfEntry(e *catalog.Entry) []skill.Finding {
	findings := c.judge(slices.Clone(e.Findings))
	for i, f := range findings {
		if f.Fixable && c.FixCommand != nil {
			findings[i].Message += "; run: " + c.FixCommand(e)
		}
	}
	return findings
}

// judge applies Strict and Quiet, in place.
func (c Check) judge(findings []skill.Finding) []skill.Finding {
	for i, f := range findings {
		if c.Strict && f.Severity == skill.StrictNote {
			findings[i].Severity = skill.Failure
		}
	}
	return slices.DeleteFunc(findings, func(f skill.Finding) bool { return c.Quiet && !f.Severity.Fails() })
}

// all returns every finding: first those of the project, and then those of each file.
func (c Check) all() []row {
	var rows []row
	for _, f := range c.OfProject() {
		rows = append(rows, row{Finding: f})
	}
	for _, e := range c.Catalog.Everything {
		for _, f := range c.OfEntry(e) {
			rows = append(rows, row{Finding: f, entry: e})
		}
	}
	return rows
}

// level is what the outputs call a finding.
func level(f skill.Finding) string {
	if f.Severity.Fails() {
		return "error"
	}
	return "note"
}

// Summary returns one line about the whole check, and its worst severity.
func (c Check) Summary() (summary string, worst skill.Severity) {
	c.Quiet, c.FixCommand = false, nil // the notes are counted even if they are not shown
	errors, notes, total := 0, 0, 0
	for _, f := range c.all() {
		worst = max(worst, f.Severity)
		if f.Severity.Fails() {
			errors++
		} else {
			notes++
		}
	}
	for _, e := range c.Catalog.Everything {
		if e.Skill != nil {
			total += e.Skill.Tokens
		}
	}
	files := show.Plural(len(c.Catalog.Entries), "skill")
	if n := len(c.Catalog.Instructions); n > 0 {
		files += " and " + show.Plural(n, "instruction file")
	}
	summary = fmt.Sprintf("%s, %s %s tokens: %s", files, show.Comma(total), tokens.Encoding, show.Plural(errors, "error"))
	if notes > 0 {
		summary += ", " + show.Plural(notes, "note")
	}
	return summary, worst
}

// Invalid returns the findings that make the input invalid.
func (c Check) Invalid() []error {
	var invalid []error
	for _, r := range c.all() {
		if r.Severity == skill.Fatal {
			invalid = append(invalid, r.Finding)
		}
	}
	return invalid
}

// A row is a finding as the outputs show it.
type row struct {
	skill.Finding
	entry *catalog.Entry // nil for a finding of the project
	alike int            // how many later notes of the same code it stands for
}

// minGroup is how many notes of one code are shown as one.
const minGroup = 3

// rows returns every error, and the notes with each group as its first.
func (c Check) rows() (errors, notes []row) {
	all, count := c.all(), map[skill.Code]int{}
	// The project's own notes are few, and each says something else.
	mayGroup := func(r row) bool { return !r.Severity.Fails() && r.entry != nil && !c.Verbose }
	for _, r := range all {
		if mayGroup(r) {
			count[r.Code]++
		}
	}
	isShown := map[skill.Code]bool{}
	for _, r := range all {
		switch {
		case r.Severity.Fails():
			errors = append(errors, r)
		case !mayGroup(r) || count[r.Code] < minGroup:
			notes = append(notes, r)
		case !isShown[r.Code]:
			isShown[r.Code], r.alike = true, count[r.Code]-1
			notes = append(notes, r)
		}
	}
	return errors, notes
}

func (r row) more() string {
	if r.alike == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %s more like it; --verbose lists them)", show.Comma(r.alike))
}

// Text writes a line for each row. Errors come last, where a log's reader looks.
func (c Check) Text(w io.Writer) error {
	var text strings.Builder
	errors, notes := c.rows()
	for _, r := range append(notes, errors...) {
		fmt.Fprintf(&text, "%s:%d: %s[%s]: %s%s\n", show.OneLine(r.Path), r.Line, level(r.Finding), r.Code, show.OneLine(r.Message), r.more())
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// GitHub writes a workflow annotation for each row. GitHub marks only the first ten of a step, and shows
// the others in the log without their properties. So errors come first, and each message says where it is.
func (c Check) GitHub(w io.Writer) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var text strings.Builder
	errors, notes := c.rows()
	for _, r := range append(errors, notes...) {
		level := "error"
		if !r.Severity.Fails() {
			level = "notice"
		}
		file := c.checkoutPath(r)
		placed := fmt.Sprintf("%s:%d: %s%s", show.OneLine(file), r.Line, r.Message, r.more())
		fmt.Fprintf(&text, "::%s file=%s,line=%d,title=%s::%s\n", level, property.Replace(escapeControls(file)), r.Line, r.Code, message.Replace(escapeControls(placed)))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// checkoutPath returns the path by which git knows a finding's file, which is not the one through a link.
func (c Check) checkoutPath(r row) string {
	file := filepath.Join(c.Catalog.Root, r.Path)
	if r.entry != nil {
		file = r.entry.File
	}
	for _, base := range []string{c.Checkout, c.Catalog.Root} {
		if rel, err := filepath.Rel(base, file); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel)
		}
	}
	return r.Path
}

// SearchNotes returns a sentence for each way in which the search may not have found what the user expects.
func SearchNotes(c *catalog.Catalog) []string {
	var notes []string
	if leftOut := c.LeftOut(); len(leftOut) > 0 {
		notes = append(notes, fmt.Sprintf("Left out %s outside skills/*: %s. To take every skill, pass --all or set skills in %s, which tokenstamp init writes.",
			show.Plural(len(leftOut), "skill"), places(leftOut), catalog.ConfigName))
	}
	if ignored := c.Ignored(); len(ignored) > 0 {
		notes = append(notes, fmt.Sprintf("Left out %s that git ignores: %s. To take them, name their folder, or set skills in %s.",
			show.Plural(len(ignored), "skill"), places(ignored), catalog.ConfigName))
	}
	if err := c.IgnoreError(); err != nil {
		notes = append(notes, "Files that git ignores were not left out: "+show.OneLine(err.Error()))
	}
	return notes
}

// places names the folders of a few skills. Of many it names the folders that hold most of them.
func places(files []string) string {
	const shown = 3
	var names []string
	byParent := map[string]int{}
	for _, file := range files {
		names = append(names, show.OneLine(path.Dir(file)))
		byParent[path.Dir(path.Dir(file))]++
	}
	if len(files) <= shown {
		return strings.Join(names, ", ")
	}
	parents := slices.Sorted(maps.Keys(byParent))
	slices.SortStableFunc(parents, func(a, b string) int { return byParent[b] - byParent[a] })
	names = nil
	others := len(files)
	for _, parent := range parents[:min(shown, len(parents))] {
		names = append(names, fmt.Sprintf("%s in %s/", show.Comma(byParent[parent]), show.OneLine(parent)))
		others -= byParent[parent]
	}
	if others > 0 {
		names = append(names, show.Comma(others)+" elsewhere")
	}
	return strings.Join(names, ", ")
}

// ShellPath writes a path so that a shell passes it on as it is, and it is not taken for a flag.
func ShellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	quoted, _ := syntax.Quote(filepath.ToSlash(path), syntax.LangBash) // fails only for a NUL, which no path has
	return quoted
}

// escapeControls spells out the characters that could steer a terminal or a log viewer.
// It leaves line breaks, for which an annotation has escapes of its own.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\r' && r != '\n' {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// escapePath percent-encodes all but the slashes and unreserved characters of a path.
func escapePath(path string) string {
	return strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path))
}
