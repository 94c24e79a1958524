package lsp

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// An importNote is the hint of one @import. It is made in the background, and the
// text may have changed since, so it finds its place by the words that lead up to it.
type importNote struct {
	lead string // its line, as far as the end of the import
	hint        // without an offset
}

// importsOf says what each import of an instruction file pulls in. All has the outcomes of the project's files.
func importsOf(file, text string, all map[string][]startup.Outcome, options startup.Options) []importNote {
	if !files.KindOf(file).IsInstructions() {
		return nil
	}
	scan := options.NewScan()
	var notes []importNote
	for _, found := range markdown.Imports(text) {
		target := scan.Read(scan.Follow(file, filepath.Dir(file), found.Path))
		if target == nil {
			continue
		}
		lineStart := strings.LastIndexAny(text[:found.Start], "\r\n") + 1
		notes = append(notes, importNote{text[lineStart:found.End], importHint(target, all)})
	}
	return notes
}

func importHint(target *startup.Document, all map[string][]startup.Outcome) hint {
	outcomes := all[target.File]
	i := slices.IndexFunc(outcomes, func(outcome startup.Outcome) bool { return outcome.ImportedBy != "" })
	switch {
	case i < 0:
		return countHint(0, "", skill.Count(target.Text), "The file alone. No host loads it through this import at the start.")
	case outcomes[i].State == startup.Omitted:
		return hint{0, "not loaded", outcomes[i].Sentence() + "."}
	}
	pulled := withImports(outcomes[i], all)
	total, names := 0, make([]string, len(pulled))
	for i, outcome := range pulled {
		total += outcome.Tokens
		names[i] = fmt.Sprintf("%s (%s)", show.OneLine(outcome.Name), show.Comma(outcome.Tokens))
	}
	var prefix string
	if len(pulled) > 1 {
		prefix = show.Plural(len(pulled), "file") + ": "
	}
	return countHint(0, prefix, total, fmt.Sprintf("%s loads in every session: %s.", outcomes[i].Title, strings.Join(names, ", ")))
}

// withImports returns a loaded file, and then all that the same host loads through it.
func withImports(first startup.Outcome, all map[string][]startup.Outcome) []startup.Outcome {
	var direct []startup.Outcome
	for _, outcomes := range all {
		for _, outcome := range outcomes {
			if outcome.Host == first.Host && outcome.ImportedBy == first.Path && outcome.State != startup.Omitted {
				direct = append(direct, outcome)
			}
		}
	}
	slices.SortFunc(direct, func(a, b startup.Outcome) int { return strings.Compare(a.Path, b.Path) })
	pulled := []startup.Outcome{first}
	for _, outcome := range direct {
		pulled = append(pulled, withImports(outcome, all)...)
	}
	return pulled
}

func importHints(d *document, wanted hintSettings) []hint {
	if !wanted.Links {
		return nil
	}
	var hints []hint
	last := 0 // where the hint before stands
	for _, note := range d.project.forecast.imports[d.file] {
		if start, ok := findLineStart(d.text, max(0, last+1-len(note.lead)), note.lead); ok {
			note.offset = start + len(note.lead)
			hints, last = append(hints, note.hint), note.offset
		}
	}
	return hints
}

// findLineStart returns the first line, from an offset on, that begins with lead.
func findLineStart(text string, from int, lead string) (int, bool) {
	for {
		i := strings.Index(text[from:], lead)
		if i < 0 {
			return 0, false
		}
		if from += i; from == 0 || text[from-1] == '\n' || text[from-1] == '\r' {
			return from, true
		}
		from++
	}
}
