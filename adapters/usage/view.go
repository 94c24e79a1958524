package usage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenstamp/tokenstamp/adapters/hosts"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// moreRows follows the number of rows that a list leaves out.
const moreRows = "more (--all)"

// A section is a part of the report, in words that suit both a terminal and Markdown.
type section struct {
	title string
	// columns has a heading for each cell of a row. One that starts with ">" is of numbers.
	columns []string
	rows    [][]string
	notes   []string
}

// shortened ends a long list in one row for the rest, unless all is set, so that the whole report fits a screen.
func (s section) shortened(all bool) section {
	const rowsShown = 3
	if rest := len(s.rows) - rowsShown; rest > 1 && !all {
		last := make([]string, len(s.columns))
		last[0] = show.Comma(rest) + " " + moreRows
		s.rows = append(s.rows[:rowsShown], last)
	}
	return s
}

// sections lays out the report. What the user can act on comes last, where a short terminal still shows it.
func (r *Report) sections(all bool) []section {
	if r.Requests == 0 && len(r.skillsIn(Used, Unused, Never)) == 0 {
		return []section{r.nothing()}
	}
	sections := []section{r.bill(), r.division()}
	if all {
		sections = append(sections, r.tools())
	}
	sections = append(sections, r.models(all), r.usedSkills(all), r.idleSkills(all), r.compaction())
	return slices.DeleteFunc(sections, func(s section) bool { return s.title == "" })
}

// nothing says why a report is empty.
func (r *Report) nothing() section {
	if r.logsLeftOut > 0 {
		note := fmt.Sprintf("--since or --project leaves out all requests of %s.", show.Plural(r.logsLeftOut, "log"))
		return section{title: "No sessions match", notes: []string{note}}
	}
	s := section{title: "No sessions found", notes: []string{"If their logs are not in the hosts' usual folders, name them: tokenstamp usage PATH"}}
	for _, h := range hosts.All() {
		if h.Logs.Folders == nil {
			s.notes = append(s.notes, h.Title+" has no such folder: export a session as JSON, and name that file.")
		}
	}
	return s
}

func (r *Report) bill() section {
	var counts []string
	for _, h := range r.Hosts {
		counts = append(counts, fmt.Sprintf("%s in %s", show.Comma(h.Sessions), h.Title))
	}
	title := show.Plural(r.Sessions, "session")
	if !r.From.IsZero() {
		title += fmt.Sprintf(" from %s to %s: %s", date(r.From), date(r.To), strings.Join(counts, ", "))
	}
	b := r.Billed
	return section{title: title, notes: []string{fmt.Sprintf("%s tokens billed: %s cache read, %s cache write, %s input, %s output",
		short(b.Total()), short(b.CacheRead), short(b.CacheWrite), short(b.Input), short(b.Output))}}
}

func (r *Report) division() section {
	const toolsNamed = 3
	var tools []string
	for _, tool := range r.Tools[:min(toolsNamed, len(r.Tools))] {
		if tool.Results > 0 {
			tools = append(tools, tool.Name+" "+short(tool.Results))
		}
	}
	type part struct {
		name   string
		tokens int
		about  string
	}
	parts := []part{
		{"tool results", r.Sent.ToolResults, strings.Join(tools, ", ")},
		{"start-up context", r.Sent.Startup, "see: tokenstamp context"},
		{"call inputs", r.Sent.CallInputs, "edits, commands"},
		{"words", r.Sent.Words, "yours and the model's"},
		{"loaded skills", r.Sent.LoadedSkills, ""},
	}
	sortBy(parts, func(p part) (int, string) { return p.tokens, p.name })
	s := section{title: "What was sent, counting each time again", columns: []string{"", ">tokens", ">share", ""}}
	for _, p := range append(parts, part{"other", r.Sent.Other, "thinking, images, the host's reminders"}) {
		s.rows = append(s.rows, []string{p.name, short(p.tokens), percent(p.tokens, r.Billed.Sent()), p.about})
	}
	return s
}

func (r *Report) tools() section {
	s := section{title: "Tools", columns: []string{"", ">results", ">inputs"}}
	for _, tool := range r.Tools {
		s.rows = append(s.rows, []string{tool.Name, short(tool.Results), short(tool.Inputs)})
	}
	return s
}

func (r *Report) models(all bool) section {
	if len(r.Models) == 0 {
		return section{}
	}
	s := section{title: "Models", columns: []string{"", ">billed", ">its tokens for one of cl100k"}}
	for _, model := range r.Models {
		ratio := "unknown"
		if model.Ratio != nil {
			ratio = fmt.Sprintf("%.2f", *model.Ratio)
		}
		s.rows = append(s.rows, []string{model.Name, short(model.Billed.Total()), ratio})
	}
	return s.shortened(all)
}

func (r *Report) compaction() section {
	// Under this share, what compacting early saves is about what its cache writes cost.
	const worthTrying = 0.05
	if len(r.WhatIf) > 0 {
		return r.replays()
	}
	threshold := show.Comma(r.Long.Threshold)
	if r.Long.Sessions == 0 {
		return section{title: "Compacting earlier would not help: no session grew past " + threshold + " tokens"}
	}
	verdict := "may help"
	if float64(r.Long.Beyond) < worthTrying*float64(r.Billed.Sent()) {
		verdict = "would help little"
	}
	return section{
		title: fmt.Sprintf("Compacting earlier %s: %s grew past %s tokens", verdict, show.Plural(r.Long.Sessions, "session"), threshold),
		notes: []string{percent(r.Long.Beyond, r.Billed.Sent()) + " of all that was sent lay beyond that size. To replay them, add --what-if."},
	}
}

func (r *Report) replays() section {
	s := section{title: "With tokenstamp", columns: []string{"", "compacting", ">times", ">sent", "", "cost with cache prices"}}
	threshold := show.Comma(r.Long.Threshold)
	for _, w := range r.WhatIf {
		row := func(host, when string, o Outcome) []string {
			return []string{host, when, show.Comma(o.Compactions), short(o.Sent), change(o.Sent, w.Actual.Sent), change(o.Cost, w.Actual.Cost)}
		}
		s.rows = append(s.rows,
			[]string{w.Title, "as logged", show.Comma(w.Actual.Compactions), short(w.Actual.Sent), "", ""},
			row("", "when the host does", w.AtDefault),
			row("", "at "+threshold, w.Early))
		if w.Setting != "" && w.Early.Cost < w.Actual.Cost {
			s.notes = append(s.notes, fmt.Sprintf("For %s in %s, set %s.", threshold, w.Title, w.Setting))
		}
	}
	s.notes = append(s.notes,
		"tokenstamp keeps more than a host's own summary does, so that the agent still knows",
		"its work. What saves tokens is compacting early.")
	return s
}

// change says how a figure compares with the actual one: "12% more".
func change(figure, actual int) string {
	switch {
	case figure > actual:
		return percent(figure-actual, actual) + " more"
	case figure < actual:
		return percent(actual-figure, actual) + " less"
	}
	return "the same"
}

func percent(part, whole int) string {
	share := 100 * float64(part) / float64(max(whole, 1))
	if share > 0 && share < 1 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", share)
}

// short writes a count to three digits: 950, 12.3K, 305M.
func short(n int) string {
	value := float64(n)
	for _, unit := range []string{"", "K", "M"} {
		if value < 999.5 {
			return fmt.Sprintf("%.3g%s", value, unit)
		}
		value /= 1000
	}
	return fmt.Sprintf("%.2fB", value)
}

func date(t time.Time) string { return t.Local().Format(time.DateOnly) }
