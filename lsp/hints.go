package lsp

import (
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/tokens"
	"github.com/tokenstamp/tokenstamp/internal/files"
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
	sk := d.entry.Skill
	if d.kind != files.Skill {
		return fileHints(sk, wanted)
	}
	var hints []hint
	if line, _ := sk.StampLine(); wanted.File {
		hints = append(hints, countHint(line.End, "", sk.Tokens, "The whole file, less its stamp."))
	}
	if line, ok := sk.FieldLine("description"); ok && wanted.Description {
		hints = append(hints, countHint(line.End, "description: ", tokens.Count(sk.Field("description")), "Loaded in every session."))
	}
	// Without a frontmatter the body is the file, which has its hint.
	if start := sk.Body().Start; start > sk.FirstLine().Start && wanted.Body {
		closingLineEnd := len(strings.TrimRight(sk.Source[:start], "\r\n"))
		hints = append(hints, countHint(closingLineEnd, "body: ", sk.OnUse, "Loaded when the skill is used."))
	}
	return hints
}

// fileHints are those of a file that is no skill.
func fileHints(file *skill.Skill, wanted hintSettings) []hint {
	var hints []hint
	if wanted.File {
		hints = append(hints, countHint(file.FirstLine().End, "file: ", file.Tokens, "The whole file."))
	}
	if line, ok := file.FieldLine("description"); ok && wanted.Description {
		hints = append(hints, countHint(line.End, "description: ", tokens.Count(file.Field("description")), "The description alone."))
	}
	return hints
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
			if filepath.IsLocal(link.Path) {
				targets = append(targets, filepath.Join(filepath.Dir(d.file), link.Path))
			}
			if file, ok := d.project.view.File(d.entry, link.Path); ok {
				hints = append(hints, countHint(link.End, "", file.Tokens, "The linked file, loaded on demand."))
			}
		}
		d.track(targets)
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
