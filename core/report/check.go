// Package report writes what a catalog found, for people and for CI.
package report

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Check is the outcome of checking a catalog.
type Check struct {
	Catalog *catalog.Catalog
	// OfHosts are the problems with what hosts load at the start, which a catalog does not know.
	OfHosts []catalog.Problem
	Strict  bool // notes fail too, but for advice
	Quiet   bool // notes that do not fail are left out
	// Checkout is the folder from which annotations and SARIF give paths.
	Checkout string
	// FixCommand, if set, returns the command that restamps a skill.
	FixCommand func(e *catalog.Entry) string
}

// Summary returns one line about the whole check, and its worst severity.
func (c Check) Summary() (string, skill.Severity) {
	counts := map[skill.Severity]int{}
	for _, p := range c.ofProject() {
		counts[p.Severity]++
	}
	total := 0
	for _, e := range c.entries() {
		for _, f := range c.Catalog.Findings(e) {
			counts[c.severity(f)]++
		}
		if e.Skill != nil {
			total += e.Skill.Tokens
		}
	}
	files := show.Plural(len(c.Catalog.Entries), "skill")
	if n := len(c.Catalog.Instructions); n > 0 {
		files += " and " + show.Plural(n, "instruction file")
	}
	summary := fmt.Sprintf("%s, %s %s tokens: %s", files, show.Comma(total), tokens.Encoding,
		show.Plural(counts[skill.Failure]+counts[skill.Fatal], "error"))
	if counts[skill.Note] > 0 {
		summary += ", " + show.Plural(counts[skill.Note], "note")
	}
	switch {
	case counts[skill.Fatal] > 0:
		return summary, skill.Fatal
	case counts[skill.Failure] > 0:
		return summary, skill.Failure
	}
	return summary, skill.Note
}

// Invalid returns an error for each problem that makes the input invalid.
func (c Check) Invalid() []error {
	var invalid []error
	for _, p := range c.problems() {
		if p.severity == skill.Fatal {
			invalid = append(invalid, errorAt(p.path, p.Line, p.Message))
		}
	}
	return invalid
}

func errorAt(path string, line int, message string) error {
	return fmt.Errorf("%s:%d: %s", show.OneLine(path), line, show.OneLine(message))
}

// Text writes a line for each finding. Errors come last, where a log's reader looks.
func (c Check) Text(w io.Writer) error {
	var notes, errors strings.Builder
	for _, p := range c.problems() {
		lines := &errors
		if p.Level == levelNote {
			lines = &notes
		}
		fmt.Fprintf(lines, "%s:%d: %s[%s]: %s\n", show.OneLine(p.path), p.Line, p.Level, p.Code, show.OneLine(p.Message))
	}
	_, err := io.WriteString(w, notes.String()+errors.String())
	return err
}

// GitHub writes a workflow annotation for each finding.
func (c Check) GitHub(w io.Writer) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, p := range c.problems() {
		level := "error"
		if p.Level == levelNote {
			level = "notice"
		}
		file := property.Replace(escapeControls(c.checkoutPath(p)))
		if _, err := fmt.Fprintf(w, "::%s file=%s,line=%d,title=%s::%s\n", level, file, p.Line, p.Code, message.Replace(escapeControls(p.Message))); err != nil {
			return err
		}
	}
	return nil
}

// checkoutPath returns the path by which git knows a problem's file, which is not the one through a link.
func (c Check) checkoutPath(p problem) string {
	for _, base := range []string{c.Checkout, c.Catalog.Root} {
		if rel, err := filepath.Rel(base, p.file); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel)
		}
	}
	return p.path
}
