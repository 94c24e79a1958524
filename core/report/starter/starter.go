// Package starter writes the first configuration of a project.
package starter

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// maxListSize keeps each list of files, in bytes, well within the configuration's limit.
const maxListSize = 24 << 10

// A plan is what the configuration will say.
type plan struct {
	skills    []*catalog.Entry
	globs     []string
	placement skill.Placement
	links     []string // that the globs reach, and that a check would refuse
	unstamped []string // the skills that cannot take a stamp in that placement
}

// Write creates the configuration in root, and returns what to tell the user. It never replaces a file.
func Write(root string) (string, error) {
	file := filepath.Join(root, catalog.ConfigName)
	if _, err := os.Lstat(file); err == nil {
		return "", fmt.Errorf("%s exists, and is left as it is", show.OneLine(file))
	}
	p, err := survey(root)
	if err != nil {
		return "", err
	}
	err = files.Create(file, []byte(p.text()))
	if err == nil {
		// Unlike the search that found the skills, globs follow links, which only the written file can show.
		if p.links = badLinks(root); len(p.links) > 0 {
			err = files.Replace(file, []byte(p.text()), 0o666)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", show.OneLine(file), files.Cause(err))
	}
	return p.summary(), nil
}

func survey(root string) (plan, error) {
	// skills/* comes first, since it may give a linked skill the name by which hosts know it.
	usual, err := catalog.Load(catalog.Options{Root: root})
	if err != nil {
		return plan{}, err
	}
	all, err := catalog.Load(catalog.Options{Root: root, All: true})
	if err != nil {
		return plan{}, err
	}
	others := slices.DeleteFunc(slices.Clone(all.Entries), func(e *catalog.Entry) bool { return usual.Entry(e.File) != nil })
	var p plan
	p.skills = slices.DeleteFunc(slices.Concat(usual.Entries, others), func(e *catalog.Entry) bool { return isBadLink(usual, e) })
	p.placement = catalog.PlacementAmong(p.skills)
	var paths []string
	for _, e := range p.skills {
		paths = append(paths, e.Path)
		if e.Status() == skill.Missing && !takesStamp(e.Skill, p.placement) {
			p.unstamped = append(p.unstamped, e.Path)
		}
	}
	p.globs = globsFor(paths)
	return p, nil
}

func badLinks(root string) []string {
	c, err := catalog.Load(catalog.Options{Root: root})
	if err != nil {
		return nil
	}
	var paths []string
	for _, e := range c.Entries {
		if isBadLink(c, e) {
			paths = append(paths, e.Path)
		}
	}
	return paths
}

// isBadLink reports whether an entry is a linked SKILL.md, or in a folder that is a link to outside the root.
func isBadLink(c *catalog.Catalog, e *catalog.Entry) bool {
	if e.Err == nil {
		return false
	}
	info, err := os.Lstat(e.File)
	return err == nil && info.Mode()&fs.ModeSymlink != 0 || !files.Within(c.Root, e.File)
}

// takesStamp is false too if the stamp would have to stand at the top level against the placement.
func takesStamp(s *skill.Skill, placement skill.Placement) bool {
	fix, err := s.Restamp(placement)
	return err == nil && report.PlacementAfter(s, fix) == placement
}

func (p plan) summary() string {
	var text strings.Builder
	if len(p.skills) == 0 {
		fmt.Fprintf(&text, "Wrote %s. There are no skills yet; stamps will have the placement %q.\n", catalog.ConfigName, p.placement)
		return text.String()
	}
	fmt.Fprintf(&text, "Wrote %s for %s in %s, with the placement %q.\n",
		catalog.ConfigName, show.Plural(len(p.skills), "skill"), strings.Join(p.globs, ", "), p.placement)
	if n := len(p.links); n > 0 {
		fmt.Fprintf(&text, "It excludes %s that cannot be stamped from here, such as %s.\n", show.Plural(n, "link"), show.OneLine(p.links[0]))
	}
	if n := len(p.unstamped); n > 0 {
		fmt.Fprintf(&text, "%s cannot take a stamp yet, such as %s; the end of the file says why.\n", show.Plural(n, "skill"), show.OneLine(p.unstamped[0]))
	}
	text.WriteString("Next, run \"tokenstamp --write\" to stamp them. Budgets are in the file, as comments.\n")
	return text.String()
}
