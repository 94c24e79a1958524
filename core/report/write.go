package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A Write is the outcome of restamping a catalog.
type Write struct {
	Catalog  *catalog.Catalog
	Outcomes []catalog.Outcome
}

// Text writes a line for each file that changed.
func (w Write) Text(out io.Writer) error {
	var text strings.Builder
	for _, o := range w.Outcomes {
		if len(o.Fix.Edits) == 0 {
			continue
		}
		fmt.Fprintf(&text, "%s: stamped %d tokens", show.OneLine(o.Entry.Path), o.Fix.Tokens)
		if old, ok := o.Entry.Skill.Stamp(); ok && old != o.Fix.Tokens {
			fmt.Fprintf(&text, ", was %d", old)
		}
		text.WriteString(w.remark(o) + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// remark says what else a new stamp did, or left for the user to do.
func (w Write) remark(o catalog.Outcome) string {
	before := o.Entry.Skill
	isConflicted := slices.ContainsFunc(o.Entry.Findings, func(f skill.Finding) bool { return f.Code == skill.ConflictedStamp })
	switch {
	case isConflicted && strings.Contains(before.Source[before.Body().Start-1:], "\n<<<<<<< "):
		return ", but the body has a merge conflict too; resolve that, then restamp"
	case isConflicted:
		return ", which resolves its merge conflict"
	case before.Status() == skill.Missing && w.Catalog.PlacementFor(before) == skill.Metadata && placementAfter(before, o.Fix) == skill.Top:
		return ", at the top level, because its metadata: is not a mapping"
	}
	return ""
}

// placementAfter returns where a skill's stamp stands once a fix is made.
func placementAfter(s *skill.Skill, fix skill.Fix) skill.Placement {
	stamped, err := s.Reparse(skill.Apply(s.Source, fix.Edits))
	if err != nil {
		return ""
	}
	return stamped.Placement()
}

// Summary returns one line about the whole run.
func (w Write) Summary() string {
	stamped, failed := 0, 0
	for _, o := range w.Outcomes {
		if o.Err != nil {
			failed++
		} else if len(o.Fix.Edits) > 0 {
			stamped++
		}
	}
	summary := fmt.Sprintf("%s: %s stamped, %s unchanged", show.Plural(len(w.Outcomes), "skill"), show.Comma(stamped), show.Comma(len(w.Outcomes)-stamped-failed))
	if failed > 0 {
		summary += ", " + show.Comma(failed) + " failed"
	}
	return summary
}

// Errors returns the faults of the configuration, and one for each skill that could not be stamped.
func (w Write) Errors() []error {
	var errs []error
	for _, fault := range w.Catalog.ConfigErrors {
		errs = append(errs, fault)
	}
	for _, o := range w.Outcomes {
		if o.Err == nil {
			continue
		}
		line := 1
		if i := slices.IndexFunc(o.Entry.Findings, func(f skill.Finding) bool { return f.Code.IsAboutStamp() }); i >= 0 {
			line = o.Entry.Findings[i].Line
		}
		errs = append(errs, skill.Finding{Path: o.Entry.Path, Line: line, Message: o.Err.Error()})
	}
	return errs
}
