package startup

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A View is a report with the choices of how to show it.
type View struct {
	*Report
	// All shows every item and every loss in the text, which otherwise fits a screen.
	All bool
}

// JSON writes every item.
func (v View) JSON(w io.Writer) error {
	byName := map[string]Prediction{}
	for _, h := range v.Hosts {
		byName[h.Name] = h
	}
	result := map[string]any{"hosts": byName}
	if len(v.configErrors) > 0 {
		result["configErrors"] = v.configErrors
	}
	return rawjson.Write(w, result)
}

// What a screen has room for. The rows are shared among the hosts.
const (
	rowsShown     = 16
	lossesShown   = 3
	targetsShown  = 5
	problemsShown = 5
	barWidth      = 20
)

// Text writes the report for a terminal.
func (v View) Text(w io.Writer) error {
	return v.page(func(s *show.Section, h Prediction) {
		v.addLargest(s, h)
		v.addLosses(s, h, v.All)
	}).WriteText(w)
}

// Markdown writes every item, for an editor or a pull request.
func (v View) Markdown(w io.Writer) error {
	v.All = true
	return v.page(func(s *show.Section, h Prediction) {
		s.Line()
		v.addLosses(s, h, false) // the table has every name
		v.addItems(s, h)
	}).WriteMarkdown(w)
}

func (v View) page(addDetails func(*show.Section, Prediction)) *show.Page {
	page := &show.Page{Title: "Start-up context"}
	for _, h := range v.Hosts {
		s := page.Section(h.heading())
		s.Line(h.shares())
		addDetails(s, h)
	}
	addProblems(page.Section(), v.All, "Problem: ", v.problems(), "")
	s := page.Section()
	for _, line := range v.closing() {
		s.Line(line)
	}
	return page
}

// addProblems lists those that there is room for, each between the same two texts.
func addProblems(s *show.Section, all bool, before string, problems []string, after string) {
	shown, more := firstOf(all, problems, problemsShown)
	for _, problem := range shown {
		s.Item(before, problem, after)
	}
	if more > 0 {
		s.Line(more, " more; --all shows them.")
	}
}

// firstOf returns the first of a list that there is room for, or all of it, and how many more there are.
func firstOf[T any](all bool, list []T, room int) (shown []T, more int) {
	if all || len(list) <= room+1 {
		return list, 0
	}
	return list[:room], len(list) - room
}

func (v View) addLargest(s *show.Section, h Prediction) {
	all := h.sent(func(item Item) bool { return item.Path != "" })
	shown, more := firstOf(v.All, all, rowsShown/len(v.Hosts))
	for _, item := range shown {
		s.Line(fmt.Sprintf("%7s  %s  ", show.Comma(item.Tokens), show.Bar(item.Tokens, all[0].Tokens, barWidth)), v.label(item))
	}
	if more > 0 {
		s.Line(fmt.Sprintf("%7s  %*s  ", show.Comma(tokensOf(all[len(shown):])), barWidth, ""), more, " more; --all shows them")
	}
}

// label names an item, with what else there is to know of it.
func (v View) label(item Item) string {
	var notes []string
	if item.Kind != files.Instructions {
		notes = append(notes, kindName(item.Kind))
	}
	if item.ImportedBy != "" {
		notes = append(notes, "imported by "+v.short(item.ImportedBy))
	}
	if item.State != Full {
		notes = append(notes, strings.ReplaceAll(string(item.State), "-", " "))
	}
	if item.Unused {
		notes = append(notes, "unused")
	}
	if len(notes) == 0 {
		return item.Name
	}
	return item.Name + " (" + strings.Join(notes, ", ") + ")"
}

func (v View) addItems(s *show.Section, h Prediction) {
	table := s.Table(show.Right("Tokens"), "Name", "Kind", "State", "File")
	for _, item := range largestFirst(h.Items) {
		file, state := "built in", string(item.State)
		if item.Path != "" {
			file = v.short(item.Path)
		}
		if item.Unused {
			state += ", unused"
		}
		table.Row(item.Tokens, item.Name, kindName(item.Kind), state, file)
	}
}

