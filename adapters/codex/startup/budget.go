package startup

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An entry is a line of the listing before the budget is applied.
type entry struct {
	loading.Item
	description string // within the cap on one description
	isCapped    bool
	root, file  string // where it was found
	location    string // the file, with a short name for the root
	// builtInTokens is the size of a built-in's description, whose text is only a stand-in of the right length.
	builtInTokens int

	shown int // bytes of the description
}

func newEntry(item loading.Item, description, root, file string) *entry {
	e := &entry{Item: item, description: description, root: root, file: file}
	if chars := []rune(description); len(chars) > maxDescriptionChars {
		e.description, e.isCapped = string(chars[:maxDescriptionChars-len("...")])+"...", true
	}
	return e
}

func (b builtIn) entry(root string) *entry {
	e := newEntry(loading.Item{Kind: loading.Skill, Name: b.name}, strings.Repeat("x", b.chars), root, filepath.Join(root, b.name, files.SkillFile))
	e.builtInTokens = b.tokens
	return e
}

// line returns the entry with so many bytes of its description.
func (e *entry) line(shown int) string {
	if shown == 0 {
		return fmt.Sprintf("- %s: (file: %s)\n", e.Name, e.location)
	}
	return fmt.Sprintf("- %s: %s (file: %s)\n", e.Name, e.description[:shown], e.location)
}

// cost is Codex's estimate for line(shown).
func (e *entry) cost(shown int) int {
	return estimate(len("- : (file: )\n") + len(e.Name) + len(e.location) + shown + min(shown, 1))
}

// locate gives each root a name such as r1, and returns the cost of the table of those names.
func (s *session) locate(entries []*entry) int {
	names, tableSize := map[string]string{}, 0
	for _, e := range entries {
		if names[e.root] == "" {
			names[e.root] = fmt.Sprint("r", len(names))
			resolved, _ := filepath.EvalSymlinks(e.root) // the built-ins may be yet to be unpacked
			tableSize += len("- `` = ``\n") + len(names[e.root]) + len(cmp.Or(resolved, e.root))
		}
		rel, _ := filepath.Rel(e.root, e.file) // it was found there
		e.location = names[e.root] + "/" + filepath.ToSlash(rel)
	}
	if s.Home == "" {
		return 0 // it depends on where the checkout lies, and a project's report must not
	}
	return estimate(max(tableSize-freeTableBytes, 0))
}

func estimate(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// fit applies the budget. If the bare lines fit, the descriptions share what is left. If not, skills go.
func (s *session) fit(entries []*entry) []loading.Item {
	budget, bare, whole := max(s.listingBudget()-s.locate(entries), 0), 0, 0
	for _, e := range entries {
		bare += e.cost(0)
		whole += e.cost(len(e.description))
	}
	needed, isDescribed := whole, !s.config.Features.OmitDescriptions
	if !isDescribed {
		needed = bare
	} else if bare <= budget {
		deal(entries, budget-bare)
	}

	cause := overBudget(s.listingBudget(), needed+s.listingBudget()-budget)
	items, room := make([]loading.Item, len(entries)), budget
	for i, e := range entries {
		switch {
		case e.cost(e.shown) > room:
			items[i] = e.Omit(cause)
			continue
		case !isDescribed:
			items[i] = e.item(loading.NameOnly, loading.Cause{
				Reason:    "by default Codex sends no description",
				Remedy:    "set omit_skill_descriptions = false under [features] in config.toml",
				ByDefault: true,
			})
		case e.shown == 0:
			items[i] = e.item(loading.NameOnly, cause)
		case e.shown < len(e.description):
			items[i] = e.item(loading.Shortened, cause)
		case e.isCapped:
			items[i] = e.item(loading.Shortened, loading.Cause{Reason: "a description is cut at " + show.Plural(maxDescriptionChars, "character"), Remedy: "shorten it"})
		default:
			items[i] = e.item(loading.Full, loading.Cause{})
		}
		room -= e.cost(e.shown)
	}
	return items
}

// deal hands out characters of description, one to each skill in each round, while they fit.
func deal(entries []*entry, room int) {
	for open := entries; len(open) > 0; {
		var next []*entry
		for _, e := range open {
			_, size := utf8.DecodeRuneInString(e.description[e.shown:])
			if step := e.cost(e.shown+size) - e.cost(e.shown); size > 0 && step <= room {
				e.shown, room, next = e.shown+size, room-step, append(next, e)
			}
		}
		open = next
	}
}

func (e *entry) item(state loading.State, cause loading.Cause) loading.Item {
	item := e.Cut(state, e.line(e.shown), cause)
	if e.builtInTokens > 0 {
		item.Text, item.Tokens = "", tokens.Count(e.line(0))+e.builtInTokens*e.shown/len(e.description)
	}
	return item
}

func overBudget(budget, needed int) loading.Cause {
	remedy := fmt.Sprintf("cut %s bytes from the listing", show.Comma((needed-budget)*bytesPerToken))
	if needed <= maxListingTokens {
		remedy += fmt.Sprint(", or set skills.max_context_tokens to ", needed)
	}
	reason := fmt.Sprintf("the listing needs %s tokens by Codex's estimate and has room for %s", show.Comma(needed), show.Comma(budget))
	return loading.Cause{Reason: reason, Remedy: remedy}
}
