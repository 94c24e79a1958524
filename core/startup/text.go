package startup

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/startup/loading"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// What a screen has room for. The rows are shared among the hosts.
const (
	rowsShown     = 12
	lossesShown   = 3
	problemsShown = 5
	barWidth      = 20
)

// Text writes the report for a terminal.
func (v View) Text(w io.Writer) error {
	var text strings.Builder
	for _, h := range v.Hosts {
		fmt.Fprintf(&text, "%s\n  %s\n", h.heading(show.OneLine), h.shares())
		v.writeLargest(&text, h)
		v.writeLosses(&text, h)
		text.WriteString("\n")
	}
	problems, more := some(v.All, v.problems(), problemsShown)
	for _, problem := range problems {
		fmt.Fprintln(&text, "Problem:", show.OneLine(problem))
	}
	if more > 0 {
		fmt.Fprintf(&text, "%s more; --all shows them.\n", show.Comma(more))
	}
	if len(problems) > 0 {
		text.WriteString("\n")
	}
	for _, line := range v.closing() {
		fmt.Fprintln(&text, show.OneLine(line))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// some returns the first of a list that there is room for, or all of it, and how many more there are.
func some[T any](all bool, list []T, room int) (shown []T, more int) {
	if all || len(list) <= room+1 {
		return list, 0
	}
	return list[:room], len(list) - room
}

func (v View) writeLargest(text *strings.Builder, h Host) {
	all := h.sent(func(item loading.Item) bool { return item.Path != "" })
	shown, more := some(v.All, all, rowsShown/len(v.Hosts))
	for _, item := range shown {
		bar := show.Bar(item.Tokens, all[0].Tokens, barWidth)
		fmt.Fprintf(text, "%9s  %s  %s\n", show.Comma(item.Tokens), bar, show.OneLine(v.label(item)))
	}
	if more > 0 {
		fmt.Fprintf(text, "%9s  %*s  %s more; --all shows them\n", show.Comma(tokensOf(all[len(shown):])), barWidth, "", show.Comma(more))
	}
}

// label names an item, with what else there is to know of it.
func (v View) label(item loading.Item) string {
	var notes []string
	if item.Kind != loading.Instructions {
		notes = append(notes, kindName(item.Kind))
	}
	if item.ImportedBy != "" {
		notes = append(notes, "imported by "+v.options.scan().Short(item.ImportedBy))
	}
	if item.State != loading.Full {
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

func (v View) writeLosses(text *strings.Builder, h Host) {
	losses, more := some(v.All, h.losses(), lossesShown)
	for _, l := range losses {
		if l.Intended && l.Remedy == "" {
			fmt.Fprintf(text, "  %s (%s)\n", l.headline(show.OneLine, v.All), show.OneLine(l.Reason))
			continue
		}
		fmt.Fprintf(text, "  %s\n    Why: %s.\n    Fix: %s.\n", l.headline(show.OneLine, v.All), show.OneLine(l.Reason), show.OneLine(l.Remedy))
	}
	if more > 0 {
		fmt.Fprintf(text, "  %s more reasons that text is missing; --all shows them\n", show.Comma(more))
	}
	if unused := h.unused(show.OneLine); unused != "" {
		fmt.Fprintf(text, "  %s\n", unused)
	}
}
