package startup

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// Markdown writes every item, for an editor or a pull request.
func (v View) Markdown(w io.Writer) error {
	var text strings.Builder
	text.WriteString("# Start-up context\n\n")
	for _, h := range v.Hosts {
		fmt.Fprintf(&text, "## %s\n\n%s.\n\n", h.heading(markdown.Escape), h.shares())
		if unused := h.unused(markdown.Escape); unused != "" {
			fmt.Fprintf(&text, "%s.\n\n", unused)
		}
		losses := h.losses()
		for _, l := range losses {
			fmt.Fprintf(&text, "- **%s.** Why: %s.", l.headline(markdown.Escape, false), markdown.Escape(l.Reason))
			if l.Remedy != "" {
				fmt.Fprintf(&text, " Fix: %s.", markdown.Escape(l.Remedy))
			}
			text.WriteString("\n")
		}
		if len(losses) > 0 {
			text.WriteString("\n")
		}
		v.writeTable(&text, h)
	}
	if problems := v.problems(); len(problems) > 0 {
		text.WriteString("## Problems\n\n")
		for _, problem := range problems {
			fmt.Fprintf(&text, "- %s\n", markdown.Escape(problem))
		}
		text.WriteString("\n")
	}
	for _, line := range v.closing() {
		fmt.Fprintln(&text, markdown.Escape(line))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (v View) writeTable(text *strings.Builder, h Host) {
	text.WriteString("| Tokens | Name | Kind | State | File |\n|---:|---|---|---|---|\n")
	for _, item := range largestFirst(h.Items) {
		file := "built in"
		if item.Path != "" {
			file = v.options.scan().Short(item.Path)
		}
		state := string(item.State)
		if item.Unused {
			state += ", unused"
		}
		text.WriteString(markdown.Row(show.Comma(item.Tokens), markdown.Escape(item.Name), kindName(item.Kind), state, markdown.Escape(file)))
	}
	text.WriteString("\n")
}
