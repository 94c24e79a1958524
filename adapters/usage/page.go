package usage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/compaction/window"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// String names the log, and says what became of it.
func (p Problem) String() string {
	if p.Skipped {
		return fmt.Sprintf("skipped %s: %s", show.OneLine(p.Path), show.OneLine(p.Message))
	}
	return show.OneLine(p.Path) + ": " + show.OneLine(p.Message)
}

// A layout puts a report on a page.
type layout struct {
	*Report
	page *show.Page
	all  bool
}

// Page lays out the report: the answer, what to do, and then the evidence. With all it leaves out no row.
func (r *Report) Page(all bool) *show.Page {
	l := layout{Report: r, page: &show.Page{}, all: all}
	opening := l.page.Section(r.Headline)
	if r.Saving != nil {
		l.saving(opening)
	}
	if r.Requests == 0 && len(r.skillsIn(Used, Unused, Never)) == 0 {
		l.whyEmpty(opening)
		return l.page
	}
	l.advice()
	l.harm()
	for _, w := range r.WhatIf {
		l.whatIf(w)
	}
	if len(r.WhatIf) > 0 || r.Saving != nil && r.Saving.Compactions > 0 {
		l.page.Section().Line("These comparisons assume that the model does the same work, and leave out the price of its output.")
	}
	l.bill()
	l.division()
	l.models()
	l.usedSkills()
	l.idleSkills()
	return l.page
}

func (l layout) whyEmpty(s *show.Section) {
	if l.logsLeftOut > 0 {
		s.Line("--since or --project leaves out all requests of ", show.Plural(l.logsLeftOut, "log"), ".")
		return
	}
	for _, folder := range l.Folders {
		s.Item("Looked in ", folder)
	}
	s.Line("If your logs are elsewhere, name them: ", show.Code("tokenstamp usage PATH"))
	for _, h := range hosts.All() {
		if h.Logs.Folders == nil {
			s.Line(h.Title, " has no such folder: export a session as JSON, and name that file.")
		}
	}
}

func (l layout) saving(s *show.Section) {
	saving := l.Saving
	if saving.Compactions+saving.Fallbacks > 0 {
		s.Line(show.Plural(saving.Sessions, "session"), " cost ", l.money(saving.Cost), " with rewrites and recalls, and would have cost ",
			l.money(Cost{Tokens: saving.HostAlone, Dollars: saving.HostAloneDollars}), " with the host alone.")
		s.Line(show.Plural(saving.Compactions+saving.Fallbacks, "compaction"), ", of which ", saving.Fallbacks,
			" fell back to the host's summary. ", show.Plural(saving.Recalls, "recall"), ".")
		for _, b := range saving.Hosts {
			if len(saving.Hosts) > 1 {
				s.Item("In ", b.Title, " it has ", verdict(b.Balance), ".")
			}
			if b.addsToSummary {
				s.Item(b.Title, " always writes its summary, and tokenstamp adds the newest work to it. What a lower limit saves is its own, and is not counted here.")
			}
		}
	}
	for _, title := range slices.Sorted(maps.Keys(saving.unmatched)) {
		s.Line(show.Plural(saving.unmatched[title], "compaction"), " in ", title, " cannot be priced until you export their sessions and name the files.")
	}
}

func (l layout) harm() {
	if l.Saving == nil || len(l.Saving.Harm) == 0 {
		return
	}
	table := l.page.Section("Signs of harm, soon after a compaction").Table("", show.Right("times"), show.Right("in 100 requests"), show.Right("usually"))
	for _, sign := range l.Saving.Harm {
		table.Row(sign.Name, sign.Count, fmt.Sprintf("%.1f", sign.After), fmt.Sprintf("%.1f", sign.Usual))
	}
}

// money is in dollars if the price of every model is known. List prices do not tell a large sum to the cent.
func (l layout) money(c Cost) string {
	if l.HasUnknownModel {
		return show.Short(int(c.Tokens)) + " plain tokens"
	}
	if c.Dollars >= 100 {
		return "$" + show.Comma(int(math.Round(c.Dollars)))
	}
	return fmt.Sprintf("$%.2f", c.Dollars)
}

func (l layout) advice() {
	if len(l.Advice) == 0 {
		return
	}
	s := l.page.Section("What to do next, largest saving first")
	for _, a := range l.Advice {
		saves := ""
		if a.Share > 0 {
			saves = ", to save " + a.amount()
		}
		s.Item(show.Bold(a.What, saves, ":"), " ", show.Code(a.Command))
		s.Detail(a.Why)
	}
}

