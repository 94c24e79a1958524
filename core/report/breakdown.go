package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/catalog"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// Breakdown returns Markdown that says where one file's tokens go.
func Breakdown(c *catalog.Catalog, e *catalog.Entry) string {
	var text strings.Builder
	if e.Skill.IsPlain() {
		fmt.Fprintf(&text, "**%s** (`%s`)\n", show.Plural(e.Skill.Tokens, "token"), tokens.Encoding)
	} else {
		files := c.Files(e)
		tiers := e.Tiers(files)
		always := "name, description, when_to_use"
		if !e.Skill.IsListed() {
			always = "nothing, since only the user can call it"
		}
		fmt.Fprintf(&text, "**%s** (`%s`), stamp %s\n\n", show.Plural(e.Skill.Tokens, "token"), tokens.Encoding, e.Status())
		text.WriteString("| Tier | Tokens | What |\n|---|---:|---|\n")
		text.WriteString(markdown.Row("Always loaded", show.Comma(tiers.Always), always))
		text.WriteString(markdown.Row("On use", show.Comma(tiers.OnUse), "the body"))
		text.WriteString(markdown.Row("On demand", show.Comma(tiers.OnDemand), show.Plural(len(files), "other file")))
	}
	if sections := largestSections(e.Skill, 5); len(sections) > 0 {
		text.WriteString("\n| Largest sections | Tokens | Of the body |\n|---|---:|---:|\n")
		for _, s := range sections {
			text.WriteString(markdown.Row(markdown.Escape(s.Title), show.Comma(s.Own), share(s.Own, e.Skill.OnUse)))
		}
	}
	if budgets := c.Budgets(e); len(budgets) > 0 {
		text.WriteString("\n| Budget | Tokens | Used |\n|---|---:|---:|\n")
		for _, b := range budgets {
			text.WriteString(markdown.Row(b.Name, show.Comma(b.Used)+" of "+show.Comma(b.Limit), share(b.Used, b.Limit)))
		}
	}
	return text.String()
}

// largestSections ranks sections without their subsections, or a title would always win.
func largestSections(s *skill.Skill, n int) []skill.Section {
	sections := s.Outline().Sections
	slices.SortStableFunc(sections, func(a, b skill.Section) int { return cmp.Compare(b.Own, a.Own) })
	return sections[:min(n, len(sections))]
}
