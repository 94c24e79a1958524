package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/tokenstamp/tokenstamp/core/report"
	"github.com/tokenstamp/tokenstamp/core/startup"
	"github.com/tokenstamp/tokenstamp/internal/markdown"
	"github.com/tokenstamp/tokenstamp/internal/show"
)

// The commands. Each takes a URI, which only commandRestamp requires.
const (
	commandRestamp    = "tokenstamp.restamp"    // returns how many skills it changed
	commandRestampAll = "tokenstamp.restampAll" // likewise; after the URI it takes restampAllOptions
	commandTable      = "tokenstamp.table"      // returns Markdown
	commandContext    = "tokenstamp.context"    // likewise
)

var commands = []string{commandRestamp, commandRestampAll, commandTable, commandContext}

type restampAllOptions struct {
	// Reloaded are open files without unsaved changes, which the client reloads when they change on disk.
	Reloaded []uri.URI `json:"reloaded"`
}

func (s *server) executeCommand(params *protocol.ExecuteCommandParams) (any, error) {
	var location *uri.URI
	var options restampAllOptions
	for i, into := range []any{&location, &options}[:min(len(params.Arguments), 2)] {
		if err := protocol.Unmarshal(params.Arguments[i], into); err != nil {
			return nil, invalidParams(err)
		}
	}
	switch params.Command {
	case commandRestamp:
		return s.restampOne(orZero(location))
	case commandRestampAll:
		return s.restampAll(options.Reloaded), nil
	case commandTable:
		return s.page(orZero(location), tablePage)
	case commandContext:
		return s.page(orZero(location), s.contextPage)
	}
	return nil, invalidParams(fmt.Errorf("no command is named %q", params.Command))
}

func requestFailed(format string, args ...any) error {
	return jsonrpc2.Errorf(jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), format, args...)
}

// A pageMaker is called under the lock. The function that it returns does the work, without it.
type pageMaker func(*project) func(context.Context) (string, error)

func tablePage(p *project) func(context.Context) (string, error) {
	view := p.view
	return func(context.Context) (string, error) {
		var page show.Page
		section := page.Section()
		if len(view.Entries) == 0 {
			section.Line("There are no skills in this folder.")
		}
		for _, note := range report.SearchNotes(view) {
			section.Line(note)
		}
		if len(view.Entries)+len(view.Instructions) > 0 {
			report.TableOptions{Tiers: true, Totals: true, ForEditor: true}.AddTo(page.Section(), view)
		}
		return page.Markdown(), nil
	}
}

// contextPage has the files that go into the page tracked, so that the client hears when to ask again.
func (s *server) contextPage(p *project) func(context.Context) (string, error) {
	s.renewUsage()
	sn, showsUse := s.snapshot(p), s.settings.Usage && s.readUsage != nil
	return func(ctx context.Context) (string, error) {
		var read []string
		request := sn.request()
		request.AsInstalled = true
		request.OnRead = func(path string) { read = append(read, path) }
		answer, err := request.Answer(sn.view, sn.view.SkillFiles())
		if err != nil {
			return "", err
		}
		s.lockedUnlessStopped("a page", func() {
			if read := worthTracking(read); !slices.Equal(read, p.pageRead) {
				p.pageRead = read
				p.scanner.track(trackedByPage, read)
			}
		})
		read = nil // it is the project's now
		if showsUse {
			answer.AddUse(ctx, s.awaitUsage)
		}
		var page strings.Builder
		err = startup.View{Report: answer, All: true}.Markdown(&page)
		return page.String(), err
	}
}

// page returns Markdown about every project of the workspace, or about that of a document outside it.
// Unless it is the one project there is, each stands under the name of its folder.
func (s *server) page(location uri.URI, maker pageMaker) (any, error) {
	return s.whenScanned(s.everyProject(), func() (any, error) {
		projects := s.allProjects()
		if d := s.open[location]; d != nil && d.project.isOutside {
			projects = []*project{d.project}
		}
		if len(projects) == 0 {
			return nil, requestFailed("nothing to show; open a folder or a skill first")
		}
		slices.SortFunc(projects, func(a, b *project) int { return strings.Compare(a.root, b.root) })
		titles, works := make([]string, len(projects)), make([]func(context.Context) (string, error), len(projects))
		for i, p := range projects {
			works[i] = maker(p)
			if len(s.projects)+len(s.outside) > 1 {
				titles[i] = fmt.Sprintf("# %s\n\nIn %s\n\n", markdown.Escape(filepath.Base(p.root)), markdown.Escape(p.root))
			}
		}
		return reply(func(ctx context.Context) (any, error) {
			var parts []string
			for i, work := range works {
				text, err := work(ctx)
				if err != nil {
					text = markdown.Escape(err.Error()) + "\n"
				}
				parts = append(parts, titles[i]+text)
			}
			return strings.Join(parts, "\n"), nil
		}), nil
	})
}