func (l layout) whatIf(w WhatIf) {
	s := l.page.Section("What if, in ", w.Title)
	table := s.Table("", show.Right("compactions"), show.Right("cost of input"), "")
	row := func(name string, o Outcome, comparison string) {
		table.Row(name, o.Compactions, l.money(Cost{Tokens: float64(o.Cost), Dollars: o.Dollars}), comparison)
	}
	compared := func(name string, o Outcome) { row(name, o, change(o.Dollars, w.HostAlone.Dollars)) }
	limit := "its limit at " + show.Comma(l.Long.Threshold)
	// Today's host may compact where the logged one did not, and the bill below would then seem to contradict the table.
	if math.Abs(w.Actual.Dollars-w.HostAlone.Dollars) >= noticeable*w.HostAlone.Dollars {
		row("as it was billed", w.Actual, "")
	}
	row("alone, as it is today", w.HostAlone, "")
	compared("with tokenstamp", w.AsInstalled)
	if !w.addsToSummary {
		compared("with tokenstamp and --timing host", w.AtDefault)
	}
	if w.Setting != "" && w.EarlyAlone != w.HostAlone {
		compared("alone, with "+limit, w.EarlyAlone)
		compared("with tokenstamp and "+limit, w.Early)
	}
	if o := w.AsInstalled; o.Names.Of+o.Edits.Of > 0 {
		s.Line("tokenstamp kept ", kept(o.Names), " of the names and ", kept(o.Edits), " of the whole edits that the agent went on to use. ",
			"The rest took ", show.Plural(o.Recalls, "recall"), ", which the cost includes.")
		if w.Replayed < w.Long {
			s.Line("Those figures are of the newest ", w.Replayed, " of ", w.Long, " long logs. The cost of the others is estimated; --all plays every one.")
		}
	}
	if w.Setting != "" && min(w.Early.Dollars, w.EarlyAlone.Dollars) < (1-noticeable)*min(w.AsInstalled.Dollars, w.HostAlone.Dollars) {
		s.Line("The lower limit costs least, but each summary drops the tool results, and reading them again is not charged here.")
		s.Line("To try it, set ", w.Setting, ".")
	}
}

func (l layout) bill() {
	var counts []string
	for _, h := range l.Hosts {
		counts = append(counts, fmt.Sprintf("%s in %s", show.Comma(h.Sessions), h.Title))
	}
	title := show.Plural(l.Sessions, "session")
	if !l.From.IsZero() {
		title += fmt.Sprintf(" from %s to %s: %s", date(l.From), date(l.To), strings.Join(counts, ", "))
	}
	b, atLeast := l.Billed, ""
	if l.OutputAtLeast {
		atLeast = "at least "
	}
	s := l.page.Section(title)
	s.Line(fmt.Sprintf("%s tokens billed: %s cache read, %s cache write, %s input, %s%s output",
		show.Short(b.Total()), show.Short(b.CacheRead), show.Short(b.CacheWrite), show.Short(b.Input), atLeast, show.Short(b.Output)))
	if !l.HasUnknownModel {
		s.Line("At list prices the input cost ", l.money(l.Cost), ".")
	}
}

func (l layout) division() {
	const toolsNamed = 3
	var tools []string
	for _, tool := range l.Tools[:min(toolsNamed, len(l.Tools))] {
		if tool.Results > 0 {
			tools = append(tools, tool.Name+" "+show.Short(tool.Results))
		}
	}
	type part struct {
		name   string
		tokens int
		about  string
	}
	parts := []part{
		{"tool results", l.Sent.ToolResults, strings.Join(tools, ", ")},
		{"start-up context", l.Sent.Startup, "see: tokenstamp context"},
		{"call inputs", l.Sent.CallInputs, "edits, commands"},
		{"words", l.Sent.Words, "yours and the model's"},
		{"loaded skills", l.Sent.LoadedSkills, ""},
		{"thinking", l.Other.Thinking, ""},
		{"reminders", l.Other.Reminders, "the host's"},
		{"images", l.Other.Images, ""},
	}
	sortBy(parts, func(p part) (int, string) { return p.tokens, p.name })
	table := l.page.Section("What was sent, counting each time again").Table("", show.Right("tokens"), show.Right("share"), "")
	for _, p := range append(parts, part{"other", l.Other.Rest, "framing, and what the logs do not show"}) {
		if p.tokens > 0 {
			table.Row(p.name, show.Short(p.tokens), percent(p.tokens, l.Billed.Sent()), p.about)
		}
	}
	if l.all && len(l.Tools) > 0 {
		table := l.page.Section("Tools").Table("", show.Right("results"), show.Right("inputs"))
		for _, tool := range l.Tools {
			table.Row(tool.Name, show.Short(tool.Results), show.Short(tool.Inputs))
		}
	}
}

// moreRows follows the number of rows that a list leaves out.
const moreRows = "more (--all)"

