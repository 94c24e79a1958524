package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/protocol"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/skill"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/files"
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

// codeLens offers the restamp above the stamp, and says above the first line how the skill was used.
func (s *server) codeLens(params *protocol.CodeLensParams) (any, error) {
	return s.withStampPlacement(params.TextDocument.URI, func(d *document) (any, error) {
		lenses := []protocol.CodeLens{}
		if r, ok := d.possibleRestamp(); ok {
			line, _ := r.entry.Skill.StampLine()
			command := protocol.Command{Title: r.title(), Command: commandRestamp, Arguments: uriArguments(r.uri)}
			lenses = append(lenses, protocol.CodeLens{Range: r.mapper().spanRange(line), Command: command})
		}
		if use := s.useOf(d); use != "" {
			// Without a command it is shown as plain text.
			lenses = append(lenses, protocol.CodeLens{Range: d.mapper().spanRange(d.entry.Skill.FirstLine()), Command: protocol.Command{Title: use}})
		}
		return lenses, nil
	})
}

// usageMaxAge is how long the hosts' logs are left alone after they were read.
const usageMaxAge = 5 * time.Minute

// usageState is what the user's own sessions did with skills. No finding depends on it.
type usageState struct {
	index     startup.Usage // nil until the logs have been read
	readAt    time.Time
	isReading bool
	firstRead chan struct{} // closed once the logs have been read, or could not be
}

func (s *server) showsUse() bool { return s.settings.Usage && s.readUsage != nil }

// renewUsage starts to read the hosts' logs if that is due. Nothing waits for it.
func (s *server) renewUsage() {
	if !s.showsUse() || s.usage.isReading || time.Since(s.usage.readAt) < usageMaxAge {
		return
	}
	s.usage.isReading = true
	go func() {
		defer s.logPanic()
		index, err := s.readUsage(s.ctx)
		if err != nil && s.ctx.Err() == nil {
			s.log.Printf("reading the hosts' logs: %v", err)
		}
		s.lockedUnlessStopped(func() {
			if s.usage.readAt.IsZero() {
				close(s.usage.firstRead)
			}
			s.usage.index, s.usage.readAt, s.usage.isReading = index, time.Now(), false
			s.client.tellChanged()
			for _, d := range s.open {
				if s.useOf(d) != "" {
					s.client.refresh()
					break
				}
			}
		})
		debug.FreeOSMemory() // a large log must not weigh on the server all day
	}()
}

// useOf says how a skill was used, or returns "" if that is not known or not wanted.
func (s *server) useOf(d *document) string {
	if !d.isMeasured() || d.kind != files.Skill {
		return ""
	}
	s.renewUsage()
	if !s.settings.Usage || s.usage.index == nil {
		return ""
	}
	return s.usage.index.Phrase(d.file, cmp.Or(d.project.forecast.pluginName(d), d.entry.Skill.Field("name")))
}

// awaitUsage is the startup.UsageReader of a page, and must be called without the lock.
func (s *server) awaitUsage(ctx context.Context) (startup.Usage, error) {
	select {
	case <-s.usage.firstRead:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usage.index == nil {
		return nil, errors.New("the hosts' logs could not be read")
	}
	return s.usage.index, nil
}