// addLosses says what the model misses, what to cut, and what the figures leave out.
func (v View) addLosses(s *show.Section, h Prediction, namesAll bool) {
	losses, more := firstOf(v.All, h.losses(), lossesShown)
	for _, l := range losses {
		if l.Intended && l.Remedy == "" {
			s.Item(l.headline(namesAll), " (", l.Reason, ")")
			continue
		}
		s.Item(show.Bold(l.headline(namesAll)))
		s.Detail("Why: ", l.Reason, ".")
		s.Detail("Fix: ", l.Remedy, ".")
	}
	if more > 0 {
		s.Item(more, " more reasons that text is missing; --all shows them")
	}
	if unused := h.sent(func(item Item) bool { return item.Unused }); len(unused) > 0 {
		s.Item(show.Plural(len(unused), "skill"), " offered but not used in ", v.usage.Days(), " days, for ", show.Plural(tokensOf(unused), "token"), ": ", someNames(unused, false))
	}
	if len(h.Servers) > 0 {
		s.Item("Not counted, since only a running server tells its tools: ", show.Plural(len(h.Servers), "MCP server"), " (", strings.Join(h.Servers, ", "), ")")
	}
	for _, setting := range h.NotModelled {
		place := "the environment"
		if setting.Path != "" {
			place = v.short(setting.Path)
		}
		s.Item("Not modelled, so the real figures may differ: ", show.Code(setting.Name), " in ", place)
	}
	v.addPlan(s, h)
}

func (v View) addPlan(s *show.Section, h Prediction) {
	plan := slices.DeleteFunc(slices.Clone(h.Items), func(item Item) bool { return item.Shorten == nil })
	if len(plan) == 0 {
		return
	}
	slices.SortStableFunc(plan, func(a, b Item) int { return b.Shorten.Length - a.Shorten.Length })
	s.Line("To have every description sent whole, shorten ", show.Plural(len(plan), "description"),
		" (", plan[0].Shorten.Unit, "s of ", strings.Join(plan[0].Shorten.Fields, " and "), "):")
	table := s.Table(show.Right("Length"), show.Right("Target"), "Name", "File")
	shown, more := firstOf(v.All, plan, targetsShown)
	for _, item := range shown {
		table.Row(item.Shorten.Length, item.Shorten.Target, item.Name, v.short(item.Path))
	}
	if more > 0 {
		s.Line(more, " more; --all shows them")
	}
}

func (h Prediction) heading() string {
	total, model := show.Plural(h.Tokens, "token"), h.Model
	if len(h.NotModelled) > 0 {
		total = "perhaps " + total
	}
	if h.Window > 0 {
		model += ", window: " + show.Comma(h.Window)
	}
	return fmt.Sprintf("%s: %s in every session (rules of %s, model: %s)", h.Title, total, h.Version, model)
}

// shares divides the total by kind: "5,120 for 2 instruction files, 830 for 12 skills, 1,525 for its own skills".
func (h Prediction) shares() string {
	var parts []string
	for _, kind := range []files.Kind{files.Instructions, files.Skill, files.Command, files.Agent} {
		items := h.sent(func(item Item) bool { return item.Kind == kind && item.Path != "" })
		if len(items) > 0 {
			parts = append(parts, show.Comma(tokensOf(items))+" for "+show.Plural(len(items), kindName(kind)))
		}
	}
	if own := h.sent(func(item Item) bool { return item.Path == "" }); len(own) > 0 {
		parts = append(parts, show.Comma(tokensOf(own))+" for its own skills")
	}
	if len(parts) == 0 {
		return "No instruction file or skill is loaded"
	}
	if h.BilledTokens > 0 {
		return fmt.Sprintf("%s; billed as about %s", strings.Join(parts, ", "), show.Comma(h.BilledTokens))
	}
	return strings.Join(parts, ", ")
}

// sent returns the items that pass a test and cost something, the largest first.
func (h Prediction) sent(test func(Item) bool) []Item {
	items := slices.DeleteFunc(slices.Clone(h.Items), func(item Item) bool { return item.State == Omitted || !test(item) })
	return largestFirst(items)
}

func largestFirst(items []Item) []Item {
	return slices.SortedStableFunc(slices.Values(items), func(a, b Item) int { return cmp.Compare(b.Tokens, a.Tokens) })
}

func tokensOf(items []Item) int {
	total := 0
	for _, item := range items {
		total += item.Tokens
	}
	return total
}

