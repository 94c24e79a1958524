package usage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/show"
)

func (r *Report) skillsIn(states ...State) []SkillUse {
	return slices.DeleteFunc(slices.Clone(r.Skills), func(s SkillUse) bool { return !slices.Contains(states, s.State) })
}

func (r *Report) usedSkills(all bool) section {
	used := r.skillsIn(Used)
	if len(used) == 0 {
		return section{}
	}
	s := section{title: "Skills used", columns: []string{"", ">uses", "last used", ">tokens listed", ">loaded"}}
	for _, skill := range used {
		listed := "unknown"
		if skill.Offered > 0 {
			listed = short(skill.ListedTokens)
		}
		s.rows = append(s.rows, []string{skill.Name, show.Comma(skill.Uses), lastUse(skill), listed, short(skill.LoadedTokens)})
	}
	return s.shortened(all)
}

// idleSkills says what to remove.
func (r *Report) idleSkills(all bool) section {
	idle := r.skillsIn(Never, Unused)
	s := section{title: "No skill is known to have been offered and not used"}
	if len(idle) > 0 {
		s.title, s.columns = "Skills offered and not used", []string{"", ">sessions", "last used", ">tokens listed", ""}
		if all {
			s.rows = idleRows(idle)
		} else {
			s.rows = r.idleOverview(idle)
		}
	}
	if own := slices.DeleteFunc(idle, func(s SkillUse) bool { return remarkOn(s) != "" }); len(own) > 0 {
		saved := listedTokens(own)
		s.notes = []string{fmt.Sprintf("Removing your %s would have saved %s tokens, %s of what was sent.",
			show.Plural(len(own), "unused skill"), short(saved), percent(saved, r.Billed.Sent()))}
	}
	if r.SessionsWithoutListing > 0 {
		sessions := show.Plural(r.SessionsWithoutListing, "session")
		s.notes = append(s.notes, "What was offered is unknown for "+sessions+" with no list of skills in the log.")
	}
	return s
}

// Why an idle skill is not the user's to remove.
const (
	remarkBuiltIn   = "built into the host"
	remarkWithdrawn = "no longer offered"
)

func remarkOn(skill SkillUse) string {
	switch {
	case skill.Withdrawn:
		return remarkWithdrawn
	case skill.BuiltIn:
		return remarkBuiltIn
	}
	return ""
}

func idleRows(skills []SkillUse) (rows [][]string) {
	for _, skill := range skills {
		rows = append(rows, []string{skill.Name, show.Comma(skill.Offered), lastUse(skill), short(skill.ListedTokens), remarkOn(skill)})
	}
	return rows
}

// idleOverview has a row for each of the costliest things that the user can remove, and sums of the rest.
func (r *Report) idleOverview(idle []SkillUse) [][]string {
	const rowsShown = 5
	byRemark := map[string][]SkillUse{}
	for _, skill := range idle {
		byRemark[remarkOn(skill)] = append(byRemark[remarkOn(skill)], skill)
	}
	removable := r.joinPlugins(byRemark[""])
	shown := min(rowsShown, len(removable))
	rows := idleRows(removable[:shown])
	sum := func(what string, skills []SkillUse) {
		if len(skills) > 0 {
			rows = append(rows, []string{show.Comma(len(skills)) + " " + what, "", "", short(listedTokens(skills)), ""})
		}
	}
	sum(moreRows, removable[shown:])
	sum(remarkBuiltIn, byRemark[remarkBuiltIn])
	sum(remarkWithdrawn, byRemark[remarkWithdrawn])
	return rows
}

// joinPlugins makes one entry of the skills of a plugin that went wholly unused, since a plugin is removed as a whole.
func (r *Report) joinPlugins(idle []SkillUse) []SkillUse {
	isUsed := map[string]bool{}
	for _, skill := range r.skillsIn(Used) {
		isUsed[pluginOf(skill)] = true
	}
	var joined []SkillUse
	byPlugin := map[string][]SkillUse{}
	for _, skill := range idle {
		if plugin := pluginOf(skill); plugin == "" || isUsed[plugin] {
			joined = append(joined, skill)
		} else {
			byPlugin[plugin] = append(byPlugin[plugin], skill)
		}
	}
	for plugin, skills := range byPlugin {
		whole := skills[0]
		for _, skill := range skills[1:] {
			whole.Name = fmt.Sprintf("%s:* (%d skills)", plugin, len(skills))
			whole.Offered, whole.ListedTokens = max(whole.Offered, skill.Offered), whole.ListedTokens+skill.ListedTokens
			if skill.LastUsed != nil && (whole.LastUsed == nil || skill.LastUsed.After(*whole.LastUsed)) {
				whole.LastUsed = skill.LastUsed
			}
		}
		joined = append(joined, whole)
	}
	sortBy(joined, func(s SkillUse) (int, string) { return s.ListedTokens, s.Name })
	return joined
}

// pluginOf returns "" for a skill that is in no plugin.
func pluginOf(skill SkillUse) string {
	if plugin, _, ok := strings.Cut(skill.Name, ":"); ok {
		return plugin
	}
	return ""
}

func listedTokens(skills []SkillUse) (sum int) {
	for _, skill := range skills {
		sum += skill.ListedTokens
	}
	return sum
}

func lastUse(skill SkillUse) string {
	switch {
	case skill.LastUsed != nil:
		return date(*skill.LastUsed)
	case skill.State == Never:
		return "never"
	}
	return "unknown"
}
