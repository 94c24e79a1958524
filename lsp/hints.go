package lsp

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// A hint is a count shown after an offset. VS Code cuts a label at 43 characters,
// so the explanation goes in the tooltip.
type hint struct {
	offset  int
	label   string
	tooltip string
}

func countHint(offset int, prefix string, count int, tooltip string) hint {
	return hint{offset, prefix + show.Plural(count, "token"), tooltip + " Counted with " + tokens.Encoding + "."}
}

func (s *server) inlayHint(params *protocol.InlayHintParams) (any, error) {
	return s.withDocument(params.TextDocument.URI, func(d *document) (any, error) { return s.hintsIn(d, params.Range), nil })
}

func (s *server) hintsIn(d *document, shown protocol.Range) []protocol.InlayHint {
	visible := []protocol.InlayHint{}
	if !d.isMeasured() {
		return visible
	}
	wanted := s.settings.Hints
	hints := slices.Concat(frontmatterHints(d, wanted), bodyHints(d, wanted), importHints(d, wanted))
	slices.SortStableFunc(hints, func(a, b hint) int { return a.offset - b.offset })

	m := d.mapper()
	span := m.rangeSpan(shown)
	for _, h := range hints {
		if touches(span, h.offset) {
			visible = append(visible, protocol.InlayHint{
				Position:    m.offsetPosition(h.offset),
				Label:       protocol.String(h.label),
				Tooltip:     protocol.String(h.tooltip),
				PaddingLeft: new(true),
			})
		}
	}
	return visible
}

func frontmatterHints(d *document, wanted hintSettings) []hint {
	sk, isSkill := d.entry.Skill, d.kind == files.Skill
	var hints []hint
	if line, _ := sk.StampLine(); wanted.File && isSkill {
		hints = append(hints, countHint(line.End, "", sk.Tokens, "The whole file, less its stamp."))
	} else if wanted.File {
		hints = append(hints, countHint(line.End, "file: ", sk.Tokens, "The whole file."))
	}
	if line, ok := sk.FieldLine("description"); ok && wanted.Description {
		hints = append(hints, descriptionHint(line.End, sk, d.target))
	}
	// Without a frontmatter the body is the file, which has its hint.
	if start := sk.Body().Start; isSkill && start > sk.FirstLine().Start && wanted.Body {
		closingLineEnd := len(strings.TrimRight(sk.Source[:start], "\r\n"))
		hints = append(hints, countHint(closingLineEnd, "body: ", sk.OnUse, "Loaded when the skill is used."))
	}
	return hints
}

// descriptionHint counts down to the description's target, if it has one.
func descriptionHint(offset int, s *skill.Skill, t *target) hint {
	count := tokens.Count(s.Field("description"))
	switch {
	case t == nil && s.IsPlain:
		return countHint(offset, "description: ", count, "The description alone.")
	case t == nil:
		return countHint(offset, "description: ", count, "Loaded in every session.")
	}
	length, goal := t.lengthOf(s), t.planned.Target
	h := countHint(offset, "", count, fmt.Sprintf("%s sends every description whole once each is down to its target. This one has %s, and its target is %s.",
		t.hostTitle, show.Plural(length, t.planned.Unit), show.Comma(goal)))
	size := strings.Replace(show.Plural(goal, t.planned.Unit), "character", "char", 1)
	if length > goal {
		h.label += "; cut " + show.Comma(length-goal) + " to reach " + size
	} else {
		h.label += "; fits in " + size
	}
	return h
}

func bodyHints(d *document, wanted hintSettings) []hint {
	if !wanted.Sections && !wanted.Links {
		return nil
	}
	var hints []hint
	outline := d.outliner.Outline(d.entry.Skill)
	if wanted.Links {
		var targets []string
		for _, link := range outline.Links {
			if !filepath.IsLocal(link.Path) {
				continue
			}
			targets = append(targets, filepath.Join(filepath.Dir(d.file), link.Path))
			if file, ok := d.project.view.File(d.entry, link.Path); ok {
				hints = append(hints, countHint(link.End, "", file.Tokens, "The linked file, loaded on demand."))
			}
		}
		if d.isOpen() {
			d.project.scanner.track(d.uri, targets) // so that their hints follow them
		}
	}
	if wanted.Sections {
		for _, section := range outline.Sections {
			var prefix string
			if wanted.File && section.Heading.End == d.entry.Skill.FirstLine().End {
				prefix = "section: " // the file's count stands there too
			}
			hints = append(hints, countHint(section.Heading.End, prefix, section.Tokens, "This section, with its subsections."))
		}
	}
	return hints
}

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
