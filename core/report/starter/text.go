package starter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

const layout = `# The settings of tokenstamp, for the command line and the editor. Every key is optional.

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

func (p plan) text() string {
	skills := "# " + list([]string{"skills/*", ".claude/skills/*"})
	var always, onUse, total string
	if len(p.skills) > 0 {
		var largestAlways, largestBody, sum int
		for _, e := range p.skills {
			if s := e.Skill; s != nil {
				largestAlways, largestBody, sum = max(largestAlways, s.Always), max(largestBody, s.OnUse), sum+s.Always
			}
		}
		skills = list(slices.Concat(p.globs, literals("!", p.links)))
		always, onUse = "; the largest has "+show.Comma(largestAlways), "; the largest has "+show.Comma(largestBody)
		total = "; they have " + show.Comma(sum)
	}
	text := fmt.Sprintf(layout, skills, p.placement, always, onUse, total)
	if len(p.unstamped) > 0 {
		text += fmt.Sprintf(unstampedLayout, list(literals("", p.unstamped)))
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

// list writes skills = [globs], with a line for each if they are long. They hold only
// printable characters, so Go's quotes are TOML's too.
func list(globs []string) string {
	var quoted []string
	for _, g := range globs {
		quoted = append(quoted, strconv.Quote(g))
	}
	if line := strings.Join(quoted, ", "); len(line) <= 80 {
		return "skills = [" + line + "]"
	}
	return "skills = [\n  " + strings.Join(quoted, ",\n  ") + ",\n]"
}
