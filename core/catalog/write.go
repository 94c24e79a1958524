package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
	// A fault of the configuration may be in the placement, so a stamp is then neither added nor moved.
	switch isNew, isSound := e.Status() == skill.Missing, len(c.ConfigErrors) == 0; {
	case isNew && isSound:
		return e.Skill.Restamp(c.placementFor(e.Skill))
	case isNew:
		return skill.Fix{}, fmt.Errorf("not stamped until %s is mended", ConfigName)
	case isSound:
		return e.Skill.Restamp(c.chosenPlacement())
	}
	return e.Skill.Restamp(skill.Top)
}

// parallelWrites exceeds the number of cores because a write mostly waits for the disk.
const parallelWrites = 16

// An Outcome is what became of one skill in WriteAll.
type Outcome struct {
	Entry *Entry
	Fix   skill.Fix // without edits if the file was left alone
	Err   error
}

// WriteAll is Write for every skill, with outcomes in the order of Entries.
// Once ctx is done it starts no more writes, and returns fewer outcomes.
func (c *Catalog) WriteAll(ctx context.Context) []Outcome {
	outcomes := make([]Outcome, len(c.Entries))
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	started := 0
	for i, e := range c.Entries {
		if ctx.Err() != nil {
			break
		}
		started++
		group.Go(func() error {
			fix, err := c.Write(e)
			outcomes[i] = Outcome{e, fix, err}
			return nil
		})
	}
	_ = group.Wait() // errors stay with their outcomes
	return outcomes[:started]
}

// Write restamps a skill on disk. The file is replaced atomically, and keeps its mode and its owner.
func (c *Catalog) Write(e *Entry) (skill.Fix, error) {
	fix, err := c.Restamp(e)
	if err != nil || len(fix.Edits) == 0 {
		return fix, err
	}
	now, err := files.Read(e.File, skill.MaxSize)
	if err != nil {
		return skill.Fix{}, files.Cause(err)
	}
	if string(now) != e.Skill.Source {
		return skill.Fix{}, errors.New("changed while it was being measured; restamp it again")
	}
	if err := files.Replace(e.File, fix.Apply(e.Skill.Source), 0o666); err != nil {
		return skill.Fix{}, fmt.Errorf("left as it was: %w", files.Cause(err))
	}
	return fix, nil
}
