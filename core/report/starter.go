package report

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// maxListSize keeps each list of files, in bytes, well within the configuration's limit.
const maxListSize = 24 << 10

// A Starter is the first configuration of a project.
type Starter struct {
	skills    []*catalog.Entry
	globs     []string
	placement skill.Placement
	links     []string // that the globs reach, and that a check would refuse
	unstamped []string // the skills that cannot take a stamp in that placement
}

// WriteStarter creates the configuration in root. It never replaces a file.
func WriteStarter(root string) (Starter, error) {
	file := filepath.Join(root, catalog.ConfigName)
	if _, err := os.Lstat(file); err == nil {
		return Starter{}, fmt.Errorf("%s exists, and is left as it is", show.OneLine(file))
	}
	p, err := survey(root)
	if err != nil {
		return Starter{}, err
	}
	err = files.Create(file, []byte(p.text()))
	if err == nil {
		// Unlike the search that found the skills, globs follow links, which only the written file can show.
		if p.links = badLinks(root); len(p.links) > 0 {
			err = files.Replace(file, []byte(p.text()), 0o666)
		}
	}
	if err != nil {
		return Starter{}, fmt.Errorf("%s: %w", show.OneLine(file), files.Cause(err))
	}
	return p, nil
}

func survey(root string) (Starter, error) {
	// skills/* comes first, since it may give a linked skill the name by which hosts know it.
	usual, err := catalog.Load(catalog.Options{Root: root})
	if err != nil {
		return Starter{}, err
	}
	all, err := catalog.Load(catalog.Options{Root: root, All: true})
	if err != nil {
		return Starter{}, err
	}
	others := slices.DeleteFunc(slices.Clone(all.Entries), func(e *catalog.Entry) bool { return usual.Entry(e.File) != nil })
	var p Starter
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
	return err == nil && placementAfter(s, fix) == placement
}

// Page says what was written, and what to do next.
func (p Starter) Page() *show.Page {
	var page show.Page
	s := page.Section()
	if len(p.skills) == 0 {
		s.Line("Wrote ", catalog.ConfigName, `. There are no skills yet; stamps will have the placement "`, p.placement, `".`)
		return &page
	}
	s.Line("Wrote ", catalog.ConfigName, " for ", show.Plural(len(p.skills), "skill"), " in ", strings.Join(p.globs, ", "), `, with the placement "`, p.placement, `".`)
	if n := len(p.links); n > 0 {
		s.Line("It excludes ", show.Plural(n, "link"), " that cannot be stamped from here, such as ", p.links[0], ".")
	}
	if n := len(p.unstamped); n > 0 {
		s.Line(show.Plural(n, "skill"), " cannot take a stamp yet, such as ", p.unstamped[0], "; the end of the file says why.")
	}
	s.Line(`Next, run "tokenstamp --write" to stamp them. Budgets are in the file, as comments.`)
	return &page
}

const starterLayout = `# The settings of tokenstamp, for the command line and the editor. Every key is optional.

# Where the skills are. A glob that begins with "!" excludes. What git ignores is skipped.
%s

# Where stamps go. The Agent Skills validator accepts "metadata", and rejects "top".
placement = %q

# To keep budgets and no stamps:
# disable = ["missing-stamp"]

# To fail the check when a host drops a description, or stops reading an instruction file:
# fail = ["dropped-description", "unread-instructions"]

# Budgets, in tokens. To set one, remove the "#" before it and before the heading.
# If files are over it today, run "tokenstamp baseline": a check then fails only on growth.
# [budget]
# always = 200          # a skill's name and description, which every session pays%s
# on_use = 5000         # a skill's body%s
# on_demand = 20000     # a skill's other files together
# catalog = 4000        # the names and descriptions of all skills%s
# instructions = 3000   # each CLAUDE.md, AGENTS.md or rule
# startup = 10000       # all that a host loads at the start; see "tokenstamp context --project"
`

