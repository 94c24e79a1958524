package catalog

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
)

// chosenPlacement returns the placement that the options or the configuration ask for, or "".
func (c *Catalog) chosenPlacement() skill.Placement {
	return cmp.Or(c.options.Placement, c.config.Placement)
}

// Placement returns where a new stamp goes: where it was asked for, or else where most
// of the project's stamps stand. It is empty if there are none, and acts as Top then.
func (c *Catalog) Placement() skill.Placement {
	if chosen := c.chosenPlacement(); chosen != "" || c.usualPlacement == nil {
		return chosen
	}
	return c.usualPlacement()
}

func (c *Catalog) findUsualPlacement() skill.Placement {
	stamps := map[skill.Placement]int{}
	for _, e := range slices.Concat(c.Entries, c.peers()) {
		if e.Skill != nil {
			stamps[e.Skill.Placement()]++
		}
	}
	switch top, metadata := stamps[skill.Top], stamps[skill.Metadata]; {
	case top > metadata:
		return skill.Top
	case metadata > 0:
		return skill.Metadata
	}
	return ""
}

// peers returns the skills that Options.Paths leaves out: the neighbours of those
// named, and the project's. A root that is no project may be a whole home folder, and is not searched.
func (c *Catalog) peers() []*Entry {
	if len(c.options.Paths) == 0 {
		return nil
	}
	f := c.newFinder(files.Skill)
	if _, err := os.Stat(filepath.Join(c.Root, ConfigName)); err == nil || files.IsCheckout(c.Root) {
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
