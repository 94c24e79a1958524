package replay

import (
	"fmt"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A drift compares the skill that was measured with the one under the root today.
type drift struct {
	then, now *int   // tokens of SKILL.md; nil where that is not known
	compared  bool   // whether there were hashes and files to compare
	changed   string // the first file that differs
}

// currentProject returns the project as it is today, or nil if it cannot be opened.
func currentProject(root string) *project {
	p, err := openProject(root)
	if err != nil {
		return nil
	}
	return &p
}

func driftOf(p *project, s summary) drift {
	d := drift{then: s.records[0].SkillTokens}
	if p == nil {
		return d
	}
	now, err := p.readSources(s.Skill)
	if err != nil {
		return d
	}
	d.now = &now.tokens
	for _, r := range s.records {
		if len(r.Sources) > 0 && d.changed == "" {
			d.compared, d.changed = true, firstDifference(r.Sources, now.hashes)
		}
	}
	if d.then == nil && d.compared && d.changed == "" {
		d.then = d.now
	}
	return d
}

func (d drift) String() string {
	switch {
	case d.now == nil:
		return "not readable under the root"
	case !d.compared:
		return "no hashes to compare"
	case d.changed != "":
		return "changed since the run: " + d.changed
	default:
		return "as measured"
	}
}

// Warnings says, a sentence each, why the figures may mislead: the run is
// unfinished, or a skill under root is no longer the one that was measured.
func (r *Results) Warnings(root string) []string {
	var warnings []string
	if unfinished := r.document.unfinished(); unfinished != "" {
		warnings = append(warnings, "the run is unfinished: "+unfinished)
	}
	p := currentProject(root)
	for _, s := range summarize(r.document.Records) {
		if file := driftOf(p, s).changed; file != "" {
			warnings = append(warnings, show.OneLine(file)+" has changed since the run")
		}
	}
	return warnings
}

// unfinished says how far the run came, or nothing if it came to its end.
func (d *document) unfinished() string {
	if len(d.Records) >= d.Planned {
		return ""
	}
	return fmt.Sprintf("it holds %s of %s; --run --resume makes the rest", show.Comma(len(d.Records)), show.Plural(d.Planned, "call"))
}