const unstampedLayout = `
# These skills cannot take a stamp: their frontmatter is missing, or its metadata: is not a mapping.
# Mend a skill, and then remove its line.
[[override]]
%s
disable = ["missing-stamp"]
`

func (p Starter) text() string {
	skills := "# " + skillsKey([]string{"skills/*", ".claude/skills/*"})
	var always, onUse, total string
	if len(p.skills) > 0 {
		var largestAlways, largestBody, sum int
		for _, e := range p.skills {
			if s := e.Skill; s != nil {
				largestAlways, largestBody, sum = max(largestAlways, s.Always), max(largestBody, s.OnUse), sum+s.Always
			}
		}
		skills = skillsKey(slices.Concat(p.globs, literals("!", p.links)))
		always, onUse = "; the largest has "+show.Comma(largestAlways), "; the largest has "+show.Comma(largestBody)
		total = "; they have " + show.Comma(sum)
	}
	text := fmt.Sprintf(starterLayout, skills, p.placement, always, onUse, total)
	if len(p.unstamped) > 0 {
		text += fmt.Sprintf(unstampedLayout, skillsKey(literals("", p.unstamped)))
	}
	return text
}

// literals returns a glob for each path that there is room for.
func literals(prefix string, paths []string) []string {
	var globs []string
	room := maxListSize
	for _, path := range paths {
		if room -= len(path) + len(`  "!",`+"\n"); room < 0 {
			break
		}
		globs = append(globs, prefix+literal(path))
	}
	return globs
}

// skillsKey writes skills = [globs], with a line for each if they are long. They hold only
// printable characters, so Go's quotes are TOML's too.
func skillsKey(globs []string) string {
	var quoted []string
	for _, g := range globs {
		quoted = append(quoted, strconv.Quote(g))
	}
	if line := strings.Join(quoted, ", "); len(line) <= 80 {
		return "skills = [" + line + "]"
	}
	return "skills = [\n  " + strings.Join(quoted, ",\n  ") + ",\n]"
}

// maxGlobs is as many as a person wants to read. Past it, one glob takes the whole tree.
const maxGlobs = 20

// globsFor returns few globs that take the skills at these paths, and those that will be added beside them.
func globsFor(files []string) []string {
	patterns := map[string]bool{}
	for _, file := range files {
		if folder := path.Dir(file); folder == "." {
			patterns[file] = true
		} else {
			patterns[path.Join(literal(path.Dir(folder)), "*")] = true
		}
	}
	for mergeSiblings(patterns) {
	}
	if len(patterns) > maxGlobs {
		return []string{"**"}
	}
	return slices.Sorted(maps.Keys(patterns))
}

// mergeSiblings joins the globs that differ in one folder's name, such as plugins/a/skills/* and
// plugins/b/skills/*, and reports whether there were any. The first folder always keeps its name.
func mergeSiblings(patterns map[string]bool) bool {
	groups := map[string][]string{}
	for pattern := range patterns {
		parts := strings.Split(pattern, "/")
		for i := 1; i < len(parts)-1; i++ {
			wider := strings.Join(slices.Concat(parts[:i], []string{"*"}, parts[i+1:]), "/")
			if wider != pattern {
				groups[wider] = append(groups[wider], pattern)
			}
		}
	}
	merged := false
	for _, wider := range slices.Sorted(maps.Keys(groups)) {
		if group := slices.DeleteFunc(groups[wider], func(pattern string) bool { return !patterns[pattern] }); len(group) > 1 || len(group) == 1 && patterns[wider] {
			for _, pattern := range group {
				delete(patterns, pattern)
			}
			patterns[wider], merged = true, true
		}
	}
	return merged
}

// literal returns a glob for a path. The configuration has no escapes, so ? stands for each special character.
func literal(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`*[]{}\!`, r) || !unicode.IsPrint(r) || r == utf8.RuneError {
			return '?'
		}
		return r
	}, name)
}
