package lsp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
)

func (s *server) hover(params *protocol.HoverParams) (any, error) {
	return s.withDocument(params.TextDocument.URI, func(d *document) (any, error) { return s.hoverAt(d, params.Position), nil })
}

// hoverAt shows where a file's tokens go, on its first line, its stamp or its description.
func (s *server) hoverAt(d *document, position protocol.Position) any {
	if !d.isMeasured() {
		return nil
	}
	m, file := d.mapper(), d.entry.Skill
	stamp, _ := file.StampLine()
	description, _ := file.FieldLine("description")
	lines := []skill.Span{stamp, description, file.FirstLine()}
	i := slices.IndexFunc(lines, func(line skill.Span) bool { return touches(line, m.positionOffset(position)) })
	if i < 0 {
		return nil
	}
	kind := protocol.MarkupKindPlainText // the tables read well enough as they are
	if s.client.can.markdownHover {
		kind = protocol.MarkupKindMarkdown
	}
	view, entry, notes := d.project.view, d.entry, s.personalNotes(d)
	// The breakdown counts the skill's other files, of which there can be many.
	return reply(func(context.Context) (any, error) {
		parts := []string{report.Breakdown(view, entry).Markdown(), notes}
		if lines[i] == description && description != stamp {
			slices.Reverse(parts) // the notes are about the description, and a hover shows only so much
		}
		contents := &protocol.MarkupContent{Kind: kind, Value: strings.TrimSpace(strings.Join(parts, "\n"))}
		return &protocol.Hover{Contents: contents, Range: new(m.spanRange(lines[i]))}, nil
	})
}

// personalNotes say how the user's sessions have used a file, and what each host will do with it.
func (s *server) personalNotes(d *document) string {
	var notes strings.Builder
	if use := s.useOf(d); use != "" {
		fmt.Fprintf(&notes, "\nIn your sessions: %s.\n", use)
	}
	if outcomes := d.project.forecast.outcomes[d.file]; len(outcomes) > 0 {
		notes.WriteString("\nAt the start of a session:\n\n")
		for _, outcome := range outcomes {
			fmt.Fprintf(&notes, "- %s.\n", markdown.Escape(outcome.Sentence()))
		}
	}
	return notes.String()
}