// problems returns those of our own configuration, and those of all hosts, each once.
func (r *Report) problems() []string {
	lines := slices.Clone(r.configErrors)
	seen := map[Problem]bool{}
	for _, h := range r.Hosts {
		for _, problem := range h.Problems {
			if !seen[problem] {
				seen[problem] = true
				lines = append(lines, r.short(problem.Path)+" "+problem.Message)
			}
		}
	}
	return lines
}

// closing says what the report leaves out.
func (r *Report) closing() []string {
	var lines []string
	if len(r.Hosts) == 0 {
		lines = append(lines, "No host loads a file of yours at the start of a session here.")
	}
	for _, h := range r.Hosts {
		if h.Assumption != "" {
			lines = append(lines, "Note: "+h.Assumption+".")
		}
	}
	if n := len(r.options.Installed); n > 0 {
		lines = append(lines, fmt.Sprintf("This includes %s from no host's folder, as if installed.", show.Plural(n, "skill")))
	}
	if n := len(r.elsewhere); n > 0 {
		lines = append(lines, fmt.Sprintf("Not counted: %s in no host's folder, such as %s. --as-installed counts them.",
			show.Plural(n, "skill"), r.short(r.elsewhere[0])))
	}
	if r.lacksUse {
		lines = append(lines, "Unused skills are not marked: run tokenstamp usage once, which reads your logs.")
	}
	unseen := "each host's own prompt and tools, MCP servers, and what hooks add"
	if r.options.Home == "" {
		unseen = "your home folder, " + unseen
	}
	if len(r.Hosts) > 0 {
		lines = append(lines, "Not seen: "+unseen+".", "Tokens are counted with cl100k_base, so a model's own count differs.")
	}
	return lines
}

// namesRoom is the part of a line, in bytes, that the names of a group's items may fill.
const namesRoom = 45

// A treatment is how a host cuts one kind of item, and why.
type treatment struct {
	Cause
	kind  files.Kind
	state State
}

// A loss is the items that get one treatment.
type loss struct {
	treatment
	items []Item
}

// losses groups what the host sends less than all of, the unintended first.
func (h Prediction) losses() []*loss {
	var unintended, intended []*loss
	groups := map[treatment]*loss{}
	for _, item := range h.Items {
		if item.State == Full || item.Path == "" {
			continue
		}
		t := treatment{item.Cause, item.Kind, item.State}
		if groups[t] == nil {
			groups[t] = &loss{treatment: t}
			if t.Intended {
				intended = append(intended, groups[t])
			} else {
				unintended = append(unintended, groups[t])
			}
		}
		groups[t].items = append(groups[t].items, item)
	}
	return append(unintended, intended...)
}

// headline names the items and what becomes of them.
func (l *loss) headline(namesAll bool) string {
	first := l.items[0]
	outcome := map[State]string{NameOnly: "listed by name alone", Shortened: "shortened", Omitted: "not listed"}[l.state]
	switch {
	case l.kind == files.Instructions && l.state == Shortened:
		outcome = "cut off at line " + show.Comma(first.StopsAtLine)
	case l.kind == files.Instructions:
		outcome = "not loaded"
	}
	switch {
	case len(l.items) > 1:
		return fmt.Sprintf("%s are %s: %s", show.Plural(len(l.items), kindName(l.kind)), outcome, someNames(l.items, namesAll))
	case l.kind == files.Instructions:
		return fmt.Sprintf("%s is %s", first.Name, outcome)
	}
	return fmt.Sprintf("The %s %s is %s", kindName(l.kind), first.Name, outcome)
}

// someNames names the first item, and the next ones that there is room for, or all.
func someNames(items []Item, all bool) string {
	var names []string
	room := namesRoom
	for i, item := range items {
		if room -= len(item.Name) + len(", "); room < 0 && i > 0 && !all {
			return fmt.Sprintf("%s and %s more", strings.Join(names, ", "), show.Comma(len(items)-i))
		}
		names = append(names, item.Name)
	}
	return strings.Join(names, ", ")
}

func kindName(kind files.Kind) string {
	switch kind {
	case files.Instructions:
		return "instruction file"
	case files.Agent:
		return "sub-agent"
	}
	return string(kind)
}
