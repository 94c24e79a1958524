package startup

import (
	"fmt"
	"io"
	"strings"

	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/rawjson"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

const repeatsShown = 8

// JSON writes every repeat with all its places.
func (r *Repeats) JSON(w io.Writer) error { return rawjson.Write(w, r) }

// Text writes the repeats for a terminal.
func (r *Repeats) Text(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintln(&text, r.summary())
	shown, more := some(r.all, r.Repeats, repeatsShown)
	for _, repeat := range shown {
		size := show.Plural(repeat.Tokens, "token") + " in " + show.Plural(len(repeat.Places), "file")
		fmt.Fprintf(&text, "\n%9s  %s\n", show.Comma(repeat.Wasted), show.OneLine(repeat.Opening))
		if !r.all {
			fmt.Fprintf(&text, "%9s  %s, such as %s\n", "", size, show.OneLine(repeat.Places[0].String()))
			continue
		}
		fmt.Fprintf(&text, "%9s  %s:\n", "", size)
		for _, place := range repeat.Places {
			fmt.Fprintf(&text, "%11s  %s\n", "", show.OneLine(place.String()))
		}
	}
	if more > 0 {
		fmt.Fprintf(&text, "\n%s smaller ones; --all shows them, and every place.\n", show.Comma(more))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Markdown writes every repeat as a row of a table.
func (r *Repeats) Markdown(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "# Repeated text\n\n%s\n", r.summary())
	if len(r.Repeats) > 0 {
		text.WriteString("\n| Wasted | Tokens | Files | Begins with | First place |\n|---:|---:|---:|---|---|\n")
	}
	for _, repeat := range r.Repeats {
		text.WriteString(markdown.Row(show.Comma(repeat.Wasted), show.Comma(repeat.Tokens),
			show.Comma(len(repeat.Places)), markdown.Escape(repeat.Opening), markdown.Escape(repeat.Places[0].String())))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r *Repeats) summary() string {
	if len(r.Repeats) == 0 {
		return fmt.Sprintf("No text of %d tokens or more is repeated in %s.", minRepeatTokens, show.Plural(r.Files, "file"))
	}
	return fmt.Sprintf("Repeated text wastes %s of %s in %s (%.0f%%).",
		show.Comma(r.Wasted), show.Plural(r.Tokens, "token"), show.Plural(r.Files, "file"), 100*float64(r.Wasted)/float64(r.Tokens))
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.Path, p.Line) }
