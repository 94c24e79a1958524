package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/natefinch/atomic"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/textfile"
)

// Restamp returns the fix for a skill's stamp. It has no edits if there is
// nothing to mend, or if the configuration switches that finding off.
func (c *Catalog) Restamp(e *Entry) (skill.Fix, error) {
	if slices.ContainsFunc(e.findings, func(f skill.Finding) bool { return f.Code == skill.BadFile }) {
		return skill.Fix{}, e.Err
	}
	if !slices.ContainsFunc(e.findings, func(f skill.Finding) bool { return f.Code.IsAboutStamp() }) {
		return skill.Fix{}, nil
	}
	if len(c.ConfigErrors) == 0 {
		return e.Skill.Restamp(c.rulesFor(e.Path).Placement)
	}
	// The fault may be in the placement, so a stamp is neither added nor moved.
	if e.Status() == skill.Missing {
		return skill.Fix{}, fmt.Errorf("not stamped until %s is mended", ConfigName)
	}
	return e.Skill.Restamp(skill.Top)
}

// Write restamps a skill on disk. The file is replaced atomically, and keeps its mode.
func (c *Catalog) Write(e *Entry) (skill.Fix, error) {
	fix, err := c.Restamp(e)
	if err != nil || len(fix.Edits) == 0 {
		return fix, err
	}
	now, err := textfile.Read(e.File, skill.MaxSize)
	if err != nil {
		return skill.Fix{}, cause(err)
	}
	if string(now) != e.Skill.Source {
		return skill.Fix{}, errors.New("changed while it was being measured; restamp it again")
	}
	if err := atomic.WriteFile(e.File, bytes.NewReader(fix.Apply(e.Skill.Source))); err != nil {
		return skill.Fix{}, fmt.Errorf("left as it was: %w", err)
	}
	return fix, nil
}