// addRows ends a long list in one row for the rest, unless all are wanted.
func addRows[T any](l layout, table *show.Table, items []T, cells func(T) []any) {
	const rowsShown = 3
	for i, item := range items {
		if rest := len(items) - i; i == rowsShown && rest > 1 && !l.all {
			table.Row(show.Join(rest, " ", moreRows))
			return
		}
		table.Row(cells(item)...)
	}
}

func (l layout) models() {
	if len(l.Models) == 0 {
		return
	}
	table := l.page.Section("Models").Table("", show.Right("billed"), show.Right("billed for 1,000 stamped"))
	addRows(l, table, l.Models, func(model ModelUse) []any {
		if model.Ratio == nil {
			return []any{model.Name, show.Short(model.Billed.Total()), "unknown"}
		}
		// The ratio is a median of estimates, which do not tell a third digit.
		return []any{model.Name, show.Short(model.Billed.Total()), show.Join("about ", 100*int(math.Round(10**model.Ratio)))}
	})
}

func (r *Report) skillsIn(states ...State) []SkillUse {
	return slices.DeleteFunc(slices.Clone(r.Skills), func(s SkillUse) bool { return !slices.Contains(states, s.State) })
}

func (l layout) usedSkills() {
	used := l.skillsIn(Used)
	if len(used) == 0 {
		return
	}
	table := l.page.Section("Skills used").Table("", show.Right("uses"), "last used", show.Right("tokens listed"), show.Right("loaded"))
	addRows(l, table, used, func(skill SkillUse) []any {
		listed := "unknown"
		if skill.Offered > 0 {
			listed = show.Short(skill.ListedTokens)
		}
		return []any{skill.Name, skill.Uses, lastUse(skill), listed, show.Short(skill.LoadedTokens)}
	})
}

// Why an unused skill is not one to remove.
const (
	remarkTooEarly  = "too early to tell"
	remarkBuiltIn   = "built into the host"
	remarkWithdrawn = "no longer offered"
	remarkNoFile    = "with no file on this machine"
)

func remarkOn(skill SkillUse) string {
	switch {
	case skill.BuiltIn:
		return remarkBuiltIn
	case skill.Withdrawn:
		return remarkWithdrawn
	case !skill.isLongUnused:
		return remarkTooEarly
	case !skill.Removable:
		return remarkNoFile
	}
	return ""
}

// idleSkills has a row for each of the costliest that the user can remove, or else may remove later, and sums of the rest.
func (l layout) idleSkills() {
	const rowsShown = 5
	idle := l.skillsIn(Never, Unused)
	if len(idle) == 0 {
		return
	}
	s := l.page.Section("Skills offered and not used")
	table := s.Table("", show.Right("sessions"), "last used", show.Right("tokens listed"), "")
	shown, summed := idle, map[string][]SkillUse{}
	if !l.all {
		for _, skill := range idle {
			summed[remarkOn(skill)] = append(summed[remarkOn(skill)], skill)
		}
		own := summed[""]
		if len(own) == 0 {
			own, summed[remarkTooEarly] = summed[remarkTooEarly], nil
		}
		own = l.joinPlugins(own)
		shown = own[:min(rowsShown, len(own))]
		summed[moreRows] = own[len(shown):]
	}
	for _, skill := range shown {
		table.Row(skill.Name, skill.Offered, lastUse(skill), show.Short(skill.ListedTokens), cmp.Or(skill.File, remarkOn(skill)))
	}
	for _, what := range []string{moreRows, remarkTooEarly, remarkBuiltIn, remarkNoFile, remarkWithdrawn} {
		if skills := summed[what]; len(skills) > 0 {
			table.Row(show.Join(len(skills), " ", what), "", "", show.Short(listedTokens(skills)))
		}
	}
	if l.SessionsWithoutListing > 0 {
		s.Line("What was offered is unknown for ", show.Plural(l.SessionsWithoutListing, "session"), " with no list of skills in the log.")
	}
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
			whole.Name, whole.File = fmt.Sprintf("%s:* (%d skills)", plugin, len(skills)), ""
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

// change says how a cost compares with another: "12% more".
func change(cost, other float64) string {
	switch share := cost/other - 1; {
	case share > 0:
		return percentOf(share) + " more"
	case share < 0:
		return percentOf(-share) + " less"
	}
	return "the same"
}

func percent(part, whole int) string { return percentOf(float64(part) / float64(max(whole, 1))) }

func percentOf(share float64) string {
	if share > 0 && share < 0.01 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// kept rounds down, so that only all is 100%.
func kept(s window.Share) string {
	return strconv.FormatFloat(math.Floor(1000*s.Value())/10, 'f', -1, 64) + "%"
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return show.Plural(n, "time")
}

func date(t time.Time) string { return t.Local().Format(time.DateOnly) }
