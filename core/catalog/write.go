package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// Restamp returns the fix for a skill's stamp. It has no edits if there is
// nothing to mend, or if the configuration switches that finding off.
func (c *Catalog) Restamp(e *Entry) (skill.Fix, error) {
	if slices.ContainsFunc(e.Findings, func(f skill.Finding) bool { return f.Code == skill.BadFile }) {
		return skill.Fix{}, e.Err
	}
	if !slices.ContainsFunc(e.Findings, func(f skill.Finding) bool { return f.Code.IsAboutStamp() }) {
		return skill.Fix{}, nil
	}
	// A fault of the configuration may be in the placement, so a stamp is then neither added nor moved.
	switch isNew, isSound := e.Status() == skill.Missing, len(c.ConfigErrors) == 0; {
	case isNew && isSound:
		return e.Skill.Restamp(c.PlacementFor(e.Skill))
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
	if err := files.Replace(e.File, []byte(skill.Apply(e.Skill.Source, fix.Edits)), 0o666); err != nil {
		return skill.Fix{}, fmt.Errorf("left as it was: %w", files.Cause(err))
	}
	return fix, nil
}

// chosenPlacement returns the placement that the options or the configuration ask for, or "".
func (c *Catalog) chosenPlacement() skill.Placement {
	return cmp.Or(c.options.Placement, c.config.Placement)
}

// PlacementFor returns where a new stamp goes: where it was asked for, or else where it suits the project's
// skills. It takes the skill into account too, which an editor may hold and the catalog not.
func (c *Catalog) PlacementFor(s *skill.Skill) skill.Placement {
	if chosen := c.chosenPlacement(); chosen != "" {
		return chosen
	}
	tally := c.stampTally()
	tally.add(s)
	return tally.placement()
}

// PlacementAmong returns where a new stamp goes among these skills if nothing is configured.
func PlacementAmong(entries []*Entry) skill.Placement {
	return tallyOf(entries).placement()
}

// A stampTally sums up what decides the placement.
type stampTally struct {
	top, metadata int // stamps
	skills, valid int // of which valid have only the specification's keys
}

func tallyOf(entries []*Entry) (t stampTally) {
	for _, e := range entries {
		t.add(e.Skill)
	}
	return t
}

func (t *stampTally) add(s *skill.Skill) {
	if s == nil {
		return
	}
	t.skills++
	switch {
	case s.Placement() == skill.Top:
		t.top++
	case s.Placement() == skill.Metadata:
		t.metadata++
	case s.HasOnlySpecKeys():
		t.valid++
	}
}

// placement follows most of the stamps. The first ones go under metadata: if the top level would make a valid
// skill invalid, or there is no skill to go by. Else they go to the top, where Apache Magpie's tools read them.
func (t stampTally) placement() skill.Placement {
	if t.top > t.metadata || t.metadata+t.valid == 0 && t.skills > 0 {
		return skill.Top
	}
	return skill.Metadata
}

// resetTally has the skills tallied when a stamp is first added, since that may take a search.
func (c *Catalog) resetTally() {
	c.stampTally = sync.OnceValue(func() stampTally { return tallyOf(slices.Concat(c.Entries, c.peers())) })
}

// findPeers returns the skills that Options.Paths leaves out: the neighbours of those
// named, and the project's. A root that is no project may be a whole home folder, and is not searched.
func (c *Catalog) findPeers() []*Entry {
	if len(c.options.Paths) == 0 {
		return nil
	}
	f := c.newFinder(files.Skill)
	if files.Exists(filepath.Join(c.Root, ConfigName)) || files.IsCheckout(c.Root) {
		f = c.discover(nil)
	}
	searched := map[string]bool{}
	for _, e := range c.Entries {
		if parent := filepath.Join(c.Root, e.Path, "..", ".."); !searched[parent] && files.KindOf(e.Path) == files.Skill {
			searched[parent] = true
			f.start(search{depth: 1, links: 1, takesAll: true}, parent)
		}
	}
	return c.measureOthers(f)
}
